"""A translator whose sources are pictures, or other sequences of vectors."""

import itertools
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from tolka.corpus.pictures import Image
from tolka.corpus.vectors import name_of, read_vectors
from tolka.errors import TolkaError
from tolka.runtime.engine import Job, Source
from tolka.runtime.threads import pool
from tolka.runtime.vision import Vision
from tolka.search.beam import Hypothesis
from tolka.settings import Loading, SearchSettings
from tolka.storage.loaded import LoadedModel
from tolka.translation.pieces import Piece, as_translation
from tolka.translation.result import Translation
from tolka.translation.translator import LONGEST_WHOLE, Progress, Terms, Translator

WINDOW = 128  # sources in memory at one time


class Captioner(Translator):
    """A source is a path, a Pillow image or an array. A token's source span counts cells, row by row, or vectors."""

    ONE = (str, os.PathLike, np.ndarray, Image.Image)
    SCORED_TOGETHER = WINDOW

    def __init__(self, models: Sequence[LoadedModel], loading: Loading) -> None:
        super().__init__(models, loading)
        assert self.vocabulary.vectors
        self.space = space = self.vocabulary.vectors
        self._vision = Vision(space.encoder, self.engine.device, space.fingerprint) if space.encoder else None
        self._readers = pool(self.engine.cores)

    def translations(
        self,
        texts: Iterable[Any],
        to: str | None = None,
        *,
        tokens: bool = True,
        glossary: Terms = None,
        progress: Progress | None = None,
        first: int = 0,
        **search: Any,
    ) -> list[Translation]:
        settings, results = SearchSettings.checked(search), list[Translation]()
        self.model.direction(to)
        if glossary is not None:
            raise TolkaError("A glossary's terms are found in the source's text, and this model reads none.")
        sources = iter([texts] if isinstance(texts, self.ONE) else texts)
        while window := list(itertools.islice(sources, WINDOW)):
            given = {index: each for index, each in enumerate(window) if not isinstance(each, str) or each.strip()}
            jobs = [
                self._job(source)._replace(seed=(first + len(results) + index,))
                for index, source in zip(given, self.read(list(given.values()), to), strict=True)
            ]
            found = dict(zip(given, map(self._ranked, self.engine.search(jobs, settings, tokens)), strict=True))
            results += [found.get(index, Translation("")) for index in range(len(window))]
            if progress:
                progress(len(window), len(window))
        return results

    def read(self, texts: Sequence[Any], to: str | None = None) -> list[Source]:
        return list(self._readers.map(self._vectors, texts))

    def warm_up(self) -> None:
        self.engine.search([Job(np.zeros((1, self.space.size), np.float16), 4)], SearchSettings())

    def _vectors(self, source: Any) -> Source:
        if self._vision and isinstance(source, str | os.PathLike | Image.Image):
            vectors = self._vision.vectors(source)
        elif not self._vision and isinstance(source, str | os.PathLike | np.ndarray):
            vectors = read_vectors(source)
        else:
            wanted = "a Pillow image" if self._vision else "an array"
            raise TolkaError(f"This model reads a path or {wanted}, not {type(source).__name__}.")
        if len(vectors) > (most := LONGEST_WHOLE * self.space.joined):
            raise TolkaError(f"{name_of(source)} has {len(vectors):,} vectors, and {most:,} is the most. Split it.")
        return self.space.standardised(vectors, name_of(source))

    def _whole_job(self, text: Any, to: str | None) -> Job:
        self.model.direction(to)
        return self._job(self.read([text])[0])

    def _job(self, source: Source) -> Job:
        return Job(source, self.description.longest_target, may_loop=self.description.loops)

    def _ranked(self, hypotheses: list[Hypothesis]) -> Translation:
        distinct = {each.text: each for each in map(self._translation, reversed(hypotheses))}
        best, *best.alternatives = sorted(distinct.values(), key=lambda each: -each.score)
        return best

    def _translation(self, hypothesis: Hypothesis) -> Translation:
        target, joined, attention = self.vocabulary.target, self.space.joined, hypothesis.attention
        pieces = []
        for index, (token, value) in enumerate(zip(hypothesis.tokens, hypothesis.log_probabilities, strict=True)):
            start = None if attention is None else int(attention[index].argmax()) * joined
            text = " " * (token == target.unknown) + target.surfaces[token]
            pieces.append(Piece(text, None if start is None else (start, start + joined), value))
        return as_translation(pieces, hypothesis.score)


def translator_for(models: Sequence[LoadedModel], loading: Loading) -> Translator:
    return (Captioner if models[0].vocabulary.vectors else Translator)(models, loading)
