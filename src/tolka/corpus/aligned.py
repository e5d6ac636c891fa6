"""Two text files in which line n of one translates line n of the other."""

import re
from collections.abc import Iterator

from tolka.corpus.columns import LanguageLabel, Row, Table, last_language, name_words
from tolka.corpus.files import File
from tolka.errors import TolkaError
from tolka.text.languages import language_code, likely_language


def read_aligned(first: File, second: File) -> Table:
    # Counting first costs little, and no misaligned pair is ever handed on.
    (first_count, first_used), (second_count, second_used) = _count_lines(first), _count_lines(second)
    if max(first_used, second_used) > min(first_count, second_count):  # spare blank lines at the end do no harm
        raise TolkaError(
            f"{first.name} has {first_count} lines but {second.name} has {second_count}. "
            "Aligned files need one line each for every pair."
        )

    def rows() -> Iterator[Row]:
        return enumerate(zip(first.lines(), second.lines(), strict=False), 1)

    labels = [distinct_language(first.basename, second.basename), distinct_language(second.basename, first.basename)]
    return Table(f"{first.name} + {second.name}", labels, rows)


def _count_lines(file: File) -> tuple[int, int]:
    """The number of lines, and that of the last line with text."""
    count = used = 0
    for count, line in enumerate(file.lines(), 1):
        if line and not line.isspace():
            used = count
    if not used:
        raise TolkaError(f"{file.name} is empty. Give a file with one sentence on each line.")
    return count, used


def distinct_language(name: str, other: str) -> str:
    """The language in the part of a name that sets it apart: news.de-en.en, beside news.de-en.de, is English."""
    words, shared = name_words(name), name_words(other)
    for word in shared:
        if word in words:
            words.remove(word)
    # Many words are some rare language's code, but not in train.es-bzd.bzd, beside a well-known language.
    for pair in re.findall(r"(?<![a-z])(?=([a-z]{2,3})[-_2]([a-z]{2,3})(?![a-z]))", name):
        for own, opposite in (pair, pair[::-1]):
            if (
                words == [own]
                and language_code(own)
                and likely_language(opposite)
                and name_words(other).count(opposite) > 1
            ):
                return LanguageLabel(own)
    return last_language(words)
