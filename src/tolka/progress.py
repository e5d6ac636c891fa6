"""Progress: a bar where stderr is a terminal or a notebook, and elsewhere a line in the log now and then."""

import importlib.util
import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn

log = logging.getLogger(__name__)
FIRST_LINE_SECONDS, LINE_SECONDS = 10.0, 30.0


def _has_widgets() -> bool:
    """In a notebook without them, rich draws no bar, and warns at every refresh."""
    return "ipykernel" in sys.modules and importlib.util.find_spec("ipywidgets") is not None


def progress_bar(label: str, *columns: "ProgressColumn") -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    console = Console(stderr=True)
    shown = (
        _has_widgets() if console.is_jupyter else console.is_terminal
    ) and logging.root.manager.disable < logging.WARNING
    parts: list[str | ProgressColumn] = [BarColumn(20), TaskProgressColumn(), *columns, TimeRemainingColumn(), "left"]
    return Progress(label, *parts, console=console, disable=not shown, refresh_per_second=2, redirect_stdout=False)


@contextmanager
def counting(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar for work that is found as it goes. Call it with the counts just finished and newly found."""
    if not sys.stderr.isatty() and not _has_widgets():
        yield _LoggedProgress(label)
        return
    from rich.progress import MofNCompleteColumn

    with progress_bar(label, MofNCompleteColumn()) as bar:
        task = bar.add_task("", total=None)

        def report(finished: int, found: int) -> None:
            bar.update(task, advance=finished, total=(bar.tasks[0].total or 0) + found)

        yield report


class _LoggedProgress:
    def __init__(self, label: str) -> None:
        self._label, self._finished, self._found = label, 0, 0
        self._started = time.monotonic()
        self._due = self._started + FIRST_LINE_SECONDS

    def __call__(self, finished: int, found: int) -> None:
        self._finished, self._found, now = self._finished + finished, self._found + found, time.monotonic()
        if finished and now >= self._due:
            self._due, rate = now + LINE_SECONDS, self._finished / max(now - self._started, 1e-3)
            left = timedelta(seconds=round((self._found - self._finished) / rate))
            log.info(f"{self._label}: {self._finished:,} of {self._found:,}, {rate:,.1f} a second, {left} left")
