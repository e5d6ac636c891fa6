"""Which words of a translation correspond to a span of its source, judged from noisy attention."""

import math
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from typing import NamedTuple

import regex

from tolka.text.scripts import UNSPACED_LETTERS
from tolka.translation.message import OBJECT
from tolka.translation.result import Span, Token, Translation

_EDGE = r"""\p{Terminal_Punctuation}\p{Quotation_Mark}()\[\]（）…—¿¡"""
_CORE = rf"(?:\{{[^{{}}]{{0,80}}\}}|[^\s\ufffc{_EDGE}{UNSPACED_LETTERS}])++"
# Punctuation inside a word belongs to it, so that no tag lands within a link, a number or a placeholder.
_WORD = regex.compile(rf"{_CORE}(?:[{_EDGE}]++{_CORE})*+|(?!\s)\X")
_CONTENT = regex.compile(r"[^\p{P}\s]")

_GUESSED = 0.3  # the weight of a link inferred from a word's neighbours
_INTRUDER = 0.7  # the cost of a word from elsewhere; under 1, so that a phrase holds together around one such word
_REACH = 20  # how many words away a tag may settle when its own are taken


def word_spans(text: str) -> list[Span]:
    """Words and marks of punctuation; in a script without spaces, each character."""
    return [match.span() for match in _WORD.finditer(text)]


def object_origins(source: str, translation: Translation) -> dict[int, int]:
    """For an object's position in the translation, its position in the source, as far as the tokens tell."""
    origins = (
        (translation.text.find(OBJECT, *token.span), source.find(OBJECT, *token.source))
        for token in translation.tokens
        if token.source
    )
    return {position: origin for position, origin in origins if position >= 0 and origin >= 0}


class Link(NamedTuple):
    source: float  # a position in the source
    word: int
    weight: float


class WordAlignment:
    def __init__(self, source: str, target: str, tokens: list[Token]) -> None:
        self.source, self.target = source, target
        self.words = word_spans(target)
        self.starts = [start for start, _ in self.words]
        found = self._attended(tokens) | self._copied()
        self.links = sorted(
            [Link(position, word, 1 / len(positions)) for word, positions in found.items() for position in positions]
            + self._guessed(found)
        )
        self.weights = [1.0 if word in found else _GUESSED for word in range(len(self.words))]

    def _attended(self, tokens: list[Token]) -> dict[int, list[float]]:
        found = defaultdict(list)
        for (start, end), source, _ in tokens:
            if source is None:
                continue
            for word in range(max(bisect_right(self.starts, start) - 1, 0), bisect_left(self.starts, end)):
                # Attention with nothing to look at rests on the full stop.
                if self._is_content(word) == bool(_CONTENT.search(self.source, *source)):
                    found[word].append(sum(source) / 2)
        return found

    def _copied(self) -> dict[int, list[float]]:
        """Names and numbers that occur once on each side need no attention."""
        originals = list(_WORD.finditer(self.source))
        positions = {match[0]: sum(match.span()) / 2 for match in originals}
        spellings = [self.target[start:end] for start, end in self.words]
        in_source, in_target = Counter(match[0] for match in originals), Counter(spellings)
        return {
            word: [positions[spelling]]
            for word, spelling in enumerate(spellings)
            if in_source[spelling] == in_target[spelling] == 1 and (len(spelling) > 3 or spelling.isdigit())
        }

    def _guessed(self, found: dict[int, list[float]]) -> list[Link]:
        """Spread the other words between their neighbours; with no links at all, that is in proportion."""
        known = sorted(found)
        in_target = [0, *(sum(self.words[word]) / 2 for word in known), len(self.target)]
        in_source = [0, *(found[word][0] for word in known), len(self.source)]
        links = []
        for word, span in enumerate(self.words):
            if word not in found:
                before = bisect_left(known, word)
                share = (sum(span) / 2 - in_target[before]) / (in_target[before + 1] - in_target[before])
                links.append(
                    Link(in_source[before] + share * (in_source[before + 1] - in_source[before]), word, _GUESSED)
                )
        return links

    def _is_content(self, word: int) -> bool:
        return bool(_CONTENT.search(self.target, *self.words[word]))

    def counterpart(self, span: Span, within: range, taken: set[int]) -> range:
        """The run of free words that best matches a span of the source. Empty only if none is free nearby."""
        first, last = (bisect_left(self.links, (position,)) for position in span)
        votes: dict[int, float] = defaultdict(float)
        for link in self.links[first:last]:
            if link.word in within and link.word not in taken:
                votes[link.word] += link.weight
        run = self._best_run(votes, taken) if votes else self._nearest(first, span, within, taken)
        while len(run) > 1 and not self._is_content(run[0]) and _CONTENT.match(self.source, span[0]):
            run = run[1:]
        while len(run) > 1 and not self._is_content(run[-1]) and _CONTENT.match(self.source, span[1] - 1):
            run = run[:-1]
        return run

    def _best_run(self, votes: dict[int, float], taken: set[int]) -> range:
        """Kadane's maximum subarray over each word's votes for and against."""
        start, total, best, best_total = min(votes), 0.0, range(0), -math.inf
        for word in range(start, max(votes) + 1):
            if word in taken:
                total = 0.0
                continue
            if total <= 0:
                start, total = word, 0.0
            vote = votes.get(word, 0.0)
            total += vote - _INTRUDER * (self.weights[word] - vote)
            if vote and total > best_total:
                best, best_total = range(start, word + 1), total
        return best

    def _nearest(self, index: int, span: Span, within: range, taken: set[int]) -> range:
        """For words that were never attended: their translation usually looked at a neighbour instead."""

        def rank(neighbour: int) -> tuple[bool, float]:
            link = self.links[neighbour]
            around = self.links[max(neighbour - 1, 0) : neighbour + 2]
            shared = any(other.source == link.source and other.word != link.word for other in around)
            return not shared, abs(link.source - sum(span) / 2)

        guess = self.links[min((i for i in (index - 1, index) if 0 <= i < len(self.links)), key=rank)].word
        guess = min(max(guess, within.start), within.stop - 1)
        free = [word for word in range(guess - _REACH, guess + _REACH) if word in within and word not in taken]
        if not free:
            return range(0)
        word = min(free, key=lambda word: (not self._is_content(word), abs(word - guess)))
        return range(word, word + 1)
