"""From models to the file of their plan. Its programs are these:

start         encodes the sources, and leaves one hypothesis for each
step          takes `parents` and `last_tokens`, and leaves the features and the `attention`
best          gives the fields of `Offers` from those features
distribution  gives all their log-probabilities
forced        gives the log-probabilities of `labels`, in one teacher-forced pass
"""

from collections.abc import Callable, Sequence
from typing import Any, BinaryIO

import torch
from torch import Tensor

from tolka.backends.cpu.plan import Extent
from tolka.backends.cpu.recorder import FLAG, FLOAT, Recorder
from tolka.backends.nested import leaves, map_leaves
from tolka.errors import TolkaError
from tolka.models.base import Decoder, Network
from tolka.models.ensemble import Ensemble
from tolka.models.layers.linear import Linear
from tolka.models.layers.loss import best_tokens
from tolka.models.layers.sequences import Sequences
from tolka.models.layout import Room
from tolka.search.model import Offers
from tolka.storage.loaded import LoadedModel, network_for


class _AnyRoom(Room):
    slots: Any = Extent.SLOTS


class _AnySequences(Sequences):
    """A field becomes an input of the plan when it is first read."""

    def __init__(self, recorder: Recorder, side: str, tokens: Extent, length: Extent, vector: int = 0) -> None:
        self._recorder, self._side = recorder, side
        self._shapes = dict.fromkeys(["tokens", "sentence", "position", "mirror"], (tokens,))
        self._shapes |= dict.fromkeys(["numbers", "lengths", "ends"], (Extent.SENTENCES,))
        self._shapes["grid"] = (Extent.SENTENCES, length)  # type: ignore[assignment]
        if vector:
            self.vectors = recorder.input(f"{side}.vectors", (tokens, vector), FLOAT)  # type: ignore[assignment]

    def __getattr__(self, name: str) -> Any:
        setattr(self, name, symbol := self._recorder.input(f"{self._side}.{name}", self._shapes[name]))
        return symbol


@torch.no_grad()
def record(models: Sequence[LoadedModel], file: BinaryIO) -> None:
    """The large weights are read some rows at a time, and never kept."""
    readers: dict[int, Callable[[slice], Tensor]] = {}
    networks = [_hollow(model, readers) for model in models]

    def read(tensor: Tensor, rows: slice) -> Tensor:
        return readers[id(tensor)](rows) if id(tensor) in readers else tensor[rows]

    recorder = Recorder(file, read)
    _record(recorder, networks[0] if len(networks) == 1 else Ensemble(networks), networks[0])
    recorder.finish()


def _hollow(model: LoadedModel, readers: dict[int, Callable[[slice], Tensor]]) -> Network:
    """A network whose matrices and embeddings hold no values. `readers` gets the way to those, by their `id`."""
    network = network_for(model.description.design, model.vocabulary).eval().requires_grad_(False)
    network.memory_dtype = torch.float16
    large = [network.source_embedding, network.target_embedding]
    large += [module.weight for module in network.modules() if isinstance(module, Linear)]
    weights = model.weights_for(network)

    def reader(name: str) -> Callable[[slice], Tensor]:
        def read(rows: slice) -> Tensor:
            values = weights(name, rows)
            if not values.sum().isfinite():
                raise TolkaError(f"The model's weight '{name}' is not finite, so it is damaged. Copy the model again.")
            return values

        return read

    for name, parameter in network.named_parameters():
        if any(parameter is each for each in large):
            readers[id(parameter)] = reader(name)
        else:
            parameter.data = reader(name)(slice(None))
    return network


def _record(recorder: Recorder, decoder: Decoder, first: Network) -> None:
    rows: Any = Extent.HYPOTHESES
    source = _AnySequences(recorder, "source", Extent.SOURCE_TOKENS, Extent.SOURCE_LENGTH, first.sizes.vector)
    banned: Any = recorder.input("banned", (first.sizes.target,), FLAG)

    def lasting(value: Any) -> Any:
        return recorder.copy(value, recorder.new((Extent.ROOM, *value.shape[1:]), value.dtype, lasting=True))

    recorder.begin("start")
    state = decoder.start(source, _AnyRoom(Extent.ROOM, Extent.STEPS, True))  # type: ignore[arg-type]
    state.sentence, state.own = map_leaves(lasting, (state.sentence, state.own))

    recorder.begin("step")
    parents, tokens = recorder.input("parents", (rows,)), recorder.input("last_tokens", (rows,))
    chosen = state.select(parents)  # type: ignore[arg-type]
    readout: Any = decoder.step(tokens, chosen)  # type: ignore[arg-type]
    for new, old in zip(leaves((chosen.sentence, chosen.own)), leaves((state.sentence, state.own)), strict=True):
        recorder.copy(new, old)
    if readout.attention is not None:
        recorder.output("attention", readout.attention)

    recorder.begin("best")
    wanted: Any = recorder.input("wanted", (rows, Extent.WANTED))
    offers: Any = best_tokens(readout.features, decoder.output, Extent.OFFERS, banned, wanted)  # type: ignore[arg-type]
    for name, value in zip(Offers._fields, offers, strict=True):
        recorder.output(name, value)

    recorder.begin("distribution")
    recorder.output("distribution", readout.log_probabilities())

    recorder.begin("forced")
    target = _AnySequences(recorder, "target", Extent.TARGET_TOKENS, Extent.TARGET_LENGTH)
    labels: Any = recorder.input("labels", (Extent.TARGET_TOKENS, 1))
    offers = best_tokens(decoder(source, target), decoder.output, 1, banned, labels)
    recorder.output("of_labels", offers[2])
