"""From a draft to a translation: every part put back once, what can be mended mended, and the rest flagged."""

from collections.abc import Iterator

import regex

from tolka.text.scripts import UNSPACED
from tolka.translation import flags
from tolka.translation.edits import Edit, edited
from tolka.translation.message import Syntax
from tolka.translation.result import Span, Translation
from tolka.translation.safeguards import casing, doubts
from tolka.translation.safeguards.accelerators import accelerator_edit
from tolka.translation.safeguards.draft import Draft
from tolka.translation.safeguards.mending import Mends, mends
from tolka.translation.safeguards.parts import Kind, Part
from tolka.translation.safeguards.placing import RUNS_ON, cut_for, insertion, outside, with_tokens
from tolka.translation.safeguards.tagging import markup_edits

_SPACED_LETTER = regex.compile(rf"(?!{UNSPACED})[\p{{L}}\p{{N}}]")
_LONE_MARKS = {True: r"[()]", False: r"(?<!\w)['‘’‚]|['‘’](?!\w)"}  # a bracket, or else a single quotation mark
_CLOSERS = {"« ": " »", "«": "»", "„": "“", "“": "”"}
_STRAY_SPACE = regex.compile(r" [.,](?!\S)")
_QUOTE = regex.compile(r'(?:« ?|["“”„]| ?»)')
_SPECIALS = [
    (Syntax.STRICT_PRINTF, {"%": "%%"}),
    (Syntax.STRICT_BRACES, {"{": "{{", "}": "}}"}),
    (Syntax.STRICT_ICU, {"'": "’"}),
]
_STRICT = Syntax.STRICT_PRINTF | Syntax.STRICT_BRACES | Syntax.STRICT_ICU


def restored(draft: Draft) -> Translation:
    sentence = draft.masked.sentence
    context, parts = sentence.context, sentence.segment.parts
    if not draft.text.strip() and context.description.safeguards and not sentence.prefix:
        source = sentence.message.text[sentence.segment.start : sentence.segment.end]
        return Translation(source, draft.hypothesis.score, [], [], [flags.UNTRANSLATED], 0.0)
    confidence = doubts.confidence(draft.text.rstrip(" "), draft.hypothesis, draft.coverage, draft.faults)
    tokens = draft.tokens if context.detailed else []
    translation = Translation(draft.text.rstrip(" "), draft.hypothesis.score, tokens, [], [], confidence)
    is_plain = not (parts or sentence.prefix) and (
        sentence.message.syntax is Syntax.TEXT or not sentence.message.syntax & _STRICT
    )
    if (
        is_plain
        and not (draft.faults or _is_unbalanced(draft))
        and draft.hypothesis.ended
        and not (draft.masked.approach.is_reined_in or context.direction.pivot)
    ):
        return translation
    mended = mends(draft)
    translation.flags = _flags(draft, mended)
    edits = _after_prefix(draft, sorted(_edits(draft, mended), key=lambda edit: edit.span))
    return edited(translation, edits)[0]


def _flags(draft: Draft, mended: Mends) -> list[str]:
    masked, hypothesis = draft.masked, draft.hypothesis
    parts = masked.sentence.segment.parts
    unread = sum(part.end - part.start for part in parts if part.is_foreign)
    is_stopped = masked.approach.is_reined_in and len(hypothesis.tokens) >= masked.request().job.limit
    found = {
        flags.UNTRANSLATED: draft.is_copy or unread > len(masked.words),
        flags.CUT_SHORT: not hypothesis.ended or (is_stopped and " " in masked.words),
        flags.OMISSION: draft.omits,
        flags.REPETITION: draft.repeats or (draft.runs_away and hypothesis.ended),
        flags.REPAIRED: bool(mended.edits) or any(part.kind is Kind.COPY for part in masked.left_out),
        flags.PIVOT: bool(masked.sentence.context.direction.pivot),
    }
    return [flag for flag in flags.MEANINGS if found.get(flag) or flag in mended.flags]


def _edits(draft: Draft, mended: Mends) -> Iterator[Edit]:
    """Those at one place come in the order in which they are to be written."""
    masked, text = draft.masked, draft.text
    parts = masked.sentence.segment.parts
    replaced = [*(_in_place_of_stand_in(draft, part) for part in draft.places), *mended.edits]
    taken = [edit.span for edit in replaced]
    placed = list(markup_edits(draft, taken))
    yield from (edit for edit, is_closing in placed if is_closing)
    position = 0
    for part in masked.left_out:
        cut = outside(cut_for(draft, part.span), taken)
        if part.is_positional:  # these keep their order
            cut = position = max(cut, position)
        yield insertion(draft, cut, _spelt(draft, part, cut), part.span, is_word=part.kind is Kind.COPY)
    yield from _quotes(draft, taken)
    yield from (edit for edit, is_closing in placed if not is_closing)
    for part in parts:
        if part.kind is Kind.ACCELERATOR:
            yield accelerator_edit(part, text, taken)
    yield from replaced
    is_lowered = text[:1].islower() and masked.words[:1].isupper() and not any(start == 0 for start, _ in taken)
    if is_lowered and any(part.kind is Kind.TERM for part in parts):
        yield Edit((0, 1), text[0].title())
    yield from _escapes(draft, taken)


