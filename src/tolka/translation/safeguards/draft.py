"""A hypothesis as text, and all that is wrong with it."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np
import regex

from tolka.search.beam import Hypothesis
from tolka.text.scripts import UNSPACED
from tolka.text.sentences import is_abbreviation
from tolka.translation.edits import tokens_of, without_first_space
from tolka.translation.result import Span, Token
from tolka.translation.safeguards import doubts, stand_ins
from tolka.translation.safeguards.locales import number_words
from tolka.translation.safeguards.masking import Masked
from tolka.translation.safeguards.names import NOUNS_HAVE_CAPITALS, Garbled, garbled, missing_names
from tolka.translation.safeguards.numbering import may_be_numbered
from tolka.translation.safeguards.parts import Kind, Part
from tolka.translation.safeguards.quantities import Differences, differences

_DIGIT = re.compile(r"\d")
_OPENING_QUOTE = regex.compile(r'\s*["“”„«»]+\s*')
_CLOSING_QUOTE = regex.compile(r'(?r)\s*["“”„«»]+\s*(?=[.!?]?\Z)')
_ENDING = regex.compile(r"(?r)\s*[.,;:…]*\Z")
_FIRST_WORD = regex.compile(r"\p{Lu}\p{Ll}*+\b")
_WORD = regex.compile(rf"(?:(?!{UNSPACED})[\w'’-])++|{UNSPACED}")
_NO_DIFFERENCES = Differences([], [], [])


class Draft:
    # A draft has none of these until it is found to.
    is_copy = omits = repeats = runs_away = is_out_of_order = splits_word = False
    lost: Sequence[Part] = ()  # copies whose stand-in did not come out once
    missing_terms: Sequence[Part] = ()
    names: Sequence[Garbled] = ()
    quantities = _NO_DIFFERENCES
    glosses: Mapping[Span, str] | None = None  # what some tagged phrases give when translated alone

    def __init__(self, masked: Masked, hypothesis: Hypothesis) -> None:
        self.masked, self.hypothesis = masked, hypothesis
        sentence, context = masked.sentence, masked.sentence.context
        self.places: dict[Part, Span] = {}  # of the stand-ins, in `text`
        self.pieces = self._pieces()
        self.text = "".join(self.pieces)
        self.coverage = doubts.coverage(masked.tokens, hypothesis, context)
        if sentence.segment.parts:
            self._find_parts()
        if sentence.prefix[-1:].isspace():
            self.splits_word = self.text[self.prefix_end : self.prefix_end + 1].isalnum() and self.prefix_end > 0
        if context.description.safeguards:
            self._check()
        self.faults = (
            10 * (self.runs_away + self.splits_word + (not self.text))
            + 6 * self.is_copy
            + 4 * (self.omits and doubts.is_astray(self.coverage, hypothesis))  # worse than a copy, which shows itself
            + self.omits * (4 + min(self.coverage.shortfall / 4, 2))
            + 3 * (len(self.lost) + self.repeats + self.is_out_of_order)
            + 2 * (self.quantities.size + len(self.missing_terms))
            + len(self.names)
        )

    def _pieces(self) -> list[str]:
        """The text of each token, without what the approach added."""
        masked, tokens = self.masked, self.hypothesis.tokens
        target, approach = masked.sentence.context.vocabulary.target, masked.approach
        pieces = masked.sentence.context.repertoire.pieces(tokens)
        if target.unknown in tokens:
            pieces = [
                self._copied(index) if token == target.unknown else pieces[index] for index, token in enumerate(tokens)
            ]
        pieces = without_first_space(pieces)
        if approach.in_quotes:
            _replace(pieces, _OPENING_QUOTE.match("".join(pieces)), "")
            _replace(pieces, _CLOSING_QUOTE.search("".join(pieces)), "")
        if approach.as_sentence or approach.in_quotes or masked.sentence.keeps_ending:
            self._end_as_source(pieces)
            self._begin_as_source(pieces)
        return [piece.upper() for piece in pieces] if masked.is_in_capitals else pieces

    def _copied(self, index: int) -> str:
        """An unknown word is replaced by the source word that had the attention (Luong et al. 2015)."""
        source, masked = self._sources[index], self.masked
        if not source:
            return " " + masked.sentence.context.vocabulary.target.surfaces[self.hypothesis.tokens[index]]
        names = (name for part, name in masked.stand_ins.items() if part.span == source)
        return " " + next(names, masked.sentence.message.text[slice(*source)])

    def _end_as_source(self, pieces: list[str]) -> None:
        text, source = "".join(pieces), self.masked.words
        given, written = _ENDING.search(source), _ENDING.search(text)
        if not given or not written or given[0].strip() == written[0].strip() or not written.start():
            return
        ends = source[given.start() - 1 : given.start()] + text[written.start() - 1]
        last_word = text[: written.start()].rpartition(" ")[2]
        is_abbreviated = written[0] == "." and is_abbreviation(last_word, self.masked.sentence.context.target_language)
        if not is_abbreviated and not regex.search(rf"[?!]|{UNSPACED}|\p{{Sentence_Terminal}}", ends):
            _replace(pieces, written, given[0])

    def _begin_as_source(self, pieces: list[str]) -> None:
        sentence = self.masked.sentence
        first = _FIRST_WORD.match("".join(pieces)) if self.masked.words[:1].islower() and not sentence.prefix else None
        has_capitals = sentence.context.target_language in NOUNS_HAVE_CAPITALS
        if first and sentence.context.repertoire.writes_in_lower_case(first[0], has_capitals):
            index = next(index for index, piece in enumerate(pieces) if piece)
            pieces[index] = pieces[index][0].lower() + pieces[index][1:]

    @cached_property
    def attention(self) -> np.ndarray | None:
        """[target tokens, source tokens], without the language's prefix and the end token, and summing to 1 again."""
        if self.hypothesis.attention is None or len(self.masked.tokens) < 2:
            return None
        attention = self.hypothesis.attention[:, len(self.masked.sentence.context.direction.source_prefix) : -1] + 1e-9
        return attention / attention.sum(1, keepdims=True)

    @cached_property
    def _sources(self) -> list[Span | None]:
        if self.attention is None:
            return [None] * len(self.hypothesis.tokens)
        spans = self.masked.spans
        return [spans[index] for index in self.attention.argmax(1).tolist()]

    @cached_property
    def tokens(self) -> list[Token]:
        return tokens_of(self.pieces, self._sources, self.hypothesis.log_probabilities)

    def tokens_for(self, origin: Span) -> list[Token]:
        """Those that attended most to a span of the message."""
        return [
            token
            for token in self.tokens
            if token.source and token.source[0] < origin[1] and token.source[1] > origin[0]
        ]

    def words_for(self, origin: Span) -> Span | None:
        """The whole words that translate a span of the message, if they stand together."""
        starts = {token.span[0] for token in self.tokens_for(origin)}
        words = [word.span() for word in _WORD.finditer(self.text)]
        chosen = []
        for index, (start, end) in enumerate(words):
            inside = [token.span[0] in starts for token in self.tokens if start <= token.span[0] < end]
            if inside and 2 * sum(inside) >= len(inside):
                chosen.append(index)
        if not chosen or chosen[-1] - chosen[0] >= len(chosen):
            return None
        return words[chosen[0]][0], words[chosen[-1]][1]

    @cached_property
    def prefix_end(self) -> int:
        """Where in `text` the model's own words begin."""
        prefix = self.masked.sentence.prefix
        return len("".join(self.pieces[: len(self.masked.target_tokens(prefix))])) if prefix else 0

    def _find_parts(self) -> None:
        sentence, lost = self.masked.sentence, []
        for part, name in self.masked.stand_ins.items():
            if part.kind is Kind.COPY:
                found = [match.span() for match in stand_ins.pattern(name).finditer(self.text)] or self._in_words(name)
                if len(found) == 1:
                    self.places[part] = found[0]
                else:
                    lost.append(part)
        self.lost = lost
        positional = [part for part in sentence.segment.parts if part.is_positional]
        if len(positional) > 1 and not lost and (sentence.context.memory or not may_be_numbered(sentence.message)):
            placed = sorted((part for part in positional if part in self.places), key=self.places.__getitem__)
            self.is_out_of_order = bool(placed) and placed != positional
        if terms := [part for part in sentence.segment.parts if part.kind is Kind.TERM]:
            glossary, language = sentence.context.glossary, sentence.context.target_language
            assert glossary
            held = Counter(
                {
                    choices: glossary.count(choices, self.text, language)
                    for choices in {tuple(term.choices) for term in terms}
                }
            )
            self.missing_terms = [term for term in terms if not _take(held, tuple(term.choices))]

    def _in_words(self, stand_in: str) -> list[Span]:
        """The model may spell out a small count, as in "eine Datei"."""
        if stand_in != str(self.masked.sentence.message.count):
            return []
        forms = number_words(self.masked.sentence.context.target_language).spelled(int(stand_in))
        return [word.span() for word in _WORD.finditer(self.text) if word[0].casefold() in forms][:1]

    def _check(self) -> None:
        masked, hypothesis, context = self.masked, self.hypothesis, self.masked.sentence.context
        self.runs_away = doubts.runs_away(masked.words, self.text, hypothesis)
        self.repeats = doubts.repeats(masked.tokens, hypothesis)
        self.omits = doubts.omits(self.coverage, hypothesis)
        self.is_copy = doubts.is_copy(
            masked.words.upper() if masked.is_in_capitals else masked.words, self.text, context
        )
        if isinstance(hypothesis, doubts.Relayed):  # attention through two legs is too blurred to show an omission
            self.omits = any(leg.omits for leg in hypothesis.legs)
            self.repeats |= any(leg.repeats for leg in hypothesis.legs)
            self.is_copy |= any(leg.is_copy for leg in hypothesis.legs)
        if not masked.is_in_capitals and (names := missing_names(masked.words, self.text, context)):
            origins = ((name, masked.origin(name.span())) for name in names)
            found = (garbled(name, at, self.tokens_for(at), self.text, context) for name, at in origins)
            self.names = list(filter(None, found))
        if not self.lost and (_DIGIT.search(masked.words) or _DIGIT.search(self.text)):
            self._compare_quantities()

    def _compare_quantities(self) -> None:
        """A number that stands in is compared too, since the model may give it a currency."""
        context, source, target = self.masked.sentence.context, self.masked.words, self.text
        for part, (start, end) in self.places.items():
            name = self.masked.stand_ins[part]
            if not name.isdecimal() or not target[start].isdecimal():
                source = stand_ins.pattern(name).sub("_" * len(name), source)
                target = target[:start] + "_" * (end - start) + target[end:]
        if not (_DIGIT.search(source) or _DIGIT.search(target)):
            return
        found = differences(
            source, target, number_words(context.source_language), number_words(context.target_language)
        )
        spoilt = {self.masked.origin(each.numeral) for each in [*found.lost, *(given for given, _ in found.changed)]}
        self.lost = [part for part in self.places if part.span in spoilt]
        self.quantities = _NO_DIFFERENCES if self.lost else found


def _take(held: Counter[tuple[str, ...]], choices: tuple[str, ...]) -> bool:
    held[choices] -= 1
    return held[choices] >= 0


def _replace(pieces: list[str], match: regex.Match[str] | None, new: str) -> None:
    """In the text that the pieces make. The new text goes to the piece in which the match begins."""
    offset = 0
    for index, piece in enumerate(pieces if match else ()):
        assert match
        start, end = max(match.start() - offset, 0), max(match.end() - offset, 0)
        offset += len(piece)
        if start < len(piece) or index == len(pieces) - 1:
            pieces[index], new = piece[:start] + new + piece[end:], ""
