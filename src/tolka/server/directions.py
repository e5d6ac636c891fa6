"""Which model serves which pair of languages."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from tolka.errors import TolkaError
from tolka.server.messages import Language
from tolka.text.languages import closest, language_code, language_name, language_tag
from tolka.translation.translator import Translator

UNSTATED = "und"  # the standard code for an undetermined language
SPELLINGS = {"zh": "zh-Hans", "fil": "tl"}  # where LibreTranslate's clients expect another than the standard tag
CACHED = 1024  # ways in which clients have named a pair


class LanguagePair(NamedTuple):
    """Codes, as /languages lists them."""

    source: str
    target: str


class Served(NamedTuple):
    """A model for one pair, with its own names for the two languages."""

    translator: Translator
    pair: LanguagePair
    source: str | None
    to: str | None
    pivot: str | None = None  # the code of the language that it goes through


class Directions:
    """Of two models with a pair in common, one that needs no pivot serves it, then the one that reads fewer languages,
    and then the first."""

    def __init__(self, translators: Mapping[str, Translator]) -> None:
        self.pairs: dict[LanguagePair, Served] = {}
        self._sources: dict[str, list[str]] = {}  # of each target
        for name, translator in sorted(translators.items(), key=lambda each: len(each[1].source_languages)):
            for served in _served_by(translator):
                pair, rival = served.pair, self.pairs.get(served.pair)
                if rival and len(translator.source_languages) <= 1:
                    raise TolkaError(
                        f"{name} is the second model from {pair.source} to {pair.target}. Serve one for each pair."
                    )
                if not rival or (rival.pivot and not served.pivot):
                    self.pairs[pair] = served
        for source, target in self.pairs:
            self._sources.setdefault(target, []).append(source)
        self.codes = list(dict.fromkeys(code for pair in self.pairs for code in pair))
        self.find = lru_cache(CACHED)(self._find)
        self.sources = lru_cache(CACHED)(self._sources_of)

    def languages(self) -> list[Language]:
        targets: dict[str, list[str]] = {code: [] for code in self.codes}
        pivots: dict[str, dict[str, str]] = {}
        for (source, target), served in self.pairs.items():
            targets[source].append(target)
            if served.pivot:
                pivots.setdefault(source, {})[target] = served.pivot
        return [
            Language(code=code, name=_name(code), targets=ends, pivots=pivots.get(code))
            for code, ends in targets.items()
        ]

    def _sources_of(self, target: str) -> list[str]:
        """The languages that are translated into `target`, or into a variety that can stand for it."""
        return list(dict.fromkeys(source for code in self._targets(target) for source in self._sources[code]))

    def _targets(self, wanted: str) -> list[str]:
        """Closest first."""
        others, found = list(self._sources), []
        while code := closest(wanted, others):
            found.append(code)
            others.remove(code)
        if not found:
            raise TolkaError(f"No model here translates into {wanted}. /languages lists the pairs.")
        return found

    def _find(self, source: str, target: str) -> Served:
        targets = self._targets(target) if closest(target, self._sources) else []
        for code in targets:
            if start := closest(source, self._sources[code]):
                return self.pairs[LanguagePair(start, code)]
        is_language = language_code(source) not in (None, language_code(target))
        for code in targets if is_language else []:  # a model of many languages does not list them all
            for served in (self.pairs[LanguagePair(start, code)] for start in self._sources[code]):
                if served.translator.model.reads(source):
                    return served._replace(pair=LanguagePair(_code(source), code), source=source)
        raise TolkaError(f"No model here translates from {source} to {target}. /languages lists the pairs.")


def _served_by(translator: Translator) -> Iterator[Served]:
    sources, targets = _by_code(translator.source_languages), _by_code(translator.target_languages)
    for pair in (LanguagePair(source, target) for source in sources for target in targets):
        served = Served(translator, pair, sources[pair.source], targets[pair.target])
        if translator.description.trained:
            with suppress(TolkaError):  # neither taught, nor within reach of a pivot
                pivot = translator.model.direction(served.to, served.source).pivot
                yield served._replace(pivot=pivot and _code(pivot))
        elif pair.source != pair.target or len(sources) == 1:
            yield served


def _by_code(names: Sequence[str]) -> dict[str, str | None]:
    """The model's own name for each code. Of `cmn` and `cmn_Hans`, which share one, the closer is taken."""
    sharing: dict[str, list[str]] = {}
    for name in names:
        sharing.setdefault(_code(name), []).append(name)
    return {code: closest(code, alike) or alike[0] for code, alike in sharing.items()} or {UNSTATED: None}


def _code(name: str) -> str:
    tag = language_tag(name) or name
    return SPELLINGS.get(tag, tag)


def _name(code: str) -> str:
    return "Unstated language" if code == UNSTATED else language_name(code)
