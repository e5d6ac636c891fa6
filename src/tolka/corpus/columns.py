"""Every format is read as a table. This finds each column's language, and the two columns to use."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from tolka.corpus.files import SAMPLE
from tolka.corpus.media import file_column
from tolka.errors import TolkaError
from tolka.text.languages import language_code, likely_language

Row = tuple[int, Sequence[str] | None]  # a line number and its cells; None for a row with more cells than the table
Wanted = tuple[str | None, ...]  # the source and target asked for: languages, or columns by name or number

WIDEST = 1000
SOURCE_WORDS = {"source", "src", "original", "input", "msgid"}
TARGET_WORDS = {"target", "tgt", "trg", "translation", "translated", "output", "msgstr"}
CAPTION_WORDS = {"caption", "description", "transcript", "transcription"}
FILLER_WORDS = {"text", "sentence", "sentences", "phrase", "phrases", "word", "words", "segment"}
NOT_TEXT = re.compile(r"[\W\d_]*$|CC[- ](BY|0)|https?://\S+$|.*\bAttribution:|[\w.-]*\d[\w.-]*$")


class LanguageLabel(str):
    """A label that is known to be a language's code, however rare the language."""


class Table(NamedTuple):
    name: str
    labels: Sequence[str]  # for each column a language, a heading or nothing
    rows: Callable[[], Iterator[Row]]  # each as wide as `labels`
    extras: frozenset[int] = frozenset()  # the columns of ids, scores and attributions
    notes: Sequence[str] = ()  # for the user: how the separator and the header were understood
    lists_synonyms: bool = False  # each cell holds terms, one a line, and each term pairs with each of the other side


def record_table(name: str, records: Callable[[], Iterator[tuple[int, Mapping[str, str]]]], wanted: Wanted) -> Table:
    """The table of records that map labels to text."""
    labels: list[str] = []
    for count, (line, record) in enumerate(islice(records(), 100 * SAMPLE), 1):
        check_width(name, line, len(record.keys() | labels))
        labels += [label for label in record if label not in labels]
        if count % SAMPLE == 0 and len(labels) > 1 and all(find(labels, want) for want in wanted if want):
            break
    # Merged memories mix en, en-US and en-GB. Each stands in for the others, unless the regions are the point.
    codes = [label_language(label) for label in labels]
    regional = {index for want in wanted if want and re.search("[-_]", want) for index in find(labels, want)}
    stand_ins = [
        (index, other)
        for index, code in enumerate(codes)
        for other in range(len(codes))
        if code and code == codes[other] and index != other and index not in regional and set(codes) - {code, None}
    ]

    def rows() -> Iterator[Row]:
        for line, record in records():
            cells = [record.get(label, "") for label in labels]
            for index, other in stand_ins:
                cells[index] = cells[index] or cells[other]
            yield line, cells

    return Table(name, labels, rows, extra_columns([cells or () for _, cells in islice(rows(), SAMPLE)]))


def check_width(name: str, line: int, width: int) -> None:
    if width > WIDEST:
        raise TolkaError(f"{name}, line {line}: over {WIDEST:,} columns or fields. Keep only those with sentences.")


def extra_columns(sample: Sequence[Sequence[str]]) -> frozenset[int]:
    """The columns that hold mostly ids, scores, attributions or nothing, provided that two others remain."""
    columns = list(zip(*(row for row in sample if any(row)), strict=False))
    counts = [sum(bool(NOT_TEXT.match(cell.strip()[:200])) for cell in column) for column in columns]
    worst_first = sorted(range(len(columns)), key=lambda index: (counts[index], index), reverse=True)
    return frozenset(index for index in worst_first[:-2] if 2 * counts[index] > len(columns[index]))


def words_of(label: str) -> set[str]:
    return set(re.split(r"[\s_.:()-]+", label.lower())) - FILLER_WORDS - {""}


def label_language(label: str) -> str | None:
    """The language of a heading such as "DE", "German (Austria)" or "source_text_de"."""
    if isinstance(label, LanguageLabel):
        return language_code(label)
    words = words_of(label) - SOURCE_WORDS - TARGET_WORDS
    if not words or len(label) > 50:
        return None
    return likely_language(label.strip()) or (likely_language(words.pop()) if len(words) == 1 else None)


def label_role(label: str) -> int | None:
    """0 for a heading such as "Source text", 1 for one such as "Translation"."""
    words = {word for word in words_of(label) if word in SOURCE_WORDS | TARGET_WORDS or not likely_language(word)}
    return next((side for side, known in enumerate((SOURCE_WORDS, TARGET_WORDS)) if words and words <= known), None)


