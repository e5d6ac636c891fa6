"""Finding the header among a table's first rows."""

import re
from itertools import takewhile
from statistics import median

from tolka.corpus.columns import Wanted, label_language, label_role
from tolka.corpus.media import file_column
from tolka.text.languages import language_code

NumberedRow = tuple[int, list[str]]

WITHIN = 10  # rows with text
TERM_WORDS = 3  # in a word list, most cells have no more


def row_width(row: list[str]) -> int:
    """The number of cells, up to the last one that holds text."""
    return next((index + 1 for index in reversed(range(len(row))) if row[index].strip()), 0)


def find_header(sample: list[NumberedRow], wanted: Wanted) -> NumberedRow:
    """The first row in which two cells name different things, or else line 0. "German, Deutsch" is a pair of words."""
    asked = {want.casefold() for want in wanted if want and not want.isdigit()}
    codes = {code for want in asked if (code := language_code(want))}

    def meaning(cell: str, may_be_bare_code: bool, width: int) -> object:
        if len(cell) > 50 or cell.endswith((".", "!", "?")) or (width > 2 and cell.lower() in ("id", "no")):
            return None
        if re.fullmatch(r"[a-z]{2}[-_][a-z]{2,4}", cell.lower()) and language_code(cell):
            return cell.lower()  # pt-BR and pt-PT differ
        if language_code(cell) in codes:
            return language_code(cell)
        if len(cell) <= 3 and not cell.isupper() and not may_be_bare_code:  # "to, zu" is not Tongan and Zulu
            return None
        return label_language(cell) or (cell.casefold() if cell.casefold() in asked else label_role(cell))

    candidates = [(line, row) for line, row in sample[:WITHIN] if sum(bool(cell.strip()) for cell in row) > 1]
    for index, (line, row) in enumerate(candidates):
        cells = [cell.strip() for cell in row if cell.strip()]
        may_be_bare_code = index == 0 and not _is_entry_of_word_list(cells, sample, codes)
        if len({meaning(cell, may_be_bare_code, row_width(row)) for cell in cells} - {None}) > 1:
            return line, row
    if (column := file_column([row for _, row in sample])) is not None:  # then any row above the first file's name
        above = list(takewhile(lambda each: "." not in "".join(each[1][column : column + 1]), candidates))
        return above[-1] if above else (0, [])
    return 0, []


def _is_entry_of_word_list(cells: list[str], sample: list[NumberedRow], codes: set[str]) -> bool:
    """Whether a row such as "no, ne" is words: it opens a word list, and names no language that might be expected."""
    if not codes or len(cells) > 2 or {language_code(cell) for cell in cells if len(cell) <= 50} & {*codes, "en"}:
        return False
    return median(min(len(cell.split()) for cell in row if cell.strip()) for _, row in sample) <= TERM_WORDS
