"""Each preset against its paper's equations, written out for one sentence with nothing from tolka but the weights."""

import math

import pytest
import torch
from tiny import SIZES, tiny_network

from tolka.errors import TolkaError
from tolka.models.base import Sizes
from tolka.models.layers.sequences import Sequences
from tolka.models.layout import Room
from tolka.models.presets import LAPTOP, build, design_for, preset

SOURCE, TARGET = [7, 21, 9, 40, 13, 0], [SIZES.start, 5, 33, 18]
cat, stack, tanh, sigmoid = torch.cat, torch.stack, torch.tanh, torch.sigmoid


class Paper:
    def __init__(self, network):
        self.w = network.state_dict()
        table = self.w["target_embedding"]
        self.x, self.y = ([table[token] * math.sqrt(table.shape[1]) for token in side] for side in (SOURCE, TARGET))

    def W(self, name, *parts):
        return self.w[f"{name}.weight"] @ cat(parts) + self.w.get(f"{name}.bias", 0)

    def gru(self, name, x, h):
        (xr, xz, xn), (hr, hz, hn) = self.W(f"{name}.from_input", x).chunk(3), self.W(f"{name}.from_state", h).chunk(3)
        z = sigmoid(xz + hz)
        return z * h + (1 - z) * tanh(xn + sigmoid(xr + hr) * hn)

    def lstm(self, name, x, state):
        i, f, g, o = (self.W(f"{name}.from_input", x) + self.W(f"{name}.from_state", state[0])).chunk(4)
        c = sigmoid(f) * state[1] + sigmoid(i) * tanh(g)
        return sigmoid(o) * tanh(c), c

    def read(self, cell, name, xs):
        zero = torch.zeros(self.w[f"{name}.from_state.weight"].shape[1])
        states = [zero if cell == self.gru else (zero, zero)]
        for x in xs:
            states.append(cell(name, x, states[-1]))
        return states[1:]

    def deep_lstm(self, xs, layers):
        lasts = []
        for layer in range(layers):
            states = self.read(self.lstm, f"encoder.{layer}.onward", xs)
            xs, lasts = [h for h, _ in states], [*lasts, states[-1]]
        return xs, lasts

    def additive(self, s, hs):
        e = stack([self.w["attention.vector"][0] @ tanh(self.W("query", s) + self.W("keys", h)) for h in hs])
        return e.softmax(0) @ stack(hs)

    def maxout(self, s, c, y):
        return self.W("output", self.W("readout", s, c, y).view(2, -1).amax(0))

    def thought_vectors(self, xs, layers):
        _, states = self.deep_lstm(xs, layers)
        for x in self.y:
            for layer in range(layers):
                states[layer] = self.lstm(f"decoder.{layer}", x, states[layer])
                x = states[layer][0]
            yield self.W("output", self.W("narrow", x))

    def preset_lstm(self):
        return self.thought_vectors(self.x, 1)

    def preset_sutskever(self):
        return self.thought_vectors(self.x[::-1], 2)

    def preset_cho(self):
        c = tanh(self.W("summarise", self.read(self.gru, "encoder.0.onward", self.x)[-1]))
        s = tanh(self.W("bridge", c))
        for y in self.y:
            s = self.gru("decoder.0", cat([y, c]), s)
            yield self.maxout(s, c, y)

    def preset_bahdanau(self):
        backward = self.read(self.gru, "encoder.0.backward", self.x[::-1])[::-1]
        hs = [cat(pair) for pair in zip(self.read(self.gru, "encoder.0.onward", self.x), backward, strict=True)]
        s = tanh(self.W("bridge", backward[0]))
        for y in self.y:
            c = self.additive(s, hs)
            s = self.gru("decoder.0", cat([y, c]), s)
            yield self.maxout(s, c, y)

    def preset_luong(self, score=lambda self, s, hs: stack([s @ self.W("keys", h) for h in hs]).softmax(0) @ stack(hs)):
        hs, states = self.deep_lstm(self.x[::-1], 2)
        a = torch.zeros(32)
        for y in self.y:
            states[0] = self.lstm("decoder.0", cat([y, a]), states[0])
            states[1] = self.lstm("decoder.1", states[0][0], states[1])
            a = tanh(self.W("combine", score(self, states[1][0], hs), states[1][0]))
            yield self.W("output", self.W("narrow", a))

    def preset_gnmt(self):
        both = (
            self.read(self.lstm, "encoder.0.onward", self.x),
            self.read(self.lstm, "encoder.0.backward", self.x[::-1])[::-1],
        )
        second = [
            h
            for h, _ in self.read(
                self.lstm, "encoder.1.onward", [cat([f[0], b[0]]) for f, b in zip(*both, strict=True)]
            )
        ]
        hs = [h + x for (h, _), x in zip(self.read(self.lstm, "encoder.2.onward", second), second, strict=True)]
        states = [(torch.zeros(32), torch.zeros(32))] * 3
        for x in self.y:
            c = self.additive(states[0][0], hs)
            for layer in range(3):
                states[layer] = self.lstm(f"decoder.{layer}", cat([x, c]), states[layer])
                x = states[layer][0] + (x if layer == 2 else 0)
            yield self.W("output", self.W("narrow", x, c))

    def preset_transformer(self):
        def norm(x):
            return x / (x.square().mean() + 1e-5).sqrt()

        def heads(name, q, kvs):
            k, v = stack(kvs).view(len(kvs), 2, 2, 16).unbind(1)
            return self.W(f"{name}.output", *((k[:, h] @ q.view(2, 16)[h] / 4).softmax(0) @ v[:, h] for h in range(2)))

        def layer(name, xs, memory=None):
            asked = [self.W(f"{name}.own.query_key_value", x) for x in xs]
            for i, x in enumerate(xs):
                x = norm(x + heads(f"{name}.own", asked[i][:32], [a[32:] for a in asked[: i + 1 if memory else None]]))
                if memory:
                    x = norm(
                        x
                        + heads(
                            f"{name}.cross",
                            self.W(f"{name}.cross.query", x),
                            [self.W(f"{name}.cross.key_value", h) for h in memory],
                        )
                    )
                yield norm(x + self.W(f"{name}.feed_forward.down", self.W(f"{name}.feed_forward.up", x).relu()))

        rates = 10000 ** (-torch.arange(16) / 16)
        xs, ys = (
            [e + cat([(p * rates).sin(), (p * rates).cos()]) for p, e in enumerate(side)] for side in (self.x, self.y)
        )
        hs = list(layer("encoder.1", list(layer("encoder.0", xs))))
        return (self.W("output", y) for y in layer("decoder.1", list(layer("decoder.0", ys, hs)), hs))


