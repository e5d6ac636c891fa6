"""Translating one text: from the memory where it has the text or a sentence of it, and otherwise by the model."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from tolka.errors import TolkaError
from tolka.translation.context import Context
from tolka.translation.flags import UNTRANSLATED
from tolka.translation.joining import joined
from tolka.translation.memory import Match
from tolka.translation.message import OBJECT, Message, Syntax
from tolka.translation.result import Origin, Token, TranslatedSentence, Translation
from tolka.translation.safeguards import reflow
from tolka.translation.safeguards.draft import Draft
from tolka.translation.safeguards.layout import Segment, plain_sentences, sentences
from tolka.translation.safeguards.masking import Sentence
from tolka.translation.safeguards.numbering import in_numbered_order
from tolka.translation.safeguards.parts import Part
from tolka.translation.safeguards.reading import all_parts, marked_parts, term_parts
from tolka.translation.safeguards.syntax import PRINTF
from tolka.translation.scheduling import Work, together
from tolka.translation.sentences import Outcome, translate_sentence

LONGEST_WHOLE = 2000  # tokens in a text that may not be split: one being scored, or one for a model without safeguards


_WORD = re.compile(r"[A-Za-z]{2}")
_NO_WORDS = re.compile(rf"{PRINTF}|\{{[^{{}}]*+\}}|\b\w{{1,12}}://\S*+")


class Translated(NamedTuple):
    translation: Translation
    drafts: list[Draft]


def bounded(tokens: list[int]) -> list[int]:
    if len(tokens) > LONGEST_WHOLE:
        raise TolkaError(
            f"A text has {len(tokens):,} tokens, "
            f"and {LONGEST_WHOLE:,} is the most that go through the model whole. Split it."
        )
    return tokens


def translate_text(
    message: Message, context: Context, seed: tuple[int, ...], prefix: str = "", reflows: bool = False
) -> Work[Translated]:
    context.checkpoint()
    text, wrappings = message.text, dict[int, reflow.Wrapping]()
    if context.memory and not prefix and text.strip() and (match := context.memory.exact(text)):
        return Translated(_remembered_text(text, match, context), [])
    if not context.description.safeguards:
        parts, segments = _whole(text, context)
    else:
        joins, wrappings = reflow.unwrapped(text, context.repertoire) if reflows else ([], {})
        marked = marked_parts(message, context, joins)
        if marked and any(part.nested for part in marked):
            yield from _translate_nested(marked, context, seed)
        parts, segments = _layout(message, context, marked)
    if prefix and not segments:
        return Translated(Translation(text), [])

    todo = [Sentence(message, segment, context, (*seed, index)) for index, segment in enumerate(segments)]
    if parts or len(todo) > 1 or message.syntax is not Syntax.TEXT:
        todo = [each._replace(keeps_ending=True) if _is_fragment(each) else each for each in todo]
    if prefix:
        bounded(context.vocabulary.target.encode(prefix))
        bounded(context.vocabulary.source.encode(text[segments[0].start : segments[0].end]))
        todo[0] = todo[0]._replace(prefix=prefix.removeprefix(text[: segments[0].start]))
    matches = _matches(todo, context)
    outcomes = yield from together(list(map(_translate, todo, matches)))

    if len(segments) == 1 and segments[0][:2] == (0, len(text)):
        best, *others = outcomes[0].options
        places = [(0, len(best.text))]
    else:
        options = [outcome.options for outcome in outcomes]
        found = joined(message, Segment(0, len(text), parts), segments, options, context.settings.n_best)
        (best, places), others = found[0], [each.translation for each in found[1:]]
    best.sentences = list(map(_sentence, segments, places, outcomes, matches))
    if parts and message.syntax & Syntax.COMMANDS and best.text == text:
        _flag_if_worded(best)
    if parts or best.flags or others:
        best, *others = (_finished(each, message, parts, wrappings, context) for each in (best, *others))
    best.alternatives = others
    return Translated(best, [draft for outcome in outcomes for draft in outcome.drafts])


def split_text(message: Message, context: Context) -> list[Segment]:
    """The sentences that `translate_text` would translate."""
    if not context.description.safeguards:
        return _whole(message.text, context)[1]
    return _layout(message, context, marked_parts(message, context, []))[1]


def _whole(text: str, context: Context) -> tuple[list[Part], list[Segment]]:
    bounded(context.vocabulary.source.encode(text))
    terms = term_parts(text, context) if context.glossary else []
    return terms, [Segment(0, len(text), terms)] if text.strip() else []


def _layout(message: Message, context: Context, marked: list[Part] | None) -> tuple[list[Part], list[Segment]]:
    if marked is None:
        return [], plain_sentences(message.text, context.source_language)
    parts = all_parts(message, context, marked)
    context.checkpoint()
    return parts, sentences(message.text, parts, context.source_language)


def _translate_nested(parts: list[Part], context: Context, seed: tuple[int, ...]) -> Work[None]:
    """Gives each part with prose inside it its translated text."""
    messages = [message for part in parts if part.nested for message in part.nested.messages]
    found = yield from together([translate_text(each, context, (*seed, index)) for index, each in enumerate(messages)])
    remaining = (each.translation for each in found)
    for part in parts:
        if part.nested:
            inner = [next(remaining) for _ in part.nested.messages]
            part.text = part.nested.assemble([each.text for each in inner])
            part.inner = (
                inner if part.nested.is_sentence else [Translation("", confidence=each.confidence) for each in inner]
            )


def _is_fragment(sentence: Sentence) -> bool:
    """A program's message, or words with a value or another cell after them."""
    message, end = sentence.message, sentence.segment.end
    is_followed = message.text[end : end + 1] not in ("", "\n", "\r", " ")
    return is_followed or bool(message.syntax & (Syntax.COMMANDS | Syntax.NUMBER_SIGN))


