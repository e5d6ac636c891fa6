"""What a run tells of itself: before it trains, and in the model's description."""

import logging
from os import PathLike
from pathlib import Path

import torch

from tolka.runtime.threads import usable_cores
from tolka.training.preparing import Prepared
from tolka.training.request import Request
from tolka.training.trainer import training_dtype

log = logging.getLogger(__name__)
SMALL_CORPUS = 5000


def announce(request: Request, prepared: Prepared, device: torch.device) -> None:
    model, stores, checkpoint = prepared.model, prepared.stores, prepared.checkpoint
    if stores.pairs + len(stores.valid) < SMALL_CORPUS and request.init is None:
        log.warning(
            f"The corpus is very small. With {stores.pairs:,} pairs to learn from, "
            "expect good results only for sources much like them."
        )
    if stores.unknowns:
        share = stores.unknowns / (len(stores.train.tokens) + len(stores.valid.tokens))
        log.warning(
            f"{stores.unknowns:,} of the corpus's tokens ({100 * share:.2g}%) are not in the vocabulary, "
            "and are all read as one unknown token."
        )
    log.info(checkpoint.plan.describe())
    place = f"{usable_cores(request.settings.threads)} cores" if device.type == "cpu" else device
    log.info(
        f"{sum(weight.numel() for weight in model.network.parameters()):,} parameters and "
        f"{len(model.vocabulary.target.pieces):,} target pieces; "
        f"{stores.pairs:,} pairs, and {len(stores.valid):,} for validation; "
        f"{str(training_dtype(model.description.design, device)).removeprefix('torch.')} on {place}"
    )


def record(request: Request, prepared: Prepared) -> dict[str, object]:
    stores, checkpoint = prepared.stores, prepared.checkpoint
    init = None if checkpoint.position.is_afresh else request.init
    return {
        "arch": None if init else request.settings.arch,
        "init": _public_name(init),
        "teacher": _public_name(request.teacher),
        "pairs": stores.pairs,
        **checkpoint.plan.optimisation.model_dump(),
        **checkpoint.position.model_dump(include={"step", "epoch", "tokens", "training_seconds"}),
    }


def _public_name(model: str | PathLike[str] | None) -> str | None:
    """A model may be shared, and its maker's folders may not."""
    if model is None:
        return None
    return path.resolve().name if (path := Path(model).expanduser()).exists() else str(model)
