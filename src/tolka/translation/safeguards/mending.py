"""The last resort for a wrong quantity, name or term: whole words are replaced, or else it is flagged."""

from dataclasses import dataclass, field

from tolka.translation import flags
from tolka.translation.edits import Edit
from tolka.translation.result import Span
from tolka.translation.safeguards import casing
from tolka.translation.safeguards.draft import Draft
from tolka.translation.safeguards.locales import NumberWords, number_words
from tolka.translation.safeguards.parts import Kind, Part
from tolka.translation.safeguards.placing import cut_for, insertion, with_tokens
from tolka.translation.safeguards.quantities import Quantity, differs_only_in_digits, numeral_for, written_for

UNSURE = -0.7  # a mean log-probability at which a draft is not worth sparing an insertion


@dataclass
class Mends:
    draft: Draft
    edits: list[Edit] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)  # of what is still wrong

    def replace(self, span: Span | None, text: str, origin: Span, otherwise: str) -> None:
        taken = [*self.draft.places.values(), *(edit.span for edit in self.edits), (-1, self.draft.prefix_end)]
        if not span or any(start < span[1] and span[0] < end for start, end in taken):
            self.flags.add(otherwise)
        else:
            written = text.upper() if self.draft.masked.is_in_capitals else text
            self.edits.append(with_tokens(span, written, origin, self.draft.masked.sentence.message.text))


def mends(draft: Draft) -> Mends:
    found = Mends(draft)
    if draft.quantities.size:
        _mend_quantities(draft, found)
    for name, origin, place in draft.names:
        found.replace(place, name, origin, flags.NAME)
    for term in draft.missing_terms:
        span = place_of(draft, term)
        found.replace(span, spelling_of(draft, term, span), term.span, flags.TERM)
    return found


def place_of(draft: Draft, term: Part) -> Span | None:
    """A noun can take another's place, but a verb of several words seldom stands where they did."""
    is_phrase = " " in draft.masked.sentence.message.text[term.start : term.end] and term.text.islower()
    return None if is_phrase else draft.words_for(term.span)


def spelling_of(draft: Draft, term: Part, span: Span | None) -> str:
    return casing.capitalised(term.text) if span and not span[0] and draft.text[0].isupper() else term.text


def replacements(draft: Draft) -> list[tuple[Quantity, Quantity]]:
    """Each of the source's quantities that the draft has another in place of."""
    changed, lost, invented = draft.quantities
    pairs, left = list(changed), list(invented)
    for quantity in lost:
        starts = [token.span[0] for token in draft.tokens_for(draft.masked.origin(quantity.span))]
        attending = [other for other in left if any(other.span[0] <= start < other.span[1] for start in starts)]
        for other in attending or (left if len(lost) == len(invented) == 1 else []):
            # A year for the fifth of an era may be right; and what is glued to a word is not a whole one.
            is_converted = len(quantity.digits) <= 2 and len(other.digits) == 4 and other.digits.isdecimal()
            if not is_converted and len(attending) < 2:
                pairs.append((quantity, other))
                left.remove(other)
                break
    return pairs


def written(draft: Draft, quantity: Quantity) -> str:
    return written_for(quantity, draft.masked.words, *_languages(draft))


def as_part(draft: Draft, quantity: Quantity) -> Part:
    """For a stand-in. A unit stays in the sentence, or the model would add one of its own."""
    if quantity.match and not any(quantity.match[name] for name in ("currency", "scale", "half")):
        span, text = quantity.numeral, numeral_for(quantity, draft.masked.words, *_languages(draft))
    else:
        span, text = quantity.span, written(draft, quantity)
    return Part(*draft.masked.origin(span), Kind.COPY, text, is_count=True)


def _languages(draft: Draft) -> tuple[NumberWords, NumberWords]:
    context = draft.masked.sentence.context
    return number_words(context.source_language), number_words(context.target_language)


def _mend_quantities(draft: Draft, found: Mends) -> None:
    pairs, values = replacements(draft), draft.hypothesis.log_probabilities
    for quantity, other in pairs:
        if differs_only_in_digits(quantity, other):
            span, text = other.numeral, numeral_for(quantity, draft.masked.words, *_languages(draft))
        else:
            span, text = other.span, written(draft, quantity)
        found.replace(span, text, draft.masked.origin(quantity.span), flags.QUANTITY)
    paired = {each for pair in pairs for each in pair}
    if any(other not in paired for other in draft.quantities.invented):
        found.flags.add(flags.QUANTITY)
    for quantity in (each for each in draft.quantities.lost if each not in paired):
        found.flags.add(flags.QUANTITY)
        # Nobody can guess a long number, whereas a small one may have become "a dozen" or "both".
        is_long = len(quantity.digits) > 3 or (len(quantity.digits) == 3 and not draft.omits)
        if is_long or sum(values) < UNSURE * len(values):
            origin = draft.masked.origin(quantity.span)
            cut = cut_for(draft, origin)
            if not any(start < cut < end for start, end in draft.places.values()):
                found.edits.append(insertion(draft, cut, written(draft, quantity), origin, is_word=True))
