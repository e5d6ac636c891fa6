"""The rule that picks a run's settings from the corpus, the budget and the machine's speed."""

import functools
import itertools
import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from tolka.corpus.media import Medium
from tolka.errors import TolkaError
from tolka.models.base import Sizes
from tolka.models.layers.linear import product
from tolka.models.presets import PARTS, build, design_for, preset
from tolka.settings import Design, Optimisation, Settings, TrainSettings, TransformerDesign
from tolka.storage.loaded import LoadedModel
from tolka.training.adapters import EVERY, weight_scale

BYTES_PER_TOKEN = 9  # of a pair's text, for each target token; an estimate, since the vocabulary comes later
LETTERS = 128  # pieces: an alphabet and a few merges, such as the symbols of phonemes
MOST_EPOCHS, TUNING_EPOCHS, USUAL_MINUTES, USUAL_BATCH = 100, 3, 30, 2048
FAR, FURTHEST_RATE = 0.8, 10  # the novelty of another language, and the rate that it needs against a known one's
SPARE_FROM = 45  # epochs
FEWEST_FOR_A_LANGUAGE = 1_000_000  # tokens that a large model must read
# A Transformer is the largest of these that the budget can feed and the corpus can fill.
LADDER: list[dict[str, Any]] = [
    dict(zip(("width", "feed_forward", "heads", "encoder_layers", "decoder_layers", "norm"), rung, strict=True))
    for rung in [
        (128, 384, 4, 2, 2, "post"),
        (128, 384, 4, 3, 4, "post"),
        (192, 512, 4, 3, 4, "post"),
        (256, 768, 4, 4, 4, "post"),
        (384, 1536, 6, 6, 4, "pre"),
        (512, 2048, 8, 6, 6, "pre"),
    ]
]
STUDENT_DECODER, FEW_PASSES = 2, 20
TOKENS_PER_WEIGHT, WEIGHTS_PER_TOKEN = 6, 12
CHEAP_TOKENS_PER_WEIGHT = 3.3  # for the second rung: at that width the output layer costs as much as all the others
CONSISTENCY, CONSISTENT_FROM = 1.5, 55  # it halves the epochs, which pays only where the time allows so many
COPYING, COPYING_FROM = 0.3, 1_500_000  # a run of fewer tokens would pay for the lesson and not learn it
# Tuning a weight takes its two moments, the best so far and the lanes' gradients. A model too large gets adapters.
BYTES_PER_WEIGHT, LAPTOP_MEMORY, ACTIVATION_MEMORY, ADAPTER_RANK = 36, 6e9, 1.4e9, 32


class Cutting(Settings):
    """The vocabulary to learn."""

    tokens: str
    vocabulary: int
    target_vocabulary: int | None = None


class Extent(NamedTuple):
    """What the rule knows of a corpus."""

    tokens: int  # on its longer side
    pieces: int  # in the target's vocabulary
    medium: Medium = "text"
    translates: bool = False
    is_distilled: bool = False
    novelty: float = 0.0  # how far a model that is fine-tuned has to move, from 0 to 1


class Plan(Cutting):
    """Everything that decides a run's result. Training ends at whichever of its limits comes first."""

    design: Design
    optimisation: Optimisation
    minutes: float | None = None
    epochs: int | None = None
    steps: int | None = None
    passes: float = 0.0  # over the corpus, as far as the recipe can tell
    validation_tokens: int | None = None  # the most that the validations during the run may read
    back_translated: tuple[int, ...] = ()  # the lessons that get pairs from unpaired text
    glosses: bool = False
    relearns: bool = False  # an --init model is trained as a new one is

    def describe(self) -> str:
        design, learning = self.design, self.optimisation
        limits = [f"{value:,g} {unit}" for unit in ("minutes", "epochs", "steps") if (value := getattr(self, unit))]
        layers = f"{design.encoder_layers}+{design.decoder_layers} layers"
        parts = [
            f"{design.network if design.family == 'custom' else layers} of width {design.width}",
            f"dropout {design.dropout:g}{' with a consistency loss' if learning.consistency else ''}",
            f"batches of {learning.batch_tokens:,} tokens",
            f"rate {learning.learning_rate:.2g}",
        ]
        if learning.adapter_rank:
            parts.append(f"adapters of rank {learning.adapter_rank}")
        if learning.copying:
            parts.append(f"up to {learning.copying:.0%} of pairs rewritten to teach copying")
        budget = " or ".join(limits) + (", whichever is shorter" if len(limits) > 1 else "")
        return f"Training for {budget}: {', '.join(parts)}"


