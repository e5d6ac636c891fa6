"""A training run from end to end: files in, a model folder and its translator out."""

import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import torch

from tolka.corpus.vocabulary import learn_vocabulary
from tolka.evaluation.metrics import score
from tolka.kernels.cores import fastest_dtype, find_device, pool, usable_cores
from tolka.settings import Loading, Machine, TrainSettings
from tolka.storage import folder
from tolka.storage.bundle import Bundle, Description, assemble, network_for
from tolka.storage.locating import open_model
from tolka.training import recipe
from tolka.training.checkpoint import CHECKPOINT, Checkpoint, claimed, read_checkpoint
from tolka.training.data import Text, TextPair, encode
from tolka.training.loop import Loop
from tolka.training.team import Team, joined
from tolka.training.trainer import Trainer
from tolka.translation.translator import Translator

log = logging.getLogger(__name__)
SMALL_CORPUS = 5000
CLOSING_SHARE, CLOSING_SECONDS = 0.005, 1.2  # of --minutes, kept back for saving and for the validation BLEU
SAMPLES = 3


class Request(NamedTuple):
    data: Sequence[Path]
    valid: Sequence[Path]
    languages: tuple[str | None, str | None]
    output: Path
    settings: TrainSettings
    init: str | PathLike[str] | None
    overwrite: bool
    started: float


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
        bundle, finished = _train(request, text, device, team)
        if team.leads:
            folder.save(request.output, bundle)
        if not finished:
            log.warning(f"Stopped. {request.output} holds the model so far, and the same command continues the run.")
            raise KeyboardInterrupt
        if team.leads:
            (request.output / CHECKPOINT).unlink()
    translator = Translator([bundle], loading)
    if team.leads:
        deadline = request.started + 60 * settings.minutes if settings.minutes else None
        _show(translator, text.valid, text.languages[1], deadline)
        log.info(f"The model is in {request.output}")
    return translator


def _train(request: Request, text: Text, device: torch.device, team: Team) -> tuple[Bundle, bool]:
    settings, dtype = request.settings, fastest_dtype(device)
    cores = usable_cores(settings.threads)
    start = None if request.init is None else open_model(request.init)
    language, prefix = text.languages[1], list[int]()
    if start and (language or not request.languages[1]):  # a --to that names only a column asks for a new task
        language, prefix = start.tuned_target(language)
    stated = {name: value for name, value in settings.given().items() if name not in Machine.model_fields}
    identity = {"data": text.digest, "init": request.init and str(request.init), **stated}

    def begin() -> Checkpoint:
        if found := read_checkpoint(request.output, identity, request.overwrite):
            log.info(f"Continuing from update {found.position.step:,}")
            return found
        with pool(1) as one_core:
            speed = one_core.submit(recipe.measure_speed, device, dtype, cores).result() * team.size
        plan = recipe.make_plan(settings, text.bytes, speed, start.network if start else None)
        vocabulary = (
            start.vocabulary
            if start
            else learn_vocabulary(text.sample, plan.tokens, plan.vocabulary, plan.target_vocabulary)
        )
        return Checkpoint(identity, plan, vocabulary)

    checkpoint = team.from_leader(begin)
    plan, vocabulary = checkpoint.plan, checkpoint.vocabulary
    stores = encode(text, vocabulary, prefix, cores)
    description = Description(
        design=plan.design,
        source_language=text.languages[0] or (start.description.source_language if start else None),
        targets={language: prefix} if language else {},
        longest_source=max(stores.longest_source(), start.description.longest_source if start else 0),
        length_ratio=max(stores.length_ratio(), start.description.length_ratio if start else 0),
        safeguards=settings.safeguards if "safeguards" in stated or not start else start.description.safeguards,
    )
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(settings.seed)
        weights = dict(
            (start.network if start else network_for(plan.design, vocabulary).initialise()).named_parameters()
        )
    network, start = assemble(description, vocabulary, weights).network, None
    if text.pairs < SMALL_CORPUS and request.init is None:
        log.warning(
            f"The corpus is very small. With {text.pairs:,} pairs, "
            "expect good translations only of sentences much like them."
        )
    log.info(plan.describe())
    log.info(
        f"{sum(weight.numel() for weight in weights.values()):,} parameters and {len(vocabulary.target.pieces):,} "
        "target pieces; "
        f"{len(stores.train):,} pairs, and {len(stores.valid):,} for validation; "
        f"{str(dtype).removeprefix('torch.')} on " + (f"{cores} cores" if device.type == "cpu" else str(device))
    )
    deadline = None
    if plan.minutes:  # compile the translating kernels now, so that their time does not fall after the deadline
        Translator(
            [assemble(description, vocabulary, weights)], Loading(threads=cores, device=settings.device)
        ).translate(text.valid[0][0][:20], beam=1)
        deadline = (
            request.started + 60 * plan.minutes * (1 - CLOSING_SHARE) - CLOSING_SECONDS - checkpoint.position.seconds
        )
    del weights
    trainer = Trainer(network, plan.optimisation, device, dtype, cores, team, settings.seed)
    loop = Loop(trainer, stores, checkpoint, request.output, request.started, settings.patience)
    finished = loop.run(deadline)
    record = {
        "arch": None if request.init else settings.arch,
        "pairs": len(stores.train),
        **plan.optimisation.model_dump(),
        **loop.at.model_dump(include={"step", "epoch", "tokens", "training_seconds"}),
    }
    return assemble(description.model_copy(update={"training": record}), vocabulary, loop.weights()), finished


def _show(translator: Translator, valid: list[TextPair], language: str | None, deadline: float | None) -> None:
    """Validation BLEU and a few translations; of as many sentences as there is time for."""
    outputs: list[str] = []
    while len(outputs) < len(valid) and not (outputs and deadline and time.monotonic() > deadline):
        outputs += translator.translate(
            [source for source, _ in valid[len(outputs) : len(outputs) + min(len(outputs) + 16, 256)]]
        )
    scores = score(outputs, [[target for _, target in valid[: len(outputs)]]], language)
    for (source, reference), output in zip(valid[:SAMPLES], outputs, strict=False):
        log.info(f"  source     {source}\n  tolka      {output}\n  reference  {reference}")
    log.info(
        f"Validation BLEU {scores['bleu'].value:.1f} and chrF {scores['chrf'].value:.1f}, on {len(outputs):,} sentences"
    )
