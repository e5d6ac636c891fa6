"""A network whose decoding step is captured in a CUDA graph: one launch in place of hundreds."""

from dataclasses import dataclass

import torch
from torch import Tensor

from tolka.backends.cuda.graphs import capture
from tolka.backends.nested import leaves
from tolka.corpus.batches import bucket
from tolka.models.base import Decoder, Readout, State
from tolka.models.layers.sequences import Sequences
from tolka.models.layout import Room

KEPT_BYTES = 1 << 30  # of states whose graphs are kept for later batches of the same shape


def _tensors(state: State) -> list[Tensor]:
    return [state.sentence, *leaves((state.own, state.shared)), *state.source.tensors()]


class _Recording:
    """A step over a fixed number of rows, which always reads and writes the same memory."""

    def __init__(self, network: Decoder, state: State) -> None:
        self.state = state
        self.rows, self.tokens = torch.zeros_like(state.sentence), torch.zeros_like(state.sentence)
        self.size = sum(tensor.nbytes for tensor in _tensors(state))

        def step() -> Readout:
            selected = state.select(self.rows)
            readout = network.step(self.tokens, selected)
            state.sentence.copy_(selected.sentence)
            for old, new in zip(leaves(state.own), leaves(selected.own), strict=True):
                old.copy_(new)
            return readout

        self.graph, self.readout = capture(step)


@dataclass
class _Selection:
    recording: _Recording
    rows: Tensor

    def select(self, rows: Tensor) -> "_Selection":
        return _Selection(self.recording, self.rows[rows])


class Graphed:
    """For one thread, and regular batches."""

    def __init__(self, network: Decoder, device: torch.device) -> None:
        self.network, self.device = network, device
        self.recordings: dict[object, _Recording] = {}

    def start(self, source: Sequences, room: Room) -> _Selection:
        count = len(source.lengths)
        room = Room(bucket(max(room.rows, count)), bucket(room.steps), room.align)

        def fresh() -> State:
            return self.network.start(source, room).select(torch.arange(room.rows, device=self.device) % count)

        key = (source.grid.shape, room)
        if key not in self.recordings:
            if sum(recording.size for recording in self.recordings.values()) > KEPT_BYTES:
                self.recordings.clear()
            self.recordings[key] = _Recording(self.network, fresh())
        recording = self.recordings[key]
        torch._foreach_copy_(_tensors(recording.state), _tensors(fresh()))
        return _Selection(recording, torch.arange(count, device=self.device))

    def step(self, tokens: Tensor, state: _Selection) -> Readout:
        recording, count = state.recording, len(tokens)
        recording.rows[:count], recording.tokens[:count] = state.rows, tokens
        recording.graph.replay()
        state.rows = torch.arange(count, device=self.device)
        readout = recording.readout
        return Readout(
            readout.output, readout.features[:count], None if readout.attention is None else readout.attention[:count]
        )
