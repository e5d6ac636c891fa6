"""One sentence's way through the model.

The model first gets a free hand. Where its best hypothesis has a fault, the next in the beam may have none; failing
that, the sentence is put to it in other ways, and a new draft is kept only if it has fewer faults. The last way cannot
lose a part, since it leaves them all out, to be put back by attention.
"""

from collections import Counter
from typing import NamedTuple

from tolka.search.beam import Hypothesis
from tolka.translation.memory.steering import steered
from tolka.translation.safeguards import mending
from tolka.translation.safeguards.casing import looks_like_title
from tolka.translation.safeguards.doubts import is_astray, is_surely_prose
from tolka.translation.safeguards.draft import Draft
from tolka.translation.safeguards.masking import Masked, Sentence
from tolka.translation.safeguards.parts import Kind, Part
from tolka.translation.scheduling import Request, Work

KEPT_WORDS = 0.6  # of a sound draft, which forcing a term must leave in place


class Attempt(NamedTuple):
    """What one search gave."""

    best: Draft
    hypotheses: list[Hypothesis]


def attempt(masked: Masked) -> Work[Attempt]:
    request = yield from steered(masked)
    (hypotheses,) = yield [request]
    masked.sentence.context.checkpoint()
    best = Draft(masked, hypotheses[0])
    for hypothesis in hypotheses[1:] if best.faults and not _is_lone_word_kept(best) else ():
        draft = Draft(masked, hypothesis)
        if draft.faults < best.faults - 0.5:
            best = draft
            if not best.faults:
                break
    return Attempt(best, hypotheses)


def _is_lone_word_kept(draft: Draft) -> bool:
    """Many a word is the same in two languages, and the beam's next choice for it is only worse."""
    return draft.is_copy and " " not in draft.masked.words and not draft.missing_terms


def improved(first: Attempt) -> Work[Attempt]:
    """The best of the attempts that the first one's faults call for."""
    kept = first
    if kept.best.runs_away or not kept.best.text:
        kept = yield from _retried(kept, is_reined_in=True)
    if kept.best.splits_word:
        kept = yield from _retried(kept, is_wider=True)
    if not kept.best.masked.sentence.prefix:
        kept = yield from _rephrased(kept)
    kept = yield from _with_stand_ins(kept)
    if kept.best.missing_terms:
        kept = yield from _with_terms(kept)
    return (yield from _with_parts(kept))


def _again(kept: Attempt, sentence: Sentence | None = None, **changes: object) -> Work[Attempt]:
    masked = kept.best.masked
    approach = masked.approach._replace(**changes)  # type: ignore[arg-type]
    if masked.sentence.context.settings.sample:
        approach = approach._replace(attempt=masked.approach.attempt + 1)
    return attempt(Masked(sentence or masked.sentence, approach))


def _retried(kept: Attempt, sentence: Sentence | None = None, **changes: object) -> Work[Attempt]:
    other = yield from _again(kept, sentence, **changes)
    return other if other.best.faults < kept.best.faults - 0.5 else kept


def _rephrased(kept: Attempt) -> Work[Attempt]:
    """A model that copies a sentence or makes one up has taken it for another kind of text."""
    words, sentence = kept.best.masked.words, kept.best.masked.sentence
    if _is_off_track(kept.best) and (words[:1].islower() or words[-1:].isalnum() or looks_like_title(words)):
        kept = yield from _retried(kept, as_sentence=True)
    if _is_off_track(kept.best) and '"' not in words and sentence.context.repertoire.reads('"'):
        kept = yield from _retried(kept, as_sentence=True, in_quotes=True)
    if kept.best.is_copy and is_surely_prose(words) and not sentence.context.settings.sample:
        kept = yield from _begun_otherwise(kept)
    return kept


def _begun_otherwise(kept: Attempt) -> Work[Attempt]:
    """A copy goes on as it began, so the model is given its likeliest first token that is not the source's."""
    masked = kept.best.masked
    context, request = masked.sentence.context, masked.request()
    (firsts,) = yield [Request(request.job._replace(limit=1), context.first_token_settings)]
    given = masked.words.casefold()
    beginnings = (context.vocabulary.target.decode(first.tokens) for first in firsts)
    beginning = next((each for each in beginnings if each.isalpha() and each.casefold() not in given), None)
    return (yield from _retried(kept, beginning=beginning)) if beginning else kept


