"""The Transformer (Vaswani et al. 2017). Imported checkpoints are settings of it."""

import functools
import math
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor, nn

from tolka.models.base import Preset, Readout, Sizes, State
from tolka.models.layers.attention import Attention, Lineage, Reach
from tolka.models.layers.dropout import dropout
from tolka.models.layers.linear import Linear
from tolka.models.layers.norm import Norm
from tolka.models.layers.sequences import Sequences
from tolka.models.layout import Room
from tolka.settings import TransformerDesign


def _norm(design: TransformerDesign, wanted: bool, scale: float = 1.0) -> Norm | None:
    if not wanted:
        return None
    return Norm(design.width, design.layer_norm, design.layer_norm or design.norm_gains, design.epsilon, scale)


class AttentionBlock(nn.Module):
    """Multi-head attention with its residual connection (section 3.2)."""

    def __init__(self, design: TransformerDesign, attention: type[Attention], cross: bool) -> None:
        super().__init__()
        size = design.head_size or design.width // design.heads
        inner = design.heads * size
        if cross:
            self.query = Linear(design.width, inner, design.biases, _norm(design, design.norm == "pre"))
            self.key_value = Linear(design.width, 2 * inner, design.biases)
        else:
            self.query_key_value = Linear(design.width, 3 * inner, design.biases, _norm(design, design.norm == "pre"))
        self.is_cross = cross
        self.attention = attention(design.heads, size, size, size**-0.5 if design.scale_scores else 1.0)
        self.output = Linear(inner, design.width, design.biases, dropout=design.dropout)
        self.after = _norm(design, design.norm == "post")

    def forward(
        self, x: Tensor, memory: Tensor | None, reach: Reach, bias: Tensor | None = None, align: bool = False
    ) -> tuple[Tensor, Tensor | None]:
        asked = self.query(x) if self.is_cross else self.query_key_value(x)
        attended, weights = self.attention(asked, asked if memory is None else memory, reach, bias, align)
        x = self.output(attended, x)
        return self.after(x) if self.after else x, weights


class FeedForwardBlock(nn.Module):
    """Section 3.3."""

    def __init__(self, design: TransformerDesign) -> None:
        super().__init__()
        self.up = Linear(
            design.width, design.feed_forward, design.biases, _norm(design, design.norm == "pre"), design.activation
        )
        self.gate = Linear(design.width, design.feed_forward, design.biases, self.up.norm) if design.gated else None
        self.down = Linear(design.feed_forward, design.width, design.biases, dropout=design.dropout)
        self.after = _norm(design, design.norm == "post")

    def forward(self, x: Tensor) -> Tensor:
        x = self.down(self.up(x) * self.gate(x) if self.gate else self.up(x), x)
        return self.after(x) if self.after else x


class Layer(nn.Module):
    def __init__(self, design: TransformerDesign, attention: type[Attention], cross: bool) -> None:
        super().__init__()
        self.own = AttentionBlock(design, attention, cross=False)
        if cross:
            self.cross = AttentionBlock(design, attention, cross=True)
        self.feed_forward = FeedForwardBlock(design)


class DistanceBias(nn.Module):
    """T5's positions: a learnt bias for each head and bucket of distances, exact when near and logarithmic when far."""

    buckets: Tensor

    def __init__(self, design: TransformerDesign, causal: bool) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(design.distance_buckets, design.heads))
        ahead = torch.arange(-design.max_distance, design.max_distance + 1)
        count = design.distance_buckets if causal else design.distance_buckets // 2
        distance, exact = (-ahead).clamp(min=0) if causal else ahead.abs(), count // 2
        far = exact + (torch.log(distance / exact) / math.log(design.max_distance / exact) * (count - exact)).long()
        buckets = torch.where(distance < exact, distance, far.clamp(max=count - 1))
        self.register_buffer("buckets", buckets if causal else buckets + count * (ahead > 0), persistent=False)

    def forward(self) -> Tensor:
        return self.weight.index_select(0, self.buckets).T.contiguous()


