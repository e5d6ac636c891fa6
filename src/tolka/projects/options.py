"""What a user asks of a job, besides its files."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from tolka.errors import TolkaError
from tolka.settings import SearchSettings

LANGUAGE = "{lang}"  # in a file's name, stands for each target language


@dataclass(frozen=True, kw_only=True)
class Options:
    to: str | Sequence[str] | None = None
    source: str | None = None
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

    @classmethod
    def given(cls, **options: Any) -> "Options":
        """From keywords, of which all that are not fields are settings of the search."""
        own = {each.name: options.pop(each.name) for each in fields(cls) if each.name in options}
        SearchSettings.checked(options)
        return cls(**own, search=options)

    @property
    def targets(self) -> list[str | None]:
        """As the user spelt them. None leaves the choice to the model."""
        names = self.to.split(",") if isinstance(self.to, str) else self.to or ()
        return list(dict.fromkeys(name.strip() for name in names if name.strip())) or [None]

    @property
    def n_best(self) -> int:
        return int(self.search.get("n_best", 1))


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
