"""Finding the sentences in a document's passages, and translating them all in at most two calls."""

from collections.abc import Iterator
from itertools import pairwise

from tolka.documents.inline import Stretch
from tolka.documents.passage import (
    LETTER,
    LINK,
    MAX_DEPTH,
    TOO_DEEP,
    Passage,
    Refused,
    Role,
    Translate,
    plain_text,
    runs_on,
)
from tolka.translation.result import Translation


def translate_passages(passages: list[Passage], translate: Translate) -> None:
    """Translate the passages, and those inside their pieces, in place."""
    work = [(passage, list(_stretches(passage))) for passage in _with_inner(passages)]
    stretches = [stretch for _, found in work for stretch in found]
    aligned = {stretch.text for stretch in stretches if stretch.needs_alignment}
    distinct = dict.fromkeys(stretch.text for stretch in stretches)
    translations: dict[str, Translation] = {}
    for align in (False, True):
        if texts := [text for text in distinct if (text in aligned) == align]:
            translations.update(zip(texts, translate(texts, align), strict=True))

    for passage, found in work:
        rebuilt: Passage = []
        done = 0
        for stretch in found:
            if pieces := stretch.restored(translations[stretch.text]):
                rebuilt += passage[done : stretch.start] + pieces
                done = stretch.end
        passage[:done] = rebuilt


def _with_inner(passages: list[Passage]) -> Iterator[Passage]:
    for passage in passages:
        yield passage
        yield from _with_inner([piece.inner for piece in passage if piece.inner])


def _stretches(passage: Passage) -> Iterator[Stretch]:
    for before, end in pairwise([-1, *_barriers(passage), len(passage)]):
        if LETTER.search(plain_text(passage[before + 1 : end])):
            yield from _trimmed(passage, _partners(passage, before + 1, end), before + 1, end)


def _barriers(passage: Passage) -> list[int]:
    cuts = [index for index, piece in enumerate(passage) if piece.role in (Role.BARRIER, Role.BREAK)]
    lines = [plain_text(passage[before + 1 : end]) for before, end in pairwise([-1, *cuts, len(passage)])]
    return [
        cut
        for cut, (before, after) in zip(cuts, pairwise(lines), strict=True)
        if passage[cut].role is Role.BARRIER or not runs_on(before, after)
    ]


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


def _trimmed(passage: Passage, partners: dict[int, int], start: int, end: int) -> Iterator[Stretch]:
    """Leave out the markup at both ends and around the whole, which needs no alignment."""
    groups = []
    while start < end:
        after = partners.get(start, start) + 1
        if (text := plain_text(passage[start:after])).strip():
            groups.append((start, after, text))
        start = after
    worded = [(first, after) for first, after, text in groups if LETTER.search(text)]
    is_menu = len(worded) > 1 and all(passage[first].name == LINK for first, _ in worded)
    if is_menu or (len(groups) == 1 and groups[0][0] in partners):
        for first, after in worded:
            yield from _trimmed(passage, partners, first + 1, after - 1)
    elif worded:
        yield Stretch(passage, partners, groups[0][0], groups[-1][1])
