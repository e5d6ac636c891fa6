"""Rows of cells: TSV, CSV and xlsx, with or without a title and a header."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

from tolka.corpus.columns import (
    WIDEST,
    Row,
    Table,
    Wanted,
    check_width,
    extra_columns,
    languages_in_name,
)
from tolka.corpus.files import SAMPLE, File
from tolka.corpus.headers import WITHIN, find_header, row_width
from tolka.corpus.writing import is_own_table, unguarded
from tolka.errors import TolkaError

Cells = Iterator[tuple[int, list[str]]]

# The earlier wins a tie, being rarer in sentences.
SEPARATORS = {"\t": "tab", "|||": "'|||'", ";": "semicolon", "|": "'|'", ",": "comma"}
SPELT_OUT = {"tab": "\t", r"\t": "\t", "semicolon": ";", "comma": ",", "space": " "}
QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]|"")*+)"(?![^\t\n])')


def read_delimited(file: File, wanted: Wanted) -> list[Table]:
    given = file.layout.separator
    separator = SPELT_OUT.get(given.lower(), given) if given else best_separator(file)[0]
    is_own = any(is_own_table(line.split(separator)) for line in file.head[:WITHIN])
    quoted = len(separator) == 1 and (separator != "\t" or _quotes_are_markup(file))

    def cells() -> Cells:
        if is_own:
            return ((line, list(map(unguarded, row))) for line, row in _parse_quoted(file, separator, exact=True))
        if quoted:
            return _parse_quoted(file, separator)
        return enumerate((line.split(separator) for line in file.lines()), 1)

    table = _table(file.name, file, cells, wanted)
    note = f"{SEPARATORS.get(separator, repr(separator))} between cells, {table.notes[0]}"
    return [table._replace(notes=[note])]


def best_separator(file: File) -> tuple[str, float]:
    """The separator that gives the most rows the same number of cells, and the share of rows that have it."""
    head = file.head
    if own := [each for line in head[:WITHIN] for each in SEPARATORS if is_own_table(line.split(each))]:
        return own[0], 1.0
    unquoted = re.sub(r'(?<![^,;|\n]) ?"(?:[^"\t]|"")*+"(?![^,;|\n])', "", "\n".join(head)).split("\n")

    def agreement(separator: str) -> float:
        counts = Counter(line.count(separator) for line in unquoted if separator in line)
        return max(counts.values(), default=0) / len(unquoted)

    if 2 * sum("\t" in line for line in head) > len(head):
        return "\t", 1.0
    separator = max(SEPARATORS, key=agreement)
    return (separator, agreement(separator)) if agreement(separator) >= 0.5 else ("\t", 0.0)


def _quotes_are_markup(file: File) -> bool:
    """Whether a tab-separated file quotes cells as spreadsheets do. In most corpora a quote is just text."""
    sample = list(islice((line for line in file.lines() if '"' in line), SAMPLE))
    text = "\n".join(sample)
    cells, rest = QUOTED_CELL.findall(text), QUOTED_CELL.sub("", text)
    stray = rest.count('"') > (len(sample) == SAMPLE)  # the sample may end inside a cell
    if stray or any("\t" in cell and "\n" in cell for cell in cells):
        return False
    unquoted = QUOTED_CELL.sub("", "\n".join(file.head))
    return bool(cells) and (
        any('""' in cell or "\n" in cell for cell in cells)
        or not re.search(r"[^\W\d]", unquoted)  # LibreOffice can quote all text
        or (all("," in cell for cell in cells) and "," not in unquoted and len(cells) > 2)  # Excel quotes commas
    )


def _parse_quoted(file: File, separator: str, exact: bool = False) -> Cells:
    lines = (line.replace("\r", " ") + "\n" for line in file.lines())
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=not exact)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise TolkaError(
            f"{file.name}, line {line}: a quoted cell does not end as it should ({error}). "
            "Double each quote inside it, or save the file again from a spreadsheet."
        ) from None


def read_workbook(file: File, wanted: Wanted) -> list[Table]:
    """One table for each visible sheet with a header or, if none has one, with two columns."""
    import openpyxl

    with file.open() as stream:
        content = io.BytesIO(stream.read())
    with _naming_damage(file), warnings.catch_warnings(action="ignore"):  # about styles and extensions
        sheets = openpyxl.load_workbook(content, read_only=True, data_only=True).worksheets

    def cells(sheet: Any) -> Cells:
        with _naming_damage(file):
            sheet.reset_dimensions()  # some programs record the wrong size
            for line, row in enumerate(sheet.values, 1):
                yield line, ["" if value is None else str(value) for value in row]

    tables = {
        sheet.title: _table(f"{file.name} [{sheet.title}]", file, partial(cells, sheet), wanted)
        for sheet in sheets
        if sheet.sheet_state == "visible"
    }
    titles = (
        [title for title, table in tables.items() if any(table.labels)]
        or [title for title, table in tables.items() if len(table.labels) > 1]
        or list(tables)[:1]
    )
    if not titles:
        raise TolkaError(f"{file.name} has no visible sheet. Unhide the one with the sentences.")
    *earlier, last = (tables.pop(title) for title in titles)
    if unread := [title for title, table in tables.items() if next(table.rows(), None)]:
        note = f"other sheets left out, for want of a header or a second column: {', '.join(unread)}"
        last = last._replace(notes=[*last.notes, note])
    return [*earlier, last]


@contextmanager
def _naming_damage(file: File) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the library has no exception of its own for a damaged part
        raise TolkaError(f"{file.name} is not a readable workbook ({error}). Save it again as xlsx.") from None


def _table(name: str, file: File, cells: Callable[[], Cells], wanted: Wanted) -> Table:
    sample = list(islice(((line, row) for line, row in cells() if row_width(row)), SAMPLE))
    for line, row in sample:
        check_width(name, line, row_width(row))
    if file.layout.header is None:
        start, header = find_header(sample, wanted)
    else:
        start, header = file.layout.header, dict(sample).get(file.layout.header, [])
        if start and sample and not header:
            raise TolkaError(f"{name}, line {start}: no header is there. Give its line with --header, or 0 for none.")
    body = [row for line, row in sample if line > start]
    widths = Counter(width for row in body if (width := row_width(row)) > 1)
    width = len(header[:WIDEST]) or max(sorted(widths), key=widths.__getitem__, default=1)

    def fitted(row: list[str]) -> list[str] | None:
        return None if row_width(row) > width else (row + [""] * width)[:width]

    def rows() -> Iterator[Row]:
        return ((line, row if len(row) == width else fitted(row)) for line, row in cells() if line > start)

    extras = extra_columns([row for row in map(fitted, body) if row])
    labels = fitted(header) or [""] * width
    texts = [index for index in range(width) if index not in extras]
    if not header and len(texts) == 2 and (codes := languages_in_name(file.basename)):
        if any("Attribution: tatoeba.org" in row[-1] for row in body[:1]):
            codes.sort(key="en".__ne__)  # manythings.org puts English first, whatever the name says
        labels[texts[0]], labels[texts[1]] = codes
    return Table(name, labels, rows, extras, [_describe_header(start, [line for line, _ in sample if line < start])])


def _describe_header(start: int, above: list[int]) -> str:
    if not start:
        return "no header"
    if not above:
        return f"header on line {start}"
    rows = "1 row" if len(above) == 1 else f"{len(above):,} rows"
    return f"header on line {start}, and {rows} of text above it left out (from line {above[0]})"
