"""Tables, of which one column is translated into a new last one. Every other value stays as it was."""

from collections.abc import Container, Sequence
from pathlib import Path
from typing import NamedTuple

from tolka.documents.entries import Entries
from tolka.errors import TolkaError, Unreadable, needing
from tolka.files import is_stream, suffix_of


class TableFormat(NamedTuple):
    name: str
    suffixes: tuple[str, ...]


class Request(NamedTuple):
    path: Path | None  # None for standard input
    format: TableFormat
    column: str
    new_column: str | None = None
    target: str | None = None  # the language
    encoding: str | None = None

    @property
    def name(self) -> str:
        return str(self.path or "standard input")

    def find(self, headings: Sequence[str]) -> int | None:
        """The column's place. Letter case and spaces count only where they tell two headings apart."""
        found = [index for index, each in enumerate(headings) if each == self.column] or [
            index for index, each in enumerate(headings) if each.strip().casefold() == self.column.strip().casefold()
        ]
        if len(found) > 1:
            raise TolkaError(f'{self.name} has {len(found)} columns named "{self.column}". Rename all but one.')
        return found[0] if found else None

    def missing(self, headings: Sequence[str]) -> TolkaError:
        listing = ", ".join(" ".join(each.split())[:30] for each in headings[:30])
        return TolkaError(f'{self.name} has no column "{self.column}"; it has {listing or "none"}. Correct --column.')

    def new_heading(self, heading: str, headings: Container[str]) -> str:
        new = self.new_column or translated_name(heading, self.target)
        if new in headings:
            raise TolkaError(f'{self.name} has a column "{new}" already. Give another name with --new-column.')
        return new


CSV = TableFormat("CSV", (".csv",))
TSV = TableFormat("TSV", (".tsv", ".tab"))
JSON_LINES = TableFormat("JSON Lines", (".jsonl", ".ndjson"))
PARQUET = TableFormat("Parquet", (".parquet",))
UNNAMED = TableFormat("a table of text", ("", ".txt"))  # its first lines tell
_BY_SUFFIX = {suffix: each for each in (CSV, TSV, JSON_LINES, PARQUET) for suffix in each.suffixes}
TABLE_SUFFIXES = tuple(_BY_SUFFIX)


def translated_name(column: str, target: str | None) -> str:
    return f"{column.strip()}_{target or 'translation'}"


def table_format(source: Path | None, output: Path | None) -> TableFormat:
    """None stands for standard input or output. The output has the source's format, so its name must not deny that."""
    suffix, promised = (suffix_of(path) if path and not is_stream(path) else "" for path in (source, output))
    if suffix == ".json":  # as Spark and Hugging Face name JSON Lines
        suffix, promised = ".jsonl", ".jsonl" if promised == ".json" else promised
    if suffix not in (*TABLE_SUFFIXES, *UNNAMED.suffixes):
        raise Unreadable(f"{source}: --column is for a table, whose name ends in one of {' '.join(TABLE_SUFFIXES)}")
    format = _BY_SUFFIX.get(suffix) or _BY_SUFFIX.get(promised, UNNAMED)
    if promised not in (*format.suffixes, *UNNAMED.suffixes):
        fitting = format.suffixes[0] or ".csv, .tsv or .jsonl"
        raise TolkaError(f"{output}: the translation is {format.name}, as its source is. End its name in {fitting}")
    if format == PARQUET and not (source and source.is_file() and output):
        raise TolkaError("Parquet is read from a file and written to one. Give both, the second with -o.")
    if format == PARQUET and any(path and path.suffix.lower() == ".gz" for path in (source, output)):
        raise TolkaError("Parquet has a compression of its own, so neither its source nor its output can be gzipped.")
    return format


def open_table(request: Request) -> Entries:
    if request.format == PARQUET:
        with needing("parquet", f"{request.name}: this format"):
            from tolka.documents.tables.parquet import ParquetTable

        return ParquetTable(request)
    from tolka.documents.tables.delimited import DelimitedTable
    from tolka.documents.tables.json_lines import JsonLinesTable
    from tolka.documents.tables.lines import ArrivingLines

    lines = ArrivingLines(request)
    is_json = request.format == JSON_LINES or (request.format == UNNAMED and lines.opens_with("{"))
    return JsonLinesTable(request, lines) if is_json else DelimitedTable(request, lines)
