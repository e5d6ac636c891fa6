"""What goes on inside the float network: each head's attention, and the encoder's vector for a sentence."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Unpack

import numpy as np

from tolka.errors import TolkaError
from tolka.evaluation.explaining import NO_ALIGNMENT
from tolka.settings import SearchOptions
from tolka.text.cutters import SPACE
from tolka.text.vocabulary import Lexicon
from tolka.translation.memory import Entries, Memory
from tolka.translation.translator import Terms, Translator


@dataclass
class AttentionMaps:
    """Of one sentence, by token. Each array is [layers, heads, rows, columns], and None if the network has none."""

    source: list[str]
    target: list[str]
    fed: list[str]  # what the decoder read as it wrote each of `target`: the start token, and then the one before
    cross: np.ndarray = field(repr=False)  # `target` by `source`
    encoder: np.ndarray | None = field(default=None, repr=False)  # `source` by `source`
    decoder: np.ndarray | None = field(default=None, repr=False)  # `target` by `fed`


def attention_maps(
    translator: Translator,
    sentence: str,
    to: str | None = None,
    *,
    source: str | None = None,
    glossary: Terms = None,
    memory: Memory | Entries | None = None,
    prefix: str = "",
    **search: Unpack[SearchOptions],
) -> AttentionMaps:
    """The options are those of `explain`."""
    translator.require_text("this model", "Attention by head", "Draw its alignment")
    if len(translator.models) > 1:
        raise TolkaError("An ensemble has no layers or heads of its own. Give one of its models.")
    if not translator.engine.aligns:
        raise TolkaError(NO_ALIGNMENT)
    direction, vocabulary = translator.model.direction(to, source), translator.vocabulary
    if pivot := direction.pivot:
        raise TolkaError(
            f"This direction goes through a pivot, and attention by head is of one search. Ask for one of the two: "
            f"from {direction.source} to {pivot}, or from {pivot} to {direction.target}."
        )
    inspections = translator.inspect(
        sentence, to, source=source, glossary=glossary, memory=memory, prefix=prefix, **search
    )
    if len(inspections) != 1:
        raise TolkaError(f"Attention by head is for one sentence, and the model got {len(inspections)}. Give one.")
    (read,) = translator.read([inspections[0].read], to, source)
    written = [*direction.opening, *inspections[0].hypothesis.tokens]
    target = _names(vocabulary.target, written)
    fed = [vocabulary.target.pieces[vocabulary.start], *target[:-1]]
    return AttentionMaps(
        _names(vocabulary.source, read), target, fed, **translator.engine.attention_by_head(read, written)
    )


def _names(lexicon: Lexicon, tokens: Iterable[int]) -> list[str]:
    return [lexicon.surfaces[token].replace(" ", SPACE) or lexicon.pieces[token] for token in tokens]


def sentence_vectors(
    translator: Translator, sentences: Iterable[str], to: str | None = None, *, source: str | None = None
) -> np.ndarray:
    """[sentences, width]: a recurrent encoder's last state, or the mean of any other encoder's outputs."""
    translator.require_text("this model", "A sentence vector", "Give one")
    listed = [] if isinstance(sentences, str) else list(sentences)
    if not listed or not all(isinstance(each, str) for each in listed):
        raise TolkaError("Give a list of one or more sentences, each a string.")
    direction = translator.model.direction(to, source)
    prefix = translator.model.direction(direction.pivot or to, source).source_prefix
    encoded, longest = translator.vocabulary.source.encode_all(listed), translator.description.longest_source
    return translator.engine.sentence_vectors([prefix + ids[:-1][:longest] + ids[-1:] for ids in encoded])
