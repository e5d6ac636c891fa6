"""A translator whose sources are pictures, or other sequences of vectors."""

import itertools
import math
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
from tolka.translation.context import Context
from tolka.translation.edits import tokens_of, without_first_space
from tolka.translation.flags import CUT_SHORT
from tolka.translation.inputs import is_blank
from tolka.translation.result import TranslatedSentence, Translation
from tolka.translation.texts import LONGEST_WHOLE
from tolka.translation.translator import Inspection, Progress, Translator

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

    def close(self) -> None:
        self._vision = None
        super().close()

    def _translations(
        self, texts: Iterable[Any], context: Context, prefix: str, reflow: bool, progress: Progress | None, first: int
    ) -> list[Translation]:
        settings, sources, results = context.settings, iter(texts), list[Translation]()
        _refuse_text_options(context.glossary, context.memory, reflow, prefix)
        while window := list(itertools.islice(sources, WINDOW)):
            given = {index: each for index, each in enumerate(window) if not is_blank(each)}
            jobs = [
                self._job(vectors)._replace(seed=(first + len(results) + index,))
                for index, vectors in zip(given, self.read(list(given.values()), context.direction.target), strict=True)
            ]
            searched = self._search(jobs, settings, context.detailed) if jobs else []
            found = {index: self._ranked(each, settings.n_best) for index, each in zip(given, searched, strict=True)}
            results += [found.get(index, Translation("")) for index in range(len(window))]
            if progress:
                progress(len(window), len(window))
        return results

    def _inspect(self, text: Any, context: Context, prefix: str) -> list[Inspection]:
        _refuse_text_options(context.glossary, context.memory, prefix)
        job, settings = self._job(self.read([text], context.direction.target)[0]), context.settings
        (found,) = self._search([job], settings, True)
        return [Inspection(self._ranked(found, 1), (0, len(job.source)), "", found[0], self._steps(job, settings))]

    def read(self, texts: Sequence[Any], to: str | None = None, source: str | None = None) -> list[Source]:
        self._direction(to, source)  # no token asks for a language here, but one that the model lacks is refused
        with pool(self.engine.cores) as readers:  # threads that were kept would not survive a fork
            return list(readers.map(self._vectors, texts))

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

    def _fits(self, source: Source) -> bool:
        return True  # a longer one was refused, by its name, when it was read

    def _job(self, source: Source) -> Job:
        return Job(source, self.description.longest_target, may_loop=self.description.loops)

    def _ranked(self, hypotheses: list[Hypothesis], most: int) -> Translation:
        distinct: dict[str, Translation] = {}
        for each in map(self._translation, hypotheses[:most]):
            distinct.setdefault(each.text, each)
        best, *best.alternatives = distinct.values()
        return best

    def _translation(self, hypothesis: Hypothesis) -> Translation:
        target, joined, attention = self.vocabulary.target, self.space.joined, hypothesis.attention
        texts = zip(hypothesis.tokens, target.texts(hypothesis.tokens), strict=True)
        pieces = without_first_space([" " + text if token == target.unknown else text for token, text in texts])
        cells = [None] * len(pieces) if attention is None else attention.argmax(1).tolist()
        sources = [None if cell is None else (cell * joined, (cell + 1) * joined) for cell in cells]
        text, values = "".join(pieces).rstrip(" "), hypothesis.log_probabilities
        doubts, confidence = [] if hypothesis.ended else [CUT_SHORT], math.exp(sum(values) / len(values))
        sentence = TranslatedSentence((0, 0), (0, len(text)), doubts, confidence)
        return Translation(
            text, hypothesis.score, tokens_of(pieces, sources, values), [], doubts, confidence, [sentence]
        )


def _refuse_text_options(*options: object) -> None:
    if any(options):
        raise TolkaError(
            "A glossary, a memory, a prefix and --reflow are for a source's text, and this model reads none."
        )
