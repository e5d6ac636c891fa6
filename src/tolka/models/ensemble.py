"""Several networks as one, by the mean of their probabilities."""

import functools
import operator
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tolka.models.base import Decoder, Network, Readout, State
from tolka.models.layers.loss import log_probabilities
from tolka.models.layers.sequences import Sequences
from tolka.models.layout import Room


class Mixture(nn.Module):
    """An output layer over the members' features, side by side. Its logits are logs of summed probabilities."""

    def __init__(self, members: Sequence[Network]) -> None:
        super().__init__()
        self.outputs = [member.output for member in members]

    def forward(self, x: Tensor) -> Tensor:
        parts = x.split([output.weight.shape[1] for output in self.outputs], 1)
        return functools.reduce(torch.logaddexp, map(log_probabilities, parts, self.outputs))


class Ensemble(Decoder):
    def __init__(self, members: Sequence[Network]) -> None:
        super().__init__()
        self.members: Sequence[Network] = nn.ModuleList(members)  # type: ignore[assignment]
        self.output = Mixture(members)

    def forward(self, source: Sequences, target: Sequences) -> Tensor:
        return torch.cat([member(source, target) for member in self.members], 1)

    def start(self, source: Sequences, room: Room) -> State:
        states = [member.start(source, room) for member in self.members]
        own, shared = tuple(state.own for state in states), tuple(state.shared for state in states)
        return State(source, source.numbers, own, shared, room.align)

    def step(self, tokens: Tensor, state: State) -> Readout:
        parts = zip(state.own, state.shared, strict=True)
        states = [State(state.source, state.sentence, own, shared, state.align) for own, shared in parts]
        readouts = [member.step(tokens, own) for member, own in zip(self.members, states, strict=True)]
        state.own = tuple(each.own for each in states)
        weights = [each.attention for each in readouts if each.attention is not None]
        attention = functools.reduce(operator.add, weights) * (1 / len(weights)) if weights else None
        return Readout(self.output, torch.cat([each.features for each in readouts], 1), attention)
