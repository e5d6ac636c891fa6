"""What a run tells of itself: before it trains, after it, and in the model's description."""

import logging
import time
from pathlib import Path

import torch

from tolka.evaluation.metrics import score
from tolka.runtime.devices import fastest_dtype
from tolka.runtime.threads import usable_cores
from tolka.training.data import TextPair
from tolka.training.preparing import Prepared, Request
from tolka.translation.translator import Translator

log = logging.getLogger(__name__)
SMALL_CORPUS = 5000
SAMPLES, SHOWN = 3, 300  # translations at the end, and characters of each


def announce(request: Request, prepared: Prepared, device: torch.device) -> None:
    model, stores, checkpoint = prepared
    if len(stores.train) + len(stores.valid) < SMALL_CORPUS and request.init is None:
        log.warning(
            f"The corpus is very small. With {len(stores.train):,} pairs to learn from, "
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
        f"{len(stores.train):,} pairs, and {len(stores.valid):,} for validation; "
        f"{str(fastest_dtype(device)).removeprefix('torch.')} on {place}"
    )


def record(request: Request, prepared: Prepared) -> dict[str, object]:
    _, stores, checkpoint = prepared
    init = request.init and str(request.init)
    if init and (path := Path(init).expanduser()).exists():  # a model may be shared, and its maker's folders may not
        init = path.resolve().name
    return {
        "arch": None if request.init else request.settings.arch,
        "init": init,
        "pairs": len(stores.train),
        **checkpoint.plan.optimisation.model_dump(),
        **checkpoint.position.model_dump(include={"step", "epoch", "tokens", "training_seconds"}),
    }


def show_validation(
    translator: Translator, valid: list[TextPair], language: str | None, deadline: float | None
) -> dict[str, float]:
    """Validation BLEU and a few translations; of as many sentences as there is time for."""
    outputs: list[str] = []
    while len(outputs) < len(valid) and not (outputs and deadline and time.monotonic() > deadline):
        outputs += translator.translate(
            [source for source, _ in valid[len(outputs) : len(outputs) + min(len(outputs) + 16, 256)]]
        )
    scores = score(outputs, [[target for _, target in valid[: len(outputs)]]], language)
    for (source, reference), output in zip(valid[:SAMPLES], outputs, strict=False):
        for label, line in ("source", source), ("tolka", output), ("reference", reference):
            log.info(f"  {label:10} {line[:SHOWN]}{'…' if len(line) > SHOWN else ''}")
    log.info(
        f"Validation BLEU {scores['bleu'].value:.1f} and chrF {scores['chrf'].value:.1f}, on {len(outputs):,} sentences"
    )
    return {name: round(scores[name].value, 2) for name in ("bleu", "chrf")} | {"valid_pairs": len(outputs)}
