"""Reading and writing an uploaded document in a process of its own.

A parser cannot be interrupted, holds the GIL, and takes many times its file's size. A process can be ended at any
moment, and gives all of its memory back. It has no model: the texts that it finds come back here to be translated.
"""

import logging
import multiprocessing
import os
import signal
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Literal

from tolka.errors import TolkaError
from tolka.server.pacing import Pace

Translate = Callable[..., list[Any]]  # texts first, and one result for each
Kind = Literal["translate", "done", "refused", "failed"]
WATCH_SECONDS = 0.1
TEXTS_AT_ONCE = 500  # so that the server itself never holds much of a document


class ChildFailed(Exception):
    """Its message is the `type_and_place` of the child's exception."""


def type_and_place(error: Exception) -> str:
    """What may be logged of a failure: its message could quote a user's text."""
    return "".join([f"{type(error).__name__}:\n", *traceback.format_tb(error.__traceback__)])


def isolated(job: Callable[[Translate], Any], translate: Translate, pace: Pace) -> Any:
    """`job(translate)`. The job and all that passes through `translate` must pickle."""
    context = multiprocessing.get_context("spawn")  # a fork would inherit locks that other threads hold
    ours, theirs = context.Pipe()
    child = context.Process(target=_run, args=(job, theirs), daemon=True)
    with ours:
        with theirs:
            child.start()
        try:
            while True:
                with pace.waiting():
                    while not ours.poll(WATCH_SECONDS):
                        pace.check_client()
                kind, content = ours.recv()
                if kind != "translate":
                    break
                ours.send(translate(*content))
        finally:
            child.kill()
            child.join()
    if kind == "done":
        return content
    raise TolkaError(content) if kind == "refused" else ChildFailed(content)


def _run(job: Callable[[Translate], Any], server: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and the server finishes its requests
    logging.disable()  # a warning may quote the document
    if hasattr(os, "nice"):
        os.nice(10)
    outcome: tuple[Kind, Any]
    try:
        outcome = "done", job(partial(_ask, server))
    except TolkaError as error:
        outcome = "refused", error.args[0]
    except Exception as error:
        outcome = "failed", type_and_place(error)
    server.send(outcome)


def _ask(server: Connection, texts: Sequence[Any], *arguments: Any) -> list[Any]:
    results = []
    for start in range(0, len(texts), TEXTS_AT_ONCE):
        server.send(("translate", (texts[start : start + TEXTS_AT_ONCE], *arguments)))
        results += server.recv()
    return results
