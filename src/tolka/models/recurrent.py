"""The recurrent encoder-decoder. Its settings span Cho's, Sutskever's, Bahdanau's and Luong's systems and GNMT."""

from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn

from tolka.models.base import Preset, Readout, Sizes, State
from tolka.models.layers.attention import Attention, Reach, memory_for_loop
from tolka.models.layers.cells import gru, lstm
from tolka.models.layers.dropout import dropout
from tolka.models.layers.linear import Linear
from tolka.models.layers.sequences import Sequences, over_time
from tolka.models.layout import Room
from tolka.settings import RecurrentDesign

Hidden = tuple[Tensor, ...]  # a GRU's (h,) or an LSTM's (h, c)
Layers = Mapping[nn.Module, Callable[[Tensor], Tensor]]  # linear layers in their form for one loop
FIRST_RESIDUAL = 2  # GNMT, section 3.1: from the third layer up


class Carried(NamedTuple):
    """From one step of the decoder to the next."""

    hidden: tuple[Hidden, ...]  # of each layer
    summary: Tensor | None  # of the source, if it enters at every step
    fed: Tensor | None  # Luong's attentional state


class Cell(nn.Module):
    def __init__(self, kind: str, inputs: int, width: int) -> None:
        super().__init__()
        self.width, self.parts = width, 2 if kind == "lstm" else 1
        gates = (2 + self.parts) * width
        self.from_input = Linear(inputs, gates, bias=True)
        self.from_state = Linear(width, gates, bias=kind == "gru")  # only under a GRU's reset does a second bias differ

    def advance(self, from_input: Tensor, from_state: Tensor, hidden: Hidden) -> Hidden:
        return lstm(from_input, from_state, hidden[1]) if self.parts == 2 else (gru(from_input, from_state, hidden[0]),)

    def forward(self, x: Tensor, sentences: Sequences) -> tuple[Tensor, Hidden]:
        """Read whole sentences: the output at every token, and each sentence's last state."""
        from_state = self.from_state.in_loop()

        def step(from_input: Tensor, hidden: Hidden) -> tuple[Hidden, Hidden]:
            hidden = self.advance(from_input, from_state(hidden[0]), hidden)
            return hidden, hidden

        first = (x.new_zeros(sentences.lengths.shape[0], self.width),) * self.parts
        parts = over_time(self.from_input(x), sentences, first, step)
        return parts[0], tuple(map(sentences.last, parts))


