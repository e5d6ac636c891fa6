"""Fairness and abandonment outside the search."""

import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tolka.server import pacing
from tolka.server.isolating import ChildFailed, isolated
from tolka.server.pacing import SHORT, Pace, Turns


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


def test_a_short_request_needs_no_turn_and_long_ones_go_smallest_first(monkeypatch):
    monkeypatch.setattr(pacing, "TURN_SECONDS", 0)
    turns, order = Turns(), []

    def work(size):
        with Pace(turns, size).working():
            order.append(size)

    first = Pace(turns, 10**9)
    with ThreadPoolExecutor(4) as clients, first.working():
        for size in 10**8, SHORT + 1, 10**7:
            clients.submit(work, size)
        wait_until(lambda: len(turns._waiting) == 3)
        clients.submit(work, SHORT).result(30)
        assert order == [SHORT]
        first.checkpoint()
        assert order == [SHORT, SHORT + 1, 10**7, 10**8]


def test_a_request_that_stops_gives_up_its_turn():
    turns = Turns()
    pace = Pace(turns, 10**6)
    with pytest.raises(ConnectionAbortedError), pace.working():
        pace.abandoned = True
        pace.checkpoint()
    assert not turns._taken


class Forever:
    """Unpickling it never ends, like a parser on a huge file."""

    def __reduce__(self):
        return time.sleep, (1000,)


def test_an_abandoned_upload_is_ended_wherever_it_is():
    pace, before = Pace(Turns(), 0), set(multiprocessing.active_children())
    threading.Timer(0.2, setattr, (pace, "abandoned", True)).start()
    with pytest.raises(ConnectionAbortedError):
        isolated(Forever(), None, pace)
    assert set(multiprocessing.active_children()) == before


def test_a_failure_in_the_child_is_reported_without_its_message():
    with pytest.raises(ChildFailed, match="TypeError") as failure:
        isolated(int, None, Pace(Turns(), 0))
    assert "argument" not in str(failure.value)
