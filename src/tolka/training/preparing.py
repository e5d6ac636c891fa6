"""All that comes before the first update: the vocabulary, the token stores, the plan and the first weights."""

import logging
import time
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import torch

from tolka.corpus.files import Layout
from tolka.errors import TolkaError
from tolka.runtime.devices import fastest_dtype
from tolka.runtime.threads import pool
from tolka.runtime.vision import Vision
from tolka.search.loops import has_loop
from tolka.settings import Design, Machine, TrainSettings
from tolka.storage.description import Description
from tolka.storage.loaded import LoadedModel, assemble, network_for
from tolka.storage.locating import open_model
from tolka.text.vocabulary import Vocabulary, learn_vocabulary
from tolka.training import recipe
from tolka.training.checkpoint import INIT_WEIGHTS, Checkpoint
from tolka.training.data import LONGEST, Data, Languages, PairTokeniser, Stores, Text, encode
from tolka.training.distributed import Team
from tolka.training.features import Features
from tolka.training.fine_tuning import fingerprint, starting_model
from tolka.training.output import find_run, place_for_new_run
from tolka.training.task import is_spelling, why_not_translation

log = logging.getLogger(__name__)


class Request(NamedTuple):
    data: Data
    valid: Data
    languages: Languages
    output: Path
    settings: TrainSettings
    init: str | PathLike[str] | None
    overwrite: bool
    started: float
    layout: Layout
    config: Path | None  # where some of the settings came from


class Prepared(NamedTuple):
    model: LoadedModel  # with the first weights
    stores: Stores
    checkpoint: Checkpoint


def prepare(request: Request, text: Text, device: torch.device, cores: int, team: Team) -> Prepared:
    settings, start = request.settings, None if request.init is None else open_model(request.init)
    _check_medium(settings, text, start)
    safeguards, identity = _safeguards(settings, text, start), _identity(request, text, start)
    found = team.from_leader(lambda: find_run(request.output, identity, request.overwrite))
    known = found or start
    cutting = recipe.choose_cutting(settings, text.bytes, text.medium == "text" and is_spelling(text.sample))
    features = _features(text, settings, known.vocabulary if known else None, device, cores)
    if start:
        kept = found.vocabulary if found else None
        start = starting_model(start, text, request.languages, safeguards, kept, settings.seed)
        direction = start.some_direction()
        tokeniser = PairTokeniser(start.vocabulary, direction.source_prefix, direction.opening, cores)
    else:
        learnt = found.vocabulary if found else team.from_leader(lambda: _learn(text, cutting, features))
        tokeniser = PairTokeniser(learnt, cores=cores)
    vocabulary = tokeniser.vocabulary
    table = features.table(vocabulary.vectors) if features and vocabulary.vectors else None
    stores = encode(text, tokeniser, table, min(start.description.design.longest, LONGEST) if start else LONGEST)

    def begin() -> Checkpoint:
        speed = partial(_speed, request, device, cores, team)
        tokens = int(stores.train.lengths.sum(0).max())
        corpus = recipe.Extent(tokens, len(vocabulary.target.pieces), text.medium, safeguards)
        plan = recipe.make_plan(settings, cutting, corpus, speed, start, recipe.usable_memory(device))
        return Checkpoint(place_for_new_run(request.output), identity, plan, vocabulary)

    if found:
        log.info(f"Continuing from update {found.position.step:,}")
    checkpoint = found or team.from_leader(begin)
    description = _describe(checkpoint.plan.design, text, stores, safeguards, start.description if start else None)
    weights = start.read_weights() if start else _first_weights(description.design, vocabulary, settings.seed)
    return Prepared(assemble(description, vocabulary, weights), stores, checkpoint)


def _identity(request: Request, text: Text, start: LoadedModel | None) -> dict[str, Any]:
    stated = {name: value for name, value in request.settings.given().items() if name not in Machine.model_fields}
    tuning = {"init": str(request.init), INIT_WEIGHTS: fingerprint(start)} if start else {}
    return {"data": text.digest, **tuning, **stated}


def _describe(design: Design, text: Text, stores: Stores, safeguards: bool, before: Description | None) -> Description:
    source, target = text.languages
    blank = Description(design=design, source_language=source, targets={target: []} if target else {})
    changes = {
        "design": design,
        "longest_source": max(stores.longest_source(), before.longest_source if before else 0),
        "length_ratio": max(stores.length_ratio(), before.length_ratio if before else 0),
        "safeguards": safeguards,
    }
    if not safeguards:  # nothing else would stop a hypothesis that runs away from a long source
        longest = before.longest_target if before and not before.safeguards else 0
        targets = stores.tokeniser.encode([("", target) for _, target in text.sample])
        changes["longest_target"] = max(stores.longest_target(), longest)
        changes["loops"] = any(has_loop(tokens) for _, tokens in targets)
    return (before or blank).model_copy(update=changes)


def _first_weights(design: Design, vocabulary: Vocabulary, seed: int) -> dict[str, torch.Tensor]:
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        return dict(network_for(design, vocabulary).initialise().named_parameters())


def _speed(request: Request, device: torch.device, cores: int, team: Team) -> float:
    with pool(1) as one_core:
        speed = one_core.submit(recipe.measure_speed, device, fastest_dtype(device), cores).result() * team.size
    if minutes := request.settings.minutes:  # what preparing took is not there for training
        speed *= max(1 - (time.monotonic() - request.started) / (60 * minutes), 0.1)
    return speed


def _check_medium(settings: TrainSettings, text: Text, start: LoadedModel | None) -> None:
    if start and start.vocabulary.medium != text.medium:
        raise TolkaError(f"The --init model reads {start.vocabulary.medium}, and the corpus has {text.medium}.")
    if "encoder" in settings.given() and text.medium != "pictures":
        raise TolkaError(f"--encoder is for pictures, and the corpus has {text.medium}. Leave it out.")
    for name in "safeguards", "copying":
        if getattr(settings, name) and text.medium != "text":
            raise TolkaError(f"--{name} is for text, and the corpus has {text.medium}. Leave it out.")


def _safeguards(settings: TrainSettings, text: Text, start: LoadedModel | None) -> bool:
    if settings.safeguards is not None:
        return settings.safeguards
    if text.medium != "text":
        return False
    if start and start.description.training and not start.description.safeguards:  # we trained it for another task
        return False
    if reason := why_not_translation(text.sample, text.languages):
        log.info(f"This is not translation ({reason}), so the model will read each source whole. See --safeguards.")
    return not reason


def _features(
    text: Text, settings: TrainSettings, known: Vocabulary | None, device: torch.device, cores: int
) -> Features | None:
    if text.medium != "pictures":
        return Features(text, None, cores) if text.medium == "vectors" else None
    if known and known.vectors and known.vectors.encoder:
        return Features(text, Vision(known.vectors.encoder, device, known.vectors.fingerprint), cores)
    return Features(text, Vision(settings.encoder, device), cores)


def _learn(text: Text, cutting: recipe.Cutting, features: Features | None) -> Vocabulary:
    pairs = [("", target) for _, target in text.sample] if features else text.sample
    learnt = learn_vocabulary(pairs, cutting.tokens, cutting.vocabulary, cutting.target_vocabulary)
    return replace(learnt, source=learnt.target, vectors=features.space()) if features else learnt
