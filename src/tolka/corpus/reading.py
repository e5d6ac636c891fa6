"""One reader for every kind of corpus."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path
from typing import NamedTuple

from tolka.corpus import coco
from tolka.corpus.aligned import read_aligned
from tolka.corpus.catalogues import read_catalogue
from tolka.corpus.columns import Table, Wanted, choose_columns, choose_file_columns, label_language
from tolka.corpus.files import SAMPLE, File, Layout, files_in
from tolka.corpus.keyed.openings import is_qt
from tolka.corpus.keyed.reading import is_monolingual, read_by_key, read_qt, read_xcstrings
from tolka.corpus.media import Medium, folder_of, located, medium_of
from tolka.corpus.memories import read_xml
from tolka.corpus.records import read_json, read_pronunciations
from tolka.corpus.spreadsheets import best_separator, read_delimited, read_workbook
from tolka.errors import TolkaError
from tolka.text.languages import language_code, language_name, likely_language

Reader = Callable[[File, Wanted], list[Table]]

READERS: dict[str, Reader] = {
    **dict.fromkeys((".tsv", ".tab", ".csv"), read_delimited),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), read_json),
    **dict.fromkeys((".tmx", ".tbx", ".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff"), read_xml),
    ".xlsx": read_workbook,
    ".po": read_catalogue,
    ".xcstrings": read_xcstrings,
    ".dict": read_pronunciations,
}
OPENINGS: dict[str, Reader] = {  # for a file whose name does not tell, such as a pipe
    r'\s*\{\s*"[^"\n]*"\s*:': read_json,
    r"\s*<(\?xml|tmx|xliff|martif|tbx)\b": read_xml,
    r'(#.*\n)*msgid "': read_catalogue,
}
# Colour codes, control characters, and all white space but the no-break kinds.
SPACES = re.compile(r"(?:\x1b\[[\d;]*m|[^\S\xa0\u2007\u202f]|[\0-\x1f\x7f\ufeff])+")


class Pair(NamedTuple):
    source: str
    target: str
    file: str
    line: int

    @property
    def is_empty_row(self) -> bool:
        return not (self.source or self.target or isinstance(self, RaggedRow))


class RaggedRow(Pair):
    """The blank pair that stands for a row with too many cells, in which nobody can tell where the source ends."""


class FilePair(Pair):
    """A pair whose source is the path of a picture or a .npy file."""


class Part(NamedTuple):
    """A table, and how it is read."""

    table: Table
    source: int
    target: int
    medium: Medium = "text"
    folder: Path | None = None  # where the sources lie, if they are files


def normalise_space(text: str) -> str:
    if not text.isprintable() or "  " in text:  # the test is far quicker than the substitution
        text = SPACES.sub(" ", text)
    return text.strip()


def normalise(text: str) -> str:
    """A sentence as a corpus holds it: with single spaces, and composed, so that what looks the same is the same."""
    return unicodedata.normalize("NFC", normalise_space(text))


@dataclass(frozen=True)
class Corpus:
    """Pairs as they stand in their files, blank ones included. Each iteration reads the files again."""

    source_language: str | None
    target_language: str | None
    parts: Sequence[Part]

    @property
    def medium(self) -> Medium:
        return self.parts[0].medium

    def __iter__(self) -> Iterator[Pair]:
        return self._pairs(normalise)

    def verbatim(self) -> Iterator[Pair]:
        """The same pairs with their line ends, tabs, spaces and Unicode forms untouched."""
        return self._pairs(str)

    def _pairs(self, tidy: Callable[[str], str]) -> Iterator[Pair]:
        new = tuple.__new__  # skips the Python-level constructor
        for table, source, target, _, folder in self.parts:
            name = table.name
            for line, cells in table.rows():
                if cells is None:
                    yield RaggedRow("", "", name, line)
                elif folder:
                    yield FilePair(located(folder, cells[source]), tidy(cells[target]), name, line)
                elif table.lists_synonyms:
                    terms = list(product(cells[source].splitlines(), cells[target].splitlines())) or [("", "")]
                    yield from (Pair(tidy(term), tidy(other), name, line) for term, other in terms)
                else:
                    yield new(Pair, (tidy(cells[source]), tidy(cells[target]), name, line))

    def languages_as_asked(self, source: str | None, target: str | None) -> tuple[str | None, str | None]:
        """The languages for a model. An option that names one keeps its region or script; it may also name a column."""
        return (
            source if source and language_code(source) else self.source_language,
            target if target and language_code(target) else self.target_language,
        )

    def describe(self) -> list[str]:
        """For each file, which side was taken for which language, and how its layout was understood."""
        languages = [language_name(code) if code else None for code in (self.source_language, self.target_language)]
        lines = []
        for table, *columns, medium, folder in self.parts:
            source, target = (
                f"{language or table.labels[column].strip() or 'text'} (column {column + 1})"
                for language, column in zip(
                    [f"{medium} in {folder}" if folder else languages[0], languages[1]], columns, strict=True
                )
            )
            lines.append(f"{table.name}: {source} to {target}")
            lines += [f"{table.name}: {note}" for note in table.notes]
        return lines


def open_corpus(
    paths: Sequence[Path],
    source_language: str | None = None,
    target_language: str | None = None,
    layout: Layout | None = None,
) -> Corpus:
    """Open any mix of pair files and aligned text files, the latter two by two.

    A language is a code or a name; a column's heading or number may stand in its place.
    """
    asked = source_language, target_language
    return corpus_of(read_tables(paths, asked, layout), asked)


def read_tables(paths: Sequence[Path], wanted: Wanted, layout: Layout | None) -> list[tuple[Path, Table]]:
    """Each with the file that it is in."""
    if not paths:
        raise TolkaError("No corpus was given. Name a file of pairs, or two aligned text files.")
    files = [file for path in paths for file in files_in(Path(path), layout or Layout())]
    tables = [(Path(file.name), table) for file, table in _tables(files, wanted)]
    if layout and not any(table.notes for _, table in tables) and (layout.separator or layout.header is not None):
        raise TolkaError("--separator and --header are for TSV, CSV and workbooks, and none was given. Leave them out.")
    return tables


def corpus_of(tables: Sequence[tuple[Path, Table]], asked: Wanted) -> Corpus:
    source_language, target_language = asked
    codes = [language_code(want) if want else None for want in asked]
    parts = []
    for file, table in tables:
        # The first file that names its languages sets the direction of those after it.
        part = _part(file, table, (source_language or codes[0], target_language or codes[1]))
        source, target = (label_language(table.labels[column]) for column in (part.source, part.target))
        codes = [None if part.folder else codes[0] or source, codes[1] or target]
        parts.append(part)
        if part.medium != parts[0].medium:
            raise TolkaError(
                f"{table.name} has {part.medium}, and {parts[0].table.name} has {parts[0].medium}. Give one kind."
            )
    return Corpus(codes[0], codes[1], parts)


def _part(file: Path, table: Table, wanted: Wanted) -> Part:
    head = list(islice(table.rows(), SAMPLE))
    sample = [cells for _, cells in head if cells and any(cells)]
    if columns := choose_file_columns(table, sample, wanted):
        names = [name for cells in sample if medium_of(name := cells[columns[0]]) != "text"]
        return Part(table, *columns, medium_of(names[0]), folder_of(file, names))
    columns = choose_columns(table, wanted)
    if not head:
        raise TolkaError(f"{table.name} has a header but no pairs. Give a file that holds sentences.")
    return Part(table, *columns)


def _tables(files: list[File], wanted: Wanted) -> Iterator[tuple[File, Table]]:
    readers = [_reader(file) for file in files]
    while files:
        file, reader = files.pop(0), readers.pop(0)
        if reader is not coco.read_coco and is_monolingual(file):
            yield file, read_by_key(file, files.pop(0) if files else None)
            readers.pop(0)
        elif reader:
            yield from ((file, table) for table in reader(file, wanted))
        elif files and not readers.pop(0):
            yield file, read_aligned(file, files.pop(0))
        elif not files and _is_table(file):
            yield file, read_delimited(file, wanted)[0]
        else:
            raise TolkaError(
                f"{file.name} has one column of text, and no file of translations follows it. "
                "Give two aligned files, or one file with a tab between each sentence and its translation."
            )


def is_plain_text(file: File) -> bool:
    return not is_monolingual(file) and _reader(file) is None


def _reader(file: File) -> Reader | None:
    """The reader of a file of pairs; None for plain text."""
    with file.open() as stream:
        beginning = stream.peek()
    if not beginning.strip():
        raise TolkaError(f"{file.name} is empty. Give a file that holds sentences and their translations.")
    if medium_of(file.basename) != "text":
        raise TolkaError(f"{file.name} is one source. Give a table with such files' paths, each beside its text.")
    if file.suffix == ".json" and coco.OPENING.match(next(file.blocks())):
        return coco.read_coco
    if file.suffix == ".ts" and is_qt(next(file.blocks())):
        return read_qt
    if file.suffix in READERS:
        return READERS[file.suffix]
    is_tar = beginning[257:263] in (b"ustar\0", b"ustar ")  # the suffix is also Rarámuri's code
    if is_tar or file.suffix in (".xls", ".ods", ".numbers", ".parquet", ".xz", ".bz2", ".zst", ".7z"):
        raise TolkaError(f"{file.name}: {file.suffix} files cannot be read. Unpack it, or save it as xlsx or TSV.")
    if file.layout.separator:
        return read_delimited
    if "-" not in file.suffix and likely_language(file.suffix[1:]):
        return None
    opening = next(file.blocks())
    for pattern, reader in OPENINGS.items():
        if re.match(pattern, opening):
            return reader
    return read_delimited if best_separator(file) == ("\t", 1.0) else None


def _is_table(file: File) -> bool:
    """Whether a lone text file has cells. Sentences hold commas too, so a comma must be in nearly every line."""
    separator, agreement = best_separator(file)
    return agreement > 0.9 and len(file.head) > 2 if separator == "," else agreement >= 0.7