@functools.cache
def _sinusoids(rows: int, width: int, fairseq: bool) -> Tensor:
    """Sines in the first half and cosines in the second (section 3.5, in Marian's order)."""
    exponents = np.linspace(0, 1, width // 2) if fairseq else np.arange(0, width, 2) / width
    angles = np.arange(rows)[:, None] / 10000**exponents
    return torch.from_numpy(np.hstack([np.sin(angles), np.cos(angles)])[:, :width].astype(np.float32))


class Memories(NamedTuple):
    """Keys and values for each layer of the decoder."""

    source: tuple[Tensor, ...]
    past: tuple[Tensor | None, ...]  # the cache; a whole pass needs none
    bias: Tensor | None


class Transformer(Preset):
    design: TransformerDesign
    encoder_positions: Tensor | None
    decoder_positions: Tensor | None

    def __init__(self, design: TransformerDesign, sizes: Sizes) -> None:
        super().__init__(design, sizes, design.width)
        relative = design.distance_buckets > 0
        for name in ("encoder_positions", "decoder_positions"):
            if design.positions == "learnt":
                self.register_parameter(name, nn.Parameter(torch.zeros(design.max_positions, design.width)))
            else:
                table = (
                    None if relative else _sinusoids(design.max_positions, design.width, design.positions == "fairseq")
                )
                self.register_buffer(name, table, persistent=False)
        self.encoder_embedding_norm = _norm(design, design.embedding_norm)
        self.decoder_embedding_norm = _norm(design, design.embedding_norm)
        self.encoder_bias = DistanceBias(design, causal=False) if relative else None
        self.decoder_bias = DistanceBias(design, causal=True) if relative else None
        layer = functools.partial(Layer, design, self.attention_class)
        self.encoder: list[Layer] = nn.ModuleList(layer(cross=False) for _ in range(design.encoder_layers))  # type: ignore[assignment]
        self.decoder: list[Layer] = nn.ModuleList(layer(cross=True) for _ in range(design.decoder_layers))  # type: ignore[assignment]
        self.encoder_norm = _norm(design, design.norm == "pre")
        last_norm = _norm(design, design.norm == "pre", design.width**-0.5 if design.scale_output else 1.0)
        self.output = Linear(design.width, sizes.target, design.output_bias, last_norm, gives_logits=True)
        if design.tied:
            self.output.weight = self.target_embedding
        # The layer before the last aligns best (Garg et al. 2019), unless a better one was measured.
        self.alignment_layer = (
            max(design.decoder_layers - 2, 0) if design.alignment_layer is None else design.alignment_layer
        )

    def initialise(self) -> Self:
        super().initialise()
        for name, weight in self.named_parameters():
            if name.endswith((".output.weight", "down.weight")):
                weight.data *= 0.3  # each layer starts close to the identity
        return self

    def _placed(self, x: Tensor, position: Tensor, table: Tensor | None, norm: Norm | None) -> Tensor:
        if self.design.scale_embeddings:
            x = x * self.design.width**0.5
        if table is not None:
            x = x + table[self.design.position_offset :].index_select(0, position)
        return dropout(norm(x) if norm else x, self.design.dropout if self.training else 0.0)

    def _encode(self, source: Sequences) -> Tensor:
        x = self._placed(
            self.embed_source(source), source.position, self.encoder_positions, self.encoder_embedding_norm
        )
        reach, bias = Reach.between(source, source), self.encoder_bias() if self.encoder_bias else None
        for layer in self.encoder:
            x = layer.feed_forward(layer.own(x, None, reach, bias)[0])
        return self.encoder_norm(x) if self.encoder_norm else x

    def _decode(self, x: Tensor, memories: Memories, past: Reach, source: Reach, align: bool = False) -> Readout:
        alignment = None
        for index, layer in enumerate(self.decoder):
            x, _ = layer.own(x, memories.past[index], past, memories.bias)
            x, weights = layer.cross(x, memories.source[index], source, None, align and index == self.alignment_layer)
            x = layer.feed_forward(x)
            alignment = alignment if weights is None else weights
        return Readout(self.output, x, alignment)

    def _memories(self, source: Sequences, room: Room | None = None) -> Memories:
        encoded, dtype = self._encode(source), self.memory_dtype if room else None
        sources = tuple(layer.cross.key_value(encoded).to(dtype) for layer in self.decoder)
        past = tuple(each.new_empty(room.slots, each.shape[1]) if room else None for each in sources)
        return Memories(sources, past, self.decoder_bias() if self.decoder_bias else None)

    def _placed_target(self, tokens: Tensor, position: Tensor) -> Tensor:
        return self._placed(self.embed_target(tokens), position, self.decoder_positions, self.decoder_embedding_norm)

    def forward(self, source: Sequences, target: Sequences) -> Tensor:
        x, past = self._placed_target(target.tokens, target.position), Reach.between(target, target, causal=True)
        return self._decode(x, self._memories(source), past, Reach.between(target, source)).features

    def start(self, source: Sequences, room: Room) -> State[Lineage, Memories]:
        return State(source, source.numbers, Lineage.new(source, room.steps), self._memories(source, room), room.align)

    def step(self, tokens: Tensor, state: State[Lineage, Memories]) -> Readout:
        state.own, past = state.own.extended()
        x = self._placed_target(tokens, past.position)
        return self._decode(x, state.shared, past, Reach.into(state.source, state.sentence), state.align)

    def sentence_vectors(self, source: Sequences) -> Tensor:
        encoded = self._encode(source) * source.real()[:, None]
        sums = encoded.new_zeros(len(source.lengths), encoded.shape[1]).index_add(0, source.sentence, encoded)
        return sums / source.lengths[:, None]

    def attention_layers(self) -> dict[str, list[Attention]]:
        return {
            "encoder": [layer.own.attention for layer in self.encoder],
            "decoder": [layer.own.attention for layer in self.decoder],
            "cross": [layer.cross.attention for layer in self.decoder],
        }
