"""A model as it is kept: its network, its vocabulary and its description."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from tolka.corpus.vocabulary import Vocabulary
from tolka.errors import TolkaError
from tolka.languages import language_code
from tolka.models.base import Network, Sizes
from tolka.models.presets import build
from tolka.settings import Count, Design, Positive, Settings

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


@dataclass
class Bundle:
    description: Description
    vocabulary: Vocabulary
    network: Network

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
    source, target, vectors = vocabulary.source, vocabulary.target, vocabulary.vectors
    sizes = len(source.pieces), len(target.pieces), vocabulary.joint, vocabulary.start
    return build(design, Sizes(*sizes, vectors.size if vectors else 0))


def assemble(description: Description, vocabulary: Vocabulary, weights: Mapping[str, Tensor]) -> Bundle:
    """Raises ValueError unless the weights are exactly those that the description calls for."""
    network = network_for(description.design, vocabulary)
    parameters = dict(network.named_parameters())
    if unmatched := sorted(parameters.keys() ^ weights.keys()):
        raise ValueError(
            f"the weight '{unmatched[0]}' is {'missing' if unmatched[0] in parameters else 'not part of the model'}"
        )
    for name, parameter in parameters.items():
        if weights[name].shape != parameter.shape:
            raise ValueError(f"the weight '{name}' has shape {list(weights[name].shape)}, not {list(parameter.shape)}")
        parameter.data = weights[name].float().contiguous()
    return Bundle(description, vocabulary, network.eval())
