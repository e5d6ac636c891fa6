"""One sentence on its way through the model, with the safeguards that see it through whole.

The model first gets a free hand. If its translation then lacks something or runs away, the sentence is searched again
under stricter terms, until it passes. The last terms cannot fail, since they leave out everything that the model
could lose and put it back by alignment.
"""

import bisect
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import regex

from tolka.corpus.vocabulary import Vocabulary
from tolka.search.beam import Hypothesis
from tolka.search.constraints import Demands, Phrase
from tolka.translation.engine import Job
from tolka.translation.pieces import UNSPACED, Piece, as_translation, best_cut, replace_span, text_of
from tolka.translation.protecting import PRINTF, Item, Protector, number_pattern
from tolka.translation.result import Span, Translation

MOST_STAND_INS = 8
MOST_STEPS = 2000
LETTER = regex.compile(r"\p{L}")
_LOOP = regex.compile(r"(.{2,16}?)\1\1|(.)\2{3}", regex.DOTALL)
_POSITIONAL = regex.compile(rf"(?!%\d+\$|%\(){PRINTF}|\{{(?:[:!][^{{}}]*)?\}}")
_COUNTS = regex.compile(r"%.*[diu]|\{+\s*(?:n|num|count|number)\s*\}+")
_FRAGMENT = regex.compile(
    rf"(?:(?!{UNSPACED})[\p{{L}}\p{{M}}'-])+(?: \S+)?(?<!\p{{P}})"
)  # a word or two, as on a button
_CLOSES = regex.compile(r"[\p{Term}\p{Pe}]")
_RUNS_ON = regex.compile(r"[\w/-]|[.:?]\w")


class Context(NamedTuple):
    """What all the sentences of one call share."""

    vocabulary: Vocabulary
    protector: Protector
    prefix: list[int]
    length_ratio: float
    safeguards: bool
    detailed: bool


class _Stretch(NamedTuple):
    """A stretch of what the model reads, and where it came from."""

    start: int
    origin: Span
    item: Item | None


@dataclass
class _Failure:
    lost: Sequence[Item] = ()
    lacks_terms: bool = False
    runs_away: bool = False


