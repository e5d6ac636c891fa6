"""The material as one model will read it: its vocabulary, its lessons and their token stores."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import torch

from tolka.errors import advice
from tolka.runtime.vision import Vision
from tolka.search.loops import has_loop
from tolka.settings import TrainSettings, TransformerDesign
from tolka.storage.description import Description
from tolka.storage.loaded import LoadedModel
from tolka.storage.tuning import Tuning, offering, tuned
from tolka.text.vocabulary import Vocabulary, learn_vocabulary
from tolka.training import recipe
from tolka.training.back_translation import Use, possible_uses
from tolka.training.data import LONGEST, Encoder, Lesson, PairTokeniser, Stores
from tolka.training.distributed import Team
from tolka.training.features import Features
from tolka.training.fine_tuning import direction_of, starting_model
from tolka.training.material import Material
from tolka.training.request import Request
from tolka.training.task import is_spelling, why_not_translation
from tolka.training.text import Text

log = logging.getLogger(__name__)


class Curriculum(NamedTuple):
    start: LoadedModel | None  # the --init model, with room for the corpus
    cutting: recipe.Cutting
    vocabulary: Vocabulary
    description: Description  # whose design is still to be chosen
    stores: Stores
    uses: dict[int, Use]  # of unpaired text, which the plan may pass over


def curriculum_for(
    request: Request,
    material: Material,
    start: LoadedModel | None,
    kept: Vocabulary | None,
    device: torch.device,
    cores: int,
    team: Team,
) -> Curriculum:
    """`kept` is the vocabulary of a run that is being continued."""
    settings, text, scratch = request.settings, material.texts[0], request.output if team.leads else None
    safeguards = _safeguards(settings, text, start)
    cutting = recipe.choose_cutting(settings, material.bytes, text.medium == "text" and is_spelling(material.sample))
    features = _features(text, settings, kept or (start.vocabulary if start else None), device, cores, scratch)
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
        lessons.append(Lesson(direction, tokeniser, number < len(material.texts), range(0), [], target))
    table = features.table(vocabulary.vectors) if features and vocabulary.vectors else None
    stores = Encoder(table, min(described.design.longest, LONGEST)).stores(lessons, material.every_text, scratch)
    described = offering(described, directions[: len(material.texts)])
    description = _describe(text, stores, safeguards, described, start is not None)
    return Curriculum(start, cutting, vocabulary, description, stores, possible_uses(material, stores))


def _describe(text: Text, stores: Stores, safeguards: bool, described: Description, is_tuned: bool) -> Description:
    before = described if is_tuned else None
    changes = {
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


def _safeguards(settings: TrainSettings, text: Text, start: LoadedModel | None) -> bool:
    if settings.safeguards is not None:
        return settings.safeguards
    if text.medium != "text":
        return False
    if start and start.description.training and not start.description.safeguards:  # we trained it for another task
        return False
    if reason := why_not_translation(text.sample, text.languages):
        log.info(
            advice(f"This is not translation ({reason}), so the model will read each source whole. See --safeguards.")
        )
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
    learnt = learn_vocabulary(pairs, cutting.tokens, cutting.vocabulary, cutting.target_vocabulary)
    return replace(learnt, source=learnt.target, vectors=features.space()) if features else learnt
