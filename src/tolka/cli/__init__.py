"""The `tolka` command: one module a subcommand, loaded only when it is needed."""

import atexit
import gc
import io
import logging
import os
import sys
import time
from collections.abc import Sequence
from contextvars import ContextVar

from cyclopts import App, CycloptsError, Parameter
from pydantic import ValidationError

from tolka.errors import TolkaError, naming_options
from tolka.settings import first_problem

COMMANDS = (
    "demo",
    "corpus",
    "align",
    "train",
    "translate",
    "evaluate",
    "score",
    "rescore",
    "explain",
    "report",
    "serve",
    "export",
)
STARTED = ContextVar[float]("when the command began, since --minutes includes loading PyTorch")


class _ToStderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(record.getMessage(), file=sys.stderr)  # looked up each time, since a progress bar stands in for it


def application() -> App:
    app = App(
        name="tolka",
        help="Train a translator from sentence pairs, and run it fast.",
        default_parameter=Parameter(negative_iterable=(), negative_none=()),
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for name in COMMANDS:
        app.command(f"tolka.cli.{name}:{name}", name=name)
    return app


@naming_options()
def main(arguments: Sequence[str] | None = None) -> int:
    STARTED.set(time.monotonic())
    gc.set_threshold(100_000)  # each full collection walks all of PyTorch's and Numba's objects
    atexit.register(gc.freeze)  # so does the one at exit, which would be a fifth of a short command's time
    log = logging.getLogger("tolka")
    log.handlers = [_ToStderr()]
    log.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # results are data, whatever the locale
    try:
        application()(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except (TolkaError, CycloptsError) as error:
        reason = first_problem(error.__cause__) if isinstance(error.__cause__, ValidationError) else error
        print(f"tolka: {reason}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # the reader has left, as `head` does; keep Python's last flush quiet
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except OSError as error:
        print(f"tolka: {error.filename}: {error.strerror}" if error.filename else f"tolka: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
