"""Finding the parts of a passage that are each translated as one text."""

from collections.abc import Iterator
from itertools import pairwise

import regex

from tolka.documents.inline import TaggedText, is_address
from tolka.documents.passage import LINK, MAX_DEPTH, RAISED, TOO_DEEP, Passage, Refused, Role, plain_text, runs_on
from tolka.text.scripts import LETTER

_FULL_STOP = regex.compile(r"(?r)(?<!\d)\p{Sentence_Terminal}[\p{Pe}\p{Pf}\"']*\Z")


def with_inner(passage: Passage) -> Iterator[Passage]:
    """The passage, and those inside its fragments."""
    yield passage
    for fragment in passage:
        if fragment.inner:
            yield from with_inner(fragment.inner)


def tagged_texts(passage: Passage, keeps_layout: bool) -> Iterator[TaggedText]:
    for before, end in pairwise([-1, *sorted({*_barriers(passage), *_closing_notes(passage)}), len(passage)]):
        if LETTER.search(plain_text(passage[before + 1 : end])):
            partners = _partners(passage, before + 1, end)
            for first, after in _trimmed(passage, partners, before + 1, end):
                tagged = TaggedText(passage, partners, first, after, keeps_layout)
                if LETTER.search(tagged.text):
                    yield tagged


def _barriers(passage: Passage) -> list[int]:
    cuts = [index for index, fragment in enumerate(passage) if fragment.role in (Role.BARRIER, Role.BREAK)]
    lines = [plain_text(passage[before + 1 : end]) for before, end in pairwise([-1, *cuts, len(passage)])]
    return [
        cut
        for cut, (before, after) in zip(cuts, pairwise(lines), strict=True)
        if passage[cut].role is Role.BARRIER or not runs_on(before, after)
    ]


def _closing_notes(passage: Passage) -> Iterator[int]:
    """A footnote's sign after a full stop stays between its sentences, and is no word of the next."""
    signs: list[int] = []
    follows_stop = is_raised = False
    for index, fragment in enumerate(passage):
        is_sign = fragment.role is Role.OBJECT or (fragment.name == RAISED and fragment.role is Role.OPEN)
        if follows_stop and (is_raised or is_sign):
            is_raised = fragment.role is Role.OPEN if fragment.name == RAISED else is_raised
            signs.append(index)
            if len(LETTER.findall(fragment.text)) > 3:  # raised prose
                signs, follows_stop, is_raised = [], False, False
        elif fragment.text:
            if not fragment.text.lstrip()[:1].islower():
                yield from signs
            signs, follows_stop = [], bool(_FULL_STOP.match(fragment.text))
    yield from () if is_raised else signs


def _partners(passage: Passage, start: int, end: int) -> dict[int, int]:
    """The CLOSE of each OPEN. Tags that overlap, or reach past a barrier, get none and so keep their order."""
    partners, unclosed = {}, []
    for index in range(start, end):
        if passage[index].role is Role.OPEN:
            unclosed.append(index)
        elif passage[index].role is Role.CLOSE:
            if len(unclosed) > MAX_DEPTH:
                raise Refused(TOO_DEEP)
            if unclosed and passage[unclosed[-1]].name == passage[index].name:
                partners[unclosed.pop()] = index
            else:
                unclosed.clear()
    return partners


def _is_entry(name: str) -> bool:
    """Links or custom elements in a row, with no words between them, make a menu and no sentence."""
    return name == LINK or (name[:1].isalpha() and "-" in name)


def _trimmed(passage: Passage, partners: dict[int, int], start: int, end: int) -> Iterator[tuple[int, int]]:
    """Leave out the markup at both ends and around the whole, which needs no alignment."""
    groups = []
    while start < end:
        after = partners.get(start, start) + 1
        if (text := plain_text(passage[start:after])).strip():
            groups.append((start, after, text))
        start = after
    worded = [(first, after) for first, after, text in groups if LETTER.search(text) and not is_address(text)]
    is_menu = len(worded) > 1 and all(first in partners and _is_entry(passage[first].name) for first, _ in worded)
    if is_menu or (len(groups) == 1 and groups[0][0] in partners):
        for first, after in worded:
            yield from _trimmed(passage, partners, first + 1, after - 1)
    elif worded:
        yield groups[0][0], groups[-1][1]
