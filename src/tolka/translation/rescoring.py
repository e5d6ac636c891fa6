"""Reranking a Moses n-best list with a model's scores."""

import itertools
import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tolka.errors import TolkaError
from tolka.text.decoding import read_lines
from tolka.translation.translator import Translator

FEATURE = "tolka="
CHUNK = 5000  # entries scored together


class Entry(NamedTuple):
    sentence: int
    hypothesis: str
    features: str
    total: float
    rest: list[str]

    def __str__(self) -> str:
        return " ||| ".join([str(self.sentence), self.hypothesis, self.features, f"{self.total:.6f}", *self.rest])


def read_n_best(path: Path, sentences: int, encoding: str | None = None) -> Iterator[Entry]:
    last = 0
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            sentence, hypothesis, features, total, *rest = (field.strip() for field in line.split("|||"))
            entry = Entry(int(sentence), hypothesis, features, float(total), rest)
            if not math.isfinite(entry.total):
                raise ValueError
        except ValueError:
            raise TolkaError(
                f"{path}, line {number}: expected 'number ||| hypothesis ||| features ||| total'."
            ) from None
        if not 0 <= entry.sentence < sentences:
            raise TolkaError(
                f"{path}, line {number}: the source has no sentence {entry.sentence}; "
                f"its {sentences} are numbered from 0."
            )
        if entry.sentence < last:
            raise TolkaError(
                f"{path}, line {number}: sentence {entry.sentence} comes after {last}. Sort the list by sentence."
            )
        last = entry.sentence
        yield entry


def rescore(
    translator: Translator,
    sources: list[str],
    n_best: Path,
    weight: float = 0.5,
    to: str | None = None,
    source: str | None = None,
    encoding: str | None = None,
) -> Iterator[Entry]:
    """Each sentence's entries, best first by `(1 - weight) * total + weight * log-probability`.

    A hypothesis that the model cannot score, being blank or too long, comes last, with a total of `-inf`.
    """
    if not 0 <= weight <= 1:
        raise TolkaError("--weight is the model's share of the score, from 0 to 1.")

    def scored() -> Iterator[Entry]:
        entries = read_n_best(n_best, len(sources), encoding)
        while chunk := list(itertools.islice(entries, CHUNK)):
            scores = translator.score([(sources[entry.sentence], entry.hypothesis) for entry in chunk], to, source)
            for entry, score in zip(chunk, scores, strict=True):
                features = f"{entry.features} {FEATURE} {score:.4f}".lstrip()
                share = 0 if not weight else -math.inf if math.isnan(score) else weight * score
                yield entry._replace(features=features, total=(1 - weight) * entry.total + share)

    empty = True
    for _, entries in itertools.groupby(scored(), lambda entry: entry.sentence):
        empty = False
        yield from sorted(entries, key=lambda entry: -entry.total)
    if empty:
        raise TolkaError(f"{n_best} is empty. Give a Moses n-best list.")
