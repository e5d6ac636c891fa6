"""A recorded plan does what its network does."""

import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
import torch
from tiny import SIZES, VARIATIONS, sentences, tiny_engine, tiny_network

from tolka.backends.cpu import processor
from tolka.backends.cpu.kernels import replay
from tolka.models.base import Sizes
from tolka.models.layout import Room
from tolka.runtime.engine import Job
from tolka.runtime.threads import usable_cores
from tolka.settings import SearchSettings

pytestmark = pytest.mark.skipif(not processor.BYTE_PRODUCTS, reason="this processor has no int8 products")
PAIRS = list(zip(sentences(5, 1), sentences(5, 2), strict=True))
RAGGED = Sizes(70, 70, True, 2)
NETWORKS = {name: lambda name=name: [tiny_network(name)] for name in VARIATIONS} | {
    "ragged": lambda: [tiny_network("transformer", RAGGED, width=48, heads=3, feed_forward=50, activation="gelu")],
    "ensemble": lambda: [tiny_network(name, RAGGED) for name in ("transformer", "cho", "luong")],
}


@pytest.mark.parametrize("name", NETWORKS)
def test_every_program_equals_the_network(name):
    engines = [tiny_engine(*NETWORKS[name](), precision=precision) for precision in ("int8", "float32")]
    assert engines[0].precision == "int8"
    quick, exact = (engine.score(PAIRS) for engine in engines)
    assert quick == pytest.approx(exact, rel=0.01)

    sources, room, draw = sentences(4, 3), Room(7, 18, True), np.random.default_rng(0)
    banned = draw.random(len(engines[0].alphabet.banned)) < 0.3
    with engines[0].model.decoding(sources, room) as replayed, engines[1].model.decoding(sources, room) as eager:
        rows = len(sources)
        for _ in range(room.steps):
            parents = draw.integers(rows, size=draw.integers(1, room.rows + 1))
            rows, tokens = len(parents), draw.integers(64, size=len(parents))
            quick, exact = replayed.step(parents, tokens), eager.step(parents, tokens)
            everything = quick.log_probabilities().copy()
            np.testing.assert_allclose(everything, exact.log_probabilities(), atol=0.25)
            np.testing.assert_allclose(quick.attention, exact.attention, atol=0.05)
            best = quick.best(5, banned, wanted := draw.integers(64, size=(rows, 2)))
            np.testing.assert_array_equal(best.tokens, np.argsort(-np.where(banned, -np.inf, everything))[:, :5])
            np.testing.assert_allclose(
                best.log_probabilities, np.take_along_axis(everything, best.tokens, 1), atol=1e-4
            )
            np.testing.assert_allclose(best.of_wanted, np.take_along_axis(everything, wanted, 1), atol=1e-4)


def test_huge_inputs_that_weigh_the_same_for_every_token_cost_no_precision():
    network = tiny_network("post-norm", norm="pre")
    network.output.weight.data[:, :2] = 1
    network.output.norm.weight.data[:2] = 100
    assert tiny_engine(network).score(PAIRS) == pytest.approx(
        tiny_engine(network, precision="float32").score(PAIRS), rel=0.01
    )


def wide_network():
    return tiny_network("transformer", Sizes(1088, 1088, True, 2), width=256, heads=16, feed_forward=512)


def results(engine):
    found = engine.search([Job(source, 12) for source in sentences(3)], SearchSettings(prune=False))
    return [(each.tokens, each.score) for hypotheses in found for each in hypotheses]


@pytest.mark.skipif(usable_cores(None) < 2, reason="a helper needs a core of its own")
def test_a_helper_takes_parts_and_changes_nothing():
    engine = tiny_engine(wide_network(), threads=1)
    alone, taken, stop = results(engine), [], threading.Event()

    def assist():
        while not stop.is_set():
            taken.append(engine.model.assist(0))

    helper, deadline = threading.Thread(target=assist), time.monotonic() + 60
    helper.start()
    try:
        while sum(taken) < 50 and time.monotonic() < deadline:
            assert results(engine) == alone
    finally:
        stop.set()
        helper.join()
    assert sum(taken) >= 50


def test_an_engine_sends_its_spare_cores_to_help(monkeypatch):
    engine, came = tiny_engine(wide_network(), threads=2), threading.Event()
    monkeypatch.setattr(engine._workers, "_assist", lambda number: came.set())
    monkeypatch.setattr(engine, "_chooser", lambda *given, real=engine._chooser: came.wait(60) and real(*given))
    assert results(engine) == results(tiny_engine(wide_network(), threads=1))
    assert came.is_set()


def test_no_wait_is_unbounded():
    """A helper of a board where nothing happens comes back, and so does a poster whose helper never finishes."""
    board = np.zeros(replay.BOARD_SIZE, np.int64)
    board[replay.IS_OPEN] = 1
    assert replay.assist(replay.Assistance(board)) == 0
    board[[replay.RESUME, replay.PARTS, replay.FINISHED]] = 1, 2, 1
    job = replay.Replay(np.zeros((1, 3), np.int64), 0, board)
    assert replay.replay(job) == replay.STALLED
    board[replay.FINISHED] = 2
    assert replay.replay(job) == 0


def test_a_token_outside_the_vocabulary_is_an_error_and_not_a_crash():
    engine = tiny_engine(tiny_network("transformer"))
    with pytest.raises(IndexError):
        engine.search([Job([SIZES.source, 0], 4)], SearchSettings())
    assert engine.score(PAIRS) == tiny_engine(tiny_network("transformer")).score(PAIRS)


def test_a_network_that_cannot_be_recorded_runs_through_pytorch(monkeypatch):
    monkeypatch.setattr("tolka.models.recurrent.Recurrent._scaled", lambda _, embedded: torch.sin(embedded))
    engine = tiny_engine(tiny_network("lstm"))
    assert engine.precision == "float32"
    assert engine.score(PAIRS) == tiny_engine(tiny_network("lstm"), precision="float32").score(PAIRS)


def test_pytorch_takes_over_without_int8_products(monkeypatch):
    monkeypatch.setattr(processor, "BYTE_PRODUCTS", None)
    assert tiny_engine(tiny_network("transformer"), precision="int8").precision == "float32"


@pytest.mark.skipif("vnni" not in str(processor.BYTE_PRODUCTS), reason="the other tests have run without VNNI")
def test_the_products_hold_on_avx2():
    older = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2"}
    command = [sys.executable, "-m", "pytest", "-q", __file__.replace("test_plans", "test_products")]
    done = subprocess.run(command, env=os.environ | older, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
