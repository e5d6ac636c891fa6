"""What the search and the training loop know of a model."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, Self

import torch
from torch import Tensor, nn

from tolka.backends.cpu.best import Best
from tolka.models.layers.linear import Linear
from tolka.models.layers.norm import Norm
from tolka.models.layers.sequences import Sequences
from tolka.settings import Design


class Sizes(NamedTuple):
    """What a model needs to know of its vocabulary."""

    source: int
    target: int
    joint: bool
    start: int  # the token that the decoder reads first
    vector: int = 0  # the numbers in each source vector, if the sources are not text


class Room(NamedTuple):
    """What a search will ask of a state."""

    rows: int  # the most hypotheses at one time
    steps: int
    align: bool = False


@dataclass
class State:
    """A decoder's memory of its hypotheses. It never lives on a module, so one model serves many threads."""

    source: Sequences
    sentence: Tensor  # [R] the source sentence of each hypothesis
    own: dict[str, Tensor]  # [R, ...] each
    shared: dict[str, Tensor]  # never reordered
    align: bool = False

    def select(self, rows: Tensor) -> Self:
        """The state of these hypotheses, in this order; a row may be repeated."""
        own = {name: values.index_select(0, rows) for name, values in self.own.items()}
        return replace(self, sentence=self.sentence.index_select(0, rows), own=own)


class Prediction(Protocol):
    """The next token of each hypothesis."""

    @property
    def attention(self) -> Tensor | None:
        """[R, L] over the source, if the room asked for it and the model has any."""

    def best(self, count: int, banned: Tensor) -> Best: ...

    def log_probabilities(self) -> Tensor:
        """[R, V]"""


class Model(Protocol):
    """All that the search knows. The state is the model's own affair, but for its `select(rows)`."""

    @property
    def aligns(self) -> bool: ...

    @property
    def device(self) -> torch.device: ...

    def start(self, source: Sequences, room: Room) -> Any: ...

    def step(self, tokens: Tensor, state: Any) -> Prediction: ...


@dataclass
class Readout:
    """A prediction whose output layer is yet to run, since the best few tokens cost less than all of them."""

    output: Linear
    features: Tensor
    attention: Tensor | None = None

    def best(self, count: int, banned: Tensor) -> Best:
        return self.output.best(self.features, count, banned)

    def log_probabilities(self) -> Tensor:
        logits = self.output(self.features)
        return logits.log_softmax(1, dtype=torch.promote_types(logits.dtype, torch.float32))


class Network(nn.Module):
    """A trainable model. `forward` is the whole teacher-forced pass, and gives what `output` reads."""

    output: Linear
    design: Design
    aligns: bool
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

    def forward(self, source: Sequences, target: Sequences) -> Tensor:
        raise NotImplementedError

    def start(self, source: Sequences, room: Room) -> State:
        """One hypothesis for each sentence."""
        raise NotImplementedError

    def step(self, tokens: Tensor, state: State) -> Readout:
        """Read one token for each hypothesis, and advance `state`."""
        raise NotImplementedError

    def sentence_vectors(self, source: Sequences) -> Tensor:
        """[B, W] the encoder's summary of each sentence."""
        raise NotImplementedError
