"""One update: the batch is shared among lanes, each on its own cores, and their gradients meet in the optimiser."""

import math
import random
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from tolka.backends.cuda.graphs import capture
from tolka.corpus.batches import Batching, bucket, epoch
from tolka.corpus.store import TokenStore
from tolka.models.base import Network
from tolka.models.layers.dropout import seed_dropout
from tolka.models.layers.loss import IGNORED, summed_loss
from tolka.models.layers.sequences import Sequences
from tolka.runtime.devices import fastest_dtype
from tolka.runtime.threads import keep_freed_memory, pool
from tolka.settings import Design, Optimisation, TransformerDesign
from tolka.training.adapters import Shortlist
from tolka.training.distributed import Team
from tolka.training.optimiser import Optimiser
from tolka.training.scheduled_sampling import with_own_tokens

MOST_LANES = 4  # beyond this the lanes queue for Python's lock, so further cores go to each lane's operations
ROW_MULTIPLE, SENTENCE_MULTIPLE = 32, 4  # oneDNN compiles each new shape of product, so shapes must repeat


def training_dtype(design: Design, device: torch.device) -> torch.dtype:
    """A user's code may make float32 tensors of its own."""
    return torch.float32 if design.network else fastest_dtype(device)


class Trainer:
    def __init__(
        self,
        network: Network,
        settings: Optimisation,
        device: torch.device,
        dtype: torch.dtype,
        cores: int,
        team: Team,
        seed: int,
        batching: Batching | None = None,
        opening: int = 0,
        shortlist: Shortlist | None = None,
    ) -> None:
        """`batching` is that of a run which is being continued. It is kept, whatever would suit this machine.

        The decoder reads the first `opening` tokens of each target, and is not taught to write them.
        A network that has only some of the stores' tokens comes with their `shortlist`.
        """
        self.opening, self.shortlist = opening, shortlist.to(device, dtype) if shortlist else None
        self.network, self.settings, self.device, self.team, self.seed = network.train(), settings, device, team, seed
        self.optimiser = Optimiser(network, settings, device, dtype)
        # Each lane has gradients of its own, and the products of a model that needs adapters can fill many cores.
        # A user's network may keep state on itself, and draws from the one global generator.
        self.is_users = bool(network.design.network)
        most_lanes = MOST_LANES if device.type == "cpu" and not shortlist and not self.is_users else 1
        self.lanes = max(n for n in range(1, most_lanes + 1) if cores % n == 0)
        tokens = settings.batch_tokens * team.size
        # Where fewer processes share the same updates, each must not need more memory.
        self.accumulate = math.ceil(settings.accumulate * (batching.tokens if batching else tokens) / tokens)
        self.parts = self.lanes * self.accumulate * team.size
        self.batching = batching or self._suitable_batching(tokens)
        self.pool = pool(self.lanes, cores // self.lanes) if device.type == "cpu" else None
        exact = self.accumulate > 1 or team.size > 1  # long sums need float32
        self.gradients = [
            torch.zeros_like(self.optimiser.master if exact else self.optimiser.weights) for _ in range(self.lanes)
        ]
        self.losses = [torch.zeros((), device=device) for _ in range(self.lanes)]
        self.tally = torch.zeros(3, device=device)  # the summed loss, and the good and skipped updates, since last read
        self.graphs: dict[Any, tuple[torch.cuda.CUDAGraph, list[Tensor]]] = {}
        self.graph_pool = torch.cuda.graph_pool_handle() if device.type == "cuda" else None
        keep_freed_memory()

    def _suitable_batching(self, tokens: int) -> Batching:
        if self.device.type != "cpu" and not self.is_users:  # whose code no CUDA graph may be able to capture
            return Batching(tokens, "bucketed", self.parts)
        if isinstance(self.network.design, TransformerDesign) and not self.is_users:
            return Batching(tokens, "mixed")
        return Batching(tokens, "sorted", self.parts * SENTENCE_MULTIPLE)

    def batches(self, store: TokenStore, number: int) -> list[np.ndarray]:
        """The updates of one epoch, for the whole team."""
        return epoch(store.lengths, self.batching, (self.seed, number))

    def _map(self, work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
        return list(self.pool.map(work, items) if self.pool else map(work, items))

    def _layout(self, store: TokenStore, pairs: np.ndarray) -> list[Sequences]:
        shape = None
        if self.device.type != "cpu" and self.batching.layout == "bucketed":
            length = bucket(int(store.lengths[pairs].max()))
            full = -(-(self.batching.tokens // length) // self.parts)
            shape = max(full, len(pairs)), length
        sides = [store.gather(pairs, side) for side in (0, 1)]
        if self.shortlist:
            sides = [(self.shortlist.numbers[tokens], lengths) for tokens, lengths in sides]
        source, target = (Sequences.packed(*side, shape, ROW_MULTIPLE) for side in sides)
        return [source.reading(store.vectors), target]

    def _loss(self, source: Sequences, target: Sequences, inputs: Sequences | None = None) -> Tensor:
        inputs = inputs or target.shifted(self.network.sizes.start)
        features = self.network(source, inputs)
        labels = target.tokens.masked_fill(~target.real() | (target.position < self.opening), IGNORED)
        consistency = self.settings.consistency if self.network.training else 0.0
        if consistency:
            features = torch.stack([features, self.network(source, inputs)], 1).flatten(0, 1)
            labels = torch.stack([labels, labels], 1).flatten()
        loss = summed_loss(self.network.output, features, labels, self.settings.label_smoothing, consistency)
        return loss + self.shortlist.missing_loss(self.network.output, features, labels) if self.shortlist else loss

    def labels_in(self, lengths: np.ndarray) -> int:
        return int(lengths[:, 1].sum()) - self.opening * len(lengths)

    def _backward(self, lane: int, adds: bool, *batch: Sequences) -> None:
        with torch.enable_grad():
            loss = self._loss(*batch)
            flat = [
                part.flatten() for part in torch.autograd.grad(loss, self.optimiser.parameters, materialize_grads=True)
            ]
        if adds:
            self.gradients[lane] += torch.cat(flat)
        else:
            torch.cat(flat, out=self.gradients[lane])
        # A gradient that is not finite makes the loss so too, which is how the update comes to be skipped.
        self.losses[lane] += loss.detach() + 0 * self.gradients[lane].sum()

    def _replay(self, key: Any, work: Callable[..., None], *batch: Sequences) -> None:
        """On a GPU, the first batch of each shape runs as usual and is then captured; later ones are one launch."""
        if key in self.graphs:
            graph, inputs = self.graphs[key]
            for kept, new in zip(inputs, (tensor for part in batch for tensor in part.tensors()), strict=True):
                kept.copy_(new.pin_memory(), non_blocking=True)
            graph.replay()
            return
        placed = [part.to(self.device) for part in batch]
        if self.device.type != "cuda":
            return work(*placed)
        self.graphs[key] = (
            capture(lambda: work(*placed), self.graph_pool)[0],
            [tensor for part in placed for tensor in part.tensors()],
        )

    def update(self, store: TokenStore, pairs: np.ndarray, step: int, rate: float, truth: float = 1.0) -> None:
        """`truth` is the chance that the decoder reads each true token. Nothing here waits for a GPU."""
        pairs = pairs[np.argsort(-store.lengths[pairs].sum(1), kind="stable")]  # so that the parts come out even

        def run_lane(lane: int) -> None:
            first = (self.team.rank * self.lanes + lane) * self.accumulate
            if first >= len(pairs):
                self.gradients[lane].zero_()
            for part in range(first, min(first + self.accumulate, len(pairs))):
                seed = random.Random(f"{self.seed} {step} {part}").getrandbits(62)
                seed_dropout(seed, self.device)
                if self.is_users:
                    torch.default_generator.manual_seed(seed)
                source, target = self._layout(store, pairs[part :: self.parts])
                backward = partial(self._backward, lane, part > first)
                if source.regular and truth == 1:
                    self._replay((source.grid.shape, part > first), backward, source, target)
                    continue
                source, target = source.to(self.device), target.to(self.device)
                inputs = target.shifted(self.network.sizes.start)
                if truth < 1:
                    inputs = with_own_tokens(self.network, source, inputs, truth, seed, self.opening)
                backward(source, target, inputs)

        with torch.random.fork_rng([], enabled=self.is_users):
            self._map(run_lane, range(self.lanes))
        gradients = self.gradients
        if self.team.size > 1:
            gradients = [sum(gradients[1:], gradients[0])]
            for tensor in (*gradients, *self.losses):
                self.team.add_up(tensor)
        self.optimiser.rate.fill_(rate)
        self._replay("update", lambda: self._apply(gradients))

    def _apply(self, gradients: list[Tensor]) -> None:
        loss = sum(self.losses[1:], self.losses[0])
        good = loss.isfinite()
        self.tally += torch.stack([torch.where(good, loss, 0), good, ~good])
        for each in self.losses:
            each.zero_()
        if not self.pool:  # asking a GPU would mean waiting for it, so there a bad update goes ahead at rate zero
            gradients[0].masked_fill_(~good, 0)
            self.optimiser.rate *= good
        elif not good:
            return
        self.optimiser.steps += 1
        self._map(lambda job: job(gradients), self.optimiser.jobs)

    def read_tally(self) -> tuple[float, int, int]:
        loss, good, skipped = self.tally.tolist()
        self.tally.zero_()
        return loss / (2 if self.settings.consistency else 1), int(good), int(skipped)

    def validate(self, store: TokenStore) -> float:
        """The loss for each target token."""

        @torch.no_grad()
        def loss(pairs: np.ndarray) -> Tensor:
            return self._loss(*(side.to(self.device) for side in self._layout(store, pairs)))

        self.network.eval()
        parts = [
            batch[part :: self.parts] for batch in self.batches(store, 0) for part in range(min(self.parts, len(batch)))
        ]
        total = sum(self._map(loss, parts))
        self.network.train()
        return float(total) / self.labels_in(store.lengths)
