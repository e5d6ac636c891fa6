"""The output folder of a run, and the one file in it from which the run can be continued."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import filelock
import safetensors
import torch
from pydantic import BaseModel
from torch import Tensor

from tolka.errors import TolkaError
from tolka.storage import folder
from tolka.storage.loaded import FORMAT
from tolka.text.vocabulary import Vocabulary
from tolka.training.recipe import Plan

CHECKPOINT, LOCK = "checkpoint.safetensors", ".tolka.lock"
LITTER = {LOCK, ".DS_Store", "Thumbs.db", "desktop.ini"}


class Position(BaseModel):
    """How far a run has come."""

    step: int = 0
    epoch: int = 0
    batch: int = 0
    seconds: float = 0.0  # of the budget, spent before this process began
    progress: float = 0.0
    tokens: int = 0
    training_seconds: float = 0.0
    worse: int = 0  # validations in a row that were clearly worse than the best
    history: list[dict[str, float]] = []  # one entry for each validation


@dataclass
class Checkpoint:
    identity: dict[str, Any]  # the data and the settings as they were given
    plan: Plan
    vocabulary: Vocabulary
    position: Position = field(default_factory=Position)
    tensors: dict[str, Tensor] = field(default_factory=dict)

    def write(self, output: Path) -> None:
        files = {
            f"file/{name}": torch.frombuffer(bytearray(content), dtype=torch.uint8)
            for name, content in folder.vocabulary_files(self.vocabulary).items()
        }
        record = {
            "format": FORMAT,
            "identity": self.identity,
            "plan": self.plan.model_dump(),
            "position": self.position.model_dump(),
        }
        folder.write_tensors(output / CHECKPOINT, self.tensors | files, {"tolka": json.dumps(record)})


def read_checkpoint(output: Path, identity: dict[str, Any], overwrite: bool) -> Checkpoint | None:
    """The unfinished run in `output`, if it is this very run."""
    if not (output / CHECKPOINT).exists():
        return None
    try:
        with (
            folder.reading(output / CHECKPOINT, "Add --overwrite to start afresh") as path,
            safetensors.safe_open(path, "pt") as file,
        ):
            record = json.loads(file.metadata()["tolka"])
            tensors = {name: file.get_tensor(name) for name in file.offset_keys()}
            folder.check_format(record["format"], path)
            if changed := sorted(
                name for name in identity | record["identity"] if identity.get(name) != record["identity"].get(name)
            ):
                raise TolkaError(
                    f"{output} holds an unfinished run that differs from this one in: {', '.join(changed)}. "
                    "Repeat its command to continue it, or add --overwrite to start afresh."
                )
            vocabulary = folder.vocabulary_from(lambda name: tensors.pop(f"file/{name}").numpy().tobytes(), output)
            return Checkpoint(identity, Plan(**record["plan"]), vocabulary, Position(**record["position"]), tensors)
    except TolkaError:
        if overwrite:
            return None
        raise


def _is_leftover(path: Path) -> bool:
    return path.match(".*.????????.part")


@contextmanager
def claimed(output: Path, overwrite: bool) -> Iterator[None]:
    """Make sure that training may write to `output`, and keep other runs out of it meanwhile."""

    def check() -> None:
        if output.exists() and not output.is_dir():
            raise TolkaError(f"{output} is a file. Give -o the name of a new or empty folder.")
        names = {path.name for path in output.glob("*") if not _is_leftover(path)} - LITTER
        if names and not names & {CHECKPOINT, folder.DESCRIPTION}:
            raise TolkaError(f"{output} holds other files, such as {min(names)}. Give -o a new or empty folder.")
        if names and CHECKPOINT not in names and not overwrite:
            raise TolkaError(f"{output} holds a finished model. Give -o another folder, or add --overwrite.")

    check()
    is_new = not output.exists()
    output.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(output / LOCK, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise TolkaError(f"Another run is training into {output}. Wait for it, or give -o another folder.") from None
    try:
        check()
        for leftover in filter(_is_leftover, output.iterdir()):
            leftover.unlink()
        yield
    finally:
        with suppress(OSError):
            (output / LOCK).unlink()
            if is_new:
                output.rmdir()  # only if the run failed before it wrote anything
        lock.release()
