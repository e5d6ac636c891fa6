"""All that comes before the first update: finding a run to continue, or else planning one, and the first weights."""

import logging
from typing import Any, NamedTuple

import torch

from tolka.errors import TolkaError, advice
from tolka.models.checking import check_network
from tolka.models.presets import design_for, preset
from tolka.settings import Design, Machine, TrainSettings
from tolka.storage.loaded import LoadedModel, assemble, network_for
from tolka.storage.locating import open_models
from tolka.text.vocabulary import Vocabulary
from tolka.training.back_translation import BackTranslation
from tolka.training.checkpoint import INIT_WEIGHTS, Checkpoint, Position
from tolka.training.curriculum import Curriculum, curriculum_for
from tolka.training.data import Stores
from tolka.training.distributed import Team
from tolka.training.fine_tuning import fingerprint, novelty
from tolka.training.material import Material, read_material
from tolka.training.mixture import Mixture
from tolka.training.output import find_run, place_for_new_run
from tolka.training.planning import plan_for
from tolka.training.request import Request
from tolka.training.text import Text
from tolka.training.unpaired import Unpaired
from tolka.training.validation import quick_chrf, translator_on

log = logging.getLogger(__name__)
AFRESH = (
    "The --init model is too large to learn so unfamiliar a corpus in this time. A new model will do better, and is "
    "trained in its place. To fine-tune it all the same, give --epochs, or far more --minutes."
)


class Prepared(NamedTuple):
    model: LoadedModel  # with the first weights
    stores: Stores
    mixture: Mixture
    back_translation: BackTranslation
    unpaired: list[Unpaired]
    checkpoint: Checkpoint


def prepare(request: Request, device: torch.device, cores: int, team: Team) -> Prepared:
    settings, network = request.settings, request.settings.given().get("network")
    start = None if request.init is None else open_models([request.init], network)[0]
    own = {"network": check_network(_first_design(settings, start))} if network else {}
    material = read_material(request, team)
    _check_medium(settings, material.texts[0], start)
    identity = _identity(request, material, start) | own
    found = team.from_leader(lambda: find_run(request.output, identity, request.overwrite))

    def fitted_to(start: LoadedModel | None) -> Curriculum:
        return curriculum_for(request, material, start, found.vocabulary if found else None, device, cores, team)

    def begin() -> Checkpoint | None:
        tuned, stores = curriculum.start, curriculum.stores
        translator = translator_on(settings, tuned) if tuned and material.medium == "text" else None
        newness = novelty(translator, stores) if translator else 0.0
        plan = plan_for(request, curriculum, start, newness, device, cores, team)
        if plan is None:
            return None
        chrf = quick_chrf(translator, stores.offered) if translator else None
        position = Position(is_afresh=is_afresh, chrf_before=chrf)
        return Checkpoint(place_for_new_run(request.output), identity, plan, curriculum.vocabulary, position)

    is_afresh = bool(found and found.position.is_afresh)
    curriculum = fitted_to(None if is_afresh else start)
    if found:
        log.info(f"Continuing from update {found.position.step:,}")
    while not (checkpoint := found or team.from_leader(begin)):
        log.warning(advice(AFRESH))
        is_afresh, curriculum = True, fitted_to(None)
    start, _, vocabulary, description, stores, possible = curriculum
    uses = {number: possible[number] for number in checkpoint.plan.back_translated}
    back_translation = BackTranslation(uses, len(stores.lessons), checkpoint.plan.glosses)
    design = checkpoint.plan.design.with_network(network)  # a checkpoint holds no class
    weights = dict(start.read_weights()) if start else _first_weights(design, vocabulary, settings.seed)
    if checkpoint.plan.relearns and not design.network:
        weights = _shrunk(weights, _first_weights(design, vocabulary, settings.seed))
    model = assemble(description.model_copy(update={"design": design}), vocabulary, weights)
    return Prepared(model, stores, Mixture(stores, uses), back_translation, material.unpaired, checkpoint)


def _first_design(settings: TrainSettings, start: LoadedModel | None) -> Design:
    """Before the recipe has fitted it to the corpus."""
    if start:
        return start.description.design
    return design_for(settings.arch, preset(settings.arch, settings.size) | settings.given())


def _identity(request: Request, material: Material, start: LoadedModel | None) -> dict[str, Any]:
    stated = {name: value for name, value in request.settings.given().items() if name not in Machine.model_fields}
    tuning = {"init": str(request.init), INIT_WEIGHTS: fingerprint(start)} if start else {}
    return {"data": material.digest, **tuning, **stated}


def _shrunk(weights: dict[str, torch.Tensor], new: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    """Trained matrices have grown, and so would change more slowly than a new model's (Ash and Adams 2020)."""
    return {
        name: (weight * (new[name].std() / weight.std()).clamp(max=1)).detach() if weight.ndim == 2 else weight
        for name, weight in weights.items()
    }


def _first_weights(design: Design, vocabulary: Vocabulary, seed: int) -> dict[str, torch.Tensor]:
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(seed)
        return network_for(design, vocabulary).initialise().stored_weights()


def _check_medium(settings: TrainSettings, text: Text, start: LoadedModel | None) -> None:
    if start and start.vocabulary.medium != text.medium:
        raise TolkaError(f"The --init model reads {start.vocabulary.medium}, and the corpus has {text.medium}.")
    if "encoder" in settings.given() and text.medium != "pictures":
        raise TolkaError(f"--encoder is for pictures, and the corpus has {text.medium}. Leave it out.")
    for name in "safeguards", "copying":
        if getattr(settings, name) and text.medium != "text":
            raise TolkaError(f"--{name} is for text, and the corpus has {text.medium}. Leave it out.")
