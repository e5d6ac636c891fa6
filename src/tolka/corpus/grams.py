"""Runs of a few letters, which tell one language, spelling or style from another."""

from collections.abc import Iterator, Sequence

import numpy as np

BUCKET_BITS = 20
PRIOR, SLACK = 0.5, 10  # occurrences of each gram; and neutral grams in each text, since a few say little


def hashed_grams(texts: Sequence[str], longest: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each length from two letters up: the number of each gram's text, and its bucket."""
    padded = [f" {text} " for text in texts]
    hashes = letters = np.frombuffer("".join(padded).encode("utf-32-le", "replace"), np.uint32)
    owners = np.repeat(np.arange(len(texts)), [len(text) for text in padded])
    for order in range(2, longest + 1):
        hashes = (hashes[:-1] * np.uint32(0x01000193) + letters[order - 1 :]) * np.uint32(0x9E3779B1)
        inside = owners[: len(hashes)] == owners[order - 1 :]
        yield owners[: len(hashes)][inside], hashes[inside] >> (32 - BUCKET_BITS)


def likeness(texts: Sequence[str], wanted: Sequence[str]) -> np.ndarray:
    """How much more each text is like the `wanted` ones than like the others (Moore and Lewis 2010)."""
    (*_, (owners, grams)), (*_, (_, wanted_grams)) = hashed_grams(texts, 4), hashed_grams(wanted, 4)
    here, there = (np.bincount(each, minlength=1 << BUCKET_BITS) for each in (grams, wanted_grams))
    ratios = np.log((there + PRIOR) / (here * len(wanted_grams) / max(len(grams), 1) + PRIOR))
    return np.bincount(owners, ratios[grams], len(texts)) / (np.bincount(owners, minlength=len(texts)) + SLACK)
