import itertools
import math

import numpy as np
import pytest
import torch
from tiny import VARIATIONS, sentences, tiny_engine, tiny_network

from tolka.errors import TolkaError
from tolka.models.base import Sizes
from tolka.runtime.engine import Job
from tolka.search.beam import Alphabet, room_for, search
from tolka.search.constraints import Demands, Phrase
from tolka.search.model import Offers
from tolka.settings import SearchSettings

every_model = pytest.mark.parametrize("name", VARIATIONS)
WORKED = {
    "<s>": {"I": -1.670, "We": -3.266, "He": -3.364, "She": -3.366, "They": -4.920},
    "I": {"love": -1.141, "like": -1.673, "enjoy": -3.906, "have": -4.366},
    "We": {"love": -1.129, "like": -2.367, "have": -2.904, "enjoy": -4.148},
    "He": {"loves": -2.916, "will": -4.267, "likes": -4.619, "loved": -5.698},
}
WORDS = ["</s>", "<s>", "rest", *sorted({word for row in WORKED.values() for word in row})]


class Table:
    """A model that looks the next word up by the last one."""

    def step(self, parents, tokens):
        self.rows = np.array([[WORKED[WORDS[token]].get(word, -math.inf) for word in WORDS] for token in tokens])
        self.attention = np.empty((len(tokens), 0))
        return self

    def best(self, count, banned):
        tokens = np.argsort(-self.rows)[:, :count]
        return Offers(np.take_along_axis(self.rows, tokens, 1), tokens, self.attention)


def test_the_worked_beam():
    alphabet, trace = Alphabet(1, 0, np.array([word == "rest" for word in WORDS])), []
    asked, settings = [Job([0], 2)], SearchSettings(beam=3)
    search(Table(), asked, room_for(asked, settings, False), alphabet, settings, trace=trace)
    kept = {
        " ".join(WORDS[token] for token in [*each.prefix, each.token]): each.total for each in trace[1] if each.kept
    }
    assert kept == pytest.approx({"I love": -2.811, "I like": -3.343, "We love": -4.395}, abs=1e-5)


def ready_to_end(name, size=64, seed=0):
    """Untied, with a bias or a weight that makes the end token likely enough for searches to end."""
    network = tiny_network(name, Sizes(size, size, True, 2), seed, tied=False)
    network.output.weight.data *= 3
    if network.output.bias is None:
        network.output.bias = torch.nn.Parameter(torch.zeros(size))
        network.design = network.design.model_copy(update={"output_bias": True})
    network.output.bias.data[0] = 3 if size > 8 else 0
    return network


def jobs(count=6, limit=12):
    return [Job(source, limit, seed=(index,)) for index, source in enumerate(sentences(count, seed=3))]


@every_model
def test_search_scores_equal_forced_scores(name):
    engine = tiny_engine(ready_to_end(name), precision="float32")
    for job, found in zip(jobs(), engine.search(jobs(), SearchSettings(n_best=3)), strict=True):
        forced = engine.score([(job.source, each.tokens) for each in found])
        assert [each.score * len(each.tokens) for each in found] == pytest.approx(forced, abs=1e-3)
        assert [each.score for each in found] == sorted((each.score for each in found), reverse=True)


@every_model
def test_a_wide_beam_equals_exhaustive_enumeration_and_is_never_padded(name):
    engine, source = tiny_engine(ready_to_end(name, size=5), precision="float32"), [3, 4, 4, 0]
    every = [[*body, 0] for length in (1, 2, 3) for body in itertools.product((1, 3, 4), repeat=length)]
    scores = np.array(engine.score([(source, each) for each in every])) / [
        ((5 + len(each)) / 6) ** 0.6 for each in every
    ]
    (found,) = engine.search([Job(source, 4)], SearchSettings(n_best=200, length_penalty="gnmt", alpha=0.6))
    assert sorted(each.tokens for each in found) == sorted(every)
    assert [each.score for each in found] == pytest.approx(sorted(scores, reverse=True), abs=1e-4)


@every_model
def test_two_copies_equal_one(name):
    one, two = (
        tiny_engine(*(ready_to_end(name) for _ in range(n)), precision="float32").search(jobs(), SearchSettings())
        for n in (1, 2)
    )
    assert [found[0].tokens for found in two] == [found[0].tokens for found in one]
    assert [found[0].score for found in two] == pytest.approx([found[0].score for found in one], abs=1e-4)


