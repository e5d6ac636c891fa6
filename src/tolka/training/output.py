"""The output folder of a run: who may write there, where the run keeps its files, and how it ends.

A run works in the folder itself unless that holds a model, which stays as it is until its successor is finished.
"""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import filelock

from tolka.errors import TolkaError
from tolka.files import refuse_overwriting
from tolka.storage import folder
from tolka.storage.folder import CHECKPOINT, DESCRIPTION, INCOMING, MODEL_FILES
from tolka.storage.loaded import LoadedModel
from tolka.training.checkpoint import Checkpoint, Position, read_checkpoint

SUCCESSOR, TENSORBOARD, LOCK = "successor", "tensorboard", ".tolka.lock"
TAUGHT = ".teacher-*.jsonl"  # a teacher's translations
LITTER = {LOCK, ".DS_Store", "Thumbs.db", "desktop.ini"}
EVENTS = f"{TENSORBOARD}/events.out.tfevents.*"


def _is_leftover(path: Path) -> bool:
    """Of a write that was killed: ours, or the safetensors library's."""
    return path.match(".*.????????.part") or path.match(".tmp??????")


def _remove_leftovers(place: Path) -> None:
    for leftover in filter(_is_leftover, place.glob("*")):
        if leftover.is_dir():
            shutil.rmtree(leftover)
        else:
            leftover.unlink()


def _files_of_run(place: Path) -> list[Path]:
    return [place / CHECKPOINT, *(part / name for part in (place, place / INCOMING) for name in MODEL_FILES)]


def _check(output: Path, overwrite: bool) -> None:
    if output.exists() and not output.is_dir():
        raise TolkaError(f"{output} is a file. Give -o the name of a new or empty folder.")
    names = {path.name for path in output.glob("*") if not _is_leftover(path) and not path.match(TAUGHT)} - LITTER
    if names and not folder.holds_model(output):
        raise TolkaError(f"{output} holds other files, such as {min(names)}. Give -o a new or empty folder.")
    if names and CHECKPOINT not in names and not overwrite:
        raise TolkaError(f"{output} holds a finished model. Give -o another folder, or add --overwrite.")


@contextmanager
def claimed(output: Path, overwrite: bool, inputs: Iterable[Path]) -> Iterator[None]:
    """Make sure that training may write to `output`, and keep other runs out of it meanwhile."""
    refuse_overwriting(_files_of_run(output) + _files_of_run(output / SUCCESSOR), inputs)
    _check(output, overwrite)
    is_new = not output.exists()
    output.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(output / LOCK, blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise TolkaError(f"Another run is training into {output}. Wait for it, or give -o another folder.") from None
    try:
        _check(output, overwrite)
        _remove_leftovers(output)
        _remove_leftovers(output / SUCCESSOR)
        yield
    finally:
        with suppress(OSError):  # Windows refuses while it is open, and there releasing removes it
            (output / LOCK).unlink()
        lock.release()
        if is_new:
            with suppress(OSError):
                output.rmdir()  # only if the run failed before it wrote anything


def find_run(output: Path, identity: dict[str, Any], overwrite: bool) -> Checkpoint | None:
    """This very run, if it was begun. With `overwrite`, other runs are passed over."""
    refusal = None
    for place in output / SUCCESSOR, output:
        try:
            if found := read_checkpoint(place, identity):
                return found
        except TolkaError as error:
            refusal = error
    if refusal and not overwrite:
        raise refusal
    return None


def place_for_new_run(output: Path) -> Path:
    if not folder.located(output, DESCRIPTION).exists():
        return output
    _remove_run(output / SUCCESSOR)
    return output / SUCCESSOR


def metrics_of(position: Position) -> bytes:
    return "".join(json.dumps(entry) + "\n" for entry in position.history).encode()


def finish(output: Path, model: LoadedModel, position: Position) -> None:
    folder.save(output, model, metrics_of(position))
    (output / CHECKPOINT).unlink(missing_ok=True)
    with suppress(OSError):  # the model is whole, and what is left does no harm
        for events in list((output / SUCCESSOR).glob(EVENTS)):
            (output / TENSORBOARD).mkdir(exist_ok=True)
            events.replace(output / TENSORBOARD / events.name)
        _remove_run(output / SUCCESSOR)
        for taught in output.glob(TAUGHT):
            taught.unlink()


def _remove_run(place: Path) -> None:
    """By name, so that nothing of the user's goes with it. The checkpoint says what the rest is, so it goes last."""
    if place.is_dir():
        for path in [*place.glob(EVENTS), *reversed(_files_of_run(place))]:
            path.unlink(missing_ok=True)
        for emptied in place / TENSORBOARD, place / INCOMING, place:
            with suppress(OSError):
                emptied.rmdir()
