"""The base of a user's own network, written in plain PyTorch over padded batches."""

from typing import Any

import torch
from torch import Tensor, nn

from tolka.backends.nested import leaves, map_leaves
from tolka.errors import TolkaError
from tolka.models.base import Network, Readout, Sizes, State
from tolka.models.layers.sequences import Sequences
from tolka.models.layout import Room
from tolka.settings import CustomDesign

Memory = Tensor | tuple[Any, ...]


class EncoderDecoder(Network):
    """Give it an `output`, the `nn.Linear` that scores the next token, and write `encode` and `decode`.

    B is the number of sentences, L the longest source, and T the longest target.
    """

    design: CustomDesign

    def __init__(self, design: CustomDesign, sizes: Sizes) -> None:
        super().__init__(design, sizes)
        if sizes.vector:
            raise TolkaError(
                f"{design.network} reads text. For pictures or vectors, subclass Recurrent or Transformer."
            )

    def encode(self, source: Tensor, padding: Tensor) -> Memory:
        """From tokens [B, L] to a tensor [B, ...], or a tuple of them. `padding` [B, L] is True past a source's end."""
        raise TolkaError(f"{self.design.network} needs a method encode(self, source, padding).")

    def decode(self, target: Tensor, memory: Any, padding: Tensor) -> Tensor | tuple[Tensor, Tensor | None]:
        """From the tokens so far [B, T] to what `output` reads after each of them, [B, T, any].

        The attention over the source may come second: [B, T, L], [B, heads, T, L] or [B, layers, heads, T, L].
        """
        raise TolkaError(f"{self.design.network} needs a method decode(self, target, memory, padding).")

    def _encoded(self, source: Sequences) -> tuple[Memory, Tensor]:
        padding = torch.arange(source.grid.shape[1], device=source.grid.device) >= source.lengths[:, None]
        memory = self.encode(source.pad(source.tokens), padding)
        if not all(isinstance(part, Tensor) and part.shape[:1] == padding.shape[:1] for part in leaves(memory)):
            raise TolkaError(
                f"{self.design.network}.encode must give a tensor, or a tuple of them, with the sentences first. "
                "The last state of an nn.GRU or nn.LSTM has its layers first: transpose it."
            )
        return memory, padding

    def _decoded(self, target: Tensor, memory: Memory, padding: Tensor) -> tuple[Tensor, Tensor | None]:
        """The features, and the attention as [B, layers, heads, T, L]."""
        decoded = self.decode(target, memory, padding)
        features, attention = decoded if isinstance(decoded, tuple) else (decoded, None)
        name, (count, steps), length = self.design.network, target.shape, padding.shape[1]
        if list(features.shape) != (wanted := [count, steps, self.output.weight.shape[1]]):
            raise TolkaError(
                f"{name}.decode gave the shape {list(features.shape)}, not {wanted}. Give what `output` reads, "
                "as [sentences, tokens, features], and make PyTorch's layers with batch_first=True."
            )
        if attention is None:
            return features, None
        if not (3 <= attention.ndim <= 5 and (len(attention), *attention.shape[-2:]) == (count, steps, length)):
            raise TolkaError(
                f"{name}.decode gave a second tensor of shape {list(attention.shape)}, not {[count, steps, length]}. "
                "Give the attention as [sentences, target tokens, source tokens], or the features alone."
            )
        return features, attention[(slice(None), *[None] * (5 - attention.ndim))]

    def forward(self, source: Sequences, target: Sequences) -> Tensor:
        return target.unpad(self._decoded(target.pad(target.tokens), *self._encoded(source))[0])

    def start(self, source: Sequences, room: Room) -> State[Tensor, tuple[Memory, Tensor]]:
        written = source.tokens.new_empty(len(source.numbers), 0)
        return State(source, source.numbers, written, self._encoded(source), room.align)

    def step(self, tokens: Tensor, state: State[Tensor, tuple[Memory, Tensor]]) -> Readout:
        """Each hypothesis is decoded afresh from its start, which spares the user a cache."""
        state.own = torch.cat([state.own, tokens[:, None]], 1)
        shared = map_leaves(lambda part: part.index_select(0, state.sentence), state.shared)
        features, attention = self._decoded(state.own, *shared)
        last = attention[..., -1, :].mean((1, 2)) if state.align and attention is not None else None
        return Readout(self.output, features[:, -1].contiguous(), last)

    def sentence_vectors(self, source: Sequences) -> Tensor:
        """The first tensor of the memory, averaged over the source if it has a row for each token."""
        memory, padding = self._encoded(source)
        first = leaves(memory)[0]
        if first.ndim == 3 and first.shape[1] == padding.shape[1]:
            return first.masked_fill(padding[..., None], 0).sum(1) / source.lengths[:, None]
        return first.reshape(len(first), -1, first.shape[-1]).mean(1)

    def attention_by_head(self, source: Sequences, target: Sequences) -> dict[str, Tensor]:
        attention = self._decoded(target.pad(target.tokens), *self._encoded(source))[1]
        return {} if attention is None else {"cross": attention[0]}

    def materialise(self) -> None:
        """Check the class's parts. Lazy layers, such as `nn.LazyLinear`, take their shapes from a first call."""
        attributes = vars(self).keys() | dict(self.named_children()).keys()
        for name in "forward", "start", "step":
            if name in attributes or getattr(type(self), name) is not getattr(EncoderDecoder, name):
                raise TolkaError(f"tolka makes {self.design.network}.{name} from encode and decode. Rename yours.")
        if not isinstance(getattr(self, "output", None), nn.Linear):
            raise TolkaError(f"{self.design.network} needs self.output = nn.Linear(features, sizes.target).")
        if any(map(nn.parameter.is_lazy, self.parameters())):
            tokens = torch.zeros(1, 1, dtype=torch.int64)
            with torch.no_grad():
                decoded = self.eval().decode(tokens, self.encode(tokens, tokens.bool()), tokens.bool())
                self.output(leaves(decoded)[0])
        if self.output.weight.shape[0] != self.sizes.target:
            raise TolkaError(f"{self.design.network}.output must have sizes.target outputs, one for each token.")