def _spelt(draft: Draft, part: Part, position: int) -> str:
    """A glossary's term gets a capital where it begins the sentence."""
    sentence = draft.masked.sentence
    is_first = part.choices and not position and sentence.message.text[sentence.segment.start].isupper()
    return casing.capitalised(part.text) if is_first else part.text


def _in_place_of_stand_in(draft: Draft, part: Part) -> Edit:
    """A neighbour must not become part of a link or a name. A placeholder may have a hyphen: %s-Datei."""
    (start, end), text, message = draft.places[part], draft.text, draft.masked.sentence.message
    before, was_before, written = (
        text[start - 1 : start],
        message.text[part.start - 1 : part.start],
        _spelt(draft, part, start),
    )
    is_word = part.is_placeholder or bool(part.choices)
    if _SPACED_LETTER.match(before) and not _SPACED_LETTER.match(was_before):
        written = " " + written
    elif before == "-" and was_before != "-" and not is_word:
        written, start = " " + written, start - 1
    elif before == "'" and was_before != "'" and written.startswith(("{", "#")):
        written, start = "’" + written, start - 1  # in ICU's syntax, l'{name} would quote the brace

    runs_on = RUNS_ON.match(text, end) and RUNS_ON.match(part.text[-1]) and not RUNS_ON.match(message.text, part.end)
    if runs_on and not (is_word and text[end] == "-"):
        written, end = written + " ", end + (text[end] == "-")
    elif _STRAY_SPACE.match(text, end):
        end += 1
    return with_tokens((start, end), written, part.span, message.text)


def _quotes(draft: Draft, taken: list[Span]) -> Iterator[Edit]:
    """A quotation of several sentences keeps the source's marks, since the model sees only one of its ends."""
    quotes = [part for part in draft.masked.sentence.segment.parts if part.kind is Kind.QUOTE]
    if not quotes:
        yield from _lost_quote(draft)
        return
    written = [mark.span() for mark in _QUOTE.finditer(draft.text)]
    if len(_QUOTE.findall(draft.masked.words)) > len(quotes):  # the others are the model's to keep
        if len(written) % 2 == len(quotes) % 2:
            return
        written = []
    for quote in quotes:
        is_double = bool(_QUOTE.match(quote.text))
        if written and is_double:
            yield Edit(written.pop(0 if quote.is_opening == (len(quotes) == 1) else -1), quote.text)
        elif is_double or not regex.search(_LONE_MARKS[quote.text in "()"], draft.text):
            cut = outside(cut_for(draft, quote.span), taken)
            cut += quote.is_opening and draft.text.startswith(" ", cut)
            yield Edit((cut, cut), quote.text)
    yield from (Edit(span, "") for span in written)


def _lost_quote(draft: Draft) -> Iterator[Edit]:
    """The mark at either end of a sentence, where the model wrote only its partner."""
    source, text = draft.masked.words, draft.text.rstrip(" ")
    if _is_unbalanced(draft) and draft.masked.sentence.context.description.safeguards:
        if _QUOTE.match(source[0]) and not _QUOTE.match(text[0]):
            yield Edit((0, 0), source[0])
        elif _QUOTE.search(source[-2:]) and not _QUOTE.search(text[-2:]):
            yield Edit((len(text), len(text)), _CLOSERS.get(_QUOTE.findall(text)[-1], '"'))


def _is_unbalanced(draft: Draft) -> bool:
    return len(_QUOTE.findall(draft.text)) % 2 > len(_QUOTE.findall(draft.masked.words)) % 2


def _escapes(draft: Draft, taken: list[Span]) -> Iterator[Edit]:
    """What is special in the message's syntax is spelt as the source spells it, or as the syntax demands."""
    message, spellings = draft.masked.sentence.message, dict[str, str]()
    for syntax, specials in _SPECIALS:
        if syntax & message.syntax:
            spellings |= specials
    for part in draft.masked.sentence.segment.parts:
        if part.kind is Kind.SPELLING and part.text.strip():
            spellings[part.text] = message.text[part.start : part.end]
    for index, letter in enumerate(draft.text if spellings else ""):
        if letter in spellings and not any(start <= index < end for start, end in taken):
            yield Edit((index, index + 1), spellings[letter])


def _after_prefix(draft: Draft, edits: list[Edit]) -> list[Edit]:
    """The user's own words stand as they were given, and no two edits overlap."""
    prefix, text = draft.masked.sentence.prefix, draft.text
    kept, done = [], draft.prefix_end
    if prefix:
        done += prefix[-1].isspace() and text.startswith(" ", done)
        kept.append(Edit((0, done), prefix) if not text.startswith(prefix) else Edit((0, 0), ""))
    for edit in edits:
        start, end = edit.span
        if prefix and start <= draft.prefix_end and (start < min(end, done) or edit.text.strip() in prefix):
            prefix = prefix.replace(edit.text.strip(), "", 1) or " "
        else:
            kept.append(edit._replace(span=(max(start, done), max(end, done))))
            done = max(end, done)
    return kept