def _matches(todo: list[Sentence], context: Context) -> Sequence[Match | None]:
    """Each sentence's exact match, or its closest, or else that of the whole text."""
    if not context.memory or not todo:
        return [None] * len(todo)
    whole = todo[0].message.text
    texts = [whole[each.segment.start : each.segment.end] for each in todo]
    exact = [None if each.prefix else context.memory.exact(text) for each, text in zip(todo, texts, strict=True)]
    rest = [text for text, match in zip(texts, exact, strict=True) if not match]
    close = context.memory.closest([*rest, whole] if len(todo) > 1 and rest else rest)
    others = (match or (close[-1] if len(todo) > 1 else None) for match in close)
    return [match or _as_guide(next(others)) for match in exact]


def _as_guide(match: Match | None) -> Match | None:
    """An entry that differs only in case is no exact match."""
    return match and match._replace(similarity=min(match.similarity, 0.99))


def _origin(match: Match | None) -> Origin:
    return "model" if not match else "memory" if match.similarity == 1 else "guided"


def _translate(sentence: Sentence, match: Match | None) -> Work[Outcome]:
    if not match:
        return translate_sentence(sentence)
    if _origin(match) == "guided":
        return translate_sentence(sentence._replace(guide=match))
    return _recalled(Outcome([_remembered(match, sentence.segment.start, sentence.context)], []))


def _recalled(outcome: Outcome) -> Work[Outcome]:
    yield from ()
    return outcome


def _remembered(match: Match, offset: int, context: Context) -> Translation:
    places = (index for index, letter in enumerate(match.target) if letter == OBJECT)
    sources = (offset + position for position in match.objects)
    tokens = [Token((at, at + 1), (source, source + 1), 0.0) for at, source in zip(places, sources, strict=False)]
    return Translation(match.target, tokens=tokens if context.detailed else [])


def _remembered_text(text: str, match: Match, context: Context) -> Translation:
    translation = _remembered(match, 0, context)
    source, span = ((len(each) - len(each.lstrip()), len(each.rstrip())) for each in (text, match.target))
    translation.sentences = [TranslatedSentence(source, span, origin="memory", match=match)]
    return translation


def _sentence(segment: Segment, place: tuple[int, int], outcome: Outcome, match: Match | None) -> TranslatedSentence:
    best, *others = outcome.options
    return TranslatedSentence(segment[:2], place, list(best.flags), best.confidence, _origin(match), match, others)


def _flag_if_worded(unchanged: Translation) -> None:
    """A message that looks like code throughout, as KP_Begin does, may yet be meant for people."""
    if not unchanged.flags and unchanged.origin == "model" and _WORD.search(_NO_WORDS.sub(" ", unchanged.text)):
        whole = 0, len(unchanged.text)
        unchanged.flags, unchanged.confidence = [UNTRANSLATED], 0.5
        unchanged.sentences = [TranslatedSentence(whole, whole, [UNTRANSLATED], 0.5)]


def _finished(
    translation: Translation,
    message: Message,
    parts: list[Part],
    wrappings: dict[int, reflow.Wrapping],
    context: Context,
) -> Translation:
    """What depends on the whole text."""
    if message.syntax & Syntax.NUMBERED:
        translation = in_numbered_order(translation, parts)
    if wrappings:
        translation = reflow.wrapped(translation, wrappings)
    if not context.detailed:
        translation.tokens = []
    return translation
