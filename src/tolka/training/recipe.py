"""The rule that picks a run's settings from the corpus, the budget and the machine's speed."""

import math
import time
from typing import Any

import numpy as np
import torch

from tolka.errors import TolkaError
from tolka.kernels.linear import product
from tolka.models.presets import PARTS, design_for, preset
from tolka.settings import Design, Optimisation, Settings, TrainSettings

BYTES_PER_TOKEN = 9  # of a pair's text, for each target token; an estimate, since the vocabulary comes later


class Plan(Settings):
    """Everything that decides a run's result. Training ends at whichever of its limits comes first."""

    design: Design
    optimisation: Optimisation
    tokens: str
    vocabulary: int
    target_vocabulary: int | None = None
    minutes: float | None = None
    epochs: int | None = None
    steps: int | None = None

    def describe(self) -> str:
        design, learning = self.design, self.optimisation
        limits = [f"{value:,g} {unit}" for unit in ("minutes", "epochs", "steps") if (value := getattr(self, unit))]
        return (
            f"Training for {' or '.join(limits)}{', whichever is shorter' * (len(limits) > 1)}: "
            f"{design.encoder_layers}+{design.decoder_layers} layers of width {design.width}, dropout {design.dropout:g}, "
            f"batches of {learning.batch_tokens:,} tokens, rate {learning.learning_rate:.2g}"
        )


def check(settings: TrainSettings, fine_tunes: bool) -> None:
    """Refuse settings that could not be honoured, before any time is spent on the corpus."""
    given = settings.given()
    if sum(bool(given.get(limit)) for limit in ("minutes", "epochs", "steps")) > 1:
        raise TolkaError("Give only one of --minutes, --epochs and --steps.")
    if "sampling_floor" in given and settings.scheduled_sampling == "none":
        raise TolkaError("--sampling-floor needs a --scheduled-sampling schedule.")
    if fine_tunes:
        if fixed := sorted(given.keys() & ({"arch", "size", "tokens", "vocabulary", "target_vocabulary"} | PARTS - {"dropout"})):
            raise TolkaError(f"--init keeps the model's shape and vocabulary, so --{fixed[0].replace('_', '-')} cannot be set.")
        return
    chosen = preset(settings.arch, settings.size) | given
    design_for(settings.arch, chosen)
    if settings.target_vocabulary and chosen.get("tokens") != "word":
        raise TolkaError("--target-vocabulary needs --tokens word, since the other vocabularies are joint.")
    if settings.vocabulary and chosen.get("tokens") == "char":
        raise TolkaError("--tokens char takes every character, so --vocabulary cannot be set.")


def measure_speed(device: torch.device, dtype: torch.dtype, cores: int) -> float:
    """Arithmetic operations a second in matrix products, on the whole machine."""
    size = 256 if device.type == "cpu" else 2048
    x, fastest = torch.ones(4 * size, size, device=device, dtype=dtype), math.inf
    for _ in range(20):
        start = time.perf_counter()
        product(x, x[:size])[0, 0].item()
        fastest = min(fastest, time.perf_counter() - start)
    return 8 * size**3 / fastest * (cores if device.type == "cpu" else 1)


def make_plan(settings: TrainSettings, pairs: int, size: int, speed: float, start: Design | None) -> Plan:
    """`size` is the corpus's in bytes. `start` is the design of a model being fine-tuned."""
    given = settings.given()
    corpus = size / BYTES_PER_TOKEN
    budget: dict[str, Any] = {limit: given.get(limit) for limit in ("minutes", "epochs", "steps")}
    if not any(budget.values()):
        budget["epochs"] = 20
    chosen = {"vocabulary": 4000, "tokens": "subword"} | preset(settings.arch, settings.size) | given
    design = start.model_copy(update={"dropout": given.get("dropout", start.dropout)}) if start else design_for(settings.arch, chosen)
    optimisation = Optimisation(**{name: chosen[name] for name in Optimisation.model_fields if name in chosen})
    return Plan(design=design, optimisation=optimisation, tokens=chosen["tokens"], vocabulary=chosen["vocabulary"], target_vocabulary=chosen.get("target_vocabulary"), **budget)


def rate_factor(step: int, progress: float) -> float:
    """Warm up, hold until 30% of the budget, then fall in a line to zero."""
    return min(max((step + 1) / 100, progress / 0.1), 1.0, (1 - progress) / 0.7)
