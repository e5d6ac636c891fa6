"""Progress bars, drawn on stderr where that is a terminal and the log is on."""

import logging

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, TaskProgressColumn, TimeRemainingColumn


def progress_bar(label: str, *columns: ProgressColumn) -> Progress:
    console = Console(stderr=True)
    shown = (console.is_terminal or console.is_jupyter) and logging.root.manager.disable < logging.WARNING
    parts = [BarColumn(), TaskProgressColumn(), *columns, TimeRemainingColumn(), "left"]
    return Progress(label, *parts, console=console, disable=not shown, refresh_per_second=2, redirect_stdout=False)
