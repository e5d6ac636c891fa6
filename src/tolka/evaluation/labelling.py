"""From a model's pieces to the words that the user sees, for the two axes of a heat map."""

from difflib import SequenceMatcher
from typing import NamedTuple

import numpy as np
import regex

from tolka.text.cutters import WORD
from tolka.text.scripts import UNSPACED

_GRAPHEME = regex.compile(r" ?\X")
_LETTERS = rf"(?:(?!{UNSPACED})[\p{{L}}\p{{N}}]\p{{M}}*)++"
# A link is one, or a sentence's full stop could be matched with a dot inside it.
_ATOM = regex.compile(rf"{_LETTERS}(?:[!-/:-@\\_~]++{_LETTERS})*+|(?!\s)\X")


class Label(NamedTuple):
    text: str
    pieces: list[int]  # none for what went round the model, such as an emoji


class _Part(NamedTuple):
    start: int
    end: int
    words: set[int]


def labels(pieces: list[str], text: str) -> list[Label]:
    """The words of `text`, each with the pieces that stood for it.

    The pieces may spell something else: a stand-in for a link, another letter case, or a word that was mended.
    """
    words = _words(pieces)
    if "".join(word.text for word in words) == "".join(text.split()):
        return words
    ours = [(atom.casefold(), index) for index, word in enumerate(words) for atom in _ATOM.findall(word.text)]
    theirs = list(_ATOM.finditer(text))
    matcher = SequenceMatcher(None, [atom for atom, _ in ours], [atom[0].casefold() for atom in theirs], False)
    parts: list[_Part] = []
    for kind, first, last, start, end in matcher.get_opcodes():
        indices = [index for _, index in ours[first:last]]
        if last - first == end - start:
            paired = zip(theirs[start:end], indices, strict=True)
            found = [_Part(atom.start(), atom.end(), {index}) for atom, index in paired]
        else:
            found = [] if kind == "delete" else [_Part(theirs[start].start(), theirs[end - 1].end(), set(indices))]
        for part in found:
            if parts and parts[-1].words & part.words:
                before = parts.pop()
                part = _Part(before.start, part.end, before.words | part.words)
            parts.append(part)
    return [
        Label(text[start:end], [piece for index in sorted(indices) for piece in words[index].pieces])
        for start, end, indices in parts
    ]


def _words(pieces: list[str]) -> list[Label]:
    """Half a word of Arabic or Devanagari cannot be shaped. A lone word stays in pieces, or there is nothing to see."""
    text = "".join(pieces)
    boundaries = {unit.start() for unit in (WORD if " " in text.strip() else _GRAPHEME).finditer(text)}
    offsets, indices = np.unique(np.cumsum([0, *map(len, pieces[:-1])]), return_index=True)
    firsts = [int(index) for offset, index in zip(offsets, indices, strict=True) if offset in boundaries]
    return [
        Label("".join(pieces[first:last]).strip(), list(range(first, last)))
        for first, last in zip(firsts, [*firsts[1:], len(pieces)], strict=False)
    ]
