"""From what a user calls MODEL to a loaded model."""

import logging
import re
from collections.abc import Callable
from os import PathLike
from pathlib import Path

from tolka.errors import TolkaError
from tolka.storage import folder, huggingface
from tolka.storage.loaded import LoadedModel

log = logging.getLogger(__name__)


def open_model(model: str | PathLike[str]) -> LoadedModel:
    """A tolka folder, a Hugging Face folder or a Hugging Face name."""
    path = find_folder(str(model), huggingface.is_complete, _download)
    if (path / folder.DESCRIPTION).is_file():
        return folder.load(path)
    if (path / huggingface.CONFIG).is_file():
        return huggingface.load(path)
    if not path.exists():
        raise TolkaError(
            f"There is no model at {model}. Give a model's folder, or a Hugging Face name like google-t5/t5-small."
        )
    raise TolkaError(f"{model} is not a model folder: it has no {folder.DESCRIPTION} or {huggingface.CONFIG}.")


def find_folder(name: str, is_complete: Callable[[Path], bool], download: Callable[[str], Path]) -> Path:
    """A path as it is, or the folder of a Hugging Face name. The network is used only if the cache lacks the model."""
    path = Path(name).expanduser()
    if path.exists() or not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name) or path.parent.exists():
        return path
    from huggingface_hub import try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, huggingface.CONFIG)
        if isinstance(cached, str) and is_complete(Path(cached).parent):
            return Path(cached).parent
        return download(name)
    except TolkaError:
        raise
    except Exception as error:  # the client raises its own errors and those of whichever HTTP library it uses
        reason = str(error).partition("\n")[0]
        raise TolkaError(f"{name} is not a folder here, and Hugging Face did not supply it: {reason}") from None


def _download(name: str) -> Path:
    import huggingface_hub as hub

    config = Path(hub.hf_hub_download(name, huggingface.CONFIG))
    huggingface.read_config(config, name)  # refuse other architectures before fetching their weights
    log.info(f"Downloading {name}.")
    for weights in huggingface.WEIGHTS:
        path = Path(hub.snapshot_download(name, allow_patterns=[*huggingface.SMALL_FILES, *weights]))
        if huggingface.is_complete(path):
            break
    return path
