"""Fine-tuning a large model in little memory, by low-rank adapters (Hu et al. 2022) and a shortlist of its tokens.

The weight matrices are frozen, and each learns a correction of low rank. Of a vocabulary made for hundreds of languages
a corpus uses a few per cent, so the network that is trained has those tokens alone, and their embeddings are tuned.
"""

import functools
import statistics
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from tolka.corpus.store import TokenStore
from tolka.models.base import Network
from tolka.models.layers.dropout import dropout
from tolka.models.layers.linear import ACTIVATIONS, Linear
from tolka.models.layers.loss import IGNORED
from tolka.models.presets import build
from tolka.text.vocabulary import MULTIPLE

BY_TOKEN = {"source_embedding", "target_embedding", "output.weight", "output.bias"}  # weights with a row for each
# With these, the rate that suits all of a model's weights moves an adapter as usual practice does: at ten times that
# rate, with alpha 32, from weights of deviation (3 * inputs) ** -0.5.
FIRST_SIZE, GAIN = 0.1, 185.0
EVERY, ROWS = 8, 128  # one label in so many meets the whole vocabulary, and so many of them at a time
NEVER = -1e4  # a logit


def weight_scale(network: Network) -> float:
    """The usual size of a weight, which differs tenfold between families of model."""
    return statistics.median(
        each.detach()[:64].std().item() for each in [*network.inner_matrices(), network.output.weight]
    )


class Adapted(nn.Module):
    """A `Linear` whose weight is frozen, and has `gain * up @ down` added to it."""

    def __init__(self, layer: Linear, rank: int, scale: float, generator: torch.Generator) -> None:
        super().__init__()
        outputs, inputs = layer.weight.shape
        self.norm, self.activation, self.dropout = layer.norm, layer.activation, layer.dropout
        self.frozen, self.down, self.up = Linear(inputs, outputs), Linear(inputs, rank), Linear(rank, outputs)
        self.frozen.weight, self.frozen.bias = layer.weight, layer.bias
        self.frozen.weight.requires_grad = False
        nn.init.normal_(self.down.weight, std=FIRST_SIZE * scale, generator=generator)
        nn.init.zeros_(self.up.weight)
        self.gain = GAIN / (rank * inputs**0.5 * FIRST_SIZE * scale)

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        if self.norm:
            x = self.norm(x)
        x = self.frozen(x, self.up(self.gain * self.down(x)))
        return dropout(ACTIVATIONS[self.activation](x), self.dropout if self.training else 0.0, residual)


class Shortlist(nn.Module):
    """The tokens that a corpus uses, and the frozen output weights of all the others."""

    def __init__(self, tokens: Tensor, output: Linear) -> None:
        super().__init__()
        self.numbers = np.zeros(len(output.weight), np.int64)  # each token's place in the shortlist
        self.numbers[tokens.numpy()] = np.arange(len(tokens))
        self.known = np.isin(np.arange(len(output.weight)), tokens.numpy())
        bias = torch.zeros(len(output.weight)) if output.bias is None else output.bias.detach()
        self.weight = nn.Parameter(output.weight.detach(), requires_grad=False)
        self.bias = nn.Parameter(bias.index_fill(0, tokens, NEVER), requires_grad=False)

    def missing_loss(self, output: Linear, features: Tensor, labels: Tensor) -> Tensor:
        """What the other tokens would add to the cross-entropy. Without it, nothing would make them less likely.

        In training it is estimated from a few labels, which saves most of the output layer's cost.
        """
        every, total = EVERY if output.training else 1, features.new_zeros((), dtype=torch.float32)
        for x, answers in zip(features[::every].contiguous().split(ROWS), labels[::every].split(ROWS), strict=True):
            listed = output(x).float().logsumexp(1)
            others = F.linear(output.norm(x) if output.norm else x, self.weight, self.bias).float().logsumexp(1)
            total = total + (F.softplus(others - listed) * (answers != IGNORED)).sum()
        return every * total


class Adapters:
    def __init__(self, whole: Network, stores: Iterable[TokenStore], rank: int, seed: int) -> None:
        """`network` is the one to train. It shares its frozen weights with `whole`, whose vocabulary is joint."""
        self._whole = {name: weight.detach() for name, weight in whole.named_parameters()}
        self._tokens = _used_tokens(stores, whole.sizes.start, whole.sizes.target)
        self.shortlist = Shortlist(self._tokens, whole.output)
        count, start = len(self._tokens), int(self.shortlist.numbers[whole.sizes.start])
        self.network = build(whole.design, whole.sizes._replace(source=count, target=count, start=start))
        self._parameters = dict(self.network.named_parameters())
        for name, parameter in self._parameters.items():
            parameter.data = self._whole[name][self._tokens] if name in BY_TOKEN else self._whole[name]
        self._layers: dict[str, Adapted] = {}
        scale, generator = weight_scale(whole), torch.Generator().manual_seed(seed)
        for name, layer in list(self.network.named_modules()):
            if isinstance(layer, Linear) and layer is not self.network.output:
                self._layers[f"{name}.weight"] = Adapted(layer, rank, scale, generator)
                self.network.set_submodule(name, self._layers[f"{name}.weight"])

    def merged(self, trained: Mapping[str, Tensor], lastly: bool) -> Mapping[str, Tensor]:
        """The whole network's weights, from those of `network` that are not frozen. They hold until the next call.

        There is no room for a second copy. So a matrix is made each time that it is read or, if training is over
        (`lastly`), takes the place of the frozen one.
        """
        value = {parameter: trained.get(name, parameter) for name, parameter in self.network.named_parameters()}

        def weight(name: str) -> Tensor:
            if layer := self._layers.get(name):
                add = self._whole[name].addmm_ if lastly else self._whole[name].addmm
                return add(value[layer.up.weight], value[layer.down.weight], alpha=layer.gain)
            if name in BY_TOKEN:  # training never reads these rows of it
                return self._whole[name].index_copy_(0, self._tokens, value[self._parameters[name]])
            return value[self._parameters[name]]

        return {name: weight(name) for name in self._whole} if lastly else _OnDemand(self._whole.keys(), weight)


class _OnDemand(Mapping[str, Tensor]):
    def __init__(self, names: Collection[str], make: Callable[[str], Tensor]) -> None:
        self._names, self._make = names, functools.lru_cache(1)(make)  # a reader takes one in many blocks of rows

    def __len__(self) -> int:
        return len(self._names)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __getitem__(self, name: str) -> Tensor:
        return self._make(name)


def _used_tokens(stores: Iterable[TokenStore], start: int, size: int) -> Tensor:
    """With enough others to fill the kernels' vectors."""
    used = np.arange(size) == start
    for store in stores:
        used[store.tokens] = True
    used[np.flatnonzero(~used)[: -used.sum() % MULTIPLE]] = True
    return torch.from_numpy(np.flatnonzero(used))
