"""What takes long to find out about a model's files, kept in the user's cache."""

import contextlib
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

from tolka import cache

Found = TypeVar("Found")
VERSION = 1  # of what is remembered; raise it when any of that changes


def remembered(kind: str, files: Sequence[Path], work_out: Callable[[], Found]) -> Found:
    """What `work_out` finds in the files, for as long as they stay the same. It comes back through JSON."""
    entry = cache.entry(kind, VERSION, *map(cache.stamp, files))
    if cache.use(entry):
        with contextlib.suppress(OSError, ValueError):
            return json.loads(entry.read_bytes())
    found = work_out()
    cache.keep(entry, lambda temporary: temporary.write_text(json.dumps(found)))
    return found


def is_first_time(kind: str, *key: object) -> bool:
    entry = cache.entry(kind, *key)
    if cache.use(entry):
        return False
    cache.keep(entry, Path.touch)
    return True
