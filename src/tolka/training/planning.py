"""Measuring what the recipe needs to know, and deciding whether --init and back-translation will pay."""

import logging
import time
from functools import cache, partial

import torch

from tolka.errors import advice
from tolka.runtime.devices import fastest_dtype
from tolka.runtime.threads import pool
from tolka.storage.loaded import LoadedModel
from tolka.text.languages import language_name
from tolka.training import recipe
from tolka.training.back_translation import Use
from tolka.training.curriculum import Curriculum
from tolka.training.distributed import Team
from tolka.training.mixture import Mixture
from tolka.training.request import Request

log = logging.getLogger(__name__)


def plan_for(
    request: Request,
    curriculum: Curriculum,
    init: LoadedModel | None,
    novelty: float,
    device: torch.device,
    cores: int,
    team: Team,
) -> recipe.Plan | None:
    """None if the --init model, to which the corpus has this `novelty`, would do worse than a new one."""
    settings, start, vocabulary = request.settings, curriculum.start, curriculum.vocabulary
    extent = recipe.Extent(
        Mixture(curriculum.stores, {}).tokens,
        len(vocabulary.target.pieces),
        vocabulary.medium,
        curriculum.description.safeguards,
        request.teacher is not None,
        novelty,
    )
    speed, memory = cache(partial(_speed, request, device, cores, team)), recipe.usable_memory(device)
    plan = recipe.make_plan(settings, curriculum.cutting, extent, speed, start, memory)
    if start and init and recipe.is_better_afresh(settings, extent, plan, init):
        return None
    is_learner = not start or extent.novelty >= recipe.FAR
    if not (uses := _worthwhile(curriculum.uses, plan, is_learner)):
        return plan
    extent = extent._replace(tokens=Mixture(curriculum.stores, uses).tokens)
    plan = recipe.make_plan(settings, curriculum.cutting, extent, speed, start, memory)
    glosses = is_learner and not plan.optimisation.adapter_rank
    return plan.model_copy(update={"back_translated": tuple(uses), "glosses": glosses})


def _worthwhile(uses: dict[int, Use], plan: recipe.Plan, is_learner: bool) -> dict[int, Use]:
    """A model that `is_learner` of the languages knows no more of them than the pairs show."""
    kept = {}
    for number, use in uses.items():
        language = language_name(use.translating.direction.source or "")
        if is_learner and not use.is_familiar:
            log.info(f"The text in {language} is not translated for more pairs: the corpus lacks too many of its words")
        elif is_learner and not recipe.has_time_to_spare(plan):
            log.info(advice(f"The text in {language} is not translated for more pairs: the corpus needs all --minutes"))
        else:
            kept[number] = use
    return kept


def _speed(request: Request, device: torch.device, cores: int, team: Team) -> float:
    with pool(1) as one_core:
        speed = one_core.submit(recipe.measure_speed, device, fastest_dtype(device), cores).result() * team.size
    if minutes := request.settings.minutes:  # what preparing took is not there for training
        speed *= max(1 - (time.monotonic() - request.started) / (60 * minutes), 0.1)
    return speed
