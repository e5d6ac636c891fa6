"""Train a translator from sentence pairs, and run it fast. PyTorch is imported only by the calls that need it."""

from os import PathLike
from typing import TYPE_CHECKING, Any

from tolka.errors import TolkaError
from tolka.training.call import train

if TYPE_CHECKING:
    from tolka.translation.translator import Translator

__all__ = ["TolkaError", "__version__", "load", "train"]
__version__ = "0.2.0.dev0"
_Path = str | PathLike[str]


def load(model: _Path, *others: _Path, **settings: Any) -> "Translator":
    """Open a tolka folder, a Hugging Face folder or a Hugging Face name. Several make an ensemble.

    The settings are `precision`, `threads` and `device`.
    """
    from tolka.settings import Loading
    from tolka.storage.locating import open_model
    from tolka.translation.loading import translator_for

    loading = Loading.checked(settings)
    return translator_for([open_model(each) for each in (model, *others)], loading)
