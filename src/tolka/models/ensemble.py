"""Several models as one, by the mean of their probabilities."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from tolka.backends.cpu.best import Best, best_of
from tolka.models.base import Model, Room
from tolka.models.layers.sequences import Sequences


def mix(log_probabilities: list[Tensor]) -> Tensor:
    return torch.stack(log_probabilities).logsumexp(0) - math.log(len(log_probabilities))


class States(list[Any]):
    def select(self, rows: Tensor) -> "States":
        return States(state.select(rows) for state in self)


@dataclass
class Mixture:
    mixed: Tensor
    attention: Tensor | None

    def best(self, count: int, banned: Tensor) -> Best:
        return best_of(self.mixed, count, banned)

    def log_probabilities(self) -> Tensor:
        return self.mixed


class Ensemble:
    def __init__(self, members: Sequence[Model]) -> None:
        self.members, self.device = members, members[0].device
        self.aligns = any(member.aligns for member in members)

    def start(self, source: Sequences, room: Room) -> States:
        return States(member.start(source, room) for member in self.members)

    def step(self, tokens: Tensor, state: States) -> Mixture:
        predictions = [member.step(tokens, own) for member, own in zip(self.members, state, strict=True)]
        mixed = mix([each.log_probabilities() for each in predictions])
        weights = [each.attention for each in predictions if each.attention is not None]
        return Mixture(mixed, torch.stack(weights).mean(0) if weights else None)