def check(settings: TrainSettings, fine_tunes: bool) -> None:
    """Refuse settings that could not be honoured, before any time is spent on the corpus."""
    given = settings.given()
    if sum(bool(given.get(limit)) for limit in ("minutes", "epochs", "steps")) > 1:
        raise TolkaError("Give only one of --minutes, --epochs and --steps.")
    if "sampling_floor" in given and settings.scheduled_sampling == "none":
        raise TolkaError("--sampling-floor needs a --scheduled-sampling schedule.")
    if fine_tunes:
        if fixed := sorted(given.keys() & ({"arch", "size", "encoder", *Cutting.model_fields} | PARTS - {"dropout"})):
            raise TolkaError(
                f"--init keeps the model's shape and vocabulary, so --{fixed[0].replace('_', '-')} cannot be set."
            )
        return
    if settings.adapter_rank:
        raise TolkaError("--adapter-rank is for fine-tuning. Give the model to start from with --init.")
    chosen = preset(settings.arch, settings.size) | given
    design_for(settings.arch, chosen)
    if settings.target_vocabulary and chosen.get("tokens") != "word":
        raise TolkaError("--target-vocabulary needs --tokens word, since the other vocabularies are joint.")
    if settings.copying and chosen.get("tokens") == "word":
        raise TolkaError("A vocabulary of words cannot spell the names that --copying makes. Give --tokens subword.")
    if settings.vocabulary and chosen.get("tokens") == "char":
        raise TolkaError("--tokens char takes every character, so --vocabulary cannot be set.")


def measure_speed(device: torch.device, dtype: torch.dtype, cores: int) -> float:
    """Arithmetic operations a second that training will reach: a measured share of the rate of matrix products."""
    size = 256 if device.type == "cpu" else 2048
    x, fastest = torch.ones(4 * size, size, device=device, dtype=dtype), math.inf
    for _ in range(20):
        start = time.perf_counter()
        product(x, x[:size])[0, 0].item()
        fastest = min(fastest, time.perf_counter() - start)
    return 8 * size**3 / fastest * (0.55 * cores if device.type == "cpu" else 0.15)


@functools.lru_cache(32)
def _multiplications(design: Design, vocabulary: int) -> tuple[int, int]:
    """For each token: in the layers, and in the output."""
    network = build(design, Sizes(vocabulary, vocabulary, True, 0))  # its weights are never touched, so take no memory
    return sum(matrix.numel() for matrix in network.inner_matrices()), network.output.weight.numel()


def _stated(settings: TrainSettings) -> dict[str, Any]:
    """A setting given as None is left to the rule."""
    return {name: value for name, value in settings.given().items() if value is not None}


