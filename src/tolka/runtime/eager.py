"""A model that runs through PyTorch: in float32 on a CPU, or on a GPU."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from tolka.corpus.batches import bucket
from tolka.models.base import Decoder, Readout
from tolka.models.ensemble import Ensemble
from tolka.models.layers.loss import log_probabilities
from tolka.models.layers.sequences import Sequences
from tolka.models.layout import Room, Source
from tolka.runtime.devices import fastest_dtype, find_device
from tolka.runtime.graphed import Graphed
from tolka.runtime.threads import pool
from tolka.search.model import Offers
from tolka.storage.loaded import LoadedModel

LOGITS = 1 << 22  # that exist at one time in scoring; a larger block would be mapped afresh each time


class EagerModel:
    """Takes over the models' networks, which it may move or convert."""

    def __init__(self, models: Sequence[LoadedModel], device: str, exact: bool) -> None:
        self.device = find_device(device)
        dtype = torch.float32 if exact or self.device.type == "cpu" else fastest_dtype(self.device)
        self.precision, self._size = str(dtype).removeprefix("torch."), len(models[0].vocabulary.target.pieces)
        with pool(1) as thread:
            networks = list(thread.map(lambda model: model.network.eval().to(self.device, dtype), models))
        self.decoder: Decoder = networks[0] if len(networks) == 1 else Ensemble(networks)
        captures = self.device.type == "cuda" and not any(network.design.network for network in networks)
        self._stepper = Graphed(self.decoder, self.device) if captures else self.decoder

    @contextmanager
    def decoding(self, sources: Sequence[Source], room: Room) -> Iterator["_Decoding"]:
        shape = (bucket(len(sources)), bucket(max(map(len, sources)))) if isinstance(self._stepper, Graphed) else None
        with torch.inference_mode():
            state = self._stepper.start(Sequences.of(sources, shape).to(self.device), room)
            yield _Decoding(self._stepper, state, self.device)

    @torch.inference_mode()
    def forced(self, sources: Sequence[Source], inputs: Sequence[list[int]], labels: np.ndarray) -> np.ndarray:
        features = self.decoder(Sequences.of(sources).to(self.device), Sequences.of(inputs).to(self.device))
        rows = max(LOGITS // self._size, 1)
        parts = zip(features.split(rows), torch.from_numpy(labels).to(self.device)[:, None].split(rows), strict=True)
        return (
            torch.cat([log_probabilities(x, self.decoder.output).gather(1, at) for x, at in parts]).cpu().numpy()[:, 0]
        )


@torch.inference_mode()
def sentence_vectors(model: LoadedModel, sources: Sequence[Source]) -> np.ndarray:
    return model.network.sentence_vectors(Sequences.of(sources).to(model.network.device)).float().cpu().numpy()


@torch.inference_mode()
def attention_by_head(model: LoadedModel, source: Source, inputs: list[int]) -> dict[str, np.ndarray]:
    pair = (Sequences.of([side]).to(model.network.device) for side in (source, inputs))
    return {kind: each.float().cpu().numpy() for kind, each in model.network.attention_by_head(*pair).items()}


class _Decoding:
    """Also its own prediction."""

    _readout: Readout

    def __init__(self, stepper: Decoder | Graphed, state: Any, device: torch.device) -> None:
        self._stepper, self._state, self._device = stepper, state, device
        self._banned: np.ndarray | None = None

    def _tensor(self, indices: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(indices.astype(np.int64)).to(self._device)

    def step(self, parents: np.ndarray, tokens: np.ndarray) -> "_Decoding":
        self._state = self._state.select(self._tensor(parents))
        self._readout = self._stepper.step(self._tensor(tokens), self._state)
        return self

    @property
    def attention(self) -> np.ndarray:
        _, features, attention = self._readout
        return np.empty((len(features), 0)) if attention is None else attention.float().cpu().numpy()

    def best(self, count: int, banned: np.ndarray, wanted: np.ndarray | None = None) -> Offers:
        if banned is not self._banned:
            self._banned, self._banned_here = banned, torch.from_numpy(banned).to(self._device)
        best = self._readout.best(count, self._banned_here, None if wanted is None else self._tensor(wanted))
        return Offers(*(part.cpu().numpy() for part in best))

    def log_probabilities(self) -> np.ndarray:
        return self._readout.log_probabilities().cpu().numpy()
