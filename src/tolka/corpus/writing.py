"""Writing pairs for programs, and tables for people. The corpus reader reads both back."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

from tolka import __version__
from tolka.errors import TolkaError

Cell = str | int | float | None

TABLE_SUFFIXES = (".tsv", ".csv", ".xlsx")
PAIR_SUFFIXES = (".tsv", ".tmx")
MOST_ROWS, LONGEST_CELL = 1_048_576, 32_767  # Excel's limits
WIDEST_COLUMN = 60  # characters
# A spreadsheet would run such a cell of a text file as a formula, so an apostrophe goes in front.
FORMULA = re.compile(r"'*\s*[=+@-]")
OWN_HEADINGS = ({"origin", "confidence"}, {"reason", "doubt"})  # of a review, and of a list of suspects
NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class ScoredPair(NamedTuple):
    source: str
    target: str
    score: float | None = None


def format_for(output: Path | None, suffixes: Sequence[str]) -> str:
    """The one of `suffixes` that an output's name asks for. A name that promises no format gets TSV."""
    suffix = output.suffix.lower() if output else ""
    if suffix in ("", ".txt", ".tab"):
        return ".tsv"
    if suffix not in suffixes:
        raise TolkaError(
            f"{output}: this cannot be written as {suffix[1:].upper()}. End its name in {' or '.join(suffixes)}."
        )
    return suffix


def write_table(stream: IO[bytes], suffix: str, heading: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """A table that a spreadsheet opens, in which text stays text. `suffix` is one of TABLE_SUFFIXES."""
    if suffix == ".xlsx":
        return _write_workbook(stream, heading, list(rows))
    text = io.TextIOWrapper(stream, "utf-8-sig", newline="")  # without the mark, Excel assumes a legacy encoding
    writer = csv.writer(text, delimiter="," if suffix == ".csv" else "\t")
    writer.writerow(heading)
    writer.writerows([_guarded(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    text.detach()


def _guarded(text: str) -> str:
    return f"'{text}" if FORMULA.match(text) else text


def is_own_table(heading: Sequence[str]) -> bool:
    """Whether a table with this header came from `write_table`, so that its quotes and apostrophes are markup."""
    labels = {label.strip(' "').lower() for label in heading}
    return any(own <= labels for own in OWN_HEADINGS)


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def _write_workbook(stream: IO[bytes], heading: Sequence[str], rows: Sequence[Sequence[Cell]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter

    widths = [max(len(str(cell or "")) for cell in column) for column in zip(heading, *rows, strict=True)]
    if len(rows) >= MOST_ROWS or max(widths) > LONGEST_CELL:
        raise TolkaError(
            f"A workbook holds {MOST_ROWS:,} rows and {LONGEST_CELL:,} characters in a cell. Write TSV instead."
        )
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.freeze_panes = "A2"
    for number, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(number)].width = min(width, WIDEST_COLUMN) + 3
    wrapped, bold = Alignment(wrap_text=True, vertical="top"), Font(bold=True)

    def styled(value: Cell, is_heading: bool) -> Any:
        cell = WriteOnlyCell(sheet, NOT_IN_XML.sub(" ", value) if isinstance(value, str) else value)
        cell.alignment = wrapped
        if isinstance(value, str):
            cell.data_type, cell.quotePrefix = "s", bool(FORMULA.match(value))  # the latter lasts through an edit
        if is_heading:
            cell.font = bold
        return cell

    for row in (heading, *rows):
        sheet.append([styled(value, row is heading) for value in row])
    book.save(stream)


def write_pairs(
    stream: IO[bytes],
    suffix: str,
    pairs: Iterable[ScoredPair],
    languages: tuple[str | None, str | None],
    header: bool = False,
) -> None:
    """Pairs as TMX or as plain TSV, for which `header` asks for a first row of languages."""
    if suffix == ".tmx":
        return _write_tmx(stream, pairs, *tmx_languages(languages))
    if header:
        stream.write(f"{languages[0] or 'source'}\t{languages[1] or 'target'}\n".encode())
    for source, target, score in pairs:
        cells = [re.sub(r"[\t\r\n]+", " ", text) for text in (source, target)]
        stream.write("\t".join(cells if score is None else [*cells, f"{score:.3f}"]).encode() + b"\n")


def tmx_languages(languages: tuple[str | None, str | None]) -> tuple[str, str]:
    source, target = languages
    if not source or not target or source == target:
        raise TolkaError("TMX names the language of every sentence. Give two languages, with --from and --to.")
    return source.replace("_", "-"), target.replace("_", "-")


def _write_tmx(stream: IO[bytes], pairs: Iterable[ScoredPair], source_language: str, target_language: str) -> None:

    from lxml import etree
    from lxml.builder import E

    def variant(language: str, text: str) -> Any:
        return E.tuv({"{http://www.w3.org/XML/1998/namespace}lang": language}, E.seg(NOT_IN_XML.sub(" ", text)))

    made = {"creationtool": "tolka", "creationtoolversion": __version__, "o-tmf": "tolka", "adminlang": "en"}
    with etree.xmlfile(stream, encoding="UTF-8") as xml:
        xml.write_declaration()
        with xml.element("tmx", version="1.4"):
            xml.write("\n", E.header(made, srclang=source_language, segtype="sentence", datatype="plaintext"), "\n")
            with xml.element("body"):
                for source, target, score in pairs:
                    notes = [] if score is None else [E.prop(f"{score:.3f}", type="x-score")]
                    xml.write("\n", E.tu(*notes, variant(source_language, source), variant(target_language, target)))
                xml.write("\n")
    stream.write(b"\n")
