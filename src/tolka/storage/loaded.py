"""A model that has been opened: its description, its vocabulary, and the way to its weights.

PyTorch is imported only when the weights are needed, since a model whose plan is in the cache runs without them.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from tolka.errors import TolkaError
from tolka.settings import Count, Design, Positive, Settings
from tolka.text.languages import language_code
from tolka.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from torch import Tensor

    from tolka.models.base import Network

FORMAT = 1


class Description(Settings):
    format: int = FORMAT
    design: Design
    source_language: str | None = None
    targets: dict[str, list[int]] = {}  # each target language, with the tokens before the source that ask for it
    longest_source: Count = 160  # tokens; a longer sentence is translated in pieces
    length_ratio: Positive = 2.0  # a translation has at most this many tokens for each source token, and a few more
    longest_target: Count = 2000  # and never more than this many
    safeguards: bool = True  # False for tasks whose input must reach the model whole and unchanged
    loops: bool = True  # without safeguards: whether a target may repeat a phrase over and over
    training: dict[str, Any] = {}  # a record of the run; nothing depends on it


class Direction(NamedTuple):
    """The languages of one call, and the tokens that ask the model for them."""

    source: str | None
    target: str | None
    source_prefix: list[int]  # what the encoder reads before the source
    opening: tuple[int, ...] = ()  # what the decoder reads after its start token; no part of the translation


@dataclass
class LoadedModel:
    description: Description
    vocabulary: Vocabulary
    read_weights: Callable[[], Mapping[str, Tensor]]  # by the network's names; a weight may be read only when asked for
    files: Sequence[Path] = ()  # all that the weights are read from; none if they are only in memory

    @functools.cached_property
    def network(self) -> Network:
        """In float32."""
        network = network_for(self.description.design, self.vocabulary)
        weights = self.weights_for(network)
        for name, parameter in network.named_parameters():
            parameter.data = weights(name)
        return network.eval()

    def weights_for(self, network: Network) -> Callable[[str], Tensor]:
        """A reader of one weight at a time, in float32. The weights must be exactly those of this network."""
        weights, shapes = self.read_weights(), {name: each.shape for name, each in network.named_parameters()}

        def damaged(reason: str) -> TolkaError:
            place = self.files[0] if self.files else "The model"
            return TolkaError(f"{place} is damaged (the weight {reason}). Copy the whole model folder again.")

        def read(name: str) -> Tensor:
            weight = weights[name]
            if weight.shape != shapes[name]:
                raise damaged(f"'{name}' has shape {list(weight.shape)}, not {list(shapes[name])}")
            return weight.detach().float().contiguous()

        if unmatched := sorted(shapes.keys() ^ weights.keys()):
            raise damaged(f"'{unmatched[0]}' is {'missing' if unmatched[0] in shapes else 'not part of the model'}")
        return read

    def direction(self, to: str | None) -> Direction:
        return Direction(self.description.source_language, *self.target(to))

    def target(self, wanted: str | None) -> tuple[str | None, list[int]]:
        """The target language and the tokens that ask for it."""
        targets = self.description.targets
        if not targets:
            return wanted and language_code(wanted), []
        if wanted is None and len(targets) == 1:
            return next(iter(targets.items()))
        matches = [name for name in targets if name == wanted]
        matches = matches or [
            name for name in targets if wanted and (language_code(name) or name) == language_code(wanted)
        ]
        if len(matches) != 1:
            problem = (
                f"does not translate into '{wanted}'" if wanted and not matches else "has several target languages"
            )
            raise TolkaError(f"This model {problem}. Pick one with --to: {', '.join(matches or targets)}.")
        return language_code(matches[0]) or matches[0], targets[matches[0]]

    def tuned_target(self, wanted: str | None) -> tuple[str | None, list[int]]:
        """As `target`, for fine-tuning, which may teach a model a language that it lacks."""
        known = {language_code(name) or name for name in self.description.targets}
        return (wanted, []) if wanted and wanted not in known else self.target(wanted)


def network_for(design: Design, vocabulary: Vocabulary) -> Network:
    from tolka.models.base import Sizes
    from tolka.models.presets import build

    source, target, vectors = vocabulary.source, vocabulary.target, vocabulary.vectors
    sizes = len(source.pieces), len(target.pieces), vocabulary.joint, vocabulary.start
    return build(design, Sizes(*sizes, vectors.size if vectors else 0))


def assemble(description: Description, vocabulary: Vocabulary, weights: Mapping[str, Tensor]) -> LoadedModel:
    """A model of weights that are in memory."""
    return LoadedModel(description, vocabulary, functools.partial(dict, weights))
