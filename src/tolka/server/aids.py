"""The glossaries and memories of `tolka serve`, each given to the pairs of languages that its file holds."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tolka.corpus.columns import label_language
from tolka.corpus.files import Layout
from tolka.corpus.reading import open_corpus
from tolka.errors import TolkaError
from tolka.server.directions import LanguagePair, Served
from tolka.text.languages import language_code
from tolka.translation.glossary import Glossary
from tolka.translation.memory import Memory

log = logging.getLogger(__name__)
MOST_TRIED = 50  # pairs for which a file is opened; with more, it counts for two of its languages only


@dataclass
class Aids:
    glossaries: dict[LanguagePair, Glossary | None] = field(default_factory=dict)
    memories: dict[LanguagePair, Memory | None] = field(default_factory=dict)


def read_aids(
    pairs: Sequence[Served], glossary_files: Sequence[Path], memory_files: Sequence[Path], encoding: str | None = None
) -> Aids:
    aids = Aids()
    for path in glossary_files:
        for translator, pair, source, to, _ in _served_by(path, pairs, encoding):
            if pair in aids.glossaries:
                raise TolkaError(f"{path} is the second glossary from {pair.source} to {pair.target}. Join the two.")
            aids.glossaries[pair] = translator.glossary(path, to, source, encoding)
    files: dict[Served, list[Path]] = {}
    for path in memory_files:
        for served in _served_by(path, pairs, encoding):
            files.setdefault(served, []).append(path)
    for (translator, pair, source, to, _), paths in files.items():
        aids.memories[pair] = translator.memory(paths, to, source, encoding)
    return aids


def _served_by(path: Path, pairs: Sequence[Served], encoding: str | None) -> Sequence[Served]:
    """Among several pairs, those whose two languages the file names."""
    if len(pairs) == 1:
        return pairs
    if len(pairs) > MOST_TRIED:
        named = set(_languages(path, None, None, encoding))
        pairs = [each for each in pairs if set(map(language_code, each.pair)) == named]
    held, errors = [], []
    for served in pairs:
        try:
            if _languages(path, *served.pair, encoding) == tuple(map(language_code, served.pair)):
                held.append(served)
        except TolkaError as error:  # such as that it has no column for this pair
            errors.append(error)
    if errors and len(errors) == len(pairs):
        raise errors[0]
    if not held:
        raise TolkaError(f"{path} does not name the languages of a pair that is served. Give it a heading like: en,de")
    log.info(f"Using {path} for {', '.join(' to '.join(served.pair) for served in held)}")
    return held


def _languages(
    path: Path, source: str | None, target: str | None, encoding: str | None
) -> tuple[str | None, str | None]:
    """What the file itself says of the two columns that would be read."""
    part = open_corpus([path.expanduser()], source, target, Layout(encoding=encoding)).parts[0]
    return label_language(part.table.labels[part.source]), label_language(part.table.labels[part.target])
