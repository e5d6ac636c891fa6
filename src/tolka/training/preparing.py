"""All that comes before the first update: the vocabulary, the token stores, the plan and the first weights."""

import logging
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from tolka.errors import TolkaError
from tolka.models.checking import check_network
from tolka.models.presets import design_for, preset
from tolka.runtime.devices import fastest_dtype
from tolka.runtime.threads import pool
from tolka.runtime.vision import Vision
from tolka.search.loops import has_loop
from tolka.settings import Design, Machine, TrainSettings, TransformerDesign
from tolka.storage.description import Description
from tolka.storage.loaded import LoadedModel, assemble, network_for
from tolka.storage.locating import open_models
from tolka.storage.tuning import Tuning, offering, tuned
from tolka.text.vocabulary import Vocabulary, learn_vocabulary
from tolka.training import recipe
from tolka.training.back_translation import BackTranslation
from tolka.training.checkpoint import INIT_WEIGHTS, Checkpoint, Position
from tolka.training.data import LONGEST, Encoder, Lesson, PairTokeniser, Stores
from tolka.training.distributed import Team
from tolka.training.features import Features
from tolka.training.fine_tuning import direction_of, fingerprint, novelty, starting_model
from tolka.training.material import Material, read_material
from tolka.training.mixture import Mixture
from tolka.training.output import find_run, place_for_new_run
from tolka.training.request import Request
from tolka.training.task import is_spelling, why_not_translation
from tolka.training.text import SAMPLE, Text
from tolka.training.validation import quick_chrf, translator_on

log = logging.getLogger(__name__)


class Prepared(NamedTuple):
    model: LoadedModel  # with the first weights
    stores: Stores
    mixture: Mixture
    back_translation: BackTranslation
    checkpoint: Checkpoint


def prepare(request: Request, device: torch.device, cores: int, team: Team) -> Prepared:
    settings, network = request.settings, request.settings.given().get("network")
    start = None if request.init is None else open_models([request.init], network)[0]
    own = {"network": check_network(_first_design(settings, start))} if network else {}
    material, scratch = read_material(request, team), request.output if team.leads else None
    text = material.texts[0]
    _check_medium(settings, text, start)
    safeguards, identity = _safeguards(settings, text, start), _identity(request, material, start) | own
    found = team.from_leader(lambda: find_run(request.output, identity, request.overwrite))
    kept, known = found.vocabulary if found else None, found or start
    cutting = recipe.choose_cutting(settings, material.bytes, text.medium == "text" and is_spelling(material.sample))
    features = _features(text, settings, known.vocabulary if known else None, device, cores, scratch)
    directions = [each.languages for each in material.every_text]
    if start:
        if len(directions) == 1:
            directions = [direction_of(start, text, request.languages, safeguards)]
        start = starting_model(start, material, directions, kept, settings.seed, cutting.vocabulary)
        vocabulary, described = start.vocabulary, start.description
    else:
        learnt = kept or team.from_leader(lambda: _learn(material, cutting, features))
        vocabulary, described = tuned(Tuning(learnt, Description(design=TransformerDesign.checked({}))), directions)
    lessons = []
    for number, (source, target) in enumerate(directions):
        direction = described.direction(target, source) if len(directions) > 1 else described.some_direction()
        tokeniser = PairTokeniser(vocabulary, direction.source_prefix, direction.opening, cores)
        lessons.append(Lesson(direction, tokeniser, number < len(material.texts), range(0), []))
    table = features.table(vocabulary.vectors) if features and vocabulary.vectors else None
    stores = Encoder(table, min(described.design.longest, LONGEST)).stores(lessons, material.every_text, scratch)
    back_translation = BackTranslation(material, stores)
    mixture = Mixture(stores, back_translation.tokens())

    def begin() -> Checkpoint:
        pieces, is_distilled, position = len(vocabulary.target.pieces), request.teacher is not None, Position()
        corpus = recipe.Extent(mixture.tokens, pieces, text.medium, safeguards, is_distilled)
        if start and text.medium == "text":
            translator = translator_on(settings, start)
            position.chrf_before = quick_chrf(translator, stores.offered)
            corpus = corpus._replace(novelty=novelty(translator, stores))
        speed = partial(_speed, request, device, cores, team)
        plan = recipe.make_plan(settings, cutting, corpus, speed, start, recipe.usable_memory(device))
        if corpus.novelty >= recipe.FAR and plan.passes < recipe.TUNING_EPOCHS and not settings.steps:
            log.warning(
                "This language is new to the --init model, which has too little time to learn it. "
                "Expect a better model from a longer run, or from one without --init."
            )
        return Checkpoint(place_for_new_run(request.output), identity, plan, vocabulary, position)

    if found:
        log.info(f"Continuing from update {found.position.step:,}")
    checkpoint = found or team.from_leader(begin)
    described = offering(described, directions[: len(material.texts)])
    design = checkpoint.plan.design.with_network(network)  # a checkpoint holds no class
    description = _describe(design, text, stores, safeguards, described, start is not None)
    weights = _inherited_weights(start, design) if start else _first_weights(design, vocabulary, settings.seed)
    return Prepared(assemble(description, vocabulary, weights), stores, mixture, back_translation, checkpoint)


