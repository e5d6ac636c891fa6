"""Which kind of translator a model needs."""

from collections.abc import Sequence

from tolka.settings import Loading
from tolka.storage.loaded import LoadedModel
from tolka.translation.translator import Translator


def translator_for(models: Sequence[LoadedModel], loading: Loading) -> Translator:
    if not models[0].vocabulary.vectors:
        return Translator(models, loading)
    from tolka.translation.captioning import Captioner  # it needs Pillow and PyTorch, and text needs neither

    return Captioner(models, loading)
