"""What the model reads in place of a sentence: stand-ins for its parts, and ordinary case."""

import math
from bisect import bisect_right
from functools import cached_property
from typing import NamedTuple

import regex

from tolka.runtime.engine import Job
from tolka.search.constraints import Demands, Phrase
from tolka.storage.description import Description
from tolka.text.scripts import UNSPACED
from tolka.translation.context import Context
from tolka.translation.memory import Match
from tolka.translation.message import Message
from tolka.translation.result import Span
from tolka.translation.safeguards import casing, doubts, stand_ins
from tolka.translation.safeguards.layout import Segment
from tolka.translation.safeguards.parts import Kind, Part, shadow
from tolka.translation.scheduling import Request

MOST_STAND_INS, SPARE_STEPS = 8, 10
_UNSPACED = regex.compile(UNSPACED)
_CASED_END = regex.compile(r"(?r)[\p{Lu}\p{Ll}\d)]\Z")


class Sentence(NamedTuple):
    """A segment of a message, with all that bears on its translation."""

    message: Message
    segment: Segment
    context: Context
    seed: tuple[int, ...]
    prefix: str = ""  # of the translation
    guide: Match | None = None  # a similar sentence in the memory
    keeps_ending: bool = False  # it is no whole sentence, so the model may not add a capital or a full stop


class Approach(NamedTuple):
    """One way of putting a sentence to the model. The default leaves it a free hand."""

    attempt: int = 0  # each has other stand-ins, and other samples
    left_out: frozenset[Part] = frozenset()
    as_sentence: bool = False  # in ordinary case, with a capital and a full stop
    in_quotes: bool = False
    is_wider: bool = False
    is_reined_in: bool = False
    shows_terms: bool = False  # already translated, or the model would add its own word too
    forces_terms: bool = False
    beginning: str = ""  # of the translation, in the model's own words


FREE_HAND = Approach()


class _Origin(NamedTuple):
    offset: int  # in what the model reads
    span: Span  # in the message
    part: Part | None


