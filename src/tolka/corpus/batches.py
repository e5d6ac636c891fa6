"""Cutting a corpus into batches by length and token count."""

from typing import Literal, NamedTuple

import numpy as np

WINDOW = 1 << 17  # pairs sorted together


class Batching(NamedTuple):
    """How an epoch is cut into updates."""

    tokens: int
    layout: Literal["mixed", "sorted", "bucketed"]
    multiple: int = 1  # of sentences, where they are sorted


def bucket(length: int) -> int:
    """Round up to one of a few lengths (8, 12, 16, 20, 24, 28, 32, 40, ...), so that shapes repeat."""
    step = max(4, 1 << max(length.bit_length() - 3, 0))
    return max(8, -(-length // step) * step)


def by_length(
    lengths: np.ndarray, tokens: int, most: int | None = None, bucketed: bool = False, multiple: int = 1
) -> list[np.ndarray]:
    """Indices in groups of like length, longest first, each of which holds at most `tokens` when padded."""
    order, batches, start = np.argsort(-lengths, kind="stable"), [], 0
    while start < len(order):
        longest = int(lengths[order[start]])
        count = max(1, min(tokens // (bucket(longest) if bucketed else longest), most or tokens))
        count -= count % multiple if count > 2 * multiple else 0
        batches.append(order[start : start + count])
        start += count
    return batches


def by_count(lengths: np.ndarray, tokens: int) -> list[np.ndarray]:
    """Indices in their own order, in even groups of about `tokens`: for models that need no padding."""
    ends = np.cumsum(lengths)
    cuts = np.linspace(0, ends[-1], -(-ends[-1] // tokens) + 1)[1:-1]
    return [batch for batch in np.split(np.arange(len(lengths)), np.searchsorted(ends, cuts)) if len(batch)]


def epoch(lengths: np.ndarray, batching: Batching, seed: tuple[int, int]) -> list[np.ndarray]:
    """One shuffled pass over pairs with these [pairs, 2] lengths."""
    random, (tokens, layout, multiple) = np.random.default_rng(seed), batching
    order, batches = random.permutation(len(lengths)), []
    for window in np.array_split(order, -(-len(order) // WINDOW)):
        longer = lengths[window].max(1)
        groups = (
            by_count(longer, tokens)
            if layout == "mixed"
            else by_length(longer, tokens, None, layout == "bucketed", multiple)
        )
        batches += [window[group] for group in groups]
    return [batches[index] for index in random.permutation(len(batches))]
