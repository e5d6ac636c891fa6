"""The order of work, seen through an engine that searches a batch only when the test lets it."""

import asyncio
import copy
import queue
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tolka.server.batching import LARGEST_BATCH, Batcher
from tolka.server.middleware import error_reply
from tolka.server.pacing import Pace, Turns

SHORT, LONG = "Musika maite dut", "Ez dugu kafea nahi. " * 3 * LARGEST_BATCH
TOO_MANY = 12  # tokens, for this engine


class Gated:
    def __init__(self, translator):
        self.real, self.sizes, self.gate = translator.engine, queue.Queue(), queue.Queue()
        self.translator = copy.copy(translator)
        self.translator._engine = self
        self.batcher, self.clients = Batcher(1), ThreadPoolExecutor(8)

    def search(self, jobs, *arguments, **options):
        self.sizes.put(len(jobs))
        if error := self.gate.get(timeout=30):
            raise error
        if any(len(job.source) > TOO_MANY for job in jobs):
            raise IndexError
        return self.real.search(jobs, *arguments, **options)

    def ask(self, text, pace=None, **options):
        lent = self.batcher.lend(self.translator, pace or Pace(Turns(), 0))
        return self.clients.submit(lent.translate, text, **options)

    def wait_for_calls(self, count):
        deadline = time.monotonic() + 30
        while len(self.batcher._calls) < count:
            assert time.monotonic() < deadline
            time.sleep(0.001)

    def next_size(self):
        self.gate.put(None)
        return self.sizes.get(timeout=30)


@pytest.fixture
def gated(translator):
    return Gated(translator)


def test_a_short_text_overtakes_a_long_line_whose_client_then_leaves(gated, translator):
    pace = Pace(Turns(), 0)
    long = gated.ask(LONG, pace)
    assert gated.sizes.get(timeout=30) == LARGEST_BATCH
    short = gated.ask(SHORT)
    gated.wait_for_calls(2)
    assert gated.next_size() == LARGEST_BATCH
    pace.abandoned = True
    gated.gate.put(None)
    assert short.result(30) == translator.translate(SHORT)
    assert isinstance(long.exception(30), ConnectionAbortedError)
    assert gated.sizes.empty()


def test_only_calls_with_the_same_settings_share_a_batch(gated, translator):
    gated.ask(SHORT)
    gated.sizes.get(timeout=30)
    beams = [1, 2, 1, 1, 2]
    replies = [gated.ask(SHORT, beam=beam) for beam in beams]
    gated.wait_for_calls(5)
    assert {gated.next_size(), gated.next_size()} == {2, 3}
    gated.gate.put(None)
    assert [reply.result(30) for reply in replies] == [translator.translate(SHORT, beam=beam) for beam in beams]


def test_a_failed_batch_leaves_the_worker_running(gated, translator):
    gated.gate.put(MemoryError())
    assert isinstance(gated.ask(LONG).exception(30), MemoryError)
    gated.gate.put(None)
    assert gated.ask(SHORT).result(30) == translator.translate(SHORT)


def test_one_bad_sentence_fails_only_its_own_request(gated, translator):
    gated.ask(SHORT)
    gated.sizes.get(timeout=30)
    replies = [gated.ask(text) for text in (SHORT, SHORT, " ".join([SHORT] * 5), SHORT, SHORT)]
    gated.wait_for_calls(5)
    assert gated.next_size() == 5
    for _ in range(10):
        gated.gate.put(None)
    assert isinstance(replies.pop(2).exception(30), IndexError)
    assert [reply.result(30) for reply in replies] == [translator.translate(SHORT)] * 4


def test_a_client_that_leaves_is_dropped_before_any_search(gated):
    pace = Pace(Turns(), 0)
    pace.abandoned = True
    assert isinstance(gated.ask(LONG, pace).exception(30), ConnectionAbortedError)
    assert gated.sizes.empty() and not gated.batcher._calls


def test_a_failure_is_logged_without_its_message(caplog):
    reply = asyncio.run(error_reply(None, KeyError(SHORT)))
    assert reply.status_code == 500
    assert "KeyError" in caplog.text
    assert SHORT not in caplog.text + reply.body.decode()
