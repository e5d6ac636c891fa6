"""Hugging Face's names: the folder in the client's cache, downloading, and why a name was not supplied."""

import logging
import re
from collections.abc import Callable
from pathlib import Path

from tolka.errors import TolkaError
from tolka.storage import importers
from tolka.storage.importers import bart, checkpoint, lexicons, t5

log = logging.getLogger(__name__)
NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?:@(?P<revision>\w[\w.-]*(?:/\w[\w.-]*)*))?")
TOKENIZERS = [
    [lexicons.TOKENIZER],
    [t5.SENTENCEPIECE],
    [bart.SENTENCEPIECE],
    [lexicons.NUMBERING, lexicons.MERGES],
    [lexicons.NUMBERING, "source.spm", "target.spm"],
]
SMALL_FILES = [
    *(checkpoint.CONFIG, checkpoint.GENERATION, checkpoint.TOKENIZER_CONFIG, checkpoint.CARD),
    *(lexicons.TARGET_NUMBERING, lexicons.ADDED, lexicons.SPECIAL),
    *(name for names in TOKENIZERS for name in names),
]


def find_folder(name: str, is_complete: Callable[[Path], bool], download: Callable[[str], Path]) -> Path:
    """A path as it is, or the folder of a Hugging Face name. The network is used only if the cache lacks the model."""
    path = Path(name).expanduser()
    if path.exists() or not NAME.fullmatch(name) or Path(path.parts[0]).exists():
        return path
    cached = _cached(name)
    if cached and is_complete(cached):
        return cached
    try:
        return download(name)
    except (TolkaError, TypeError, AttributeError, LookupError):
        raise
    except Exception as error:  # the client raises its own errors and those of whichever HTTP library it uses
        raise TolkaError(_why_not_supplied(name, error)) from None


def _split(name: str) -> tuple[str, str]:
    repository, _, revision = name.partition("@")
    return repository, revision or "main"


def _cached(name: str) -> Path | None:
    """By the cache's documented layout: the client's own look-up takes a tenth of a second to import."""
    from huggingface_hub.constants import HF_HUB_CACHE

    repository, revision = _split(name)
    home = Path(HF_HUB_CACHE) / f"models--{repository.replace('/', '--')}"
    reference = home / "refs" / revision
    folder = home / "snapshots" / (reference.read_text().strip() if reference.is_file() else revision)
    return folder if (folder / checkpoint.CONFIG).is_file() else None


def is_complete(folder: Path) -> bool:
    """Whether a download got to its end, and took in a tokenizer. Another program may have made it."""
    return _has_weights(folder) and any(all((folder / name).exists() for name in names) for names in TOKENIZERS)


def _has_weights(folder: Path) -> bool:
    return all(path.exists() for path in checkpoint.weight_files(folder))


def download(name: str) -> Path:
    import huggingface_hub as client

    repository, revision = _split(name)
    config = Path(client.hf_hub_download(repository, checkpoint.CONFIG, revision=revision))
    importers.model_type(config, name)  # refuse other architectures before fetching their weights
    log.info(f"Downloading {name}.")
    folder = Path(client.snapshot_download(repository, revision=revision, allow_patterns=SMALL_FILES))
    for weights in checkpoint.WEIGHTS:
        patterns = [weights, f"{weights}.index.json", weights.replace(".", "-*-of-*.")]
        client.snapshot_download(repository, revision=folder.name, allow_patterns=patterns)
        if _has_weights(folder):
            break
    return folder


def _why_not_supplied(name: str, error: BaseException) -> str:
    from huggingface_hub import errors

    repository, revision = _split(name)
    while isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__:  # it hides why the cache was tried
        error = error.__cause__
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, errors.GatedRepoError):
        return f"{name} is gated. Accept its terms at https://huggingface.co/{repository}, then run: hf auth login"
    if status == 429:
        return f"Hugging Face's rate limit was reached while fetching {name}. Wait a few minutes, or run: hf auth login"
    if isinstance(error, errors.RevisionNotFoundError):
        return f"{repository} has no revision '{revision}'. Give a branch, a tag or a commit after the @."
    if isinstance(error, errors.EntryNotFoundError) and status == 404:
        return f"{name} has no {checkpoint.CONFIG}, so it is not a model that transformers saved."
    if isinstance(error, errors.RepositoryNotFoundError) or status == 404:
        return f"{name} is not a folder here, and was not found on Hugging Face. If it is private, run: hf auth login"
    reason = str(error).strip().partition("\n")[0]
    return f"{name} is not a folder here, and Hugging Face did not supply it: {reason}"
