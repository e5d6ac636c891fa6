"""The short names of what may be in doubt about a translation, and their count over a job."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from tolka.translation.result import Translation

UNTRANSLATED = "untranslated"
CUT_SHORT = "cut-short"
OMISSION = "omission"
REPETITION = "repetition"
QUANTITY = "quantity"
NAME = "name"
TERM = "term"
REPAIRED = "repaired"
PIVOT = "pivot"

MEANINGS = {
    UNTRANSLATED: "Left in the source language",
    CUT_SHORT: "Stopped before its end",
    OMISSION: "Part of the source may be missing",
    REPETITION: "The model repeated itself or ran on",
    QUANTITY: "A number, unit or currency differs from the source",
    NAME: "A name may be misspelt or missing",
    TERM: "A glossary term is missing",
    REPAIRED: "Something was put back by an edit, so the words around it may not fit",
    PIVOT: "Translated through a third language",
}


def union(lists: Iterable[list[str]]) -> list[str]:
    found = {flag for each in lists for flag in each}
    return [flag for flag in MEANINGS if flag in found] if found else []


@dataclass
class Tally:
    sentences: int = 0
    flagged: int = 0
    counts: Counter[str] = field(default_factory=Counter)  # sentences with each flag

    def add(self, translation: Translation) -> None:
        for sentence in translation.sentences:
            self.sentences += 1
            if sentence.flags:
                self.flagged += 1
                self.counts.update(sentence.flags)

    def summary(self) -> str:
        """Such as "3 of 120 sentences flagged (2 quantity, 1 omission)"."""
        total = f"{self.flagged:,} of {self.sentences:,} {'sentence' if self.sentences == 1 else 'sentences'} flagged"
        kinds = ", ".join(f"{count:,} {flag}" for flag, count in self.counts.most_common())
        return f"{total} ({kinds})" if kinds else total
