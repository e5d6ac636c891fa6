"""What the runtime and the training loop know of a network."""

import itertools
import threading
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, Self, TypeVar

import torch
from torch import Tensor, nn

from tolka.backends.nested import map_leaves
from tolka.models.layers.attention import Attention, attend_by_head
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

    def __init__(self, design: Design, sizes: Sizes) -> None:
        super().__init__()
        self.design, self.sizes = design, sizes

    @property
    def device(self) -> torch.device:
        return self.output.weight.device

    def initialise(self) -> Self:
        """Draw the first weights of the layers that do not draw their own."""
        for module in self.modules():
            if isinstance(module, Linear):  # its output stays at about the scale of its input
                nn.init.normal_(module.weight, std=0.7 * module.weight.shape[1] ** -0.5)
        return self

    def stored_weights(self) -> dict[str, Tensor]:
        """All that a folder stores: each parameter once, and such buffers as a batch norm's."""
        lasting = self.state_dict().keys()
        return dict(self.named_parameters()) | {name: each for name, each in self.named_buffers() if name in lasting}

    def inner_matrices(self) -> list[nn.Parameter]:
        """The weights of the inner layers, which have no row for each token."""
        layers = (Linear, nn.Linear, nn.RNNBase, nn.RNNCellBase, nn.MultiheadAttention)
        inner = (layer for layer in self.modules() if isinstance(layer, layers) and layer is not self.output)
        return list(dict.fromkeys(each for layer in inner for each in layer.parameters(False) if each.ndim == 2))

    def sentence_vectors(self, source: Sequences) -> Tensor:
        """[B, W] the encoder's summary of each sentence."""
        raise NotImplementedError

    def attention_by_head(self, source: Sequences, target: Sequences) -> dict[str, Tensor]:
        """For one pair, [layers, heads, queries, keys] of each kind that it has: "encoder", "decoder" and "cross"."""
        raise NotImplementedError


class Preset(Network):
    """What the published systems share. A user's subclass may name an attention of their own."""

    attention_class = Attention

    def __init__(self, design: Design, sizes: Sizes, embedding: int) -> None:
        super().__init__(design, sizes)
        self.target_embedding = nn.Parameter(torch.empty(sizes.target, embedding))
        shared = (design.tied and sizes.joint) or sizes.vector
        self.source_embedding = self.target_embedding if shared else nn.Parameter(torch.empty(sizes.source, embedding))
        if sizes.vector:  # the norm keeps the vectors at the scale of embeddings, so that positions stay legible
            self.project = nn.Sequential(
                Linear(sizes.vector, embedding, True), Norm(embedding, False, False, 1e-5, embedding**-0.5)
            )

    def initialise(self) -> Self:
        super().initialise()
        for embedding in (self.source_embedding, self.target_embedding):
            nn.init.normal_(embedding, std=embedding.shape[1] ** -0.5)
        return self

    def embed_source(self, source: Sequences) -> Tensor:
        if source.vectors is None:
            return self.source_embedding.index_select(0, source.tokens)
        return self.project(source.vectors.to(self.source_embedding.dtype))

    def embed_target(self, tokens: Tensor) -> Tensor:
        return self.target_embedding.index_select(0, tokens)

    def attention_layers(self) -> dict[str, list[Attention]]:
        raise NotImplementedError

    def attention_by_head(self, source: Sequences, target: Sequences) -> dict[str, Tensor]:
        kinds, thread = self.attention_layers(), threading.get_ident()
        seen: dict[Attention, list[Tensor]] = defaultdict(list)  # a recurrent decoder asks once for each token

        def watch(layer: Any, arguments: tuple[Any, ...]) -> None:
            if threading.get_ident() == thread:  # others may be translating
                seen[layer].append(attend_by_head(layer, True, *arguments[:4])[1])

        with ExitStack() as hooks:
            for layer in itertools.chain(*kinds.values()):
                hooks.enter_context(layer.register_forward_pre_hook(watch))
            self(source, target)
        return {
            kind: torch.stack([torch.cat(seen[layer]).transpose(0, 1) for layer in layers])
            for kind, layers in kinds.items()
        }
