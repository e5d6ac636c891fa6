"""A model in the formats that other programs run, each with a short card."""

import shutil
import tempfile
from os import PathLike
from pathlib import Path
from typing import Literal

from tolka.errors import TolkaError, needing
from tolka.files import is_stream, refuse_overwriting, replacing
from tolka.storage.exporters import argos, ctranslate2, huggingface
from tolka.storage.exporters.card import CARD, is_ours
from tolka.storage.exporters.request import Precision, Request
from tolka.storage.locating import open_model

Format = Literal["ctranslate2", "argos", "huggingface"]
FOLDER_WRITERS = {"ctranslate2": ctranslate2.write, "huggingface": huggingface.write}
EXPORTED_FILES = {CARD, *ctranslate2.FILES, *huggingface.FILES}


def export(
    model: str | PathLike[str],
    output: str | PathLike[str],
    format: Format,
    *,
    to: str | None = None,
    source: str | None = None,
    precision: Precision | None = None,
    overwrite: bool = False,
) -> None:
    """Write a folder or, for Argos, a file. Nothing is written unless all of it can be.

    `to` and `source` pick an Argos package's one direction, and the direction that the other formats start with.
    """
    if format != "argos" and format not in FOLDER_WRITERS:
        raise TolkaError(f"There is no format '{format}'. Pick ctranslate2, argos or huggingface.")
    loaded, path = open_model(model), Path(output).expanduser()
    refuse_overwriting(path.iterdir() if path.is_dir() else [path], {file.parent for file in loaded.files})
    request = Request.checked(loaded, str(model), to, source, precision)
    (_check_file if format == "argos" else _check_folder)(path, overwrite)
    with needing("export", "Exporting"):
        if format == "argos":
            with replacing(path) as temporary:
                argos.write(request, temporary)
            return
        with tempfile.TemporaryDirectory(".part", f".{path.name[:50]}.", path.resolve().parent) as staging:
            (written := Path(staging, "export")).mkdir()
            FOLDER_WRITERS[format](request, written)
            _move(written, path)


def _check_file(path: Path, overwrite: bool) -> None:
    _check_parent(path)
    if path.is_dir():
        raise TolkaError(f"{path} is a folder, and an Argos package is a file. Give -o a name like en-de.argosmodel.")
    if path.exists() and not overwrite and not is_stream(path):
        raise TolkaError(f"{path} exists. Add --overwrite to replace it.")


def _check_folder(path: Path, overwrite: bool) -> None:
    _check_parent(path)
    if not path.exists() or (path.is_dir() and not any(path.iterdir())):
        return
    if not is_ours(path / CARD):
        raise TolkaError(f"{path} exists, and is not an earlier export. Give -o the name of a new or empty folder.")
    if not overwrite:
        raise TolkaError(f"{path} holds an earlier export. Add --overwrite to replace it.")


def _check_parent(path: Path) -> None:
    if not path.parent.is_dir():
        raise TolkaError(f"There is no folder {path.parent} to write {path.name} in. Make it first.")


def _move(written: Path, path: Path) -> None:
    """Files that the user has put beside an earlier export stay."""
    if not path.exists():
        written.rename(path)
        return
    for name in EXPORTED_FILES - {CARD}:
        (path / name).unlink(missing_ok=True)
    for file in written.iterdir():
        shutil.move(file, path / file.name)
