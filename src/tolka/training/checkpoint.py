"""The one file from which a run can be continued."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel, ConfigDict
from torch import Tensor

from tolka.corpus.batches import Batching
from tolka.errors import TolkaError
from tolka.storage import folder
from tolka.storage.description import FORMAT
from tolka.storage.folder import CHECKPOINT
from tolka.text.vocabulary import Vocabulary
from tolka.training.recipe import Plan

INIT_WEIGHTS = "the --init model's weights"


class Position(BaseModel):
    """How far a run has come."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    step: int = 0
    epoch: int = 0
    batch: int = 0
    stage: int = 0  # of a run with unpaired text
    batching: Batching | None = None  # chosen where the run began, so that `batch` means the same on any machine
    seconds: float = 0.0  # of the budget, spent before this process began
    progress: float = 0.0
    tokens: int = 0
    training_seconds: float = 0.0
    worse: int = 0  # validations in a row that were clearly worse than the best
    is_afresh: bool = False  # the --init model was passed over
    chrf_before: float | None = None  # of the --init model
    history: list[dict[str, float]] = []  # one entry for each validation


class Record(BaseModel):
    format: int
    identity: dict[str, Any]
    plan: Plan
    position: Position


@dataclass
class Checkpoint:
    place: Path  # the folder that it is in
    identity: dict[str, Any]  # the data and the settings as they were given
    plan: Plan
    vocabulary: Vocabulary
    position: Position = field(default_factory=Position)
    tensors: dict[str, Tensor] = field(default_factory=dict)

    def write(self) -> None:
        files = {
            f"file/{name}": torch.frombuffer(bytearray(content), dtype=torch.uint8)
            for name, content in folder.vocabulary_files(self.vocabulary).items()
        }
        record = Record(format=FORMAT, identity=self.identity, plan=self.plan, position=self.position)
        self.place.mkdir(exist_ok=True)
        folder.write_tensors(self.place / CHECKPOINT, self.tensors | files, {"tolka": record.model_dump_json()})


def read_checkpoint(place: Path, identity: dict[str, Any]) -> Checkpoint | None:
    """The unfinished run in `place`, if there is one. Any but this very run is refused."""
    if not (place / CHECKPOINT).exists():
        return None
    with folder.reading(place / CHECKPOINT, "Add --overwrite to start afresh") as path:
        tensors, metadata = folder.read_tensors(path)
        folder.check_format(metadata["tolka"], path)
        record = Record.model_validate_json(metadata["tolka"])
    before = {INIT_WEIGHTS: identity.get(INIT_WEIGHTS)} | record.identity  # format 1 lacks that entry
    if changed := sorted(name for name in identity | before if identity.get(name) != before.get(name)):
        raise TolkaError(
            f"{place} holds an unfinished run that differs from this one in: {', '.join(changed)}. "
            "Repeat its command to continue it, or add --overwrite to start afresh."
        )
    vocabulary = folder.vocabulary_from(lambda name: tensors.pop(f"file/{name}").numpy().tobytes(), place)
    return Checkpoint(place, identity, record.plan, vocabulary, record.position, tensors)
