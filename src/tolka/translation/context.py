"""What all the sentences of one call share."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

from tolka.settings import SearchSettings
from tolka.storage.description import Description, Direction
from tolka.text.vocabulary import Vocabulary
from tolka.translation.glossary import Glossary
from tolka.translation.memory import Memory
from tolka.translation.safeguards.repertoire import Repertoire

WIDER = 4  # extra places in the beam of a second search


def carry_on() -> None:
    """The checkpoint of work that nobody cancels."""


@dataclass
class Context:
    description: Description
    vocabulary: Vocabulary
    repertoire: Repertoire
    direction: Direction
    source_language: str | None  # bare codes, where the direction may also name a script or a region
    target_language: str | None
    settings: SearchSettings
    detailed: bool = False  # whether translations get their tokens
    glossary: Glossary | None = None
    memory: Memory | None = None
    checkpoint: Callable[[], object] = carry_on

    @functools.cached_property
    def wider_settings(self) -> SearchSettings:
        """For a search that should offer more to choose from. Sampling stays sampling."""
        if self.settings.sample:
            return self.settings
        return self.settings.model_copy(update={"beam": self.settings.beam + WIDER, "prune": False})

    @functools.cached_property
    def first_token_settings(self) -> SearchSettings:
        return SearchSettings(beam=2 * WIDER, n_best=2 * WIDER)
