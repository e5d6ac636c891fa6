"""A second opinion on where a tag belongs: the translation of its words alone, looked for in the sentence's.

Attention often passes over a short word, such as a negation, which is just what a writer puts in bold.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

from tolka.translation.alignment import word_spans
from tolka.translation.message import OBJECT
from tolka.translation.result import Span, Token, Translation

_MOST_WORDS = 3  # in a phrase; around a longer one, a word more or less matters little
_LONGEST = 2000  # characters in a text, since the time grows with its phrases times its words
_REACH = 30  # characters; a gloss that looked further from the phrase translates something else
_ARTICLE = 5  # letters, at most
_ENDING = 3  # letters in which two forms of a word may differ


def doubtful_phrases(phrases: Iterable[Span], source: str, translation: Translation) -> list[Span]:
    """The short phrases that were attended to by more words than they have, or by fewer."""
    if not any(token.source for token in translation.tokens) or len(source) > _LONGEST:
        return []
    words = _words(translation.text)
    doubtful = []
    for phrase in phrases:
        count = len(_words(source[slice(*phrase)]))
        attending = [token.span for token in translation.tokens if _overlap(token.source, phrase)]
        is_short = 0 < count <= _MOST_WORDS and OBJECT not in source[slice(*phrase)]
        if is_short and count != sum(any(_overlap(span, word) for span in attending) for word in words):
            doubtful.append(phrase)
    return doubtful


def with_glosses(translation: Translation, glosses: Mapping[Span, str]) -> Translation:
    """Where a phrase's gloss stands in the translation, those words and no others attend to the phrase."""
    tokens, words = translation.tokens, _words(translation.text)
    spellings = [translation.text[start:end].casefold() for start, end in words]
    for phrase, gloss in glosses.items():
        wanted = [gloss[start:end].casefold() for start, end in _words(gloss)]
        found = [
            (words[first][0], words[first + len(wanted) - 1][1])
            for first in range(len(words) - len(wanted) + 1 if wanted else 0)
            if _is_same_phrase(wanted, spellings[first : first + len(wanted)])
        ]
        distance, place = min(((_distance(span, phrase, tokens), span) for span in found), default=(math.inf, (0, 0)))
        if distance <= _REACH and OBJECT not in translation.text[slice(*place)]:
            tokens = _redirected(tokens, place, phrase)
    return replace(translation, tokens=tokens)


def _redirected(tokens: list[Token], place: Span, phrase: Span) -> list[Token]:
    """The words at `place` attend to the phrase. Any other that did now looks where its nearest neighbour does."""
    others = [token for token in tokens if not _overlap(token.span, place)]
    elsewhere = [token for token in others if not _overlap(token.source, phrase)]
    redirected = [*elsewhere, Token(place, phrase, 0.0)]
    for token in others:
        if elsewhere and _overlap(token.source, phrase):
            neighbour = min(elsewhere, key=lambda each: abs(sum(each.span) - sum(token.span)))
            redirected.append(token._replace(source=neighbour.source))
    return sorted(redirected, key=lambda token: token.span)


def _words(text: str) -> list[Span]:
    return [(start, end) for start, end in word_spans(text) if text[start].isalnum()]


def _overlap(one: Span | None, other: Span) -> bool:
    return one is not None and one[0] < other[1] and other[0] < one[1]


def _is_same_phrase(one: list[str], other: list[str]) -> bool:
    """An article takes its case from the sentence, so beside other words its first letter will do."""
    different = [pair for pair in zip(one, other, strict=True) if not _is_same_word(*pair)]
    are_articles = all(word[0] == form[0] and max(len(word), len(form)) <= _ARTICLE for word, form in different)
    return len(different) < len(one) and are_articles


def _is_same_word(one: str, other: str) -> bool:
    stem = max(4, len(one) - _ENDING, len(other) - _ENDING)
    return one[:stem] == other[:stem]


def _distance(span: Span, phrase: Span, tokens: list[Token]) -> float:
    """How far from the phrase the words of a span looked."""
    looked_at = [token.source for token in tokens if token.source and _overlap(token.span, span)]
    return min((abs(sum(each) - sum(phrase)) / 2 for each in looked_at), default=math.inf)
