"""The review: each source beside its translation, with what is known about it."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

from tolka.documents.passage import OBJECT
from tolka.errors import TolkaError
from tolka.translation.alignment import object_origins
from tolka.translation.result import Translation

Origin = Literal["model", "close match", "memory", "person"]
ORIGINS: dict[str, Origin] = {"model": "model", "guided": "close match", "memory": "memory"}
SOURCE_CHANGED, REMOVED = "source-changed", "removed"  # flags that an update adds
TABLES, XLIFFS = (".xlsx", ".tsv", ".csv"), (".xlf", ".xliff")
_NAMESPACE = "urn:oasis:names:tc:xliff:document:1.2"


class Row(NamedTuple):
    place: str
    source: str
    translation: str
    origin: Origin
    confidence: float | None = None
    flags: str = ""
    earlier: str = ""
    file: str = ""


def rows_of(place: str, source: str, translation: Translation, is_whole: bool) -> Iterator[Row]:
    """One for each sentence, so that a correction outlasts a change to its neighbours; or one for the whole."""
    names, moved = _object_names(source, translation) if OBJECT in source else ({}, {})

    def shown(text: str, span: tuple[int, int], marks: dict[int, str]) -> str:
        return re.sub(OBJECT, lambda found: marks.get(span[0] + found.start(), ""), text[slice(*span)])

    if is_whole or not translation.sentences:
        parts = [((0, len(source)), (0, len(translation.text)), translation)]
    else:
        parts = [(sentence.source, sentence.span, sentence) for sentence in translation.sentences]  # type: ignore[misc]
    for source_span, span, part in parts:
        texts = shown(source, source_span, names), shown(translation.text, span, moved)
        yield Row(place, *texts, ORIGINS[part.origin], round(part.confidence, 2), " ".join(part.flags))


def _object_names(source: str, translation: Translation) -> tuple[dict[int, str], dict[int, str]]:
    """An image or a piece of code is shown as {1}, {2} and so on. Gives the name at each position, on each side."""
    in_source, in_target = (
        [found.start() for found in re.finditer(OBJECT, text)] for text in (source, translation.text)
    )
    names = dict(zip(in_source, (name for number in count(1) if (name := f"{{{number}}}") not in source), strict=False))
    origins = object_origins(source, translation)
    aligned = [origins.get(position, -1) for position in in_target]
    order = aligned if sorted(aligned) == in_source else in_source
    return names, {position: names[origin] for position, origin in zip(in_target, order, strict=False)}


def check_name(path: Path) -> None:
    if path.suffix.lower() not in (*TABLES, *XLIFFS):
        raise TolkaError(f"{path}: a review is XLSX, TSV, CSV or XLIFF. End its name in .xlsx, .tsv, .csv or .xlf")


def review_content(suffix: str, rows: Sequence[Row], source_language: str | None, target_language: str | None) -> bytes:
    from tolka.corpus.writing import write_table

    if suffix.lower() in XLIFFS:
        return _xliff(rows, source_language, target_language)
    write_table(stream := io.BytesIO(), suffix.lower(), Row._fields, rows)
    return stream.getvalue()


def _xliff(rows: Sequence[Row], source_language: str | None, target_language: str | None) -> bytes:
    from lxml import etree
    from lxml.builder import ElementMaker

    from tolka.corpus.writing import NOT_IN_XML

    make = ElementMaker(namespace=_NAMESPACE, nsmap={None: _NAMESPACE})
    root, bodies = make.xliff(version="1.2"), {}
    languages = {"source-language": source_language or "und", "target-language": target_language or "und"}
    for number, row in enumerate(rows or [Row("", "", "", "model")], 1):
        texts = {
            name: NOT_IN_XML.sub(" ", "" if value is None else str(value)) for name, value in row._asdict().items()
        }
        if row.file not in bodies:
            header = make.header(make.tool({"tool-id": "tolka", "tool-name": "tolka"}))
            bodies[row.file] = make.body()
            root.append(make.file(languages, header, bodies[row.file], original=texts["file"], datatype="plaintext"))
        is_checked = row.origin in ("memory", "person") and not row.flags
        target = make.target(texts["translation"], state="translated" if is_checked else "needs-review-translation")
        notes = [
            make.note(f"{name}: {texts[name]}") for name in ("origin", "confidence", "flags", "earlier") if texts[name]
        ]
        marks = {"id": str(number), "resname": texts["place"]}
        for element in (source := make.source(texts["source"]), target):
            element.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
        if rows:
            bodies[row.file].append(make("trans-unit", marks, source, target, *notes))
    return etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True)


def read_review(path: Path) -> list[Row]:
    """The rows of a review, without their doubts. Any other file of pairs has none."""
    if path.suffix.lower() in XLIFFS:
        return _xliff_rows(path)
    return _table_rows(path) if path.suffix.lower() in TABLES else []


def _table_rows(path: Path) -> list[Row]:
    from tolka.corpus.files import Layout, files_in
    from tolka.corpus.reading import READERS

    rows = []
    for table in READERS[path.suffix.lower()](files_in(path, Layout())[0], (None, None)):
        labels = [label.strip().lower() for label in table.labels]
        for _, cells in table.rows() if {"place", "source", "translation", "origin"} <= set(labels) else ():
            if cell := dict(zip(labels, cells or (), strict=False)):
                origin: Origin = "person" if cell["origin"] == "person" else "model"
                rows.append(Row(cell["place"], cell["source"], cell["translation"], origin, file=cell.get("file", "")))
    return rows


def _xliff_rows(path: Path) -> list[Row]:
    from tolka.documents.xml import parse_xml

    with path.open("rb") as stream:
        if b'tool-id="tolka"' not in stream.read(10_000):
            return []
    rows = []
    for file in parse_xml(path.read_bytes()).iterchildren("{*}file"):
        for unit in file.iter("{*}trans-unit"):
            source, target = (unit.xpath(f"string(*[local-name() = '{name}'])") for name in ("source", "target"))
            origin: Origin = "person" if "origin: person" in (note.text for note in unit.iter("{*}note")) else "model"
            rows.append(Row(unit.get("resname", ""), source, target, origin, file=file.get("original", "")))
    return rows
