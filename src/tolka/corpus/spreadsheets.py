"""Rows of cells: TSV, CSV and xlsx, with or without a title and a header."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice, takewhile

from tolka.corpus.columns import (
    WIDEST,
    Row,
    Table,
    Wanted,
    check_width,
    extra_columns,
    label_language,
    label_role,
    languages_in_name,
)
from tolka.corpus.files import SAMPLE, File
from tolka.corpus.media import file_column
from tolka.errors import TolkaError
from tolka.text.languages import language_code

Cells = Iterator[tuple[int, list[str]]]

SEPARATORS = ("\t", "|||", ";", "|", ",")  # the earlier wins a tie, being rarer in sentences
HEADER_WITHIN = 10  # rows with text
QUOTED_CELL = re.compile(r'(?<![^\t\n])"((?:[^"]|"")*+)"(?![^\t\n])')


def read_delimited(file: File, wanted: Wanted) -> list[Table]:
    separator = best_separator(file)[0]
    quoted = separator != "|||" and (separator != "\t" or _quotes_are_markup(file))

    def cells() -> Cells:
        if quoted:
            return _parse_quoted(file, separator)
        return enumerate((line.split(separator) for line in _lines(file)), 1)

    return [_table(file.name, file.basename, cells, wanted)]


def best_separator(file: File) -> tuple[str, float]:
    """The separator that gives the most rows the same number of cells, and the share of rows that have it."""
    head = list(islice(filter(str.strip, _lines(file)), SAMPLE))
    unquoted = re.sub(r'(?<![^,;|\n]) ?"(?:[^"\t]|"")*+"(?![^,;|\n])', "", "\n".join(head)).split("\n")

    def agreement(separator: str) -> float:
        counts = Counter(line.count(separator) for line in unquoted if separator in line)
        return max(counts.values(), default=0) / len(unquoted)

    if 2 * sum("\t" in line for line in head) > len(head):
        return "\t", 1.0
    separator = max(SEPARATORS, key=agreement)
    return (separator, agreement(separator)) if agreement(separator) >= 0.5 else ("\t", 0.0)


def _lines(file: File) -> Iterable[str]:
    # Spreadsheets on a Mac may still end every row with a bare CR.
    return file.head[0].removesuffix("\r").split("\r") if len(file.head) == 1 and "\r" in file.head[0] else file.lines()


def _quotes_are_markup(file: File) -> bool:
    """Whether a tab-separated file quotes cells as spreadsheets do. In most corpora a quote is just text."""
    sample = list(islice((line for line in _lines(file) if '"' in line), SAMPLE))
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


def _parse_quoted(file: File, separator: str) -> Cells:
    lines = (line.replace("\r", " ") + "\n" for line in _lines(file))
    reader = csv.reader(lines, delimiter=separator, strict=True, skipinitialspace=True)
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

    def cells(sheet: int | None) -> Cells:
        """A sheet's rows; with no sheet, the number and title of each."""
        with file.open() as stream:
            try:
                with warnings.catch_warnings(action="ignore"):  # about styles and extensions
                    sheets = openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets
                if sheet is None:
                    yield from ((n, [each.title]) for n, each in enumerate(sheets) if each.sheet_state == "visible")
                    return
                sheets[sheet].reset_dimensions()  # some programs record the wrong size
                for line, row in enumerate(sheets[sheet].values, 1):
                    yield line, ["" if value is None else str(value) for value in row]
            except Exception as error:  # the library has no exception of its own for a damaged part
                raise TolkaError(f"{file.name} is not a readable workbook ({error}). Save it again as xlsx.") from None

    tables = [_table(f"{file.name} [{title}]", file.basename, partial(cells, n), wanted) for n, (title,) in cells(None)]
    with_header = [table for table in tables if any(table.labels)]
    return with_header or [table for table in tables if len(table.labels) > 1] or tables[:1]


def _table(name: str, basename: str, cells: Callable[[], Cells], wanted: Wanted) -> Table:
    sample = list(islice(((line, row) for line, row in cells() if _width(row)), SAMPLE))
    for line, row in sample:
        check_width(name, line, _width(row))
    start, header = _find_header(sample, wanted)
    body = [row for line, row in sample if line > start]
    widths = Counter(width for row in body if (width := _width(row)) > 1)
    width = len(header[:WIDEST]) or max(sorted(widths), key=widths.__getitem__, default=1)

    def fitted(row: list[str]) -> list[str] | None:
        return None if _width(row) > width else (row + [""] * width)[:width]

    def rows() -> Iterator[Row]:
        return ((line, row if len(row) == width else fitted(row)) for line, row in cells() if line > start)

    extras = extra_columns([row for row in map(fitted, body) if row])
    labels = fitted(header) or [""] * width
    texts = [index for index in range(width) if index not in extras]
    if not header and len(texts) == 2 and (codes := languages_in_name(basename)):
        if any("Attribution: tatoeba.org" in row[-1] for row in body[:1]):
            codes.sort(key="en".__ne__)  # manythings.org puts English first, whatever the name says
        labels[texts[0]], labels[texts[1]] = codes
    return Table(name, labels, rows, extras)


def _width(row: list[str]) -> int:
    """The number of cells, up to the last one that holds text."""
    return next((index + 1 for index in reversed(range(len(row))) if row[index].strip()), 0)


def _find_header(sample: list[tuple[int, list[str]]], wanted: Wanted) -> tuple[int, list[str]]:
    """The first row in which two cells name different things, and its line. "German, Deutsch" is a pair of words."""
    asked = {want.casefold() for want in wanted if want and not want.isdigit()}
    codes = {language_code(want) for want in asked} - {None}

    def meaning(cell: str, first: bool, width: int) -> object:
        if len(cell) > 50 or cell.endswith((".", "!", "?")) or (width > 2 and cell.lower() in ("id", "no")):
            return None
        if re.fullmatch(r"[a-z]{2}[-_][a-z]{2,4}", cell.lower()) and language_code(cell):
            return cell.lower()  # pt-BR and pt-PT differ
        if language_code(cell) in codes:
            return language_code(cell)
        if len(cell) <= 3 and not cell.isupper() and not first:  # in a word list, "to, zu" is not Tongan and Zulu
            return None
        return label_language(cell) or (cell.casefold() if cell.casefold() in asked else label_role(cell))

    candidates = [(line, row) for line, row in sample[:HEADER_WITHIN] if sum(bool(cell.strip()) for cell in row) > 1]
    for index, (line, row) in enumerate(candidates):
        if len({meaning(cell.strip(), index == 0, _width(row)) for cell in row if cell.strip()} - {None}) > 1:
            return line, row
    if (column := file_column([row for _, row in sample])) is not None:  # then any row above the first file's name
        above = list(takewhile(lambda each: "." not in "".join(each[1][column : column + 1]), candidates))
        return above[-1] if above else (0, [])
    return 0, []
