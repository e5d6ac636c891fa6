"""What is known of a model beside its vocabulary and its weights, and how it is asked for a pair of languages."""

# ruff: noqa: RUF012 - pydantic copies defaults
import re
from typing import Any, NamedTuple

from pydantic import field_serializer

from tolka.errors import TolkaError
from tolka.settings import Count, Design, Positive, Settings
from tolka.text.languages import closest, language_code, language_tag, macrolanguage

FORMAT = 2
ANY = "mul"  # among a model's sources: every language that is not listed
MOST_LISTED = 24  # languages in a message


class Origin(Settings):
    """The published checkpoint that a model is, or was fine-tuned from."""

    name: str
    model_type: str  # Hugging Face's name for the architecture
    licence: str | None = None

    @property
    def is_non_commercial(self) -> bool:
        return bool(re.search(r"\bnc\b|non-?commercial", self.licence or "", re.IGNORECASE))


class Direction(NamedTuple):
    """The languages of one call, as BCP 47 tags, and the tokens that ask the model for them."""

    source: str | None
    target: str | None
    source_prefix: list[int]  # what the encoder reads before the source
    opening: tuple[int, ...] = ()  # what the decoder reads after its start token; no part of the translation
    pivot: str | None = None  # the language to go through, if the model was never taught this direction


class Description(Settings):
    format: int = FORMAT
    design: Design
    source_language: str | None = None  # the only one, or the default among `sources`
    target_language: str | None = None  # the default among several `targets`
    sources: dict[str, list[int]] = {}  # each source language, with the tokens before the source that name it
    targets: dict[str, list[int]] = {}  # each target language, with the tokens before the source that ask for it
    openings: dict[str, list[int]] = {}  # for each target language, the tokens that the decoder reads first
    trained: list[tuple[str, str]] = []  # each source and target that were taught together; empty if any two will do
    source_prefix: list[int] = []  # before all other tokens, whatever the languages
    opening: list[int] = []  # likewise for the decoder
    longest_source: Count = 160  # tokens; a longer sentence is translated in pieces
    length_ratio: Positive = 2.0  # a translation has at most this many tokens for each source token, and a few more
    least_lengths: dict[str, Positive] = {}  # by `name_of` a direction; see `shortest`
    longest_target: Count = 2000  # and never more than this many
    safeguards: bool = True  # False for tasks whose input must reach the model whole and unchanged
    loops: bool = True  # without safeguards: whether a target may repeat a phrase over and over
    origin: Origin | None = None
    training: dict[str, Any] = {}  # a record of the run, for people to read

    @field_serializer("format")
    def _newest(self, _: int) -> int:
        """What was read in an older format is written with all of today's fields."""
        return FORMAT

    @property
    def source_languages(self) -> list[str]:
        """Empty if the model does not say."""
        return [name for name in self._sources if name != ANY]

    @property
    def _sources(self) -> list[str]:
        return list(self.sources) or list(filter(None, [self.source_language]))

    def reads(self, language: str) -> bool:
        return self._reads_any or _closest_source(language, self._sources) is not None

    @property
    def _reads_any(self) -> bool:
        return not self._sources or ANY in self._sources

    def direction(self, to: str | None = None, source: str | None = None) -> Direction:
        reading = self._source(source)
        writing = self._target(to, reading)
        pivot = None
        if self.trained and writing:
            reading = reading or self._only_source(writing)
            pivot = reading and self._pivot(reading, writing)
        prefix = [*self.source_prefix, *self.sources.get(reading or "", []), *self.targets.get(writing or "", [])]
        opening = (*self.opening, *self.openings.get(writing or "", []))
        return Direction(_tag(reading), _tag(writing), prefix, opening, pivot)

    def some_direction(self) -> Direction:
        """For work in which the languages do not matter."""
        if self.trained:
            source, target = self.trained[0]
            return self.direction(target, source)
        return self.direction(next(iter(self.targets), None), next(iter(self.source_languages), None))

    def name_of(self, direction: Direction) -> str:
        return f"{direction.source}>{direction.target}" if self.trained else ""

    def shortest(self, direction: Direction, source_tokens: int) -> int:
        """The tokens before which a translation that the model is unsure of may not end."""
        return int(self.least_lengths.get(self.name_of(direction), 0) * source_tokens)

    def _only_source(self, target: str) -> str | None:
        """None where every source was taught with this target, since the model then need not be told."""
        others = [name for name in self.source_languages if name != target]
        if len(others) == 1:
            return others[0]
        if not all((name, target) in self.trained for name in others):
            raise TolkaError(f"This model must be told the source's language. Give --from: {_listed(others)}.")
        return None

    def _pivot(self, source: str, target: str) -> str | None:
        if (source, target) in self.trained:
            return None
        reached = [written for read, written in self.trained if read == source]
        pivot = next((name for name in reached if (name, target) in self.trained), None)
        if pivot is None or source == target:
            raise TolkaError(
                f"This model does not translate from '{source}' into '{target}'. "
                f"From '{source}' it learnt: {_listed(reached)}."
            )
        return pivot

    def _source(self, wanted: str | None) -> str | None:
        names = self.source_languages
        if wanted is None:
            if self.source_language or len(self._sources) == 1:
                return self.source_language or next(iter(names), None)
            if any(self.sources.values()):
                raise TolkaError(f"This model must be told the source's language. Give --from: {_listed(names)}.")
            return None
        if found := _closest_source(wanted, names):
            return found
        if self._reads_any:
            return _known(wanted, "--from")
        raise TolkaError(f"This model does not translate from '{wanted}'. It reads: {_listed(names)}.")

    def _target(self, wanted: str | None, source: str | None) -> str | None:
        names = list(self.targets)
        if not names:
            return wanted and _known(wanted, "--to")
        if wanted is None:
            others = names if len(names) == 1 else [name for name in names if name != source]
            if self.target_language or len(others) == 1:
                return self.target_language or others[0]
            raise TolkaError(f"This model has several target languages. Pick one with --to: {_listed(names)}.")
        if found := closest(wanted, names):
            return found
        code = language_code(wanted)
        other_scripts = [name for name in names if code and language_code(name) == code]
        raise TolkaError(
            f"This model does not translate into '{wanted}'. Pick one with --to: {_listed(other_scripts or names)}."
        )


def _closest_source(wanted: str, names: list[str]) -> str | None:
    """Reading is easier than writing, so the language in another script will do, and so will its group."""
    return (
        closest(wanted, names)
        or closest(language_code(wanted) or wanted, names)
        or closest(macrolanguage(wanted) or wanted, names)
    )


def _known(language: str, option: str) -> str:
    if not (tag := language_tag(language)):
        raise TolkaError(f"'{language}' is not a language. Give {option} a code or a name, like de or German.")
    return tag


def _tag(name: str | None) -> str | None:
    """Two letters need no look-up, which would be a good part of a short command's time."""
    return name if name is None or len(name) == 2 else language_tag(name) or name


def _listed(names: list[str]) -> str:
    if len(names) <= MOST_LISTED:
        return ", ".join(names)
    return f"{', '.join(names[: MOST_LISTED // 2])} and {len(names) - MOST_LISTED // 2} more, by code or by name"
