import numpy as np
import pytest

import tolka
from tolka.search.beam import Hypothesis


@pytest.fixture(scope="session")
def t5():
    return tolka.load("google-t5/t5-small", threads=1)


@pytest.fixture(scope="session")
def small(demo_model):
    return tolka.load(demo_model, threads=1)


@pytest.fixture
def scripted(t5):
    """A translator whose model is a function from what it reads to what it writes, or to a beam of such texts."""

    def make(model):
        source, target = t5.vocabulary.source, t5.vocabulary.target
        colon = t5.model.direction("de").source_prefix[-1]

        def hypothesis(job, text):
            skipped = job.source.index(colon) + 1
            tokens, length = target.encode(text), len(job.source) - skipped
            rows, columns = (np.linspace(0, 1, count) for count in (len(tokens), length))
            weights = np.exp(-(((rows[:, None] - columns) * min(length, len(tokens))) ** 2))
            attention = np.pad(weights / weights.sum(1, keepdims=True), [(0, 0), (skipped, 0)])
            return Hypothesis(tokens, [-0.1] * len(tokens), -0.1, True, attention.astype(np.float32))

        def search(jobs, settings, align):
            reads = [source.decode(job.source[job.source.index(colon) + 1 :]) for job in jobs]
            translator.reads += reads
            beams = ([written] if isinstance(written, str) else written for written in map(model, reads))
            return [[hypothesis(job, text) for text in beam] for job, beam in zip(jobs, beams, strict=True)]

        translator = t5.routed(search, lambda: None)
        translator.reads = []
        return translator

    return make


@pytest.fixture
def shouting(scripted):
    """It writes what it reads in capitals, so whatever is in lower case afterwards was never read."""
    return scripted(str.upper)