def name_words(basename: str) -> list[str]:
    """The words of a file's name. The BR of pt_BR is not Breton, nor is the "to" of en_to_de Tongan."""
    return re.findall(
        r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})[-_][A-Z]{2}(?![A-Za-z])|(?<![^\W_])to(?=[\W_])", "", basename)
    )


def last_language(words: Iterable[str]) -> str:
    return next(filter(None, map(likely_language, reversed(list(words)))), "")


def languages_in_name(basename: str) -> list[str]:
    """The two languages of a name such as news.en-de.tsv, or none."""
    if re.fullmatch(r"[a-z]{3}\.txt", basename) and (code := likely_language(basename[:3])) and code != "en":
        return ["en", code]  # as manythings.org names its files
    codes = [likely_language(word) for word in name_words(basename)]
    found = [[first, second] for first, second in pairwise(codes) if first and second and first != second]
    return found[-1] if found else []


def find(labels: Sequence[str], want: str) -> list[int]:
    """The columns that an option names: by heading, else by number, else by language."""
    spelt = want.strip().casefold().replace("_", "-")
    code = language_code(want)
    return (
        [index for index, label in enumerate(labels) if label.strip().casefold().replace("_", "-") == spelt]
        or [index for index in range(len(labels)) if str(index + 1) == spelt]
        or [index for index, label in enumerate(labels) if code and label and label_language(label) == code]
    )


def candidate_columns(table: Table) -> list[int]:
    """The columns that look like sides of pairs."""
    labels = table.labels
    texts = [index for index in range(len(labels)) if index not in table.extras]
    languages = [index for index in texts if label_language(labels[index])]
    if len(languages) > 2:  # beside two languages, these are identifiers rather than Indonesian and Norwegian
        languages = [index for index in languages if labels[index].strip().lower() not in ("id", "no")]
    roles = {label_role(labels[index]): index for index in reversed(texts)}
    candidates = [roles[0], roles[1]] if 0 in roles and 1 in roles else []
    if len(languages) > 1 and not set(candidates) & set(languages):
        candidates = languages
    return candidates or texts


def choose_columns(table: Table, wanted: Wanted) -> tuple[int, int]:
    """The source and target columns. Raises TolkaError rather than guess."""
    labels = table.labels
    listing = ", ".join(label.strip()[:30] or f"column {index + 1}" for index, label in enumerate(labels[:12]))
    if len(labels) < 2:
        raise TolkaError(f"{table.name} holds no pairs: it needs two languages, and has {listing or 'none'}.")
    candidates, chosen = candidate_columns(table), list[int | None]()
    for want in wanted:
        matches = [index for index in find(labels, want) if index not in chosen] if want else []
        chosen.append(next((index for index in matches if index not in table.extras), matches[0]) if matches else None)
    free = [index for index in candidates if index not in chosen]
    ambiguous = len(free) != chosen.count(None)
    source, target = (index if index is not None else free.pop(0) if free else 0 for index in chosen)
    for want, found, index in zip(wanted, chosen, (source, target), strict=True):
        if want and found is None and (label_language(labels[index]) or not language_code(want)):
            raise TolkaError(
                f'{table.name} has no language or column "{want}"; it has {listing}. '
                "Choose with --from and --to, or correct the headings or file names."
                + (" If the table has no header, give --header 0." if table.notes else "")
            )
    if ambiguous and None in chosen:
        raise TolkaError(
            f"{table.name} has more than two columns of text: {listing}. "
            "Choose two with --from and --to, by language, heading or number."
        )
    return source, target


def choose_file_columns(table: Table, sample: Sequence[Sequence[str]], wanted: Wanted) -> tuple[int, int] | None:
    """The columns of files and of their texts; None where there are no files, or they only illustrate translations."""
    column, labels = file_column(sample), table.labels
    if column is None:
        return None
    sides = {label for label in labels if label_language(label) or label_role(label) is not None} - {labels[column]}
    asked = find(labels, wanted[0]) if wanted[0] else []
    if column not in asked and (asked or len(sides) > 1 or (wanted[0] and len(labels) > 2)):
        return None
    extras = extra_columns([[*cells[:column], "a file", *cells[column + 1 :]] for cells in sample])
    captions = [index for index, label in enumerate(labels) if words_of(label) and words_of(label) <= CAPTION_WORDS]
    if len(captions) == 1:
        extras = frozenset(range(len(labels))) - {column, *captions}
    return choose_columns(table._replace(extras=extras), (str(column + 1), wanted[1]))
