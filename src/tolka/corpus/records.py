"""Records: JSON Lines, JSON arrays, and pronouncing dictionaries in the CMU layout."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from pydantic_core import from_json  # unlike `json`, it limits nesting and refuses half a surrogate pair

from tolka.corpus.columns import Row, Table, Wanted, record_table
from tolka.corpus.files import File
from tolka.errors import TolkaError

ARRAY = re.compile(r"\s*\[\s*\{")
MOST_CHARACTERS = 200_000_000  # in an array, which is parsed in memory
CELLS = (str, int, float, type(None))  # the kinds of value that make a column


def read_json(file: File, wanted: Wanted) -> list[Table]:
    """An object on each line, or an array of objects, whose places in it stand for lines."""
    array = None
    if ARRAY.match(next(file.blocks())):
        try:
            array = from_json(file.text(MOST_CHARACTERS))
        except ValueError as error:
            raise TolkaError(f"{file.name} is not valid JSON ({error}). Correct it.") from None

    def records() -> Iterator[tuple[int, dict[str, str]]]:
        for number, each in enumerate(array or file.lines(), 1):
            try:
                record = each if array else from_json(each.strip() or "{}")
                if not isinstance(record, dict):
                    raise ValueError("another kind of value")
            except ValueError as error:
                raise TolkaError(
                    f"{file.name}, line {number}: not a JSON object ({str(error).replace('line 1 ', '')}). "
                    'Put one on each line, such as {"en": "Hello", "de": "Hallo"}.'
                ) from None
            yield number, cells_of(record)

    return [record_table(file.name, records, wanted)]


def cells_of(record: Mapping[Any, Any]) -> dict[str, str]:
    """A missing value, which is None or NaN, makes an empty cell."""
    if isinstance(record.get("translation"), Mapping):  # Hugging Face's layout
        record = record["translation"]
    cells = {key: value for key, value in record.items() if isinstance(value, CELLS) and not isinstance(value, bool)}
    return {str(key): "" if value is None or value != value else str(value) for key, value in cells.items()}


def read_pronunciations(file: File, wanted: Wanted) -> list[Table]:
    def rows() -> Iterator[Row]:
        for number, line in enumerate(file.lines(), 1):
            if not line.startswith(";;;"):
                word, _, phonemes = line.partition(" #")[0].replace("\t", " ").partition(" ")
                yield number, (re.sub(r"\(\d+\)$", "", word), phonemes)  # word(2) is a second pronunciation

    return [Table(file.name, ["spelling", "phonemes"], rows)]
