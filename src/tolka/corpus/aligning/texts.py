"""The sentences to be aligned, and what is known of each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from tolka.corpus.words import Stems

PAUSE = regex.compile(r"(?r)([\p{Terminal_Punctuation}…])?[\s\p{Pe}\p{Pf}\p{Pi}\"']*\Z")
PAUSES = {mark: marks[0] for marks in (":：", ";；؛,，、،", "?？؟", "!！") for mark in marks}


class Sentence(NamedTuple):
    text: str
    opens: str = ""  # the kind of the part of a document that it is first in, such as a heading or a paragraph
    time: str = ""  # at which a subtitle appears


Document = Sequence[Sentence]


class Text:
    """One language's documents, one after another."""

    def __init__(self, documents: Sequence[Document], stems: Stems, boundary_kinds: dict[str, int]) -> None:
        sentences = [sentence for document in documents for sentence in document]
        sizes = [len(document) for document in documents]
        self.document_bounds = np.cumsum([0, *sizes])
        self.documents = np.repeat(np.arange(len(documents)), sizes)  # of each sentence
        # A time counts as one more word, which a translation is likely to share.
        self.words = stems.numbered(f"{each.text} {''.join(filter(str.isdigit, each.time))}" for each in sentences)
        # [sentences + 1]. Spaces do not count, since some text comes tokenised.
        self.offsets = np.cumsum([0, *(1 + sum(map(len, sentence.text.split())) for sentence in sentences)])
        kinds = map(_boundary, [Sentence(""), *sentences], sentences)
        self.boundaries = np.array([boundary_kinds.setdefault(kind, len(boundary_kinds)) for kind in kinds])

    def __len__(self) -> int:
        return len(self.words)


def _boundary(before: Sentence, sentence: Sentence) -> str:
    """What kind of break comes before a sentence. Translators keep some kinds, and join sentences across others."""
    if sentence.opens:
        return sentence.opens
    found = PAUSE.search(before.text[-20:])
    mark = PAUSES.get(found[1], ".") if found and found[1] else ""
    return f"{mark} lower" if sentence.text[:1].islower() and mark in (".", "") else mark
