"""Translating one sentence, whole or in pieces."""

from typing import NamedTuple

from tolka.text.scripts import LETTER
from tolka.translation import flags
from tolka.translation.joining import joined
from tolka.translation.result import Translation
from tolka.translation.safeguards import attempts, doubts
from tolka.translation.safeguards.draft import Draft
from tolka.translation.safeguards.layout import Segment, halves, trimmed
from tolka.translation.safeguards.masking import Masked, Sentence
from tolka.translation.safeguards.parts import Part, shadow
from tolka.translation.safeguards.restoring import restored
from tolka.translation.safeguards.tagging import find_glosses
from tolka.translation.scheduling import Work, together

LONGEST_PIECE = 32  # tokens; in a run-on sentence, models lose their place beyond about this
MOST_PARTS = 100  # in one piece; placing each costs a pass over the others
CLAUSES = 2  # the kinds of pause at which a sentence may be cut though it is not too long: colons and commas


class Outcome(NamedTuple):
    options: list[Translation]  # best first; their tokens' sources are in the message
    drafts: list[Draft]  # of the best, one for each piece


def translate_sentence(sentence: Sentence) -> Work[Outcome]:
    context, segment = sentence.context, sentence.segment
    context.checkpoint()
    if not context.description.safeguards:
        return _translate_whole(Masked(sentence), may_cut=False)
    if segment.parts and not LETTER.search(_prose(sentence)):
        return _in_pieces(sentence, [])
    if sentence.prefix:
        return _translate_whole(Masked(sentence), may_cut=False)
    if masked := _if_it_fits(sentence, context.description.longest_source):
        return _translate_whole(masked, may_cut=True)
    return _in_pieces(sentence, _pieces(sentence, segment))


def _translate_whole(masked: Masked, may_cut: bool) -> Work[Outcome]:
    sentence = masked.sentence
    kept = yield from attempts.attempt(masked)
    if kept.best.faults:
        if may_cut and kept.best.coverage.shortfall > doubts.OMITTED and len(clauses := _clauses(sentence)) > 1:
            apart = yield from _in_pieces(sentence, clauses)
            if sum(draft.faults for draft in apart.drafts) < kept.best.faults - 0.5:
                return apart
        kept = yield from attempts.improved(kept)
    if sentence.segment.parts:
        yield from find_glosses(kept.best)
    options, most = [restored(kept.best)], sentence.context.settings.n_best
    if most > 1:
        others = (Draft(kept.best.masked, each) for each in kept.hypotheses if each is not kept.best.hypothesis)
        distinct = {options[0].text: options[0]}
        for each in (
            restored(draft) for draft in others if not (draft.lost or draft.is_out_of_order or draft.missing_terms)
        ):
            distinct.setdefault(each.text, each)
        options = list(distinct.values())
    return Outcome([_with_inner(each, sentence.segment.parts) for each in options[:most]], [kept.best])


def _with_inner(translation: Translation, parts: list[Part]) -> Translation:
    """The doubts about prose within the parts are the sentence's too."""
    if inner := [each for part in parts for each in part.inner]:
        translation.flags = flags.union(each.flags for each in (translation, *inner))
        translation.confidence = min(each.confidence for each in (translation, *inner))
        translation.score += min(each.score for each in inner)
    return translation


def _in_pieces(sentence: Sentence, pieces: list[Segment]) -> Work[Outcome]:
    works = []
    for index, piece in enumerate(pieces):
        masked = Masked(sentence._replace(segment=piece, seed=(*sentence.seed, index), keeps_ending=True))
        works.append(_translate_whole(masked, may_cut=False))
        sentence.context.checkpoint()
    outcomes = yield from together(works)
    options = [outcome.options for outcome in outcomes]
    inside = {part for piece in pieces for part in piece.parts}
    outside = [part for part in sentence.segment.parts if part not in inside]
    translations = []
    for translation, _ in joined(sentence.message, sentence.segment, pieces, options, sentence.context.settings.n_best):
        if not pieces and any(part.is_foreign for part in outside):
            translation.flags, translation.confidence = [flags.UNTRANSLATED], 0.0
        translations.append(_with_inner(translation, outside))
    return Outcome(translations, [draft for outcome in outcomes for draft in outcome.drafts])


def _prose(sentence: Sentence, segment: Segment | None = None) -> str:
    start, end, parts = segment or sentence.segment
    return shadow(sentence.message.text, parts, start, end)


def _if_it_fits(sentence: Sentence, longest: int) -> Masked | None:
    start, end, parts = sentence.segment
    if len(parts) > MOST_PARTS or end - start > 40 * longest + sum(part.end - part.start for part in parts):
        return None  # without the cost of cutting it into tokens
    masked = Masked(sentence)
    return masked if len(masked.tokens) <= longest else None


def _pieces(sentence: Sentence, segment: Segment) -> list[Segment]:
    """Halves of halves, until each is short."""
    sentence.context.checkpoint()
    shorter = min(sentence.context.description.longest_source, LONGEST_PIECE)
    found = halves(sentence.message.text, segment)
    if len(found) == 1:
        return _with_words(sentence, found)
    pieces = []
    for half in found:
        fits = _if_it_fits(sentence._replace(segment=half), shorter)
        pieces += _with_words(sentence, [half]) if fits else _pieces(sentence, half)
    return pieces


def _clauses(sentence: Sentence) -> list[Segment]:
    return _with_words(sentence, halves(sentence.message.text, sentence.segment, CLAUSES))


def _with_words(sentence: Sentence, segments: list[Segment]) -> list[Segment]:
    found = (trimmed(sentence.message.text, segment) for segment in segments)
    return [segment for segment in found if LETTER.search(_prose(sentence, segment))]
