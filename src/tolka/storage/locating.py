"""From what a user calls MODEL to a loaded model."""

import logging
from os import PathLike
from pathlib import Path

from tolka.errors import TolkaError
from tolka.storage import folder, hub, importers
from tolka.storage.importers.checkpoint import CONFIG
from tolka.storage.loaded import LoadedModel
from tolka.storage.remembering import is_first_time

log = logging.getLogger(__name__)


def open_model(model: str | PathLike[str]) -> LoadedModel:
    """A tolka folder, a Hugging Face folder, or a Hugging Face name with or without `@revision`."""
    path = hub.find_folder(str(model), hub.is_complete, hub.download)
    loaded = _load(path, str(model))
    origin = loaded.description.origin
    if origin and origin.is_non_commercial and is_first_time("licences", str(path.resolve()), origin.licence):
        log.warning(
            f"{model} is under the licence {origin.licence}, which allows only non-commercial use. "
            "That holds for models that are tuned from it, too."
        )
    return loaded


def _load(path: Path, name: str) -> LoadedModel:
    if folder.holds_model(path):
        return folder.load(path)
    if (path / CONFIG).is_file():
        # A folder's own name is all that is passed on, in tuned models and their cards.
        return importers.load(path, path.resolve().name if Path(name).expanduser() == path else name)
    if not path.exists():
        raise TolkaError(
            f"There is no model at {name}. Give a model's folder, or a Hugging Face name like google-t5/t5-small."
        )
    raise TolkaError(f"{name} is not a model folder: it has no {folder.DESCRIPTION} or {CONFIG}.")
