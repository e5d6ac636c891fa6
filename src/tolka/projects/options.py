"""What a user asks of a job, besides its files."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tolka.errors import TolkaError
from tolka.settings import SearchSettings

LANGUAGE = "{lang}"  # in a file's name, stands for each target language


@dataclass(frozen=True, kw_only=True)
class Options:
    to: str | Sequence[str] | None = None
    source: str | None = None
    column: str | None = None
    new_column: str | None = None
    memory: Any = None  # files, or whatever else the translator takes
    glossary: Any = None
    review: str | os.PathLike[str] | None = None
    encoding: str | None = None
    reflow: bool = False
    jsonl: bool = False
    strict: bool = False
    overwrite: bool = False
    progress: Callable[[int, int], object] | None = None
    search: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.column is None and self.new_column is not None:
            raise TolkaError("--new-column names the translation of a column. Say which, with --column.")
        if any(name is not None and not (isinstance(name, str) and name) for name in (self.column, self.new_column)):
            raise TolkaError("--column and --new-column each take a column's name.")
        if self.column and (self.jsonl or self.n_best > 1):
            raise TolkaError("--column adds one translation to each row. Leave out --jsonl and --n-best.")

    @property
    def targets(self) -> list[str | None]:
        """As the user spelt them. None leaves the choice to the model."""
        names = self.to.split(",") if isinstance(self.to, str) else self.to or ()
        return list(dict.fromkeys(name.strip() for name in names if name.strip())) or [None]

    @property
    def n_best(self) -> int:
        return int(self.search.get("n_best", 1))


def checked_search(search: Mapping[str, Any]) -> SearchSettings:
    """None stands for a default."""
    return SearchSettings.checked({name: value for name, value in search.items() if value is not None})


def paths_in(given: object) -> list[Path]:
    """The files of a memory or a glossary; none if it is given as it is."""
    if isinstance(given, str | os.PathLike):
        return [Path(given).expanduser()]
    return [Path(each).expanduser() for each in given] if isinstance(given, list | tuple) else []


def named_for(path: str | os.PathLike[str], target: str | None) -> Path:
    name = os.fspath(path)
    if LANGUAGE in name and not target:
        raise TolkaError(f"{name} has {LANGUAGE} in its name. Say what that stands for, with --to.")
    return Path(name.replace(LANGUAGE, target or "")).expanduser()
