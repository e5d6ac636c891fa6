"""From what a user calls MODEL to a loaded model."""

import logging
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from tolka.errors import TolkaError
from tolka.storage import folder, hub, importers
from tolka.storage.importers.checkpoint import CONFIG
from tolka.storage.loaded import LoadedModel
from tolka.storage.remembering import is_first_time

log = logging.getLogger(__name__)
Networks = type | Sequence[type] | None  # users' own classes


def open_models(models: Sequence[str | PathLike[str]], network: Networks = None) -> list[LoadedModel]:
    """Each model that was trained as a user's class gets the one of that name."""
    networks: list[Any] = (
        list(network) if isinstance(network, list | tuple) else [network] if network is not None else []
    )
    for each in networks:
        if not isinstance(each, type):
            raise TolkaError(f"network= takes a class, not an instance of {type(each).__name__}.")
    opened = [open_model(model, networks) for model in models]
    for each in networks:
        if not any(model.description.design.network_class is each for model in opened):
            raise TolkaError(f"No model here was trained as the class {each.__name__}. Leave it out of network=.")
    return opened


def open_model(model: str | PathLike[str], networks: Sequence[type] = ()) -> LoadedModel:
    """A tolka folder, a Hugging Face folder, or a Hugging Face name with or without `@revision`."""
    path = hub.find_folder(str(model), hub.is_complete, hub.download)
    loaded = _load(path, str(model), networks)
    loaded.name = str(model)
    origin = loaded.description.origin
    if origin and origin.is_non_commercial and is_first_time("licences", str(path.resolve()), origin.licence):
        log.warning(
            f"{model} is under the licence {origin.licence}, which allows only non-commercial use. "
            "That holds for models that are tuned from it, too."
        )
    return loaded


def _load(path: Path, name: str, networks: Sequence[type]) -> LoadedModel:
    if folder.holds_model(path):
        return folder.load(path, networks)
    if (path / CONFIG).is_file():
        # A folder's own name is all that is passed on, in tuned models and their cards.
        return importers.load(path, path.resolve().name if Path(name).expanduser() == path else name)
    if not path.exists():
        raise TolkaError(
            f"There is no model at {name}. Give a model's folder, or a Hugging Face name like google-t5/t5-small."
        )
    raise TolkaError(f"{name} is not a model folder: it has no {folder.DESCRIPTION} or {CONFIG}.")
