"""Progress bars, drawn on stderr where that is a terminal and the log is on."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress, ProgressColumn


def progress_bar(label: str, *columns: "ProgressColumn") -> "Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    console = Console(stderr=True)
    shown = (console.is_terminal or console.is_jupyter) and logging.root.manager.disable < logging.WARNING
    parts: list[str | ProgressColumn] = [BarColumn(20), TaskProgressColumn(), *columns, TimeRemainingColumn(), "left"]
    return Progress(label, *parts, console=console, disable=not shown, refresh_per_second=2, redirect_stdout=False)


@contextmanager
def counting(label: str) -> Iterator[Callable[[int, int], None]]:
    """A bar for work that is found as it goes. Call it with the counts just finished and newly found."""
    from rich.progress import MofNCompleteColumn

    with progress_bar(label, MofNCompleteColumn()) as bar:
        task = bar.add_task("", total=None)

        def report(finished: int, found: int) -> None:
            bar.update(task, advance=finished, total=(bar.tasks[0].total or 0) + found)

        yield report
