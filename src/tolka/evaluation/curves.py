"""The record of a model's training, which needs no test set."""

import json
from os import PathLike
from pathlib import Path
from typing import NamedTuple

from tolka.storage.folder import METRICS, located, reading
from tolka.translation.translator import Translator


class Validation(NamedTuple):
    tokens: float
    train_loss: float
    valid_loss: float


def history_of(model: Translator | str | PathLike[str]) -> list[Validation]:
    """Empty for an ensemble or an import. A folder's model is not opened, so it may be unfinished or need a class."""
    if isinstance(model, Translator):
        first, *others = model.models
        return [] if others else _parsed(first.metrics, Path(first.name, METRICS))
    path = located(Path(model).expanduser(), METRICS)
    return _parsed(path.read_bytes(), path) if path.is_file() else []


def _parsed(metrics: bytes, path: Path) -> list[Validation]:
    with reading(path, "Delete it to go without the learning curve", also=TypeError):
        entries = map(json.loads, metrics.splitlines())
        return [Validation(*(float(entry[name]) for name in Validation._fields)) for entry in entries]
