"""Trying a user's network on a few sentences, to find the mistakes that a falling loss would hide."""

import hashlib
import logging
import random

import torch
from torch import Tensor

from tolka.errors import TolkaError
from tolka.models.base import Network, Sizes
from tolka.models.layers.sequences import Sequences
from tolka.models.layout import Room
from tolka.models.presets import build
from tolka.settings import Design

log = logging.getLogger(__name__)
SIZES = Sizes(64, 64, True, 2)
SOURCE_LENGTHS, STEPS = (3, 11, 6, 9, 4), 7  # no two dimensions alike, so that none passes for another
LONGEST = 1  # the source that has no padding
TOLERANCE = 1e-3  # of the features' spread


@torch.no_grad()
def check_network(design: Design) -> str:
    """Gives a digest of the network's shapes and results, which tells a class from its edited self."""
    draw = random.Random(0)
    sources = [draw.choices(range(3, SIZES.source), k=length) for length in SOURCE_LENGTHS]
    targets = [draw.choices(range(3, SIZES.target), k=STEPS) for _ in sources]
    with torch.random.fork_rng([]):
        torch.default_generator.manual_seed(0)
        network = build(design, SIZES).initialise().eval()
        whole, again = (network(Sequences.of(sources), Sequences.of(targets)) for _ in range(2))
        stepped = _stepped(network, sources, targets)
        alone = [
            network(Sequences.of([source]), Sequences.of([target]))
            for source, target in zip(sources, targets, strict=True)
        ]
    name = design.network
    if not whole.isfinite().all():
        raise TolkaError(f"{name} gives numbers that are not finite. Is a mask the wrong way round?")
    if _differ(whole, again):
        raise TolkaError(f"{name} gives another result each time in eval mode. Use nn.Dropout, or ask self.training.")
    if _differ(whole.split(STEPS)[LONGEST], alone[LONGEST]):
        raise TolkaError(f"{name} lets the sentences of a batch affect each other. Is batch_first=True missing?")
    if _differ(whole, stepped):
        raise TolkaError(
            f"{name} gives other results token by token than for a whole target, so it could not translate as it "
            "learnt. What it gives for a token must not depend on later ones: is a causal mask missing?"
        )
    if _differ(whole, torch.cat(alone)):
        log.warning(
            f"{name} gives a sentence other results in a batch than alone, so its translations will depend on their "
            "neighbours. Is the source's padding masked, or packed away?"
        )
    shapes = [(key, list(weight.shape), weight.requires_grad) for key, weight in network.stored_weights().items()]
    spreads = [f"{part.std():.4g}" for part in (whole, whole.diff(dim=0))]
    return hashlib.blake2b(repr((name, shapes, spreads)).encode(), digest_size=8).hexdigest()


def _stepped(network: Network, sources: list[list[int]], targets: list[list[int]]) -> Tensor:
    state = network.start(Sequences.of(sources), Room(len(sources), STEPS))
    steps = [network.step(tokens, state).features for tokens in torch.tensor(targets).T.contiguous()]
    return torch.stack(steps, 1).flatten(0, 1)


def _differ(one: Tensor, other: Tensor) -> bool:
    return not (one - other).abs().max() <= TOLERANCE * one.std()