def _first_design(settings: TrainSettings, start: LoadedModel | None) -> Design:
    """Before the recipe has fitted it to the corpus."""
    if start:
        return start.description.design
    return design_for(settings.arch, preset(settings.arch, settings.size) | settings.given())


def _identity(request: Request, material: Material, start: LoadedModel | None) -> dict[str, Any]:
    stated = {name: value for name, value in request.settings.given().items() if name not in Machine.model_fields}
    tuning = {"init": str(request.init), INIT_WEIGHTS: fingerprint(start)} if start else {}
    return {"data": material.digest, **tuning, **stated}


def _describe(
    design: Design, text: Text, stores: Stores, safeguards: bool, described: Description, is_tuned: bool
) -> Description:
    before = described if is_tuned else None
    changes = {
        "design": design,
        "longest_source": max(stores.longest_source(), before.longest_source if before else 0),
        "length_ratio": max(stores.length_ratio(), before.length_ratio if before else 0),
        "safeguards": safeguards,
    }
    if not safeguards:  # nothing else would stop a hypothesis that runs away from a long source
        longest = before.longest_target if before and not before.safeguards else 0
        targets = stores.lessons[0].tokeniser.encode([("", target) for _, target in text.sample])
        changes["longest_target"] = max(stores.longest_target(), longest)
        changes["loops"] = any(has_loop(tokens) for _, tokens in targets)
    return described.model_copy(update=changes)


def _inherited_weights(start: LoadedModel, design: Design) -> dict[str, torch.Tensor]:
    """The design may have fewer layers."""
    weights = start.read_weights()
    return {name: weights[name] for name in network_for(design, start.vocabulary).stored_weights()}


def _first_weights(design: Design, vocabulary: Vocabulary, seed: int) -> dict[str, torch.Tensor]:
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        return network_for(design, vocabulary).initialise().stored_weights()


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
    text: Text,
    settings: TrainSettings,
    known: Vocabulary | None,
    device: torch.device,
    cores: int,
    scratch: Path | None,
) -> Features | None:
    if text.medium != "pictures":
        return Features(text, None, cores, scratch) if text.medium == "vectors" else None
    if known and known.vectors and known.vectors.encoder:
        return Features(text, Vision(known.vectors.encoder, device, known.vectors.fingerprint), cores, scratch)
    return Features(text, Vision(settings.encoder, device), cores, scratch)


def _learn(material: Material, cutting: recipe.Cutting, features: Features | None) -> Vocabulary:
    pairs = [("", target) for _, target in material.sample] if features else material.sample
    if cutting.tokens == "word":  # each side has words of its own, and has to read what the helpers read
        pairs += [pair for text in material.helpers for pair in text.sample]
    for unpaired in material.unpaired:
        pairs += [
            (sentence, "") if cutting.tokens != "word" else (sentence, sentence)
            for sentence in unpaired.sentences[:SAMPLE]
        ]
    learnt = learn_vocabulary(pairs, cutting.tokens, cutting.vocabulary, cutting.target_vocabulary)
    return replace(learnt, source=learnt.target, vectors=features.space()) if features else learnt
