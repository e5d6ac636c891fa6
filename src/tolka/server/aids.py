"""The glossaries and memories of `tolka serve`, each given to the pairs of languages that its file holds."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tolka.corpus.reading import open_corpus
from tolka.errors import TolkaError
from tolka.server.directions import LanguagePair, Served
from tolka.text.languages import language_code
from tolka.translation.glossary import Glossary
from tolka.translation.memory import Memory

log = logging.getLogger(__name__)
MOST_TRIED = 50  # pairs for which a file is opened; with more, it counts for its first two languages only


@dataclass
class Aids:
    glossaries: dict[LanguagePair, Glossary | None]
    memories: dict[LanguagePair, Memory | None]


def read_aids(pairs: Sequence[Served], glossary_files: Sequence[Path], memory_files: Sequence[Path], encoding: str | None = None) -> Aids:
    aids = Aids({}, {})

    def read_glossary(path: Path, served: Served) -> Glossary | None:
        return served.translator.glossary(path, served.to, served.source)

    for path in glossary_files:
        for served in _held(path, pairs, read_glossary):
            if served.pair in aids.glossaries:
                raise TolkaError(f"{path} is the second glossary from {' to '.join(served.pair)}. Join the two.")
            aids.glossaries[served.pair] = read_glossary(path, served)

    files: dict[Served, list[Path]] = {}
    for path in memory_files:
        for served in _held(path, pairs, lambda path, served: open_corpus([path], served.source, served.to)):
            files.setdefault(served, []).append(path)
    for served, paths in files.items():
        aids.memories[served.pair] = served.translator.memory(paths, served.to, served.source)
    return aids


def _held(path: Path, pairs: Sequence[Served], attempt: Callable[[Path, Served], object]) -> list[Served]:
    """The pairs for which the file can be read."""
    held, errors = [], []
    for served in _candidates(path, pairs):
        try:
            attempt(path, served)
            held.append(served)
        except TolkaError as error:
            errors.append(error)
    if not held:
        raise errors[0] if errors else TolkaError(f"{path} is in languages that no model here translates between.")
    log.info(f"Using {path} for {', '.join(' to '.join(served.pair) for served in held)}")
    return held


def _candidates(path: Path, pairs: Sequence[Served]) -> Iterator[Served]:
    if len(pairs) == 1:
        yield from pairs
        return
    try:
        corpus = open_corpus([path])
    except TolkaError:  # it has more than two languages, or a fault that will show again
        if len(pairs) > MOST_TRIED:
            raise
        yield from pairs
        return
    if not (corpus.source_language and corpus.target_language):
        raise TolkaError(
            f"{path} does not name its languages, and several pairs are served. Give it a first row such as: en,de"
        )
    named = {language_code(corpus.source_language), language_code(corpus.target_language)}
    yield from (each for each in pairs if len(pairs) <= MOST_TRIED or set(map(language_code, each.pair)) == named)
