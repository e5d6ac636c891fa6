"""A model that has been opened: its description, its vocabulary, and the way to its weights.

PyTorch is imported only when the weights are needed, since a model whose plan is in the cache runs without them.
"""

from __future__ import annotations

import functools
import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from tolka.errors import TolkaError
from tolka.settings import CustomDesign, Design
from tolka.storage.description import Description, Direction
from tolka.storage.weights import ALL, StoredWeights, damaged
from tolka.text.languages import language_name, likely_script
from tolka.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from torch import Tensor

    from tolka.models.base import Network


@dataclass
class LoadedModel:
    description: Description
    vocabulary: Vocabulary
    read_weights: Callable[[], Mapping[str, Tensor]]  # by the network's names; a weight may be read only when asked for
    files: Sequence[Path] = ()  # all that the weights are read from; none if they are only in memory
    name: str = ""  # what the user called it, or the folder that training wrote
    metrics: bytes = field(default=b"", repr=False)  # its learning curve, as JSON Lines
    _scripts: dict[str, bool] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        """The compiled kernels check no token against the embeddings' size."""
        described, (source, target) = self.description, (self.vocabulary.source, self.vocabulary.target)
        read = itertools.chain(described.source_prefix, *described.sources.values(), *described.targets.values())
        written = itertools.chain([self.vocabulary.start], described.opening, *described.openings.values())
        for tokens, lexicon in (read, source), (written, target):
            if unknown := [token for token in tokens if not 0 <= token < len(lexicon.pieces)]:
                place = self.files[0].parent if self.files else "The model"
                raise damaged(place, f"its vocabulary has no token {unknown[0]}")

    @functools.cached_property
    def network(self) -> Network:
        """In float32."""
        network = network_for(self.description.design, self.vocabulary)
        weights = self.weights_for(network)
        for name, weight in network.stored_weights().items():
            weight.data = weights(name)
        return network.eval()

    @property
    def parameter_count(self) -> int:
        """Tied weights count once. None is read."""
        return sum(each.numel() for each in network_for(self.description.design, self.vocabulary).parameters())

    @functools.cached_property
    def aligns(self) -> bool:
        if not isinstance(design := self.description.design, CustomDesign):
            return design.aligns
        from tolka.models.layers.sequences import Sequences

        sentence = Sequences.of([[0, 0]]).to(self.network.device)
        return bool(self.network.attention_by_head(sentence, sentence))

    def weights_for(self, network: Network) -> Callable[..., Tensor]:
        """A reader of one weight, or a slice of its rows, in float32. The weights must be exactly this network's."""
        weights, shapes = (
            self.read_weights(),
            {name: list(each.shape) for name, each in network.stored_weights().items()},
        )

        def read(name: str, rows: slice = ALL) -> Tensor:
            shape = list(weights.shape(name) if isinstance(weights, StoredWeights) else weights[name].shape)
            if shape != shapes[name]:
                raise self._misfit(f"the weight '{name}' has shape {shape}, not {shapes[name]}")
            if isinstance(weights, StoredWeights):
                return weights.rows(name, rows)
            weight = weights[name].detach()[rows if shape else ()]
            return (weight.float() if weight.is_floating_point() else weight).contiguous()

        if unmatched := sorted(shapes.keys() ^ weights.keys()):
            fault = "missing" if unmatched[0] in shapes else "not part of the model"
            raise self._misfit(f"the weight '{unmatched[0]}' is {fault}")
        return read

    def _misfit(self, reason: str) -> TolkaError:
        place = self.files[0] if self.files else "The model"
        if name := self.description.design.network:
            return TolkaError(
                f"{place} does not fit {name} ({reason}). Give the class as it was trained, or train again."
            )
        return damaged(place, reason)

    @property
    def source_languages(self) -> list[str]:
        return self.description.source_languages

    @property
    def target_languages(self) -> list[str]:
        return list(self.description.targets)

    def reads(self, language: str) -> bool:
        return self.description.reads(language)

    def direction(self, to: str | None = None, source: str | None = None) -> Direction:
        """The model's languages that are closest to those asked for."""
        direction = self.description.direction(to, source)
        if to and not self.description.targets and not self._has_script(likely_script(to)):
            raise TolkaError(
                f"This model does not write {language_name(to)}: it lacks that script. Leave out --to, or pick another."
            )
        return direction

    def some_direction(self) -> Direction:
        """For work in which the languages do not matter."""
        return self.description.some_direction()

    def _has_script(self, script: str) -> bool:
        if script not in self._scripts:
            self._scripts[script] = self.vocabulary.target.has_script(script)
        return self._scripts[script]


def network_for(design: Design, vocabulary: Vocabulary) -> Network:
    from tolka.models.base import Sizes
    from tolka.models.presets import build

    source, target, vectors = vocabulary.source, vocabulary.target, vocabulary.vectors
    sizes = len(source.pieces), len(target.pieces), vocabulary.joint, vocabulary.start
    return build(design, Sizes(*sizes, vectors.size if vectors else 0))


def assemble(description: Description, vocabulary: Vocabulary, weights: Mapping[str, Tensor]) -> LoadedModel:
    """A model of weights that are in memory."""
    return LoadedModel(description, vocabulary, functools.partial(dict, weights))
