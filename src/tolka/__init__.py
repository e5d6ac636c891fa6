"""Train a translator from sentence pairs, and run it fast. PyTorch is imported only by the calls that need it."""

import time
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tolka.errors import TolkaError

if TYPE_CHECKING:
    from tolka.translation.translator import Translator

__all__ = ["TolkaError", "__version__", "load", "train"]
__version__ = "0.2.0.dev0"
_Path = str | PathLike[str]
_Data = _Path | Iterable[_Path] | Iterable[Sequence[str]]


def load(model: _Path, *others: _Path, **settings: Any) -> "Translator":
    """Open a tolka folder, a Hugging Face folder or a Hugging Face name. Several make an ensemble.

    The settings are `precision`, `threads` and `device`.
    """
    from tolka.settings import Loading
    from tolka.storage.locating import open_model
    from tolka.translation.loading import translator_for

    loading = Loading.checked(settings)
    return translator_for([open_model(each) for each in (model, *others)], loading)


def train(
    data: _Data,
    *more: _Path,
    output: _Path,
    source_language: str | None = None,
    target_language: str | None = None,
    valid: _Data = (),
    init: _Path | None = None,
    config: _Path | None = None,
    overwrite: bool = False,
    encoding: str | None = None,
    separator: str | None = None,
    header: int | None = None,
    started: float | None = None,
    **settings: Any,
) -> "Translator":
    """Train on pairs of strings, a file of pairs or two aligned files, and write the model to the folder `output`.

    The settings are the options of `tolka train`, and come before those in the TOML file `config`. `minutes` counts
    from `started`, a reading of `time.monotonic()`, or else from this call. An interrupted run is continued.
    """
    started = time.monotonic() if started is None else started
    from tolka.corpus.files import Layout
    from tolka.settings import TrainSettings

    def listed(given: _Data) -> list[Any]:
        items = [given] if isinstance(given, str | PathLike) else given
        return [Path(each).expanduser() if isinstance(each, str | PathLike) else each for each in items]

    toml = listed(config)[0] if config else None
    layout = Layout(encoding=encoding, separator=separator, header=header)
    checked = TrainSettings.from_file(toml, settings) if toml else TrainSettings.checked(settings)
    from tolka.training.preparing import Request
    from tolka.training.run import run

    corpus, languages, folder = listed(data) + listed(more), (source_language, target_language), listed(output)[0]
    return run(Request(corpus, listed(valid), languages, folder, checked, init, overwrite, started, layout, toml))
