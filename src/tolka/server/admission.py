"""Giving a bounded number of requests a thread each, off the event loop."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request

from tolka.server.metrics import IN_PROGRESS

Result = TypeVar("Result")
WATCH_SECONDS = 0.25


def busy(what: str) -> HTTPException:
    return HTTPException(429, f"The server has too many {what}. Try again shortly.", {"Retry-After": "1"})


class Admission:
    def __init__(self, places: int, what: str) -> None:
        self._free, self._what = threading.Semaphore(places), what
        self._threads = ThreadPoolExecutor(places, "tolka-request")

    async def run(self, request: Request, work: Callable[[threading.Event], Result]) -> Result:
        """`work` gets an event that is set if the client leaves. Its place is held until it returns."""
        if not self._free.acquire(blocking=False):
            raise busy(f"{self._what} in progress")
        abandoned = threading.Event()
        result = asyncio.wrap_future(self._threads.submit(self._holding_place, work, abandoned))
        try:
            while not (await asyncio.wait([result], timeout=WATCH_SECONDS))[0]:
                if await request.is_disconnected():
                    raise ClientDisconnect
            return result.result()
        finally:
            abandoned.set()
            result.add_done_callback(asyncio.Future.exception)  # nobody is left to hear how abandoned work ended

    def _holding_place(self, work: Callable[[threading.Event], Result], abandoned: threading.Event) -> Result:
        try:
            with IN_PROGRESS.track_inprogress():
                return work(abandoned)
        finally:
            self._free.release()
