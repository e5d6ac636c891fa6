"""Train a translator from sentence pairs, and run it fast. PyTorch is imported only by the calls that need it."""

import time
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tolka.errors import TolkaError

if TYPE_CHECKING:
    from tolka.translation.translator import Translator

__all__ = ["TolkaError", "load", "train"]
_Path = str | PathLike[str]


def load(model: _Path, *others: _Path, **settings: Any) -> "Translator":
    """Open a tolka folder, a Hugging Face folder or a Hugging Face name. Several make an ensemble.

    The settings are `precision`, `threads` and `device`.
    """
    from tolka.settings import Loading
    from tolka.storage.locating import open_model
    from tolka.translation.captioning import translator_for

    loading = Loading.checked(settings)
    return translator_for([open_model(each) for each in (model, *others)], loading)


def train(
    data: _Path | Sequence[_Path],
    *more: _Path,
    output: _Path,
    source_language: str | None = None,
    target_language: str | None = None,
    valid: _Path | Sequence[_Path] = (),
    init: _Path | None = None,
    config: _Path | None = None,
    overwrite: bool = False,
    started: float | None = None,
    **settings: Any,
) -> "Translator":
    """Train on a file of pairs or two aligned files, and write the model to the folder `output`.

    The settings are the options of `tolka train`, and come before those in the TOML file `config`. `minutes` counts
    from `started`, a reading of `time.monotonic()`, or else from this call. An interrupted run is continued.
    """
    started = time.monotonic() if started is None else started
    from tolka.settings import TrainSettings

    def paths(given: _Path | Sequence[_Path]) -> list[Path]:
        return [Path(each).expanduser() for each in ([given] if isinstance(given, str | PathLike) else given)]

    checked = TrainSettings.from_file(paths(config)[0], settings) if config else TrainSettings.checked(settings)
    from tolka.training.preparing import Request
    from tolka.training.run import run

    languages = source_language, target_language
    return run(
        Request(paths(data) + paths(more), paths(valid), languages, paths(output)[0], checked, init, overwrite, started)
    )
