"""A training run from end to end: files in, a model folder and its translator out."""

import logging
import math
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import torch

from tolka.corpus.columns import Table
from tolka.errors import advice
from tolka.runtime.devices import find_device
from tolka.runtime.threads import usable_cores
from tolka.storage import folder
from tolka.storage.loaded import LoadedModel, assemble
from tolka.training import recipe
from tolka.training.adapters import Adapters
from tolka.training.calibration import calibrated, takes_bias
from tolka.training.distributed import Team, joined
from tolka.training.loop import Loop
from tolka.training.output import claimed, finish, metrics_of
from tolka.training.preparing import Prepared, prepare
from tolka.training.reporting import announce, record
from tolka.training.request import Request
from tolka.training.trainer import Trainer, training_dtype
from tolka.training.validation import JUDGED, conclude, translator_on
from tolka.translation.translator import Translator

log = logging.getLogger(__name__)
CLOSING_SHARE, CLOSING_SECONDS = 0.005, 1.2  # of --minutes, kept back for saving and for the validation BLEU
CLOSING_SECONDS_PER_DIRECTION = 2.5  # for each beyond the first, up to a twentieth of the time
CALIBRATING_SECONDS_PER_DIRECTION = 4.0  # with unpaired text, up to another twentieth
CLOSING_SECONDS_PER_WEIGHT = 1e-7  # more for a model so large that it needs adapters


def run(request: Request) -> Translator:
    settings = request.settings
    recipe.check(settings, request.init is not None)
    device = find_device(settings.device)
    with joined(device) as team, ExitStack() as held:
        if not team.leads:
            logging.disable(logging.WARNING)
            held.callback(logging.disable, logging.NOTSET)
        team.from_leader(lambda: held.enter_context(claimed(request.output, request.overwrite, _inputs(request))))
        prepared = prepare(request, device, usable_cores(settings.threads), team)
        announce(request, prepared, device)
        model, position = _train(request, prepared, device, team), prepared.checkpoint.position
        if prepared.unpaired and position.progress >= 1 and team.leads:
            deadline = _end(request) - _closing_seconds(prepared)
            model = calibrated(model, prepared.stores.offered, prepared.unpaired, settings, deadline)
        model.name, model.metrics = str(request.output), metrics_of(position)
        if position.progress < 1:
            if team.leads:
                _save_unfinished(request.output, prepared.checkpoint.place, model)
            raise KeyboardInterrupt
        if not team.leads:
            return translator_on(settings, model)
        finish(request.output, model, position)
        return _present(request, prepared, model)


def _inputs(request: Request) -> list[Path]:
    """All that the run reads. A model may succeed itself, since it stays whole until then."""
    given = [data for data in (request.data, request.valid, request.unpaired) if not isinstance(data, Table)]
    paths = [path for data in given for path in data] + ([request.config] if request.config else [])
    models = [Path(name).expanduser() for name in (request.init, request.teacher) if name is not None]
    return paths + [model for model in models if model.resolve() != request.output.resolve()]


def _train(request: Request, prepared: Prepared, device: torch.device, team: Team) -> LoadedModel:
    """The model when the run ends or is stopped. The checkpoint's position says which."""
    settings, first, stores, checkpoint = request.settings, prepared.model, prepared.stores, prepared.checkpoint
    deadline, rank = _deadline(request, prepared), checkpoint.plan.optimisation.adapter_rank
    used = [stores.train, stores.valid, *(prepared.back_translation.stores() if rank else ())]
    adapters = Adapters(first.network, used, rank, settings.seed) if rank else None

    def translator_of(trained: Mapping[str, torch.Tensor]) -> Translator:
        weights = adapters.merged(trained, lastly=False) if adapters else trained
        return translator_on(settings, LoadedModel(first.description, first.vocabulary, lambda: weights))

    trainer = Trainer(
        adapters.network if adapters else first.network,
        checkpoint.plan.optimisation,
        device,
        training_dtype(first.description.design, device),
        usable_cores(settings.threads),
        team,
        settings.seed,
        checkpoint.position.batching,
        len(stores.lessons[0].tokeniser.opening),
        adapters.shortlist if adapters else None,
    )
    loop = Loop(trainer, request, prepared, translator_of)
    loop.run(deadline)
    weights = adapters.merged(loop.weights(), lastly=True) if adapters else loop.weights()
    described = first.description.model_copy(update={"training": record(request, prepared)})
    return assemble(described, first.vocabulary, weights)


def _deadline(request: Request, prepared: Prepared) -> float | None:
    """When the last update must end."""
    first, plan, position = prepared.model, prepared.checkpoint.plan, prepared.checkpoint.position
    if not plan.minutes:
        return None
    allowed = 60 * plan.minutes - position.seconds - _closing_seconds(prepared)
    if prepared.unpaired and takes_bias(first):
        allowed -= min(CALIBRATING_SECONDS_PER_DIRECTION * len(prepared.stores.offered), 3 * plan.minutes)
    if plan.optimisation.adapter_rank:
        allowed -= CLOSING_SECONDS_PER_WEIGHT * sum(weight.numel() for weight in first.network.parameters())
    else:  # translate once now, so that compiling does not fall after the deadline
        translator_on(request.settings, assemble(first.description, first.vocabulary, first.read_weights())).warm_up()
    if (spent := time.monotonic() - request.started) > allowed / 2 and not position.step:
        log.warning(
            advice(f"Getting ready took {spent:.0f} seconds, which leaves little to train. Give more --minutes.")
        )
    return request.started + allowed


def _closing_seconds(prepared: Prepared) -> float:
    minutes, more = prepared.checkpoint.plan.minutes or 0, len(prepared.stores.offered) - 1
    return 60 * minutes * CLOSING_SHARE + CLOSING_SECONDS + min(CLOSING_SECONDS_PER_DIRECTION * more, 3 * minutes)


def _end(request: Request) -> float:
    return request.started + 60 * (request.settings.minutes or math.inf)


def _save_unfinished(output: Path, place: Path, model: LoadedModel) -> None:
    folder.save(place, model)
    kept = "" if place == output else f" {output} keeps its earlier model until then."
    log.warning(f"Stopped. {place} holds the model so far, and the same command finishes the run.{kept}")


def _present(request: Request, prepared: Prepared, model: LoadedModel) -> Translator:
    """The saved model's translator, after its lengths have been fitted and its scores shown and recorded."""
    lessons = prepared.stores.offered
    if prepared.checkpoint.plan.optimisation.adapter_rank:  # from its files, a large model loads in far less memory
        model, count = folder.load(request.output), math.ceil(JUDGED / len(lessons))
        lessons = [replace(lesson, valid=lesson.valid[:count]) for lesson in lessons]
    translator = translator_on(request.settings, model)
    model.description.training.update(
        conclude(translator, lessons, prepared.checkpoint.position.chrf_before, _end(request))
    )
    with suppress(OSError):  # the model is whole without them
        folder.write_description(request.output, model.description)
    log.info(f"The model is in {request.output}")
    return translator
