"""A training run from end to end: files in, a model folder and its translator out."""

import logging
import time
from collections.abc import Mapping
from contextlib import ExitStack

import torch

from tolka.evaluation.metrics import score
from tolka.runtime.devices import fastest_dtype, find_device
from tolka.runtime.threads import usable_cores
from tolka.settings import Loading
from tolka.storage import folder
from tolka.storage.loaded import LoadedModel, assemble
from tolka.training import recipe
from tolka.training.checkpoint import CHECKPOINT, claimed
from tolka.training.data import Text, TextPair
from tolka.training.distributed import Team, joined
from tolka.training.loop import Loop
from tolka.training.preparing import Prepared, Request, prepare
from tolka.training.trainer import Trainer
from tolka.translation.captioning import translator_for
from tolka.translation.translator import Translator

log = logging.getLogger(__name__)
SMALL_CORPUS = 5000
CLOSING_SHARE, CLOSING_SECONDS = 0.005, 1.2  # of --minutes, kept back for saving and for the validation BLEU
JUDGED = 100  # validation pairs that are translated when the loss has turned
SAMPLES, SHOWN = 3, 300  # translations at the end, and characters of each


def run(request: Request) -> Translator:
    settings = request.settings
    recipe.check(settings, request.init is not None)
    device, loading = find_device(settings.device), Loading(threads=settings.threads, device=settings.device)
    with joined(device) as team, ExitStack() as held:
        if not team.leads:
            logging.disable(logging.WARNING)
            held.callback(logging.disable, logging.NOTSET)
        team.from_leader(lambda: held.enter_context(claimed(request.output, request.overwrite)))
        text = Text(request.data, request.valid, request.languages, request.output if team.leads else None)
        prepared = prepare(request, text, device, usable_cores(settings.threads), team)
        _announce(request, prepared, device)
        model, finished = _train(request, prepared, device, team)
        if team.leads:
            folder.save(request.output, model)
        if not finished:
            log.warning(f"Stopped. {request.output} holds the model so far, and the same command continues the run.")
            raise KeyboardInterrupt
        if team.leads:
            (request.output / CHECKPOINT).unlink()
    translator = translator_for([model], loading)
    if team.leads:
        deadline = request.started + 60 * settings.minutes if settings.minutes else None
        _show(translator, prepared.stores.valid_pairs, text.languages[1], deadline)
        log.info(f"The model is in {request.output}")
    return translator


def _announce(request: Request, prepared: Prepared, device: torch.device) -> None:
    model, stores, checkpoint = prepared
    if len(stores.train) + len(stores.valid) < SMALL_CORPUS and request.init is None:
        log.warning(
            f"The corpus is very small. With {len(stores.train):,} pairs to learn from, "
            "expect good results only for sources much like them."
        )
    log.info(checkpoint.plan.describe())
    place = f"{usable_cores(request.settings.threads)} cores" if device.type == "cpu" else device
    log.info(
        f"{sum(weight.numel() for weight in model.network.parameters()):,} parameters and "
        f"{len(model.vocabulary.target.pieces):,} target pieces; "
        f"{len(stores.train):,} pairs, and {len(stores.valid):,} for validation; "
        f"{str(fastest_dtype(device)).removeprefix('torch.')} on {place}"
    )


def _train(request: Request, prepared: Prepared, device: torch.device, team: Team) -> tuple[LoadedModel, bool]:
    """The trained model, and whether its run is finished."""
    settings, (first, stores, checkpoint) = request.settings, prepared
    plan, cores, deadline = checkpoint.plan, usable_cores(settings.threads), None

    def translator(weights: Mapping[str, torch.Tensor]) -> Translator:
        model = assemble(first.description, first.vocabulary, weights)
        return translator_for([model], Loading(threads=cores, device=settings.device))

    def judge(weights: Mapping[str, torch.Tensor]) -> float:
        sources, references = zip(*stores.valid_pairs[:JUDGED], strict=True)
        return score(translator(weights).translate(sources, beam=1), [references], metrics=["chrf"])["chrf"].value

    if plan.minutes:  # compile the translating kernels now, so that their time does not fall after the deadline
        translator(dict(first.network.named_parameters())).warm_up()
        allowed = 60 * plan.minutes * (1 - CLOSING_SHARE) - CLOSING_SECONDS - checkpoint.position.seconds
        deadline, spent = request.started + allowed, time.monotonic() - request.started
        if spent > allowed / 2 and not checkpoint.position.step:
            log.warning(f"Getting ready took {spent:.0f} seconds, which leaves little to train. Give more --minutes.")
    trainer = Trainer(first.network, plan.optimisation, device, fastest_dtype(device), cores, team, settings.seed)
    loop = Loop(trainer, stores, checkpoint, request.output, request.started, settings.patience, judge)
    finished = loop.run(deadline)
    record = {
        "arch": None if request.init else settings.arch,
        "pairs": len(stores.train),
        **plan.optimisation.model_dump(),
        **loop.at.model_dump(include={"step", "epoch", "tokens", "training_seconds"}),
    }
    described = first.description.model_copy(update={"training": record})
    return assemble(described, first.vocabulary, loop.weights()), finished


def _show(translator: Translator, valid: list[TextPair], language: str | None, deadline: float | None) -> None:
    """Validation BLEU and a few translations; of as many sentences as there is time for."""
    outputs: list[str] = []
    while len(outputs) < len(valid) and not (outputs and deadline and time.monotonic() > deadline):
        outputs += translator.translate(
            [source for source, _ in valid[len(outputs) : len(outputs) + min(len(outputs) + 16, 256)]]
        )
    scores = score(outputs, [[target for _, target in valid[: len(outputs)]]], language)
    for (source, reference), output in zip(valid[:SAMPLES], outputs, strict=False):
        for label, line in ("source", source), ("tolka", output), ("reference", reference):
            log.info(f"  {label:10} {line[:SHOWN]}{'…' * (len(line) > SHOWN)}")
    log.info(
        f"Validation BLEU {scores['bleu'].value:.1f} and chrF {scores['chrf'].value:.1f}, on {len(outputs):,} sentences"
    )
