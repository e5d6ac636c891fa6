"""What the user has asked of a run."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from tolka.corpus.directions import Data, Languages
from tolka.corpus.files import Layout
from tolka.settings import TrainSettings


class Request(NamedTuple):
    data: Data
    valid: Data
    unpaired: Sequence[Path]
    languages: Languages
    output: Path
    settings: TrainSettings
    init: str | PathLike[str] | None
    teacher: str | PathLike[str] | None
    overwrite: bool
    started: float
    layout: Layout
    config: Path | None  # where some of the settings came from
    on_validation: Callable[[dict[str, float]], object] | None
