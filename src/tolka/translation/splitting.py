"""Cutting text into sentences, and over-long sentences into pieces."""

import bisect
import itertools
from collections.abc import Callable, Iterator

import regex
import sentencex

from tolka.translation.protecting import Item
from tolka.translation.result import Span

LONGEST_PIECE = 32  # tokens; in a run-on sentence, models lose their place beyond about this
_MAY_END_A_SENTENCE = regex.compile(r"[\p{Sentence_Terminal};…].")
_CONTENT = regex.compile(r"\S(?:.*\S)?", regex.DOTALL)
_PAUSES = [regex.compile(pause) for pause in (r"[;:.!?]\s+|[；：。]", r",\s+|[、，]", r"\s+", r"\X")]


def sentences(
    line: str, language: str | None, items: list[Item], size: Callable[[str], int], longest: int
) -> Iterator[Span]:
    """The spans to translate, without the space around them. None cuts an item, or has a `size` over `longest`."""
    starts, shorter = [item.start for item in items], min(longest, LONGEST_PIECE)

    def allowed(cut: int) -> bool:
        before = bisect.bisect_left(starts, cut)
        return not before or items[before - 1].end <= cut

    def pieces(start: int, end: int, longest: int) -> Iterator[Span]:
        content = _CONTENT.search(line, start, end)
        if not content:
            return
        start, end = content.span()
        if end - start >= longest and (end - start > 40 * longest or size(content[0]) > longest):
            reach = min((end - start) // 4, 1000)  # halving near the middle keeps the pieces even
            middle = (start + end) // 2
            for pause in _PAUSES:
                cuts = [
                    found.end()
                    for found in pause.finditer(line, middle - reach, middle + reach)
                    if allowed(found.end())
                ]
                if cut := min(cuts, key=lambda cut: abs(cut - middle), default=0):
                    yield from pieces(start, cut, shorter)
                    yield from pieces(cut, end, shorter)
                    return
            around = items[bisect.bisect_left(starts, middle) - 1]  # one long item fills the middle
            if cut := around.start if around.start > start else around.end if around.end < end else 0:
                yield from pieces(start, cut, shorter)
                yield from pieces(cut, end, shorter)
                return
        yield start, end

    cuts = [0, len(line)]
    if _MAY_END_A_SENTENCE.search(line):
        found = sentencex.get_sentence_boundaries(language or "en", line)
        cuts[1:1] = [each["start_index"] for each in found[1:] if allowed(each["start_index"])]
    for start, end in itertools.pairwise(cuts):
        yield from pieces(start, end, longest)
