"""A training run from end to end: files in, a model folder and its translator out."""

import logging
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import torch

from tolka.evaluation.metrics import score
from tolka.runtime.devices import fastest_dtype, find_device
from tolka.runtime.threads import usable_cores
from tolka.settings import Loading
from tolka.storage import folder
from tolka.storage.loaded import LoadedModel, assemble
from tolka.training import recipe
from tolka.training.adapters import Adapters
from tolka.training.data import Text, TextPair
from tolka.training.distributed import Team, joined
from tolka.training.loop import Loop
from tolka.training.output import claimed, finish
from tolka.training.preparing import Prepared, Request, prepare
from tolka.training.reporting import announce, record, show_validation
from tolka.training.trainer import Trainer
from tolka.translation.loading import translator_for
from tolka.translation.translator import Translator

log = logging.getLogger(__name__)
CLOSING_SHARE, CLOSING_SECONDS = 0.005, 1.2  # of --minutes, kept back for saving and for the validation BLEU
CLOSING_SECONDS_PER_WEIGHT = 1e-7  # more for a model so large that it needs adapters
JUDGED = 100  # validation pairs that are translated when the loss has turned, and at the end by such a model


def run(request: Request) -> Translator:
    settings = request.settings
    recipe.check(settings, request.init is not None)
    device = find_device(settings.device)
    with joined(device) as team, ExitStack() as held:
        if not team.leads:
            logging.disable(logging.WARNING)
            held.callback(logging.disable, logging.NOTSET)
        team.from_leader(lambda: held.enter_context(claimed(request.output, request.overwrite, _inputs(request))))
        scratch = request.output if team.leads else None
        text = Text(request.data, request.valid, request.languages, scratch, request.layout)
        prepared = prepare(request, text, device, usable_cores(settings.threads), team)
        announce(request, prepared, device)
        model, position = _train(request, prepared, device, team), prepared.checkpoint.position
        if position.progress < 1:
            if team.leads:
                _save_unfinished(request.output, prepared.checkpoint.place, model)
            raise KeyboardInterrupt
        if not team.leads:
            return _translator(request, model)
        finish(request.output, model, position)
        return _present(request, prepared, model, text.languages[1])


def _inputs(request: Request) -> list[Path]:
    """All that the run reads. A model may succeed itself, since it stays whole until then."""
    paths = [each for each in (*request.data, *request.valid, request.config) if isinstance(each, Path)]
    if request.init is not None and (init := Path(request.init).expanduser()).resolve() != request.output.resolve():
        paths.append(init)
    return paths


def _translator(request: Request, model: LoadedModel) -> Translator:
    return translator_for([model], Loading(threads=request.settings.threads, device=request.settings.device))


def _train(request: Request, prepared: Prepared, device: torch.device, team: Team) -> LoadedModel:
    """The model when the run ends or is stopped. The checkpoint's position says which."""
    settings, (first, stores, checkpoint) = request.settings, prepared
    deadline, rank = _deadline(request, prepared), checkpoint.plan.optimisation.adapter_rank
    adapters = Adapters(first.network, [stores.train, stores.valid], rank, settings.seed) if rank else None

    def judge(trained: Mapping[str, torch.Tensor]) -> float:
        weights = adapters.merged(trained, lastly=False) if adapters else trained
        model = LoadedModel(first.description, first.vocabulary, lambda: weights)
        return _chrf(_translator(request, model), stores.valid_pairs[:JUDGED])

    trainer = Trainer(
        adapters.network if adapters else first.network,
        checkpoint.plan.optimisation,
        device,
        fastest_dtype(device),
        usable_cores(settings.threads),
        team,
        settings.seed,
        checkpoint.position.batching,
        len(stores.tokeniser.opening),
        adapters.shortlist if adapters else None,
    )
    loop = Loop(trainer, stores, checkpoint, request.started, settings.patience, judge)
    loop.run(deadline)
    weights = adapters.merged(loop.weights(), lastly=True) if adapters else loop.weights()
    described = first.description.model_copy(update={"training": record(request, prepared)})
    return assemble(described, first.vocabulary, weights)


def _deadline(request: Request, prepared: Prepared) -> float | None:
    """When the last update must end."""
    first, plan, position = prepared.model, prepared.checkpoint.plan, prepared.checkpoint.position
    if not plan.minutes:
        return None
    allowed = 60 * plan.minutes * (1 - CLOSING_SHARE) - CLOSING_SECONDS - position.seconds
    if plan.optimisation.adapter_rank:
        allowed -= CLOSING_SECONDS_PER_WEIGHT * sum(weight.numel() for weight in first.network.parameters())
    else:  # translate once now, so that compiling does not fall after the deadline
        _translator(request, assemble(first.description, first.vocabulary, first.read_weights())).warm_up()
    if (spent := time.monotonic() - request.started) > allowed / 2 and not position.step:
        log.warning(f"Getting ready took {spent:.0f} seconds, which leaves little to train. Give more --minutes.")
    return request.started + allowed


def _chrf(translator: Translator, pairs: list[TextPair]) -> float:
    sources, references = zip(*pairs, strict=True)
    return score(translator.translate(sources, beam=1), [references], metrics=["chrf"])["chrf"].value


def _save_unfinished(output: Path, place: Path, model: LoadedModel) -> None:
    folder.save(place, model)
    kept = "" if place == output else f" {output} keeps its earlier model until then."
    log.warning(f"Stopped. {place} holds the model so far, and the same command finishes the run.{kept}")


def _present(request: Request, prepared: Prepared, model: LoadedModel, language: str | None) -> Translator:
    """The saved model's translator, after its validation scores have been shown and recorded."""
    valid, minutes = prepared.stores.valid_pairs, request.settings.minutes
    if prepared.checkpoint.plan.optimisation.adapter_rank:  # from its files, a large model loads in far less memory
        model, valid = folder.load(request.output), valid[:JUDGED]
    translator = _translator(request, model)
    scores = show_validation(translator, valid, language, request.started + 60 * minutes if minutes else None)
    model.description.training.update(scores)
    with suppress(OSError):  # the model is whole without them
        folder.write_description(request.output, model.description)
    log.info(f"The model is in {request.output}")
    return translator