def _is_off_track(draft: Draft) -> bool:
    return draft.is_copy or draft.repeats or is_astray(draft.coverage, draft.hypothesis)


def _with_stand_ins(kept: Attempt) -> Work[Attempt]:
    """A quantity or a name that was dropped gets a stand-in, which is easier to copy."""
    draft = kept.best
    replaced = {quantity for quantity, _ in mending.replacements(draft)}
    wanted = [Part(*origin, Kind.COPY, name) for name, origin, place in draft.names if not place]
    wanted += [mending.as_part(draft, quantity) for quantity in draft.quantities.lost if quantity not in replaced]
    sentence, parts = draft.masked.sentence, draft.masked.sentence.segment.parts
    wanted = [new for new in wanted if not any(part.start < new.end and new.start < part.end for part in parts)]
    if not wanted:
        return kept
    segment = sentence.segment._replace(parts=sorted([*parts, *wanted], key=lambda part: part.start))
    other = yield from _again(kept, sentence._replace(segment=segment))
    # Where a long number was garbled, even leaving it out and putting it back is better.
    is_garbled = draft.quantities.invented and any(len(each.digits) > 3 for each in draft.quantities.lost)
    return other if other.best.faults < draft.faults and (is_garbled or not other.best.lost) else kept


def _with_terms(kept: Attempt) -> Work[Attempt]:
    """Ever firmer ways to get the terms, none of which may wreck a sentence that was sound."""
    free, values = kept.best, kept.best.hypothesis.log_probabilities
    is_doubted = free.repeats or free.omits or free.runs_away or free.masked.approach.is_reined_in
    is_sound = free.attention is not None and sum(values) >= mending.UNSURE * len(values) and not is_doubted
    ways: list[dict[str, object]] = [{"is_wider": True}, {"shows_terms": True}]
    if is_sound and not free.masked.sentence.prefix and (span := mending.place_of(free, free.missing_terms[0])):
        ways.append({"beginning": free.text[: span[0]] + mending.spelling_of(free, free.missing_terms[0], span)})
    ways.append({"shows_terms": True, "forces_terms": True})
    for changes in ways:
        other = yield from _again(kept, None, **changes)
        if not other.best.missing_terms and (not is_sound or _keeps_the_rest(free, other.best)):
            return other
    return kept


def _keeps_the_rest(free: Draft, other: Draft) -> bool:
    """And has the terms in place of the model's own words, rather than besides them."""
    own = [token for term in free.missing_terms for token in free.tokens_for(term.span)]
    rest = Counter(free.text[slice(*token.span)].lower() for token in free.tokens if token not in own)
    shared = rest & Counter(other.text[slice(*token.span)].lower() for token in other.tokens)
    spans = filter(None, (free.words_for(term.span) for term in free.missing_terms))
    replaced = [free.text[slice(*span)] for span in spans if span[1] - span[0] > 3]
    is_doubled = any(other.text.count(word) >= free.text.count(word) and not _in_terms(word, free) for word in replaced)
    return shared.total() >= KEPT_WORDS * rest.total() and other.faults < free.faults and not is_doubled


def _in_terms(word: str, draft: Draft) -> bool:
    return any(word in term.text for term in draft.missing_terms)


def _with_parts(kept: Attempt) -> Work[Attempt]:
    if kept.best.lost or kept.best.is_out_of_order:
        kept = yield from _retried(kept, attempt=kept.best.masked.approach.attempt + 1, is_wider=True, beginning="")
    for is_last in (False, True):
        draft = kept.best
        if not (draft.lost or draft.is_out_of_order):
            break
        copies = [part for part in draft.masked.sentence.segment.parts if part.kind is Kind.COPY]
        left_out = {*draft.masked.approach.left_out, *(copies if is_last else draft.lost)}
        if draft.is_out_of_order or any(part.is_positional for part in left_out):
            left_out.update(part for part in copies if part.is_positional)
        kept = yield from _again(kept, left_out=frozenset(left_out), is_wider=False, beginning="")
        if kept.best.runs_away and not kept.best.masked.approach.is_reined_in:
            kept = yield from _retried(kept, is_reined_in=True)
    return kept
