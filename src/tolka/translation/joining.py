"""Putting the translations of a text's sentences, or of a sentence's pieces, back between what parted them."""

import heapq
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import regex

from tolka.text.scripts import UNSPACED
from tolka.translation import flags
from tolka.translation.edits import Edit, edited
from tolka.translation.message import OBJECT, Message, Syntax
from tolka.translation.result import Span, Translation
from tolka.translation.safeguards.layout import Segment
from tolka.translation.safeguards.parts import Kind, Part
from tolka.translation.safeguards.placing import with_tokens

_UNSPACED = regex.compile(UNSPACED)


class Joined(NamedTuple):
    translation: Translation
    places: list[Span]  # of each segment's translation


class _Link(NamedTuple):
    choice: Translation
    earlier: "_Link | None"


def joined(
    message: Message, whole: Segment, segments: Sequence[Segment], options: Sequence[list[Translation]], most: int
) -> list[Joined]:
    """The best combinations of each segment's options, best first and distinct."""
    distinct: dict[str, Joined] = {}
    for score, chosen in _combinations(options, most):
        found = _joined(message, whole, segments, chosen)
        found.translation.score = score
        found.translation.confidence = min((each.confidence for each in chosen), default=1.0)
        found.translation.flags = flags.union(each.flags for each in chosen)
        distinct.setdefault(found.translation.text, found)
    return list(distinct.values())


def _combinations(options: Sequence[list[Translation]], most: int) -> Iterator[tuple[float, list[Translation]]]:
    """Each segment's first option is the one to use, even where a fault put it before one with a better score."""
    best: list[tuple[float, _Link | None]] = [(0.0, None)]
    for choices in options:
        first, *others = [(score + each.score, _Link(each, earlier)) for score, earlier in best for each in choices]
        best = [first, *heapq.nlargest(most - 1, others, key=lambda pair: pair[0])]
    for score, link in best:
        chosen = []
        while link:
            chosen.append(link.choice)
            link = link.earlier
        yield score, chosen[::-1]


def _joined(message: Message, whole: Segment, segments: Sequence[Segment], chosen: list[Translation]) -> Joined:
    text = message.text
    edits = [
        Edit((segment.start, segment.end), each.text, each.tokens)
        for segment, each in zip(segments, chosen, strict=True)
    ]
    own = {edit.span for edit in edits}
    inside = {part for segment in segments for part in segment.parts}
    edits += [
        with_tokens(part.span, part.text, part.span, text)
        for part in whole.parts
        if part not in inside and _is_rewritten(text, part)
    ]
    for (before, first), (after, second) in pairwise(zip(segments, chosen, strict=True)):
        abuts = before.end == after.start and _UNSPACED.search(text, before.end - 1, before.end + 1)
        if abuts and not _UNSPACED.search(
            first.text[-1:] + second.text[:1]
        ):  # the source's script does without spaces, and the target's not
            edits.append(Edit((before.end, before.end), " "))
    edits.sort(key=lambda edit: edit.span)
    if message.syntax & Syntax.COLUMNS:
        edits = _in_columns(text, whole, edits)
    relative = [edit._replace(span=(edit.span[0] - whole.start, edit.span[1] - whole.start)) for edit in edits]
    translation, places = edited(Translation(text[whole.start : whole.end]), relative)
    return Joined(translation, [place for edit, place in zip(edits, places, strict=True) if edit.span in own])


def _is_rewritten(text: str, part: Part) -> bool:
    if part.kind is Kind.SPELLING:
        return part.text == " "
    return part.kind is Kind.COPY and (
        OBJECT in part.text or part.is_positional or part.text != text[part.start : part.end]
    )


def _in_columns(text: str, whole: Segment, edits: list[Edit]) -> list[Edit]:
    """Each cell begins in its old column, where the cell before it leaves room."""
    spaces = (part for part in whole.parts if part.kind is Kind.BARRIER and not part.text.strip(" "))
    paddings = {part.span for part in spaces if len(part.text) > 2 or text[part.start - 1] not in ".!?"}
    result, growth, done = [], 0, 0
    for edit in sorted([*edits, *(Edit(span, "") for span in paddings)], key=lambda edit: edit.span):
        start, end = edit.span
        growth = 0 if "\n" in text[done:start] or "\n" in edit.text else growth
        written = " " * max(end - start - growth, 2) if edit.span in paddings else edit.text
        result.append(edit._replace(text=written))
        growth, done = growth + len(written) - (end - start), end
    return result
