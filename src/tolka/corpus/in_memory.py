"""Pairs that are in no file: a list of pairs or records, a DataFrame, or a Hugging Face dataset."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from tolka.corpus.columns import Table, record_table
from tolka.corpus.records import cells_of
from tolka.errors import TolkaError

NAME = "the given pairs"


def data_of(given: Any) -> list[Path] | Table:
    """What a program gave as a corpus: one file or several, or pairs in any of these forms."""
    if isinstance(given, str | PathLike):
        return paths_of(given)
    rows = given if is_frame(given) or isinstance(given, Mapping) else list(given)
    are_paths = isinstance(rows, list) and (not rows or isinstance(rows[-1], str | PathLike))
    return paths_of(rows) if are_paths else table_of(rows)


def paths_of(given: Any) -> list[Path]:
    if isinstance(given, str | PathLike):
        return [Path(given).expanduser()]
    return [path for each in given for path in paths_of(each)]


def is_frame(data: object) -> bool:
    """Of pandas or Polars, which iterate over their columns."""
    return hasattr(data, "to_dict") and hasattr(data, "columns")


def table_of(data: Any) -> Table:
    if isinstance(data, Mapping):
        raise TolkaError(
            "A dict is no corpus. Give its items() if they are pairs, a DataFrame if they are columns, "
            "or one split of a dataset, such as dataset['train']."
        )
    if is_frame(data):
        data = data.to_dicts() if hasattr(data, "to_dicts") else data.to_dict("records")
    rows = list(enumerate(data, 1))
    if rows and all(isinstance(row, Mapping) for _, row in rows):
        return record_table(NAME, lambda: ((number, cells_of(row)) for number, row in rows), ())
    for number, pair in rows:
        if not isinstance(pair, tuple | list) or len(pair) != 2 or not all(isinstance(side, str) for side in pair):
            raise TolkaError(f"Pair {number} is not a source and its translation. Give two strings for each, or files.")
    return Table(NAME, ["", ""], rows.__iter__)
