"""Tiny random models and sentences, for tests by equivalence."""

import random

import torch

from tolka.models.base import Sizes
from tolka.models.presets import LAPTOP, build, design_for
from tolka.runtime.engine import Engine
from tolka.settings import Loading
from tolka.storage.loaded import Description, assemble
from tolka.text.vocabulary import END, START, UNKNOWN, Lexicon, Vocabulary

SIZES = Sizes(64, 64, True, 2)
VARIATIONS = {name: (name, {}) for name in LAPTOP} | {
    "post-norm": (
        "transformer",
        {"norm": "post", "layer_norm": True, "biases": True, "activation": "swish", "tied": False},
    ),
    "lstm-both-ways": ("lstm", {"bidirectional": "all", "context": "both", "tied": False}),
    "lstm-every": ("lstm", {"context": "every", "cell": "gru"}),
    "luong-dot": ("luong", {"attention": "dot", "input_feeding": False}),
    "luong-concat": ("luong", {"attention": "concat", "bridge": "tanh", "maxout": 16}),
}


def tiny_settings(name):
    arch, changes = VARIATIONS[name]
    small = (
        {"feed_forward": 48, "heads": 2, "encoder_layers": 2, "decoder_layers": 2}
        if arch == "transformer"
        else {"embedding": 16}
    )
    small |= {"maxout": 16} if "maxout" in LAPTOP[arch] else {}
    return arch, LAPTOP[arch] | {"width": 32} | small | changes


def tiny_network(name, sizes=SIZES, seed=0, **changes):
    torch.manual_seed(seed)
    arch, settings = tiny_settings(name)
    network = build(design_for(arch, settings | changes), sizes).initialise()
    with torch.no_grad():
        for weight in network.parameters():
            if weight.ndim == 1:  # zero biases and unit gains would hide mistakes
                weight += 0.2 * torch.randn_like(weight)
    return network.eval()


def sentences(count, seed=0, longest=20, size=64):
    draw = random.Random(seed)
    return [[draw.randrange(3, size) for _ in range(draw.randrange(1, longest))] + [0] for _ in range(count)]


def tiny_engine(*networks, **loading):
    pieces = [END, UNKNOWN, START, *(f" w{index}" for index in range(3, networks[0].sizes.target))]
    vocabulary = Vocabulary(Lexicon(pieces), Lexicon(pieces), 2)
    models = [loaded(network, vocabulary) for network in networks]
    return Engine(models, Loading(**{"device": "cpu"} | loading))


def loaded(network, vocabulary, **described):
    model = assemble(Description(design=network.design, **described), vocabulary, dict(network.named_parameters()))
    model.network = network
    return model
