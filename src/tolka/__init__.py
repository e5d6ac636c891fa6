"""Train a translator from sentence pairs, and run it fast. PyTorch is imported only by the calls that need it."""

from collections.abc import Sequence
from importlib import import_module
from os import PathLike
from typing import TYPE_CHECKING, Literal

from tolka.errors import TolkaError
from tolka.training.call import train

if TYPE_CHECKING:
    from tolka.projects.outcome import Outcome
    from tolka.translation.message import Message, Syntax
    from tolka.translation.result import Translation
    from tolka.translation.translator import Translator

__all__ = ["Message", "Outcome", "Syntax", "TolkaError", "Translation", "Translator", "__version__", "load", "train"]
__version__ = "0.2.0.dev0"
_IMPORTED_LATE = {
    "Message": "translation.message",
    "Outcome": "projects.outcome",
    "Syntax": "translation.message",
    "Translation": "translation.result",
    "Translator": "translation.translator",
}


def load(
    model: str | PathLike[str],
    *others: str | PathLike[str],
    precision: Literal["auto", "int8", "float32"] = "auto",
    threads: int | None = None,
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
    network: type | Sequence[type] | None = None,
) -> "Translator":
    """Open a tolka folder, a Hugging Face folder or a Hugging Face name. Several make an ensemble.

    `threads` is all cores unless given. `network` is the class of a model that was trained as a network of your own.
    """
    from tolka.settings import Loading
    from tolka.storage.locating import open_models
    from tolka.translation.loading import translator_for

    loading = Loading.checked({"precision": precision, "threads": threads, "device": device})
    return translator_for(open_models([model, *others], network), loading)


if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> type:
        if name not in _IMPORTED_LATE:
            raise AttributeError(f"module 'tolka' has no attribute {name!r}")
        return getattr(import_module(f"tolka.{_IMPORTED_LATE[name]}"), name)
