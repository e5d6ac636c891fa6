"""Whole jobs: files and folders into several languages, updates that keep people's work, and reviews."""

from collections.abc import Sequence
from os import PathLike
from typing import TYPE_CHECKING, Unpack

from tolka.settings import SearchOptions

if TYPE_CHECKING:
    from tolka.projects.outcome import Outcome
    from tolka.translation.memory import Entries, Memory
    from tolka.translation.translator import Progress, Terms, Translator


def translate_file(
    translator: "Translator",
    path: str | PathLike[str],
    output: str | PathLike[str],
    to: str | Sequence[str] | None = None,
    *,
    source: str | None = None,
    column: str | None = None,
    new_column: str | None = None,
    memory: "Memory | Entries | None" = None,
    glossary: "Terms" = None,
    review: str | PathLike[str] | None = None,
    encoding: str | None = None,
    reflow: bool = False,
    jsonl: bool = False,
    strict: bool = False,
    overwrite: bool = False,
    progress: "Progress | None" = None,
    **search: Unpack[SearchOptions],
) -> "Outcome":
    """Translate a file or a folder, as `tolka translate` does. The options are the command's."""
    options = {name: value for name, value in locals().items() if name not in ("translator", "path", "output")}
    from tolka.projects.options import Options, checked_search
    from tolka.projects.running import carry_out

    options["search"] = checked_search(search).given()
    return carry_out(translator, [path], output, Options(**options))