class Sentence:
    def __init__(self, line: str, span: Span, items: list[Item], context: Context, seed: tuple[int, ...]) -> None:
        self.line, self.span, self.context, self.seed = line, span, context, seed
        self.items = [self._as_word(item) if item.kind == "term" else item for item in items]
        self.left_out = {item for item in self.items if item.kind == "mark"}
        if sum(item.kind == "word" for item in self.items) > MOST_STAND_INS:
            self.left_out |= {item for item in self.items if item.kind == "word"}
        self.forces_terms = self.is_reined_in = self.capitals = False
        self.results: list[Translation] = []
        self.attempts = 0
        self._mask()

    def _as_word(self, term: Item) -> Item:
        """A term that the model cannot spell is carried round it, like a link."""
        target = self.context.vocabulary.target
        return (
            term
            if target.decode(target.encode(term.text)) == term.text and target.unknown not in target.encode(term.text)
            else term._replace(kind="word")
        )

    def _mask(self) -> None:
        """Work out what the model is to read."""
        (start, end), readable = self.span, self.context.protector.readable
        self.stand_ins: dict[Item, str] = {}
        self.stretches: list[_Stretch] = []
        parts: list[tuple[str, Span, Item | None]] = []
        for item in self.items:
            shown = self._stand_in(item) if item.kind == "word" else self.line[item.start : item.end]
            parts.append((self.line[start : item.start], (start, item.start), None))
            spaced = " " * (item.kind == "word" and start == item.start and len(parts) > 1)
            parts.append((" " if item in self.left_out else spaced + shown, (item.start, item.end), item))
            start = item.end
        parts.append((self.line[start:end], (start, end), None))
        prose = "".join(text for text, _, item in parts if not item or item.kind == "term")
        self.has_words = bool(LETTER.search(prose)) or not self.context.safeguards
        self.capitals = self.context.safeguards and prose.isupper() and len(LETTER.findall(prose)) > 3
        self.text = ""
        for index, (text, origin, item) in enumerate(parts):
            if self.capitals and item not in self.stand_ins:
                text = _ordinary_case(text, first=not LETTER.search(self.text))
            if item in self.left_out and not (self.text[-1:].isalnum() and parts[index + 1][0][:1].isalnum()):
                text = ""
                if not parts[index + 1][0][:1].isalnum():
                    self.text = self.text.rstrip(" ")
            self.stretches.append(_Stretch(len(self.text), origin, item))
            self.text += readable(text)
        self.source = self.context.vocabulary.source.encode(self.text)

    def _stand_in(self, item: Item) -> str:
        """Something that models copy: a number for a count, and otherwise a code that reads as a name."""
        if item not in self.left_out:
            names = (
                map(str, range(37, 99, 2))
                if _COUNTS.fullmatch(item.text)
                else (f"{letter}{digit}" for letter in "XQ" for digit in range(1, 10))
            )
            text, lacks = self.line[slice(*self.span)], self.context.protector.lacks
            usable = (
                name
                for name in names
                if name not in text and name not in self.stand_ins.values() and not any(map(lacks, name))
            )
            if name := next(usable, ""):
                self.stand_ins[item] = name
                return name
        self.left_out.add(item)
        return ""

    @property
    def needs_alignment(self) -> bool:
        return (
            self.context.detailed
            or bool(self.left_out)
            or self.forces_terms
            or not self.context.vocabulary.target.model
        )

    def job(self) -> Job:
        limit, demands = math.ceil(self.context.length_ratio * len(self.source)) + 10, None
        limit = min(limit, MOST_STEPS)
        if self.forces_terms or self.is_reined_in:
            phrases = [self._phrase(item) for item in self.items if item.kind == "term" and item not in self.left_out]
            if self.is_reined_in and _FRAGMENT.fullmatch(self.text):
                limit = len(self.source) + 1
            limit += sum(len(phrase.tokens) for phrase in phrases)
            demands = Demands(limit, phrases, self.is_reined_in)
        return Job(self.context.prefix + self.source, limit, demands, self.seed)

    def _phrase(self, term: Item) -> Phrase:
        target = self.context.vocabulary.target
        tokens = target.encode(term.text)[:-1]
        if regex.match(UNSPACED, term.text) and target.surfaces[tokens[0]] == " ":
            tokens = tokens[1:]
        inside = [i for i, (start, end) in enumerate(self.source_spans()) if start < term.end and end > term.start] or [
            0
        ]
        return Phrase(
            tuple(tokens), range(len(self.context.prefix) + inside[0], len(self.context.prefix) + inside[-1] + 1)
        )

    def source_spans(self) -> list[Span]:
        """Where in the line each source token came from."""
        starts, spans = [stretch.start for stretch in self.stretches], []
        for start, end in self.context.vocabulary.source.spans(self.text):
            offset, (low, high), item = self.stretches[max(bisect.bisect_right(starts, start) - 1, 0)]
            spans.append(
                (low, high)
                if item in self.stand_ins
                else (min(low + start - offset, high), min(low + end - offset, high))
            )
        return spans

    def accept(self, hypotheses: list[Hypothesis]) -> bool:
        """Keep these translations, or else tighten the terms for another search."""
        self.attempts += 1
        outcomes = [self._restore(hypothesis) for hypothesis in hypotheses]
        if not outcomes:  # the weights give no token a finite score
            raise ArithmeticError("The model gave no translation; its weights are not finite.")
        failure = outcomes[0]
        if not isinstance(failure, _Failure):
            self.results = [outcome for outcome in outcomes if isinstance(outcome, Translation)]
            return True
        lost = set(failure.lost)
        if failure.lacks_terms and self.forces_terms:
            lost |= {item for item in self.items if item.kind == "term"}
        if lost and self.attempts > 2:
            lost = {item for item in self.items if item.kind != "term"} | lost
        self.left_out |= lost
        self.forces_terms |= failure.lacks_terms
        self.is_reined_in |= failure.runs_away
        self._mask()
        return not self.has_words

    def untranslated(self) -> Translation:
        """For a sentence with no words but its items."""
        pieces, start = [], self.span[0]
        for item in self.items:
            pieces += [
                Piece(self.line[start : item.start], (start, item.start)),
                Piece(item.text, (item.start, item.end)),
            ]
            start = item.end
        pieces.append(Piece(self.line[start : self.span[1]], (start, self.span[1])))
        return as_translation(pieces, 0.0, tidy=False)

    def _restore(self, hypothesis: Hypothesis) -> Translation | _Failure:
        text = self.context.vocabulary.target.decode(hypothesis.tokens)
        if self.context.safeguards and not self.is_reined_in and self._runs_away(hypothesis, text):
            return _Failure(runs_away=True)
        if not text and self.context.safeguards:
            return self.untranslated()
        if not self.items and not self.needs_alignment:
            return Translation(text.upper() if self.capitals else text, hypothesis.score)

        spans = self.source_spans() if self.needs_alignment else []
        pieces, attention = self._pieces(hypothesis, spans)
        text = text_of(pieces)
        edits = self._kept_items(text)
        if isinstance(edits, _Failure):
            return edits
        for item in self.items:
            if item in self.left_out:
                cut = self._place(item, pieces, attention, spans)
                cut = next((span[1] for span, _ in edits if span[0] < cut < span[1]), cut)
                edits.append(((cut, cut), item))
        if self.capitals:
            ends = [0, *itertools.accumulate(len(letter.upper()) for letter in text)]
            edits = [((ends[start], ends[end]), item) for (start, end), item in edits]
            pieces = [piece._replace(text=piece.text.upper()) for piece in pieces]
        for span, item in sorted(edits, reverse=True):
            if item.kind == "word" or item in self.left_out:
                text, (start, end) = text_of(pieces), span
                end += item in self.left_out and text[end : end + 1] == " "  # `_spaced` decides on which side it goes
                spaced = self._spaced(item, text[:start], text[end:], end > span[1])
                pieces = replace_span(pieces, (start, end), Piece(spaced, (item.start, item.end)))
        return as_translation(pieces, hypothesis.score)

    def _runs_away(self, hypothesis: Hypothesis, text: str) -> bool:
        def loops(tokens: list[int]) -> bool:
            return len(tokens) - len(set(tokens)) > 2 and bool(_LOOP.search("".join(map(chr, tokens))))

        invents = (
            len(self.source) < 12
            and text.count(" ") > 2 * self.text.count(" ") + 2
            and bool(_FRAGMENT.fullmatch(self.text))
        )
        return not hypothesis.ended or not text or invents or (loops(hypothesis.tokens) and not loops(self.source))

    def _pieces(self, hypothesis: Hypothesis, spans: list[Span]) -> tuple[list[Piece], np.ndarray | None]:
        target, attention = self.context.vocabulary.target, hypothesis.attention
        if attention is not None and spans:
            attention = attention[:, len(self.context.prefix) :][:, : len(spans)] + 1e-9
            attention = attention / attention.sum(1, keepdims=True)
            sources: list[Span | None] = [spans[index] for index in attention.argmax(1)]
        else:
            attention, sources = None, [None] * len(hypothesis.tokens)
        pieces = []
        for token, source, log_probability in zip(
            hypothesis.tokens, sources, hypothesis.log_probabilities, strict=True
        ):
            text = target.surfaces[token]
            if token == target.unknown:  # Luong et al. 2015: copy the source word that had the attention
                item = next(
                    (item for item in self.items if source and item.start < source[1] and source[0] < item.end), None
                )
                text = " " + (
                    self.stand_ins.get(item, "")
                    if item and item.kind == "word"
                    else self.line[slice(*source)]
                    if source
                    else text
                )
            pieces.append(Piece(text, source, log_probability))
        return pieces, attention

    def _kept_items(self, text: str) -> list[tuple[Span, Item]] | _Failure:
        """Where the items that the model was trusted with stand in its translation."""
        groups: dict[object, list[Item]] = {}
        for item in self.items:
            if item not in self.left_out:
                groups.setdefault(self._pattern(item), []).append(item)
        edits, lost, lacks_terms = [], [], False
        for pattern, items in groups.items():
            found = [match.span() for match in pattern.finditer(text)]  # type: ignore[attr-defined]
            if items[0].kind == "term":
                lacks_terms |= len(found) < len(items)
            elif len(found) != len(items) + self._also_in_source(pattern, items):
                lost += items
            edits += zip(found, items, strict=False)
        # Placeholders without names take their values by position, so they must keep their order.
        positional = [item for item in self.items if _POSITIONAL.fullmatch(item.text)]
        if [item for _, item in sorted(edits) if item in positional and item not in lost] not in (
            [],
            positional,
        ) or set(positional) & set(lost):
            lost += positional
        return _Failure(lost, lacks_terms) if lost or lacks_terms else edits

    def _also_in_source(self, pattern: object, items: list[Item]) -> int:
        """How often this number is also written in another way, such as 1000 beside 1,000."""
        others = (
            item
            for item in self.items
            if item.kind == items[0].kind == "number" and item not in items and item not in self.left_out
        )
        return sum(bool(pattern.fullmatch(item.text)) for item in others)  # type: ignore[attr-defined]

    def _pattern(self, item: Item) -> regex.Pattern[str]:
        if item.kind == "number":
            return number_pattern(item.text)
        return regex.compile(
            rf"(?<!\d){self.stand_ins[item]}(?!\d)" if item.kind == "word" else regex.escape(item.text)
        )

    def _place(self, item: Item, pieces: list[Piece], attention: np.ndarray | None, spans: list[Span]) -> int:
        """The character of the translation before which a left-out item goes."""
        text, before = text_of(pieces), sum(end <= item.start for _, end in spans)
        shown = next(stretch.start for stretch in self.stretches if stretch.item == item)
        if not self.text[:shown].strip():
            return 0
        if not any(map(str.isalnum, rest := self.text[shown:].strip())):
            return regex.search(r"(?r)[\s\p{P}]*$" if rest else "$", text).start()  # type: ignore[union-attr]
        if attention is None:
            return best_cut(pieces, before / len(spans) - (np.arange(len(pieces)) + 0.5) / len(pieces))
        return best_cut(pieces, attention[:, :before].sum(1) - attention[:, before:].sum(1))

    def _spaced(self, item: Item, before: str, after: str, at_space: bool) -> str:
        """The item's text, with the spaces that keep it apart from its new neighbours."""
        was_before, was_after = self.line[item.start - 1 : item.start], self.line[item.end : item.end + 2]
        lead = trail = False
        if item in self.left_out:
            lead = was_before.isspace()
            trail = (was_after[:1].isspace() and not _CLOSES.match(after)) or (
                at_space and not (lead and was_after[:1].isalnum())
            )
        if item.kind != "mark":  # a neighbour must not become part of a link, a name or a number
            lead |= before[-1:].isalnum() and not was_before.isalnum()
            trail |= bool(
                _RUNS_ON.match(item.text[-1])
                and _RUNS_ON.match(after)
                and (item in self.left_out or not _RUNS_ON.match(was_after))
            )
        return " " * lead + item.text + " " * trail


def _ordinary_case(text: str, first: bool) -> str:
    text = regex.sub(r"\bi\b(?=['’ ])", "I", text.lower())
    return LETTER.sub(lambda letter: letter[0].title(), text, count=1) if first else text
