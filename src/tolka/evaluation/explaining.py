"""What a model did with one sentence: its beam at each step, and its alignment."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import regex

from tolka.corpus.pictures import Image, read_picture
from tolka.corpus.reading import normalise_space
from tolka.errors import TolkaError
from tolka.search.beam import Candidate
from tolka.text.vocabulary import END, SPACE, WORD, Lexicon
from tolka.translation.translator import Translator

NO_ALIGNMENT = "This model has no attention, so it has no alignment."
SHOWN_TOKENS = 16  # of the hypothesis that a candidate continues
_GRAPHEME = regex.compile(r" ?\X")


class Alignment(NamedTuple):
    source: list[str]
    target: list[str]
    weights: np.ndarray  # [target words, source words]; each row sums to 1
    picture: Image.Image | None = None  # if the source is one: its "words" are then a square of cells, row by row


class Option(NamedTuple):
    """One way to go on that the search weighed."""

    after: str  # the end of the hypothesis so far
    piece: str
    log_probability: float
    total: float
    fate: str  # "kept", "dropped", "ended", or "stopped": chosen, but out of room or too far behind one that ended


@dataclass
class Explanation:
    translation: str
    score: float
    steps: list[list[Option]]  # likeliest first
    alignment: Alignment | None  # None for a model without attention, or a blank translation

    def lines(self) -> Iterator[str]:
        """The beam as text. Words come last on each line, so that no script upsets the columns."""
        for number, options in enumerate(self.steps, 1):
            yield f"{f'Step {number}':9} {'total':>8} {'piece':>8}"
            for after, piece, log_probability, total, fate in options:
                yield f"  {fate:7} {total:8.3f} {log_probability:8.3f}  " + normalise_space(f"{after} + {piece}")
            yield ""
        yield f"Best, with a score of {self.score:.3f}: {normalise_space(self.translation)}"


def explain(translator: Translator, sentence: Any, to: str | None = None, **search: Any) -> Explanation:
    """`sentence` is any one source that the translator reads. `search` takes the fields of `SearchSettings`."""
    target, space = translator.vocabulary.target, translator.vocabulary.vectors
    read_pieces = [] if space else _pieces(translator, sentence)
    best, steps = translator.trace(sentence if space else normalise_space(sentence), to, **search)
    translation, alignment = target.decode(best.tokens), None
    if best.attention is not None and translation:
        written = [target.surfaces[token] for token in best.tokens if token != target.end]
        attention = best.attention[: len(written)]
        if space:
            numbers = [f" {index * space.joined}" for index in range(attention.shape[1])]
            picture = read_picture(sentence) if space.encoder else None
            alignment = align_words(numbers, written, attention)._replace(picture=picture)
        else:  # the language prefix and the end token soak up attention that is about no word
            alignment = align_words(
                read_pieces, written, attention[:, len(translator.model.direction(to).source_prefix) : -1]
            )
    options = [_options(step, following, target) for step, following in zip(steps, [*steps[1:], []], strict=True)]
    return Explanation(translation, best.score, options, alignment)


def _pieces(translator: Translator, sentence: str) -> list[str]:
    """The text of each token that the model reads."""
    if regex.search(r"\p{Surrogate}", sentence):  # how Python passes on an argument's undecodable bytes
        raise TolkaError("The sentence is not valid text. Set the terminal's encoding to UTF-8.")
    read = translator.protector.readable(normalise_space(sentence))
    ends = [end for _, end in translator.vocabulary.source.spans(read)]
    if not read or not ends:
        raise TolkaError("The sentence is blank. Give some text, in quotes.")
    return [read[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _options(step: list[Candidate], following: list[Candidate], target: Lexicon) -> list[Option]:
    continued = {tuple(candidate.prefix) for candidate in following}
    options = []
    for prefix, token, log_probability, total, kept in step:
        ends = token == target.end
        fate = "dropped" if not kept else "ended" if ends else "kept" if (*prefix, token) in continued else "stopped"
        after = "… " * (len(prefix) > SHOWN_TOKENS) + target.decode(prefix[-SHOWN_TOKENS:])
        after += SPACE * bool(prefix and target.surfaces[prefix[-1]].endswith(" "))  # a space can be a piece by itself
        piece = END if ends else target.surfaces[token].replace(" ", SPACE)
        options.append(Option(after, piece, log_probability, total, fate))
    return options


def align_words(source_pieces: list[str], target_pieces: list[str], attention: np.ndarray) -> Alignment:
    """Join pieces into words, since half a word of Arabic or Devanagari cannot be shaped."""
    (source, columns), (target, rows) = _words(source_pieces), _words(target_pieces)
    shares = attention + 1e-9
    weights = np.add.reduceat(np.add.reduceat(shares / shares.sum(1, keepdims=True), columns, 1), rows, 0)
    return Alignment(source, target, weights / weights.sum(1, keepdims=True))


def _words(pieces: list[str]) -> tuple[list[str], list[int]]:
    """The words, and the piece with which each begins. A lone word stays in pieces, or there is nothing to see."""
    text = "".join(pieces)
    boundaries = {unit.start() for unit in (WORD if " " in text.strip() else _GRAPHEME).finditer(text)}
    offsets, indices = np.unique(np.cumsum([0, *map(len, pieces[:-1])]), return_index=True)
    firsts = [int(index) for offset, index in zip(offsets, indices, strict=True) if offset in boundaries]
    words = ["".join(pieces[first:last]).strip() for first, last in zip(firsts, [*firsts[1:], None], strict=True)]
    return words, firsts