@torch.no_grad()
def check(network, expected):
    state = network.start(Sequences.of([SOURCE]), Room(1, len(TARGET)))
    for token, logits in zip(TARGET, expected, strict=True):
        torch.testing.assert_close(
            network.step(torch.tensor([token]), state).log_probabilities()[0], logits.log_softmax(0), atol=1e-4, rtol=0
        )


@pytest.mark.parametrize("name", LAPTOP)
def test_preset_follows_its_equations(name):
    network = tiny_network(name)
    check(network, getattr(Paper(network), f"preset_{name}")())


@pytest.mark.parametrize(
    ("attention", "score"),
    [("dot", lambda _, s, hs: (stack(hs) @ s).softmax(0) @ stack(hs)), ("concat", Paper.additive)],
)
def test_luongs_other_scores(attention, score):
    network = tiny_network("luong", attention=attention)
    check(network, Paper(network).preset_luong(score))


def lstm(inputs, units):
    return 4 * units * (inputs + units + 1)


def gru(inputs, units):
    return 3 * units * (inputs + units + 2)


def dense(inputs, outputs):
    return (inputs + 1) * outputs


PAPER_PARAMETERS = {  # 384 million for Sutskever's, as the paper says; 63 million for the Transformer's stated 65
    "cho": 2 * 15_000 * 100
    + gru(100, 1000)
    + 2 * dense(1000, 1000)
    + gru(1100, 1000)
    + dense(2100, 1000)
    + dense(500, 15_000),
    "sutskever": 240_000 * 1000 + 8 * lstm(1000, 1000) + dense(1000, 80_000),
    "bahdanau": 2 * 30_000 * 620
    + 2 * gru(620, 1000)
    + dense(1000, 1000)
    + 1000**2
    + dense(2000, 1000)
    + 1000
    + gru(2620, 1000)
    + dense(3620, 1000)
    + dense(500, 30_000),
    "luong": 2 * 50_000 * 1000 + 7 * lstm(1000, 1000) + lstm(2000, 1000) + 1000**2 + 2000 * 1000 + dense(1000, 50_000),
    "gnmt": 2 * 32_000 * 1024
    + 8 * lstm(1024, 1024)
    + 9 * lstm(2048, 1024)
    + 1024**2
    + dense(1024, 1024)
    + 1024
    + dense(2048, 32_000),
    "transformer": 37_000 * 512 + 18 * 4 * dense(512, 512) + 12 * (dense(512, 2048) + dense(2048, 512)) + 30 * 1024,
}


@pytest.mark.parametrize("name", PAPER_PARAMETERS)
def test_paper_size(name):
    settings = preset(name, "paper")
    sizes = Sizes(
        settings["vocabulary"], settings.get("target_vocabulary", settings["vocabulary"]), "tokens" not in settings, 2
    )
    assert (
        sum(weight.numel() for weight in build(design_for(name, settings), sizes).parameters())
        == PAPER_PARAMETERS[name]
    )


@pytest.mark.parametrize(
    ("arch", "change", "reason"),
    [
        ("gnmt", {"attention": "none"}, "never sees the source"),
        ("cho", {"attention": "dot"}, "already gives a context"),
        ("lstm", {"input_feeding": True}, "Input feeding"),
        ("lstm", {"decoder_layers": 2}, "copies the state"),
        ("lstm", {"residual": True}, "third layer"),
        ("lstm", {"heads": 2}, "not a part"),
        ("transformer", {"cell": "gru"}, "not a part"),
        ("transformer", {"heads": 5}, "cannot be shared"),
    ],
)
def test_senseless_combinations_are_refused(arch, change, reason):
    with pytest.raises(TolkaError, match=reason):
        design_for(arch, LAPTOP[arch] | change)
