"""Networks as a student would write them."""

import torch
import torch.nn.functional as F
from torch import nn

from tolka.models.custom import EncoderDecoder
from tolka.models.layers.attention import Attention
from tolka.models.recurrent import Recurrent
from tolka.models.transformer import Transformer


class Gru(EncoderDecoder):
    def __init__(self, design, sizes):
        super().__init__(design, sizes)
        self.read, self.written = nn.Embedding(sizes.source, design.width), nn.Embedding(sizes.target, design.width)
        self.encoder = nn.GRU(design.width, design.width, batch_first=True)
        self.decoder = nn.GRU(design.width, design.width, batch_first=True)
        self.ask = nn.MultiheadAttention(design.width, 2, batch_first=True)  # a name that the presets' files use too
        self.drop = nn.Dropout(design.dropout)
        self.output = nn.Linear(design.width, sizes.target)

    def encode(self, source, padding):
        return self.encoder(self.drop(self.read(source)))[0]

    def decode(self, target, memory, padding):
        states = self.decoder(self.drop(self.written(target)))[0]
        context, weights = self.ask(states, memory, memory, padding, average_attn_weights=False)
        return states + context, weights


class Odd(Gru):
    """Has no attention, and every kind of weight that the presets lack."""

    def __init__(self, design, sizes):
        super().__init__(design, sizes)
        self.read.requires_grad_(False)
        self.output.weight = self.written.weight
        self.gain, self.norm = nn.Parameter(torch.tensor(0.3)), nn.BatchNorm1d(design.width)
        self.late = nn.LazyLinear(design.width)
        self.register_buffer("shuffle", torch.randperm(design.width))

    def encode(self, source, padding):
        states = super().encode(source, padding)
        return self.norm(states[range(len(source)), (~padding).sum(1) - 1]), None

    def decode(self, target, memory, padding):
        states = self.decoder(self.written(target), memory[0][None])[0]
        return self.gain * self.late(states[..., self.shuffle])


class Cosine(Attention):
    def __init__(self, *sizes, **options):
        super().__init__(*sizes, **options)
        self.sharpness = nn.Parameter(torch.tensor(5.0))

    def score(self, queries, keys):
        return self.sharpness * F.normalize(queries, dim=-1) @ F.normalize(keys, dim=-1).mT


class CosineRecurrent(Recurrent):
    attention_class = Cosine


class CosineTransformer(Transformer):
    attention_class = Cosine
