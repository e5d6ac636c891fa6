"""Sorting a training corpus by direction, where its files hold more than two languages."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from tolka.corpus.columns import Table, Wanted, candidate_columns, find, label_language, name_words
from tolka.corpus.files import Layout
from tolka.corpus.reading import Corpus, corpus_of, read_tables
from tolka.errors import TolkaError
from tolka.text.languages import language_code, language_tag

Languages = tuple[str | None, str | None]
Data = Sequence[Path] | Table


def open_corpora(data: Data, asked: Languages, layout: Layout | None = None) -> list[Corpus]:
    """One corpus for each direction. Either side of `asked` may list languages, with commas between them."""
    sources, targets = map(listed, asked)
    wanted = tuple(name or None for names in (sources, targets) for name in names or [""])
    found: dict[tuple[str, str], list[tuple[Path, Table]]] = {}
    tables, unsorted = _tables(data, wanted, layout), []
    for path, table in tables:
        directions = _directions(path, table, sources, targets, list(found))
        for direction in directions:
            found.setdefault(direction, []).append((path, table))
        if not directions:
            unsorted.append(table)
    if len(found) < 2 and len(sources) < 2 and len(targets) < 2:
        return [corpus_of(tables, asked)]
    if unsorted:
        raise TolkaError(
            f"{unsorted[0].name} names no two languages that are wanted, and the corpus has several directions. "
            "Name them in its headings or as in train.en-de.en, and see that --from and --to list them."
        )
    for side, languages in enumerate([sources, targets]):
        if missing := [name for name in languages if all(name != direction[side] for direction in found)]:
            raise TolkaError(f"The corpus has no pair with '{missing[0]}'. Correct --from or --to, or add its files.")
    return [
        Corpus(language_tag(source), language_tag(target), corpus_of(its_tables, (source, target)).parts)
        for (source, target), its_tables in found.items()
    ]


def corpora_for(data: Data, directions: Sequence[Languages], layout: Layout | None) -> list[Corpus | None]:
    """What there is for each of these directions, whose languages are known. Every file must serve one."""
    tables = _tables(data, tuple(name for direction in directions for name in direction), layout)

    def serves(table: Table, direction: Languages) -> bool:
        return all(name and find(table.labels, name) for name in direction)

    for _, table in tables:
        if not any(serves(table, direction) for direction in directions):
            raise TolkaError(f"{table.name} has none of the corpus's directions. Name its languages, or leave it out.")
    serving = [[(path, table) for path, table in tables if serves(table, direction)] for direction in directions]
    return [corpus_of(its, direction) if its else None for its, direction in zip(serving, directions, strict=True)]


def _tables(data: Data, wanted: Wanted, layout: Layout | None) -> list[tuple[Path, Table]]:
    return [(Path(), data)] if isinstance(data, Table) else read_tables(data, wanted, layout)


def listed(asked: str | None) -> list[str]:
    """A heading or a language's name may itself hold a comma."""
    names = list(dict.fromkeys(name.strip() for name in (asked or "").split(",")))
    return names if all(map(language_code, names)) else [asked] if asked else []


def _directions(
    path: Path, table: Table, sources: list[str], targets: list[str], earlier: list[tuple[str, str]]
) -> list[tuple[str, str]]:
    """Without options, one language is the source: as in an earlier file or in this one's name, or else the first."""
    codes = [label_language(table.labels[column]) for column in candidate_columns(table)]
    if not all(map(language_code, sources + targets)):  # columns were picked by heading or number
        return []
    offered = list(dict.fromkeys(filter(None, codes)))
    reads = [name for name in sources if find(table.labels, name)] if sources else offered
    writes = [name for name in targets if find(table.labels, name)] if targets else offered
    if not sources and not targets:
        named = pairwise(map(language_code, name_words(path.name)))  # as in train.es-gn.gn
        stated = [source for source, target in [*earlier, *named] if {source, target} == set(offered)]
        reads = [name for name in [*stated, *offered] if name][:1]
    return [
        (source, target)
        for source in reads
        for target in writes
        if find(table.labels, source)[:1] != find(table.labels, target)[:1]
    ]
