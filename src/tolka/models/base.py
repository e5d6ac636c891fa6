"""What the runtime and the training loop know of a network."""

from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, Self, TypeVar

import torch
from torch import Tensor, nn

from tolka.backends.nested import map_leaves
from tolka.models.layers.linear import Linear
from tolka.models.layers.loss import best_tokens, log_probabilities
from tolka.models.layers.norm import Norm
from tolka.models.layers.sequences import Sequences
from tolka.models.layout import Room
from tolka.settings import Design

Own = TypeVar("Own")
Shared = TypeVar("Shared")


class Sizes(NamedTuple):
    """What a model needs to know of its vocabulary."""

    source: int
    target: int
    joint: bool
    start: int  # the token that the decoder reads first
    vector: int = 0  # the numbers in each source vector, if the sources are not text


@dataclass
class State(Generic[Own, Shared]):
    """A decoder's memory of its hypotheses. It never lives on a module, so one network serves many threads."""

    source: Sequences
    sentence: Tensor  # [R] the source sentence of each hypothesis
    own: Own  # a tuple of tensors [R, ...], at any depth
    shared: Shared  # likewise, but never reordered
    align: bool = False

    def select(self, rows: Tensor) -> Self:
        """The state of these hypotheses, in this order; a row may be repeated."""
        own = map_leaves(lambda values: values.index_select(0, rows), self.own)
        return replace(self, sentence=self.sentence.index_select(0, rows), own=own)


class Best(NamedTuple):
    log_probabilities: Tensor  # [R, count], best first
    tokens: Tensor  # [R, count]
    of_wanted: Tensor  # the log-probabilities of the tokens [R, any] that were asked for


class Readout(NamedTuple):
    """A step whose output layer is yet to run, since the best few tokens cost less than all of them."""

    output: nn.Module
    features: Tensor
    attention: Tensor | None = None  # [R, L] over the source, if the room asked for it and the network has any

    def best(self, count: int, banned: Tensor, wanted: Tensor | None = None) -> Best:
        if wanted is None:
            wanted = banned.new_zeros(len(self.features), 0, dtype=torch.int64)
        return Best(*best_tokens(self.features, self.output, count, banned, wanted))

    def log_probabilities(self) -> Tensor:
        return log_probabilities(self.features, self.output)


class Decoder(nn.Module):
    """All that translating needs. `forward` is the whole teacher-forced pass, and gives what `output` reads."""

    output: nn.Module

    def forward(self, source: Sequences, target: Sequences) -> Tensor:
        raise NotImplementedError

    def start(self, source: Sequences, room: Room) -> State:
        """One hypothesis for each sentence."""
        raise NotImplementedError

    def step(self, tokens: Tensor, state: State) -> Readout:
        """Read one token for each hypothesis, and advance `state`."""
        raise NotImplementedError


class Network(Decoder):
    """A trainable model."""

    output: Linear
    design: Design
    memory_dtype: torch.dtype | None = None  # for keys and values while decoding, if not that of the weights

    def __init__(self, sizes: Sizes, embedding: int, tied: bool) -> None:
        super().__init__()
        self.sizes = sizes
        self.target_embedding = nn.Parameter(torch.empty(sizes.target, embedding))
        shared = (tied and sizes.joint) or sizes.vector
        self.source_embedding = self.target_embedding if shared else nn.Parameter(torch.empty(sizes.source, embedding))
        if sizes.vector:  # the norm keeps the vectors at the scale of embeddings, so that positions stay legible
            self.project = nn.Sequential(
                Linear(sizes.vector, embedding, True), Norm(embedding, False, False, 1e-5, embedding**-0.5)
            )

    @property
    def device(self) -> torch.device:
        return self.target_embedding.device

    def initialise(self) -> Self:
        """Draw first weights that keep each layer's output at about the scale of its input."""
        for module in self.modules():
            if isinstance(module, Linear):
                nn.init.normal_(module.weight, std=0.7 * module.weight.shape[1] ** -0.5)
        for embedding in (self.source_embedding, self.target_embedding):
            nn.init.normal_(embedding, std=embedding.shape[1] ** -0.5)
        return self

    def embed_source(self, source: Sequences) -> Tensor:
        if source.vectors is None:
            return self.source_embedding.index_select(0, source.tokens)
        return self.project(source.vectors.to(self.source_embedding.dtype))

    def embed_target(self, tokens: Tensor) -> Tensor:
        return self.target_embedding.index_select(0, tokens)

    def sentence_vectors(self, source: Sequences) -> Tensor:
        """[B, W] the encoder's summary of each sentence."""
        raise NotImplementedError
