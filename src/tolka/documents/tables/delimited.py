"""CSV and TSV. Each row is written as it was read, with one more cell, so its quotes and line end stay too.

The csv module would not say how a row was spelt, and its limit on a cell's length is a global setting.
"""

import codecs
import functools
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import IO, NamedTuple

from tolka.documents.entries import Answered, Entry, count_lines
from tolka.documents.tables import CSV, Request
from tolka.documents.tables.lines import ArrivingLines, without_end
from tolka.errors import TolkaError
from tolka.text.decoding import LONGEST_LINE

HEADER_WITHIN = 30  # lines
CELL_LINES = 1000  # that are looked through for a closing quote, to learn what quotes mean
_INSIDE_QUOTES = r'(?:[^"]++|"")*+'
_STAYS_OPEN = re.compile(rf"{_INSIDE_QUOTES}\Z")
_FORMULA = re.compile(r"\s*[=+@-]")


class _Row(NamedTuple):
    text: str  # as it was read, without its end
    end: str
    cells: list[str]
    quoted: frozenset[int] = frozenset()  # the cells that were in quotes
    is_open: bool = False  # whether the last cell's quote is still to be closed

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


class _Header(NamedTuple):
    separator: str
    row: _Row  # or the first of a table without a header
    place: int  # among the rows; -1 without a header
    column: int


class _Slot(NamedTuple):
    """Where a row's translation goes."""

    before: str
    after: str
    is_quoted: bool  # as its source is
    is_literal: bool  # whether the file's quotes are just text


class _Unclosed(Exception):
    """A quoted cell does not end as it should."""


class DelimitedTable:
    unit = "line"

    def __init__(self, request: Request, lines: ArrivingLines) -> None:
        self._request, self._lines = request, lines
        self._header = header = _find_header(request, list(islice(lines.arrived, HEADER_WITHIN)))
        self._separator, self._width = header.separator, len(header.row.cells)
        # In TSV, a quote is text for a corpus and markup for a spreadsheet. The first row that tells decides.
        self._has_markup = None if self._separator == "\t" else True

    def count(self) -> int:
        return count_lines(self._request.path)

    def entries(self) -> Iterator[list[Entry]]:
        return self._lines.grouped(self._entries())

    def _entries(self) -> Iterator[Entry]:
        header, lines = self._header, iter(self._lines)
        for place, line in enumerate(lines):
            number = self._lines.number
            try:
                row = self._row(line, lines) if place > header.place else _whole_row(line, lines, self._separator)
            except _Unclosed:
                raise TolkaError(
                    f"{self._request.name}, line {number}: a quoted cell does not end as it should. "
                    "Double each quote inside it, or save the file again from a spreadsheet."
                ) from None
            if place == header.place:
                heading = self._request.new_heading(row.cells[header.column], row.cells)
                yield Entry(number, "", self._written(self._slot(row, number), heading))
            elif place < header.place or not row.text:
                yield Entry(number, "", row.text + row.end)
            else:
                yield Entry(number, "".join(row.cells[header.column : header.column + 1]), self._slot(row, number))

    def _row(self, line: str, lines: Iterator[str]) -> _Row:
        row = _parsed(line, self._separator)
        if '"' not in line:
            return row
        if self._separator == "\t" and self._is_literal(line, row):
            self._has_markup = bool(self._has_markup)
            return _Row(row.text, row.end, row.text.split(self._separator))
        if row.is_open or any(re.search('["\t]', row.cells[index]) for index in row.quoted):
            self._has_markup = True
        return _whole_row(line, lines, self._separator) if row.is_open else row

    def _is_literal(self, line: str, row: _Row) -> bool:
        """Whether the quotes in a line of TSV are text, since no program that quotes its cells would write it."""
        if self._has_markup is False or _has_bare_quote(row):
            return True
        if line.count("\t") + 1 != self._width:
            return False
        if row.is_open:
            self._lines.peek()
            try:
                row = _whole_row(line, islice(self._lines.arrived, CELL_LINES), "\t")
            except _Unclosed:
                return not self._has_markup
        if self._has_markup or self._width == 1:
            return False
        are_rows = "\n" in row.text and all(each.count("\t") + 1 == self._width for each in row.text.split("\n"))
        return are_rows or len(row.cells) != self._width or _has_bare_quote(row)

    def _slot(self, row: _Row, number: int) -> _Slot:
        """A short row is filled up, and a long one loses its empty cells, so that the new one is under its heading."""
        spare = len(row.cells) - self._width
        if spare > 0 and not row.text.endswith(self._separator * spare):
            raise TolkaError(
                f"{self._request.name}, line {number}: {len(row.cells):,} cells, where the table has {self._width:,}. "
                f"Put quotes round each cell that holds {self._separator!r}."
            )
        before = row.text[:-spare] if spare > 0 else row.text + self._separator * -spare
        return _Slot(before + self._separator, row.end, self._header.column in row.quoted, self._has_markup is False)

    def write(self, answered: Answered, out: IO[bytes]) -> None:
        if self._lines.has_bom:
            out.write(codecs.BOM_UTF8)
        for block in answered:
            out.write("".join(self._answered(entry, answer) for entry, answer in block).encode())

    def _answered(self, entry: Entry, translation: str) -> str:
        if isinstance(entry.kept, str):
            return entry.kept
        if _FORMULA.match(translation) and not _FORMULA.match(entry.text):  # a spreadsheet would run it
            translation = f"'{translation}"
        return self._written(entry.kept, translation)

    def _written(self, slot: _Slot, cell: str) -> str:
        if slot.is_literal:
            cell = re.sub(r"[\t\r\n]+", " ", cell)
        elif slot.is_quoted or any(mark in cell for mark in (self._separator, "\n", "\r")) or self._has_quote(cell):
            cell = '"' + cell.replace('"', '""') + '"'
        return slot.before + cell + slot.after

    def _has_quote(self, cell: str) -> bool:
        """Within a cell of TSV, a bare quote means the same to every reader."""
        return cell.startswith('"') if self._separator == "\t" else '"' in cell