def test_an_ensemble_of_different_architectures_averages_probabilities():
    names = ["transformer", "cho", "luong"]
    each = [tiny_engine(ready_to_end(name), precision="float32").score([([5, 0], [7])])[0] for name in names]
    ensemble = tiny_engine(*map(ready_to_end, names), precision="float32")
    assert ensemble.score([([5, 0], [7])])[0] == pytest.approx(np.log(np.exp(each).mean()), abs=1e-4)
    ((best, *_),) = ensemble.search(jobs(1), SearchSettings())
    assert sum(best.log_probabilities) == pytest.approx(ensemble.score([(jobs(1)[0].source, best.tokens)])[0], abs=1e-3)


@every_model
@pytest.mark.parametrize("settings", [{}, {"beam": 1}, {"sample": True, "n_best": 2}])
def test_int8_results_depend_on_nothing_but_the_sentence(name, settings):
    results = []
    for threads, batch_size, order in [(1, None, 1), (2, 5, -1), (2, 1, 1)]:
        engine = tiny_engine(ready_to_end(name), threads=threads)
        if engine.precision != "int8":
            pytest.skip("this processor has no int8 products")
        found = engine.search(jobs(12)[::order], SearchSettings(batch_size=batch_size, **settings))[::order]
        results.append([[(each.tokens, each.score) for each in hypotheses] for hypotheses in found])
    assert results[0] == results[1] == results[2]


def test_greedy_takes_the_likeliest_token_and_sampling_follows_the_probabilities():
    engine, source = tiny_engine(ready_to_end("bahdanau", size=8), precision="float32"), [5, 6, 0]
    allowed = [1, 3, 4, 5, 6, 7]
    chances = np.exp(engine.score([(source, [token]) for token in allowed]))
    assert engine.search([Job(source, 1)], SearchSettings(beam=1))[0][0].tokens == [allowed[chances.argmax()]]
    draws = [
        [
            each[0].tokens[0]
            for each in engine.search(
                [Job(source, 1, seed=(i,)) for i in range(2000)], SearchSettings(sample=True, seed=seed)
            )
        ]
        for seed in (1, 2)
    ]
    assert draws[0] != draws[1]
    assert np.bincount(draws[0], minlength=8)[allowed] / 2000 == pytest.approx(chances / chances.sum(), abs=0.04)


def test_the_coverage_penalty_leaves_out_padding():
    engine = tiny_engine(ready_to_end("gnmt"), precision="float32")
    for job, (best, *_) in zip(
        jobs(), engine.search(jobs(), SearchSettings(coverage=0.2, length_penalty="gnmt", alpha=0.6)), strict=True
    ):
        assert best.attention.shape == (len(best.tokens), len(job.source))
        expected = (
            sum(best.log_probabilities) / ((5 + len(best.tokens)) / 6) ** 0.6
            + 0.2 * np.log(best.attention.sum(0).clip(max=1)).sum()
        )
        assert best.score == pytest.approx(expected, abs=1e-4)
    with pytest.raises(TolkaError, match="has none"):
        tiny_engine(ready_to_end("lstm")).search(jobs(), SearchSettings(coverage=0.2))


@pytest.mark.parametrize("name", ["transformer", "lstm"])
@pytest.mark.parametrize("beam", [1, 6])
def test_demanded_phrases_always_appear(name, beam):
    phrases = [Phrase((9, 10, 11), range(1)), Phrase((9, 12), range(1, 2)), Phrase((9, 12), range(1))]
    demanding = [job._replace(demands=Demands(job.limit, phrases, no_repeats=True)) for job in jobs()]
    for best, *_ in tiny_engine(ready_to_end(name)).search(demanding, SearchSettings(beam=beam), align=True):
        text = bytes(best.tokens)
        assert best.ended and bytes([9, 10, 11]) in text and text.count(bytes([9, 12])) >= 2


@pytest.mark.parametrize("precision", ["int8", "float32"])
@pytest.mark.parametrize("settings", [{}, {"sample": True, "n_best": 3}])
def test_an_opening_is_read_and_a_prefix_is_kept(precision, settings):
    engine = tiny_engine(ready_to_end("transformer"), precision=precision)
    asked = [
        job._replace(opening=[7, 8][: index % 3], prefix=[9, 9, 5][: index % 4]) for index, job in enumerate(jobs(9))
    ]
    for job, found in zip(asked, engine.search(asked, SearchSettings(**settings)), strict=True):
        for each in found:
            assert each.tokens[: len(job.prefix)] == job.prefix
            (forced,) = engine.score([(job.source, each.tokens)], job.opening)
            assert sum(each.log_probabilities) == pytest.approx(forced, rel=0.01 if precision == "int8" else 1e-4)


def test_a_trace_does_not_change_the_search():
    engine = tiny_engine(ready_to_end("transformer"))
    for job in jobs():
        traced, plain = (engine.search([job], SearchSettings(), trace=trace)[0] for trace in ([], None))
        assert traced == plain
