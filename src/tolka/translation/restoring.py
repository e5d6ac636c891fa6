"""From a hypothesis back to text, with every protected item in it once."""

import itertools
from collections import defaultdict
from collections.abc import Set
from typing import NamedTuple

import numpy as np
import regex

from tolka.search.beam import Hypothesis
from tolka.translation.masking import Masked
from tolka.translation.pieces import Piece, as_translation, best_cut, replace_span, text_of
from tolka.translation.protecting import PRINTF, Item, number_pattern
from tolka.translation.result import Span, Translation

_POSITIONAL = regex.compile(rf"(?!%\d+\$|%\(){PRINTF}|\{{(?:[:!][^{{}}]*)?\}}")
_CLOSES = regex.compile(r"[\p{Term}\p{Pe}]")
_RUNS_ON = regex.compile(r"[\w/-]|[.:?]\w")
_LAST_PUNCTUATION = regex.compile(r"(?r)[\s\p{P}]*$")
Places = list[tuple[Span, Item]]  # in the translation


class Failure(NamedTuple):
    lost: Set[Item] = frozenset()
    lacks_terms: bool = False
    runs_away: bool = False


def untranslated(masked: Masked) -> Translation:
    """For a sentence with no words but its items."""
    pieces = [Piece(item.text if item else masked.line[slice(*origin)], origin) for _, origin, item in masked.stretches]
    return as_translation(pieces, 0.0, tidy=False)


def restore(masked: Masked, hypothesis: Hypothesis, aligned: bool) -> Translation | Failure:
    spans, attention = masked.spans() if aligned else [], None
    if hypothesis.attention is not None and spans:  # the language's prefix and the end token are no part of the text
        attention = hypothesis.attention[:, len(masked.context.prefix) :][:, : len(spans)] + 1e-9
        attention /= attention.sum(1, keepdims=True)
    sources = [None] * len(hypothesis.tokens) if attention is None else [spans[index] for index in attention.argmax(1)]
    written = zip(hypothesis.tokens, sources, hypothesis.log_probabilities, strict=True)
    pieces = [Piece(_surface(masked, token, source), source, value) for token, source, value in written]

    text = text_of(pieces)
    places = _find_items(masked, text)
    if isinstance(places, Failure):
        return places
    for item in masked.left_out:
        cut = _place(masked, item, pieces, attention, spans)
        cut = next((end for (start, end), _ in places if start < cut < end), cut)
        places.append(((cut, cut), item))
    if masked.capitals:  # which may lengthen a word
        ends = [0, *itertools.accumulate(len(letter.upper()) for letter in text)]
        places = [((ends[start], ends[end]), item) for (start, end), item in places]
        pieces = [piece._replace(text=piece.text.upper()) for piece in pieces]
    for (start, end), item in sorted(places, reverse=True):
        text, inserted = text_of(pieces), item in masked.left_out
        if inserted or item.kind == "word" or (item.kind == "term" and masked.capitals):
            at_space = inserted and text[end : end + 1] == " "  # `_spaced` decides on which side the space goes
            spaced = _spaced(masked, item, text[:start], text[end + at_space :], at_space)
            pieces = replace_span(pieces, (start, end + at_space), Piece(spaced, (item.start, item.end)))
    return as_translation(pieces, hypothesis.score)


def _surface(masked: Masked, token: int, source: Span | None) -> str:
    """An unknown word is replaced by the source word that had the attention (Luong et al. 2015)."""
    target = masked.context.vocabulary.target
    if token != target.unknown:
        return target.surfaces[token]
    if not source:
        return " " + target.surfaces[token]
    stand_ins = (name for item, name in masked.stand_ins.items() if (item.start, item.end) == source)
    return " " + next(stand_ins, masked.line[slice(*source)])


def _find_items(masked: Masked, text: str) -> Places | Failure:
    """Where the items that the model was trusted with stand in its translation."""
    trusted = [item for item in masked.items if item not in masked.left_out]
    alike: dict[regex.Pattern[str], list[Item]] = defaultdict(list)
    for item in trusted:
        written = rf"(?<!\d){masked.stand_ins[item]}(?!\d)" if item.kind == "word" else regex.escape(item.text)
        alike[number_pattern(item.text) if item.kind == "number" else regex.compile(written)].append(item)
    places: Places = []
    lost, lacks_terms = set[Item](), False
    for pattern, items in alike.items():
        found = [match.span() for match in pattern.finditer(text)]
        places += zip(found, items, strict=False)
        others = [item for item in trusted if item.kind == "number" and item not in items]  # such as 1000 beside 1,000
        if items[0].kind == "term":
            lacks_terms |= len(found) < len(items)
        elif len(found) != len(items) + sum(bool(pattern.fullmatch(item.text)) for item in others):
            lost.update(items)
    # Placeholders without names take their values by position, so they must keep their order.
    positional = [item for item in masked.items if _POSITIONAL.fullmatch(item.text)]
    kept = [item for _, item in sorted(places) if item in positional]
    if kept and kept != positional:
        lost.update(positional)
    return Failure(lost, lacks_terms) if lost or lacks_terms else places


def _place(masked: Masked, item: Item, pieces: list[Piece], attention: np.ndarray | None, spans: list[Span]) -> int:
    """The character of the translation before which a left-out item goes."""
    gap = next(stretch.start for stretch in masked.stretches if stretch.item == item)
    text, rest, before = text_of(pieces), masked.text[gap:].strip(), sum(end <= item.start for _, end in spans)
    if not masked.text[:gap].strip():
        return 0
    if not any(map(str.isalnum, rest)):
        return len(_LAST_PUNCTUATION.sub("", text) if rest else text)
    if attention is None:
        return best_cut(pieces, before / len(spans) - (np.arange(len(pieces)) + 0.5) / len(pieces))
    return best_cut(pieces, attention[:, :before].sum(1) - attention[:, before:].sum(1))


def _spaced(masked: Masked, item: Item, before: str, after: str, at_space: bool) -> str:
    """The item's text, with the spaces that keep it apart from its new neighbours."""
    was_before, was_after = masked.line[item.start - 1 : item.start], masked.line[item.end : item.end + 2]
    inserted = item in masked.left_out
    lead = inserted and was_before.isspace()
    opens_a_word = lead and was_after[:1].isalnum()
    trail = (inserted and was_after[:1].isspace() and not _CLOSES.match(after)) or (at_space and not opens_a_word)
    if item.kind != "mark":  # a neighbour must not become part of a link, a name or a number
        lead |= before[-1:].isalnum() and not was_before.isalnum()
        if _RUNS_ON.match(item.text[-1]) and _RUNS_ON.match(after):
            trail |= inserted or not _RUNS_ON.match(was_after)
    return " " * lead + item.text + " " * trail
