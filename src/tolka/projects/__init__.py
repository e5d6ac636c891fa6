"""Whole jobs: files and folders into several languages, updates that keep people's work, and reviews."""

from os import PathLike
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tolka.projects.outcome import Outcome
    from tolka.translation.translator import Translator


def translate_file(
    translator: "Translator", path: str | PathLike[str], output: str | PathLike[str], **options: Any
) -> "Outcome":
    """Translate a file or a folder, as `tolka translate` does. The options are the command's."""
    from tolka.projects.options import Options
    from tolka.projects.running import carry_out

    return carry_out(translator, [path], output, Options.given(**options))