def choose_cutting(settings: TrainSettings, size: int, spelling: bool = False) -> Cutting:
    """`size` is the corpus's, in bytes. The budget has no say, so that models of one corpus can form an ensemble."""
    corpus = size / BYTES_PER_TOKEN
    pieces = max(int(min(9 * corpus**0.5, 232 * corpus**0.25, 32_000)) // 64 * 64, 256)
    pieces = 2 * pieces if settings.tokens == "word" else LETTERS if spelling else pieces
    chosen = {"tokens": "subword", "vocabulary": pieces}
    chosen |= preset(settings.arch, settings.size) | ({"vocabulary": LETTERS} if settings.tokens == "char" else {})
    chosen |= _stated(settings)
    return Cutting.checked({name: chosen[name] for name in Cutting.model_fields if name in chosen})


def usable_memory(device: torch.device) -> float:
    """Bytes. On a CPU it is a laptop's whatever the machine, so that one command makes the same model everywhere."""
    return torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else LAPTOP_MEMORY


def make_plan(
    settings: TrainSettings,
    cutting: Cutting,
    extent: Extent,
    speed: Callable[[], float],
    start: LoadedModel | None,
    memory: float = LAPTOP_MEMORY,
) -> Plan:
    """`speed` measures, so it is called only if time decides something. `start` is a model to fine-tune."""
    given, speed = _stated(settings), functools.cache(speed)
    corpus, chosen = extent.tokens, preset(settings.arch, settings.size)
    if extent.medium == "pictures" and settings.arch == "transformer" and settings.size == "auto":
        given = {"encoder_layers": 1} | given  # the vision model is the encoder
    rank = _adapter_rank(given, start, memory) if start else 0
    inherited = start.description.design if start else None

    def tokens_in(minutes: float, design: Design) -> float:
        layers, output = _multiplications(design, extent.pieces)
        operations = 4 * (layers + output / EVERY) if rank else 6 * (layers + output)  # frozen weights need no gradient
        return 60 * minutes * speed() / operations

    def design_of(parts: dict[str, Any]) -> Design:
        return inherited or design_for(settings.arch, chosen | parts | given)

    budget = {limit: given[limit] for limit in ("minutes", "epochs", "steps") if limit in given}
    if not budget:
        epochs = round(min(max(2e6 / corpus, 25), MOST_EPOCHS))
        epochs = round(TUNING_EPOCHS * (epochs / TUNING_EPOCHS) ** extent.novelty) if start else epochs
        budget = (
            {"epochs": epochs}
            if epochs * corpus < tokens_in(USUAL_MINUTES, design_of({}))
            else {"minutes": USUAL_MINUTES}
        )
    if "minutes" in budget:
        budget["epochs"] = MOST_EPOCHS

    def tokens_for(design: Design, runs: int = 1) -> float:
        """How many the budget lets this design see, if it runs each batch so many times."""
        if "steps" in budget:
            return budget["steps"] * given.get("batch_tokens", USUAL_BATCH)
        return min(
            budget["epochs"] * corpus, tokens_in(budget["minutes"] / runs, design) if "minutes" in budget else math.inf
        )

    def affordable(rung: dict[str, Any]) -> bool:
        weights = _multiplications(design_of(rung), 1)[0]
        needed = weights * (CHEAP_TOKENS_PER_WEIGHT if rung is LADDER[1] else TOKENS_PER_WEIGHT)
        return tokens_for(design_of(rung)) >= needed and weights <= WEIGHTS_PER_TOKEN * corpus

    if (
        settings.arch == "transformer"
        and settings.size == "auto"
        and not start
        and not given.keys() & {"width", "heads"}
    ):
        chosen |= [LADDER[0], *itertools.takewhile(affordable, LADDER[1:])][-1]
        if extent.is_distilled:  # a teacher's output is regular enough for a shallow decoder, which is the slow half
            depth = chosen["encoder_layers"] + chosen["decoder_layers"]
            chosen |= {"encoder_layers": min(depth - STUDENT_DECODER, 6), "decoder_layers": STUDENT_DECODER}
    # A model of ours that has a new language to learn is trained as a new one is.
    is_tuned = start is not None and bool(rank or extent.novelty < FAR or start.description.origin)
    if not (is_tuned or given.keys() & {"epochs", "steps"}) and tokens_for(design_of({})) >= CONSISTENT_FROM * corpus:
        chosen["consistency"] = CONSISTENCY
    tokens = tokens_for(design_of({}), 2 if (chosen | given).get("consistency") else 1)
    passes = tokens / corpus
    dropout = round(min(max(0.1 * (passes / 18) ** 0.8, 0.05 if settings.arch == "transformer" else 0.1), 0.3), 2)
    chosen |= {
        "dropout": dropout,
        "weight_decay": dropout,
        "label_smoothing": 0.2 if passes >= 9 else 0.1,
        "batch_tokens": USUAL_BATCH if "steps" in budget else min(max(round(tokens**0.5 / 256), 2), 64) * 256,
        "learning_rate": round(0.006 * min(192 / design_of({}).width, 1) ** 0.5, 5),
    }
    design = design_of({})
    if start and is_tuned:
        chosen |= _fine_tuning(start, rank, (chosen | given)["batch_tokens"], extent.novelty)
    if start:
        design = design.model_copy(update={"dropout": given.get("dropout", design.dropout if is_tuned else dropout)})
    if extent.translates and tokens >= COPYING_FROM and not rank and _learns_to_copy(settings, cutting, start):
        chosen["copying"] = COPYING
    chosen |= given
    optimisation = Optimisation(**{name: chosen[name] for name in Optimisation.model_fields if name in chosen})
    return Plan(
        design=design,
        optimisation=optimisation,
        **cutting.model_dump(),
        passes=passes,
        relearns=start is not None and not is_tuned,
        validation_tokens=max(round(tokens / 200), 500 if rank else 4000),
        **budget,
    )


def is_better_afresh(settings: TrainSettings, extent: Extent, plan: Plan, start: LoadedModel) -> bool:
    """Whether a large model has too little time for a new language. A user who sets out the tuning is obeyed."""
    if _stated(settings).keys() & {"epochs", "steps", "dropout", *Optimisation.model_fields}:
        return False
    if not (plan.minutes and extent.translates) or extent.novelty < FAR or plan.passes >= FEW_PASSES:
        return False
    tokens = plan.passes * extent.tokens
    if not start.description.origin:
        weights = _multiplications(plan.design, 1)[0]
        is_larger = weights > _multiplications(design_for("transformer", LADDER[0]), 1)[0]
        return is_larger and not plan.design.network and tokens < CHEAP_TOKENS_PER_WEIGHT * weights
    is_brief = tokens < FEWEST_FOR_A_LANGUAGE and not plan.optimisation.adapter_rank
    is_translator = bool(start.target_languages)  # an untuned mT5 only seems lost
    return is_translator and (is_brief or plan.passes < TUNING_EPOCHS)


def has_time_to_spare(plan: Plan) -> bool:
    """For back-translation, which takes two thirds of the updates from the pairs."""
    return not plan.minutes or plan.passes * (2 if plan.optimisation.consistency else 1) >= SPARE_FROM


def _adapter_rank(given: dict[str, Any], start: LoadedModel, memory: float) -> int:
    vocabulary = start.vocabulary
    adaptable = start.description.design.family == "transformer" and vocabulary.joint and not vocabulary.vectors
    if start.description.design.network:
        if given.get("adapter_rank"):
            raise TolkaError("Adapters fit only tolka's own Transformer. Leave out adapter_rank.")
        return 0
    fits = BYTES_PER_WEIGHT * sum(weight.numel() for weight in start.network.parameters()) <= memory
    rank = given.get("adapter_rank", ADAPTER_RANK if adaptable and not fits else 0)
    if rank and not adaptable:
        raise TolkaError("--adapter-rank needs a Transformer with one vocabulary for both languages. Leave it out.")
    if rank and given.get("copying"):
        raise TolkaError("Adapters learn only the corpus's own tokens. Leave out --copying, or give --adapter-rank 0.")
    return rank


def _fine_tuning(start: LoadedModel, rank: int, batch_tokens: int, novelty: float) -> dict[str, Any]:
    """Small steps, in proportion to the weights. Adapters move ten times as fast by their make."""
    rate = 0.002 * weight_scale(start.network) * (1 if rank else FURTHEST_RATE**novelty)
    chosen = {
        "optimiser": "adamw",
        "learning_rate": float(f"{rate:.2g}"),
        "weight_decay": 0.0,
        "label_smoothing": 0.1,
        "adapter_rank": rank,
    }
    if rank and isinstance(design := start.description.design, TransformerDesign):
        kept = 4 * (design.encoder_layers + design.decoder_layers) * (12 * design.width + 2 * design.feed_forward)
        chosen["accumulate"] = math.ceil(batch_tokens * kept / ACTIVATION_MEMORY)  # those are bytes for each token
    return chosen


def _learns_to_copy(settings: TrainSettings, cutting: Cutting, start: LoadedModel | None) -> bool:
    """The published systems are trained as published, and a large model from elsewhere copies already."""
    if start:
        return bool(start.description.training.get("copying"))
    return settings.arch == "transformer" and settings.size == "auto" and cutting.tokens != "word"


def rate_factor(step: int, progress: float) -> float:
    """Warm up, hold until 30% of the budget, then fall in a line to zero."""
    return min(max((step + 1) / 100, progress / 0.1), 1.0, (1 - progress) / 0.7)