class EncoderLayer(nn.Module):
    def __init__(self, design: RecurrentDesign, inputs: int, both_ways: bool) -> None:
        super().__init__()
        width = (design.direction_width or design.width // 2) if both_ways else design.width
        self.width = 2 * width if both_ways else width
        self.onward = Cell(design.cell, inputs, width)
        self.backward = Cell(design.cell, inputs, width) if both_ways else None

    def forward(self, x: Tensor, sentences: Sequences) -> tuple[Tensor, Hidden]:
        out, last = self.onward(x, sentences)
        if not self.backward:
            return out, last
        back, first = self.backward(sentences.reverse(x), sentences)
        return torch.cat([out, sentences.reverse(back)], 1), tuple(
            torch.cat(pair, 1) for pair in zip(last, first, strict=True)
        )


class Recurrent(Preset):
    design: RecurrentDesign

    def __init__(self, design: RecurrentDesign, sizes: Sizes) -> None:
        super().__init__(design, sizes, design.embedding)
        width = design.width
        self.aligns = design.aligns
        self.asks_first = design.attention == "additive"  # with the previous state, and not the current one
        self.asks_last = self.aligns and not self.asks_first

        self.encoder = nn.ModuleList()
        encoded = design.embedding
        for index in range(design.encoder_layers):
            layer = EncoderLayer(
                design, encoded, design.bidirectional == "all" or (design.bidirectional == "bottom" and not index)
            )
            self.encoder.append(layer)
            encoded = layer.width

        # Bahdanau's first state comes from the backward direction alone, which has just read the first word.
        self.backward_only = self.aligns and layer.backward is not None
        summary, squashed = encoded // 2 if self.backward_only else encoded, design.bridge == "tanh"
        self.summarise = Linear(summary, width, True, activation="tanh") if squashed and not self.aligns else None
        summary = width if self.summarise else summary
        bridged = squashed and design.context in ("first", "both")
        self.bridge = Linear(summary, design.decoder_layers * width, True, activation="tanh") if bridged else None

        if self.aligns:
            additive = design.attention in ("additive", "concat")
            self.query = Linear(width, width) if additive else None
            self.keys = None if design.attention == "dot" else Linear(encoded, width, bias=additive)
            self.attention = self.attention_class(1, width, encoded, additive=additive)
        context = encoded if self.asks_first else summary if design.context in ("every", "both") else 0
        bottom = design.embedding + (width if design.input_feeding else 0)
        inputs = [bottom] + [width] * (design.decoder_layers - 1)
        self.decoder: list[Cell] = nn.ModuleList(Cell(design.cell, size + context, width) for size in inputs)  # type: ignore[assignment]
        self.combine = Linear(encoded + width, width, activation="tanh") if self.asks_last else None

        features, self.readout = width + context, None
        if design.maxout:
            self.readout, features = Linear(features + design.embedding, 2 * design.maxout, bias=True), design.maxout
        self.narrow = Linear(features, design.embedding) if design.tied and features != design.embedding else None
        features = design.embedding if self.narrow else features
        self.output = Linear(features, sizes.target, bias=design.output_bias or not design.tied, gives_logits=True)
        if design.tied:
            self.output.weight = self.target_embedding

    def initialise(self) -> Self:
        for cell in self.modules():
            if isinstance(cell, Cell) and cell.parts == 2 and cell.from_input.bias is not None:
                nn.init.ones_(cell.from_input.bias[cell.width : 2 * cell.width])  # an LSTM starts out remembering
        if self.aligns and self.attention.vector is not None:
            nn.init.normal_(self.attention.vector, std=self.design.width**-0.5)
        return super().initialise()

    def _drop(self, x: Tensor) -> Tensor:
        return dropout(x, self.design.dropout if self.training else 0.0)

    def _scaled(self, embedded: Tensor) -> Tensor:
        return self._drop(embedded * self.design.embedding**0.5)

    def _encode(self, source: Sequences) -> tuple[Tensor, list[Hidden]]:
        """The top layer's output at each token, and every layer's last state."""
        reverse = source.reverse if self.design.reverse_source else lambda x: x
        x, lasts = self._scaled(reverse(self.embed_source(source))), []
        for index, layer in enumerate(self.encoder):
            out, last = layer(self._drop(x) if index else x, source)
            x = out + x if self.design.residual and index >= FIRST_RESIDUAL else out
            lasts.append(last)
        return reverse(x), lasts

    def start(self, source: Sequences, room: Room | None = None) -> State[Carried, Tensor | None]:
        design, (encoded, lasts) = self.design, self._encode(source)
        summary = lasts[-1][0].chunk(2, 1)[1].contiguous() if self.backward_only else lasts[-1][0]
        summary = self.summarise(summary) if self.summarise else summary
        zeros = summary.new_zeros(summary.shape[0], design.width)
        firsts: list[Hidden] = [(zeros, zeros)] * design.decoder_layers
        if self.bridge:
            firsts = [(part.contiguous(), zeros) for part in self.bridge(summary).split(design.width, 1)]
        elif design.context in ("first", "both"):
            firsts = lasts[-design.decoder_layers :]
        hidden = tuple(first[: self.decoder[0].parts] for first in firsts)
        own = Carried(
            hidden, summary if design.context in ("every", "both") else None, zeros if design.input_feeding else None
        )
        memory = None
        if self.aligns:
            memory = torch.cat([self.keys(encoded) if self.keys else encoded, encoded], 1)
            memory = memory_for_loop(memory.to(self.memory_dtype))
        return State(source, source.numbers, own, memory, bool(room and room.align))

    def _loop_layers(self) -> Layers:
        inner = [layer for cell in self.decoder for layer in (cell.from_input, cell.from_state)]
        return {layer: layer.in_loop() for layer in [*inner, self.combine, self.aligns and self.query] if layer}

    def _advance(
        self, embedded: Tensor, own: Carried, state: State, layers: Layers
    ) -> tuple[Tensor, Carried, Tensor | None]:
        """One step: the top state joined with the context that goes with it, what is carried on, and the attention."""

        def attend(query: Tensor) -> tuple[Tensor, Tensor | None]:
            query = layers[self.query](query) if self.query else query
            return self.attention(query, state.shared, Reach.into(state.source, state.sentence), align=state.align)

        context, weights = attend(own.hidden[0][0]) if self.asks_first else (own.summary, None)
        x, hiddens = _join(embedded, own.fed), []
        for index, (cell, hidden) in enumerate(zip(self.decoder, own.hidden, strict=True)):
            from_input = layers[cell.from_input](_join(self._drop(x) if index else x, context))
            hidden = cell.advance(from_input, layers[cell.from_state](hidden[0]), hidden)
            hiddens.append(hidden)
            x = hidden[0] + x if self.design.residual and index >= FIRST_RESIDUAL else hidden[0]
        if self.combine:
            attended, weights = attend(x)
            x = layers[self.combine](_join(attended, x))
        return (
            _join(x, context),
            Carried(tuple(hiddens), own.summary, x if self.design.input_feeding else None),
            weights,
        )

    def _read_out(self, x: Tensor, embedded: Tensor) -> Tensor:
        x = self._drop(x)
        if self.readout:
            first, second = self.readout(_join(x, embedded)).chunk(2, 1)
            x = second + torch.relu(first - second)  # the larger of the two, with a cheaper gradient than `maximum`
        return self.narrow(x) if self.narrow else x

    def forward(self, source: Sequences, target: Sequences) -> Tensor:
        state, embedded = self.start(source), self._scaled(self.embed_target(target.tokens))
        layers = self._loop_layers()

        def step(rows: Tensor, own: Carried) -> tuple[list[Tensor], Carried]:
            x, own, _ = self._advance(rows, own, state, layers)
            return [x], own

        return self._read_out(over_time(embedded, target, state.own, step)[0], embedded)

    def step(self, tokens: Tensor, state: State[Carried, Tensor | None]) -> Readout:
        embedded = self._scaled(self.embed_target(tokens))
        x, state.own, weights = self._advance(embedded, state.own, state, self._loop_layers())
        return Readout(self.output, self._read_out(x, embedded), weights)

    def sentence_vectors(self, source: Sequences) -> Tensor:
        return self._encode(source)[1][-1][0]

    def attention_layers(self) -> dict[str, list[Attention]]:
        return {"cross": [self.attention]} if self.aligns else {}


def _join(first: Tensor, second: Tensor | None) -> Tensor:
    return first if second is None else torch.cat([first, second], 1)
