"""Which plain texts of a folder need no translating again. Nobody's work depends on that, so the cache holds it."""

import os
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from tolka import cache
from tolka.projects.plan import Task
from tolka.projects.record import digest
from tolka.translation.flags import Tally

_TALLIES = TypeAdapter(dict[str, Tally])


class UnchangedTexts:
    def __init__(self, tasks: list[Task], recipe: str) -> None:
        outputs = [task.output.absolute().parent for task in tasks if task.output and not task.format]
        self._path = cache.entry("texts", os.path.commonpath(outputs) if outputs else "", recipe)
        self._before: dict[str, Tally] = {}
        self._now: dict[str, Tally] = {}
        self._sources: dict[Task, object] = {}  # as they were before they were read
        if cache.use(self._path):
            with suppress(OSError, ValidationError):
                self._before = _TALLIES.validate_json(self._path.read_bytes())

    def tally_of(self, task: Task) -> Tally | None:
        """The doubts about an output that is up to date; None for any other."""
        self._sources[task] = _stamp(task.source)
        if tally := self._before.get(key := self._key(task)):
            self._now[key] = tally
        return tally

    def add(self, task: Task, tally: Tally) -> None:
        self._now[self._key(task)] = tally

    def save(self) -> None:
        if not self._now.keys() <= self._before.keys():
            self._before |= self._now
            cache.keep(self._path, lambda temporary: temporary.write_bytes(_TALLIES.dump_json(self._now)))

    def _key(self, task: Task) -> str:
        return digest(repr((self._sources[task], _stamp(task.output))).encode())


def _stamp(path: Path | None) -> object:
    return cache.stamp(path) if path and path.exists() else None
