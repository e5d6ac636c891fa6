"""Hugging Face's checkpoints, as settings and weights of the one Transformer. Opening one reads no weights."""

import functools
from pathlib import Path

from tolka.errors import TolkaError
from tolka.storage.description import Description, Origin
from tolka.storage.folder import reading
from tolka.storage.importers import bart, t5
from tolka.storage.importers.checkpoint import CONFIG, Checkpoint, read_json
from tolka.storage.loaded import LoadedModel
from tolka.storage.weights import StoredWeights

LENGTH_RATIO = 2.5  # more than our own models get, since no corpus is there to measure it on
IMPORTERS = {
    "marian": bart.marian,
    "m2m_100": bart.m2m100,
    "mbart": bart.mbart,
    "bart": bart.bart,
    "t5": t5.t5,
    "mt5": t5.t5,
}


def model_type(config: Path, name: str) -> str:
    """Refuses the architectures that tolka does not run."""
    kind = str(read_json(config).get("model_type"))
    if kind not in IMPORTERS:
        raise TolkaError(
            f"{name} is a '{kind}' model. Of Hugging Face's architectures, "
            "tolka runs MarianMT, NLLB, M2M100, mBART-50, BART, T5, mT5 and MADLAD."
        )
    return kind


def load(folder: Path, name: str) -> LoadedModel:
    kind = model_type(folder / CONFIG, name)
    checkpoint = Checkpoint(folder)
    imported = IMPORTERS[kind](checkpoint)
    origin = Origin(name=name, model_type=kind, licence=checkpoint.licence() or imported.licence)
    with reading(folder / CONFIG):
        description = Description(
            design=imported.design, origin=origin, length_ratio=LENGTH_RATIO, **imported.described
        )
    stacks = checkpoint.stacks(imported.modules) | {name: [stored] for name, stored in imported.weights.items()}
    return LoadedModel(description, imported.vocabulary, functools.partial(StoredWeights, stacks), checkpoint.files)
