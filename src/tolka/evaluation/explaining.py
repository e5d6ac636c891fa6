"""What a model did with one sentence, as it was really translated: its beam at each step, and its alignment."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Unpack

import numpy as np
import regex

from tolka.corpus.pictures import Image, read_picture
from tolka.corpus.reading import normalise_space
from tolka.errors import TolkaError
from tolka.evaluation.labelling import Label, labels
from tolka.search.beam import Candidate
from tolka.settings import SearchOptions
from tolka.text.cutters import SPACE
from tolka.text.languages import language_name
from tolka.text.vocabulary import END, Lexicon, Vocabulary
from tolka.translation.flags import MEANINGS
from tolka.translation.memory import Entries, Memory
from tolka.translation.safeguards.doubts import Relayed
from tolka.translation.translator import Inspection, Terms, Translator

NO_ALIGNMENT = "This model has no attention, so it has no alignment."
SHOWN_TOKENS = 16  # of the hypothesis that a candidate continues


class Alignment(NamedTuple):
    source: list[str]
    target: list[str]
    weights: np.ndarray  # [target words, source words]; a row sums to 1, or to 0 if the model did not write it
    picture: Image.Image | None = None  # if the source is one: its "words" are then a square of cells, row by row


class Option(NamedTuple):
    """One way to go on that the search weighed."""

    after: str  # the end of the hypothesis so far
    piece: str
    log_probability: float
    total: float
    fate: str  # "kept", "dropped", "ended", or "stopped": chosen, but out of room or too far behind one that ended


@dataclass(repr=False)
class Explanation:
    translation: str
    score: float
    steps: list[list[Option]]  # likeliest first
    alignment: Alignment | None  # None for a model without attention, or a translation that it did not write
    read: str  # what the model read, with stand-ins for what was carried round it
    flags: list[str]
    pivot: str | None = None  # the language that the model went through; the steps are then the second search's
    halfway: str = ""  # the text in that language

    def __repr__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> Iterator[str]:
        """The beam as text. Words come last on each line, so that no script upsets the columns."""
        if self.read:
            yield f"The model read: {self.read}\n"
        if self.pivot:
            yield f"It was never taught this direction, so it went through {language_name(self.pivot)}: {self.halfway}"
            yield "The steps translate that.\n"
        number = 0
        for options in self.steps:
            number = number + 1 if any(option.after for option in options) else 1  # each sentence counts from 1
            yield f"{f'Step {number}':9} {'total':>8} {'piece':>8}"
            for after, piece, log_probability, total, fate in options:
                yield f"  {fate:7} {total:8.3f} {log_probability:8.3f}  " + normalise_space(f"{after} + {piece}")
            yield ""
        for flag in self.flags:
            yield f"Flagged: {MEANINGS[flag]}"
        yield f"Best, with a score of {self.score:.3f}: {normalise_space(self.translation)}"


def explain(
    translator: Translator,
    sentence: Any,
    to: str | None = None,
    *,
    source: str | None = None,
    glossary: Terms = None,
    memory: Memory | Entries | None = None,
    prefix: str = "",
    **search: Unpack[SearchOptions],
) -> Explanation:
    """`sentence` is any one source that the translator reads, and the options are those of `translations`.

    A text that is translated in several parts has their steps one after another.
    """
    if not translator.vocabulary.vectors:
        _check(sentence)
    options: dict[str, Any] = {"glossary": glossary, "memory": memory, "prefix": prefix, **search}
    inspections = translator.inspect(sentence, to, source=source, **options)
    if not inspections:  # it has no words, or the memory has all of it
        (whole,) = translator.translations([sentence], to, source=source, **options)
        return Explanation(whole.text, whole.score, [], None, "", whole.flags)
    steps = [
        _options(step, following, translator.vocabulary.target)
        for each in inspections
        for step, following in pairwise([*each.steps, []])
    ]
    whole, read = inspections[0].translation, " ".join(each.read for each in inspections)
    direction = translator.model.direction(to, source)
    skipped = len(direction.source_prefix)
    alignment = _alignment(translator.vocabulary, sentence, inspections, skipped) if translator.engine.aligns else None
    halfway = " ".join(each.hypothesis.halfway for each in inspections if isinstance(each.hypothesis, Relayed))
    return Explanation(whole.text, whole.score, steps, alignment, read, whole.flags, direction.pivot, halfway)


def _check(sentence: str) -> None:
    if not isinstance(sentence, str):
        raise TolkaError(f"Give one sentence as a string, not {type(sentence).__name__}.")
    if regex.search(r"\p{Surrogate}", sentence):  # how Python passes on an argument's undecodable bytes
        raise TolkaError("The sentence is not valid text. Set the terminal's encoding to UTF-8.")
    if not sentence.strip():
        raise TolkaError("The sentence is blank. Give some text, in quotes.")


def _alignment(vocabulary: Vocabulary, sentence: Any, inspections: list[Inspection], skipped: int) -> Alignment | None:
    """The `skipped` tokens of the language prefix, and the end token, soak up attention that is about no word."""
    read: list[str] = []
    written: list[str] = []
    attention = np.zeros((0, 0))
    for inspection in inspections:
        tokens = [token for token in inspection.hypothesis.tokens if token != vocabulary.target.end]
        block = np.asarray(inspection.hypothesis.attention)[: len(tokens)] + 1e-9
        written += _spaced(vocabulary.target.texts(tokens), bool(written))
        if not vocabulary.vectors:
            ends = [end for _, end in vocabulary.source.spans(inspection.read)]
            read += _spaced([inspection.read[start:end] for start, end in pairwise([0, *ends])], bool(read))
            block = block[:, skipped : skipped + len(ends)]
        attention = np.pad(attention, [(0, block.shape[0]), (0, block.shape[1])])
        attention[len(attention) - block.shape[0] :, attention.shape[1] - block.shape[1] :] = block
    if not "".join(written).strip():
        return None
    rows = labels(written, inspections[0].translation.text)
    if space := vocabulary.vectors:
        columns = [Label(str(index * space.joined), [index]) for index in range(attention.shape[1])]
        return align_words(columns, rows, attention)._replace(picture=read_picture(sentence) if space.encoder else None)
    return align_words(labels(read, sentence), rows, attention)


def _spaced(pieces: list[str], follows: bool) -> list[str]:
    return [" " + pieces[0].lstrip(), *pieces[1:]] if follows and pieces else pieces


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


def align_words(source: list[Label], target: list[Label], attention: np.ndarray) -> Alignment:
    """Attention [target pieces, source pieces] is summed over a source word, and averaged over a target word."""
    shares = attention / attention.sum(1, keepdims=True)
    columns = np.array([shares[:, word.pieces].sum(1) for word in source]).reshape(len(source), len(shares))
    weights = np.array([columns[:, word.pieces].sum(1) for word in target]).reshape(len(target), len(source))
    totals = weights.sum(1, keepdims=True)
    return Alignment([word.text for word in source], [word.text for word in target], weights / totals.clip(1e-30))
