"""The alignment of a translation that a person wrote, taken from the model's translation of the same text."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from dataclasses import replace
from difflib import SequenceMatcher, get_close_matches

from tolka.translation.alignment import word_spans
from tolka.translation.message import OBJECT
from tolka.translation.result import Token, Translation

_MOST_COMPARED = 100  # removed words, among which each new one looks for another form of itself


def aligned_like(corrected: Translation, machine: Translation) -> Translation:
    """`corrected` with tokens: each of its words attends to what the word that it keeps or replaces attended to.

    The tokens that it has already, which say where a person put each object, stand.
    """
    corrected = _with_lost_objects(corrected, machine.text)
    placed, used = {token.span for token in corrected.tokens}, {token.source for token in corrected.tokens}
    old_spans, new_spans = word_spans(machine.text), word_spans(corrected.text)
    starts = [start for start, _ in old_spans]
    tokens_of = defaultdict(list)
    for token in machine.tokens:
        for word in range(max(bisect_right(starts, token.span[0]) - 1, 0), bisect_left(starts, token.span[1])):
            tokens_of[word].append(token)
    tokens = [
        Token(new_spans[new], token.source, 0.0)
        for new, old in sorted(_counterparts(_words(machine.text), _words(corrected.text)))
        for token in tokens_of[old]
        if new_spans[new] not in placed and token.source not in used
    ]
    return replace(corrected, tokens=sorted([*tokens, *corrected.tokens], key=lambda token: token.span))


def _words(text: str) -> list[str]:
    return [text[start:end].casefold() for start, end in word_spans(text)]


def _counterparts(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """Pairs of a new word's number and an old one's: kept, then moved or inflected, then put in its place."""
    pairs: list[tuple[int, int]] = []
    edits = []
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
        if kind == "equal":
            pairs += zip(range(new_start, new_end), range(old_start, old_end), strict=True)
        else:
            edits.append((range(old_start, old_end), range(new_start, new_end)))

    removed = defaultdict(list)
    for word in reversed([word for olds, _ in edits for word in olds]):
        removed[old[word]].append(word)
    moved = {word: same.pop() for _, news in edits for word in news if (same := removed.get(new[word]))}
    uneven = [word for olds, news in edits if len(olds) != len(news) for word in news if word not in moved]
    for word in uneven if len(removed) <= _MOST_COMPARED else ():
        for form in get_close_matches(new[word], [form for form in removed if removed[form]], n=1):
            moved[word] = removed[form].pop()
    pairs += moved.items()

    used = set(moved.values())
    for old_range, new_range in edits:
        olds = [word for word in old_range if word not in used and old[word][0].isalnum()]
        news = [word for word in new_range if word not in moved and new[word][0].isalnum()]
        most = max(len(olds), len(news)) if olds and news else 0
        pairs += [(news[step * len(news) // most], olds[step * len(olds) // most]) for step in range(most)]
    return pairs


def _with_lost_objects(corrected: Translation, machine: str) -> Translation:
    """Whoever types a sentence anew leaves out the sign of an image or of code. It goes back among the same words."""
    text = corrected.text
    missing = machine.count(OBJECT) - text.count(OBJECT)
    if missing <= 0:
        return corrected
    old, spans, positions = _words(machine), word_spans(text), []
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, old, _words(text)).get_opcodes():
        for word in range(old_start, old_end):
            if kind != "equal" and old[word] == OBJECT:
                before = new_start + round((word - old_start) / (old_end - old_start) * (new_end - new_start))
                positions.append(spans[before - 1][1] if before else 0)
    positions = positions[:missing]
    for position in reversed(positions):
        text = text[:position] + (f" {OBJECT}" if position else f"{OBJECT} ") + text[position:]
    tokens = []
    for token in corrected.tokens:
        shift = 2 * bisect_right(positions, token.span[0])
        tokens.append(token._replace(span=(token.span[0] + shift, token.span[1] + shift)))
    return replace(corrected, text=text, tokens=tokens)