class Masked:
    def __init__(self, sentence: Sentence, approach: Approach = FREE_HAND) -> None:
        self.sentence, self.approach = sentence, approach
        context, (start, end, parts) = sentence.context, sentence.segment
        self.stand_ins: dict[Part, str] = {}
        self.left_out: list[Part] = []
        self.is_in_capitals = False
        self._origins = [_Origin(0, (start, end), None)]
        given = sentence.message.text[start:end]
        self.words = self._with_stand_ins(given) if parts else given
        if context.description.safeguards:
            self.words = self._in_ordinary_case(self.words if parts else context.repertoire.readable(given))
        self.text = self._framed() if approach.as_sentence or approach.in_quotes else self.words
        self.tokens = context.vocabulary.source.encode(self.text)

    def _with_stand_ins(self, given: str) -> str:
        text, (done, end, parts) = self.sentence.message.text, self.sentence.segment
        self._choose_stand_ins(given, parts)
        readable, shown = self.sentence.context.repertoire.readable, ""
        self._origins = []
        for part in parts:
            self._origins.append(_Origin(len(shown), (done, part.start), None))
            shown += readable(text[done : part.start])
            following, done = text[part.end : part.end + 1], part.end
            if part in self.left_out and not following.isalnum():  # the gap must not strand punctuation
                shown = shown.rstrip(" ")
            elif part in self.stand_ins and shown[-1:].isdigit():
                shown += " "
            self._origins.append(_Origin(len(shown), part.span, part))
            shown += self._shown(part, shown[-1:].isalnum() and following.isalnum())
        self._origins.append(_Origin(len(shown), (done, end), None))
        return shown + readable(text[done:end])

    def _shown(self, part: Part, is_between_letters: bool) -> str:
        readable = self.sentence.context.repertoire.readable
        if part in self.stand_ins:
            return self.stand_ins[part]
        if part.kind is Kind.TERM:
            return readable(self.sentence.message.text[part.start : part.end])
        if part.kind in (Kind.SPELLING, Kind.QUOTE):
            return readable(part.text)
        return " " if part.kind is Kind.WRAP or (part in self.left_out and is_between_letters) else ""

    def _choose_stand_ins(self, given: str, parts: list[Part]) -> None:
        copies = [part for part in parts if part.kind is Kind.COPY and part not in self.approach.left_out]
        counts = [part for part in copies if part.is_count] or [
            part for part in copies if part.is_placeholder and self.sentence.message.text.startswith(" ", part.end)
        ]
        repertoire, count = self.sentence.context.repertoire, self.sentence.message.count
        for part in copies if len(copies) <= MOST_STAND_INS else ():
            names = stand_ins.NUMBERS if part.is_count else stand_ins.NAMES
            skipped = self.approach.attempt * (len(names) // 2 + 1) % len(names)
            names = names[skipped:] + names[:skipped]
            if count is not None and counts and part is counts[0] and self.approach.attempt < 2:
                names = [str(count), *names]
            for name in names:
                is_new = name not in self.stand_ins.values() and not stand_ins.pattern(name).search(given)
                if is_new and repertoire.reads(name):
                    self.stand_ins[part] = name
                    break
        self.left_out = [
            part
            for part in parts
            if part.kind is Kind.SYMBOL or (part.kind is Kind.COPY and part not in self.stand_ins)
        ]
        if self.approach.shows_terms:
            # The source's ending tells the model to inflect it.
            terms = [part for part in parts if part.kind is Kind.TERM]
            self.stand_ins |= {
                part: self._spelt(part) + part.ending for part in terms if not any(map(repertoire.lacks, part.text))
            }

    def _spelt(self, term: Part) -> str:
        """With a capital where it begins the sentence."""
        is_first = term.start == self.sentence.segment.start and self.sentence.message.text[term.start].isupper()
        capitalised = casing.capitalised(term.text)
        return capitalised if is_first and self.sentence.context.repertoire.writes(capitalised) else term.text

    def _in_ordinary_case(self, shown: str) -> str:
        prose, repertoire = shown, self.sentence.context.repertoire
        if self.stand_ins:
            start, end, parts = self.sentence.segment
            prose = shadow(self.sentence.message.text, parts, start, end)
        if casing.is_in_capitals(prose):
            self.is_in_capitals = True
            return casing.from_capitals(shown, repertoire)
        if not casing.looks_like_title(prose):
            return shown
        recased = casing.from_title_case(shown, repertoire)
        is_title = casing.capitalises_every_word(prose) or self.approach.as_sentence
        return recased if is_title or casing.is_worth_recasing(shown, recased, repertoire) else shown

    def _framed(self) -> str:
        text = self.words
        if self.approach.as_sentence:
            text = casing.capitalised(text) + ("." if _CASED_END.match(text) else "")
        return f'"{text}"' if self.approach.in_quotes else text

    def origin(self, span: Span) -> Span:
        """Where in the message a span of `words` came from."""
        return self._position(span[0], span[0], 0), self._position(span[1], max(span[1] - 1, span[0]), 1)

    def _position(self, position: int, within: int, side: int) -> int:
        index = bisect_right(self._origins, within, key=lambda origin: origin.offset) - 1
        offset, span, part = self._origins[max(index, 0)]
        if part and (part.kind is not Kind.TERM or part in self.stand_ins):
            return span[side]
        return min(max(span[0] + position - offset, span[0]), span[1])

    @cached_property
    def spans(self) -> list[Span]:
        """Where in the message each token but the end came from."""
        shift, spans = int(self.approach.in_quotes), self.sentence.context.vocabulary.source.spans(self.text)
        if len(self._origins) == 1 and self.text == self.sentence.message.text[slice(*self._origins[0].span)]:
            offset = self._origins[0].span[0]
            return [(start + offset, end + offset) for start, end in spans] if offset else spans
        return [self.origin((start - shift, end - shift)) for start, end in spans]

    def as_model_writes(self, translation: str) -> str:
        """Someone else's words for this sentence, with its stand-ins in place of its parts."""
        for part in sorted(self.sentence.segment.parts, key=lambda part: -len(part.text)):
            if part.kind in (Kind.COPY, Kind.SYMBOL, Kind.TAG):
                translation = translation.replace(part.text, self.stand_ins.get(part, ""), 1)
            elif part.kind is Kind.ACCELERATOR:
                translation = translation.replace(part.text[0], "", 1)
        return casing.capitalised(translation.lower()) if self.is_in_capitals else translation

    def target_tokens(self, translation: str) -> tuple[int, ...]:
        target = self.sentence.context.vocabulary.target
        tokens = target.encode(" ".join(self.as_model_writes(translation).split()))[:-1]
        return tuple(token for token in tokens if token != target.unknown or not target.model)

    def request(self) -> Request:
        sentence, approach, context = self.sentence, self.approach, self.sentence.context
        described, demands = context.description, None
        limit = limit_for(self.tokens, described)
        if approach.is_reined_in and doubts.FRAGMENT.fullmatch(self.words):
            limit = len(self.tokens) + 1
        if (approach.forces_terms or approach.is_reined_in) and not context.settings.sample:
            terms = [part for part in sentence.segment.parts if part.kind is Kind.TERM and approach.forces_terms]
            phrases = list(map(self._phrase, terms))
            limit += sum(len(phrase.tokens) for phrase in phrases)
            demands = Demands(limit, phrases, approach.is_reined_in)
        may_loop = (described.loops and not described.safeguards) or doubts.loops(self.tokens)
        seed = (*sentence.seed, approach.attempt) if approach.attempt else sentence.seed
        job = Job(
            context.direction.source_prefix + self.tokens, limit, demands, seed, may_loop, context.direction.opening
        )
        if not approach.is_reined_in:
            job = job._replace(shortest=described.shortest(context.direction, len(self.tokens)))
        if sentence.prefix or approach.beginning:
            forced = self.target_tokens(sentence.prefix or approach.beginning)
            job = job._replace(prefix=forced, limit=max(limit, len(forced) + SPARE_STEPS))
        return Request(job, context.wider_settings if demands or approach.is_wider else context.settings)

    def _phrase(self, term: Part) -> Phrase:
        context = self.sentence.context
        target = context.vocabulary.target
        tokens = target.encode(self._spelt(term))[:-1]
        if _UNSPACED.match(term.text) and target.surfaces[tokens[0]] == " ":
            tokens = tokens[1:]
        spans = enumerate(self.spans, len(context.direction.source_prefix))
        inside = [index for index, (start, end) in spans if start < term.end and end > term.start]
        return Phrase(tuple(tokens), range(min(inside, default=0), max(inside, default=0) + 1))


def limit_for(source: list[int], description: Description) -> int:
    """The most tokens in a translation."""
    return min(math.ceil(description.length_ratio * len(source)) + SPARE_STEPS, description.longest_target)
