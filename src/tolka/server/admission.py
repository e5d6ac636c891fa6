"""Giving a bounded number of requests a thread each, off the event loop."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from tolka.server.metrics import IN_PROGRESS
from tolka.server.pacing import Pace

Result = TypeVar("Result")
WATCH_SECONDS = 0.25


def busy(what: str) -> HTTPException:
    return HTTPException(429, f"The server has too many {what}. Try again shortly.", {"Retry-After": "1"})


class Admission:
    """For the event loop's thread only."""

    def __init__(self, places: int, what: str) -> None:
        self._free, self._what = places, what
        self._threads = ThreadPoolExecutor(places, "tolka-request")

    async def run(self, request: Request, pace: Pace, work: Callable[[], Result]) -> Result:
        """`pace` is told if the client leaves. The place is held until `work` returns."""
        if not self._free:
            raise busy(f"{self._what} in progress")
        self._free -= 1
        IN_PROGRESS.inc()
        result = asyncio.get_running_loop().run_in_executor(self._threads, _paced, pace, work)
        result.add_done_callback(self._release)
        try:
            while not (await asyncio.wait([result], timeout=WATCH_SECONDS))[0]:
                if await request.is_disconnected():
                    raise ClientDisconnect
            return result.result()
        finally:
            pace.abandoned = True

    def _release(self, result: asyncio.Future) -> None:
        self._free += 1
        IN_PROGRESS.dec()
        result.exception()  # or asyncio would log how abandoned work ended


def _paced(pace: Pace, work: Callable[[], Result]) -> Result:
    with pace.working():
        return work()