@functools.cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    other = f"[^{re.escape(separator)}]"
    return re.compile(rf' *+"(?P<inside>{_INSIDE_QUOTES})(?:" *+(?!{other})|(?P<open>\Z))|{other}*+')


def _parsed(line: str, separator: str) -> _Row:
    text, end = without_end(line)
    if '"' not in text:
        return _Row(text, end, text.split(separator))
    cells, quoted, position, is_open = list[str](), set(), 0, False
    while position <= len(text) and (found := _cell_pattern(separator).match(text, position)):
        if found["inside"] is not None:
            quoted.add(len(cells))
        cells.append(found[0] if found["inside"] is None else found["inside"].replace('""', '"'))
        position, is_open = found.end() + 1, found["open"] is not None
    return _Row(text, end, cells, frozenset(quoted), is_open)


def _has_bare_quote(row: _Row) -> bool:
    return any('"' in cell for index, cell in enumerate(row.cells) if index not in row.quoted)


def _whole_row(line: str, lines: Iterator[str], separator: str) -> _Row:
    """The row that begins with `line`. It takes more of `lines` while a quote is open."""
    parts, size, is_open = [line], len(line), _parsed(line, separator).is_open
    while is_open:
        parts.append(line := next(lines, ""))
        if not line or (size := size + len(line)) > LONGEST_LINE:
            raise _Unclosed
        if not _STAYS_OPEN.match(line):
            rest = _parsed(f'"{line}', separator)
            if 0 not in rest.quoted:
                raise _Unclosed
            is_open = rest.is_open
    return _parsed("".join(parts), separator)


def _find_header(request: Request, sample: list[str]) -> _Header:
    """The separator is the one that gives a header with the column in it. Rows above that are titles, and stay."""
    separators = ",;\t|" if request.format == CSV else "\t,;|"
    readings = {separator: _first_rows(sample, separator) for separator in separators}
    headers = [header for separator, rows in readings.items() for header in _headers(request, separator, rows)]
    if headers:
        return max(headers, key=lambda header: header.row.filled)
    firsts = {separator: next((row for row in rows if row.filled > 1), None) for separator, rows in readings.items()}
    separator = max(separators, key=lambda each: len(row.cells) if (row := firsts[each]) else 0)
    first = firsts[separator] or next((row for row in readings[separator] if row.filled), _Row("", "", []))
    if request.column.isdecimal() and 0 < int(request.column) <= len(first.cells):
        if request.new_column:
            raise TolkaError(f"--column {request.column} is for a table with no header. Leave out --new-column.")
        return _Header(separator, first, -1, int(request.column) - 1)
    raise request.missing(first.cells)


def _first_rows(sample: list[str], separator: str) -> list[_Row]:
    rows, lines = [], iter(sample)
    with suppress(_Unclosed):
        for line in lines:
            rows.append(_whole_row(line, lines, separator))
    return rows


def _headers(request: Request, separator: str, rows: list[_Row]) -> Iterator[_Header]:
    """A title has one cell, or half as many as the header at most. A cell of the data is thus not taken for one."""
    above = 0
    for place, row in enumerate(rows):
        is_first = not above or (row.filled > 1 and row.filled >= 2 * above)
        if is_first and (column := request.find(row.cells)) is not None:
            yield _Header(separator, row, place, column)
        above = max(above, row.filled)
