"""All that comes before the first update: the vocabulary, the token stores, the plan and the first weights."""

import logging
import time
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import torch

from tolka.corpus.files import Layout
from tolka.errors import TolkaError
from tolka.runtime.devices import fastest_dtype
from tolka.runtime.threads import pool
from tolka.runtime.vision import Vision
from tolka.search.loops import has_loop
from tolka.settings import Machine, TrainSettings
from tolka.storage.loaded import Description, LoadedModel, assemble, network_for
from tolka.storage.locating import open_model
from tolka.text.vocabulary import Vocabulary, learn_vocabulary
from tolka.training import recipe
from tolka.training.checkpoint import Checkpoint
from tolka.training.data import Data, Encoding, Languages, Stores, Text, encode
from tolka.training.distributed import Team
from tolka.training.features import Features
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
    safeguards = _safeguards(settings, text, start)
    language, prefix = text.languages[1], list[int]()
    if start and (language or (safeguards and not request.languages[1])):  # otherwise it is to learn a new task
        language, prefix = start.tuned_target(language)
    stated = {name: value for name, value in settings.given().items() if name not in Machine.model_fields}
    identity = {"data": text.digest, "init": request.init and str(request.init), **stated}

    found = team.from_leader(lambda: find_run(request.output, identity, request.overwrite))
    known = found or start
    cutting = recipe.choose_cutting(settings, text.bytes, text.medium == "text" and is_spelling(text.sample))
    features = _features(text, settings, known.vocabulary if known else None, device, cores)
    vocabulary = known.vocabulary if known else team.from_leader(lambda: _learn(text, cutting, features))
    table = features.table(vocabulary.vectors) if features and vocabulary.vectors else None
    stores = encode(text, Encoding(vocabulary, prefix, (), cores), table)

    def begin() -> Checkpoint:
        speed = partial(_speed, request, device, cores, team)
        tokens = int(stores.train.lengths.sum(0).max())
        corpus = recipe.Extent(tokens, len(vocabulary.target.pieces), text.medium, safeguards)
        plan = recipe.make_plan(settings, cutting, corpus, speed, start)
        return Checkpoint(place_for_new_run(request.output), identity, plan, vocabulary)

    if found:
        log.info(f"Continuing from update {found.position.step:,}")
    checkpoint = found or team.from_leader(begin)
    before = start.description if start else None
    description = Description(
        design=checkpoint.plan.design,
        source_language=text.languages[0] or (before.source_language if before else None),
        targets={language: prefix} if language else {},
        longest_source=max(stores.longest_source(), before.longest_source if before else 0),
        length_ratio=max(stores.length_ratio(), before.length_ratio if before else 0),
        safeguards=safeguards,
    )
    if not safeguards:  # nothing else would stop a hypothesis that runs away from a long source
        longest = max(stores.longest_target(), before.longest_target if before and not before.safeguards else 0)
        loops = any(map(has_loop, vocabulary.target.encode_all([target for _, target in text.sample], cores)))
        description = description.model_copy(update={"longest_target": longest, "loops": loops})
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(settings.seed)
        network = start.network if start else network_for(description.design, vocabulary).initialise()
    return Prepared(assemble(description, vocabulary, dict(network.named_parameters())), stores, checkpoint)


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
    if text.medium != "text" or (start and not start.description.safeguards):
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
