"""The order of work, seen through an engine that searches a batch only when the test lets it."""

import asyncio
import copy
import queue
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tolka.server.batching import SENTENCES_PER_CORE, Batcher
from tolka.server.middleware import error_reply

SHORT, LONG = "Musika maite dut", "Ez dugu kafea nahi. " * 3 * SENTENCES_PER_CORE


class Gated:
    def __init__(self, translator):
        self.real, self.sizes, self.gate = translator.engine, queue.Queue(), queue.Queue()
        self.translator = copy.copy(translator)
        self.translator.engine = self
        self.batcher, self.clients = Batcher(1), ThreadPoolExecutor(8)

    def search(self, jobs, *arguments):
        self.sizes.put(len(jobs))
        if error := self.gate.get(timeout=30):
            raise error
        return self.real.search(jobs, *arguments)

    def ask(self, text, abandoned=None, **options):
        lent = self.batcher.lend(self.translator, abandoned or threading.Event())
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
    left = threading.Event()
    long = gated.ask(LONG, left)
    assert gated.sizes.get(timeout=30) == SENTENCES_PER_CORE
    short = gated.ask(SHORT)
    gated.wait_for_calls(2)
    assert gated.next_size() == SENTENCES_PER_CORE
    left.set()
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


def test_a_failure_is_logged_without_its_message(caplog):
    reply = asyncio.run(error_reply(None, KeyError(SHORT)))
    assert reply.status_code == 500
    assert "KeyError" in caplog.text
    assert SHORT not in caplog.text + reply.body.decode()
