"""A column of text out of an Arrow table, and its translation in. A missing value stays missing."""

from collections.abc import Sequence

import pyarrow as pa

from tolka.errors import TolkaError

_TEXT = (pa.string(), pa.large_string(), pa.string_view(), pa.null())


def translated_field(source: pa.Field, name: str, table: str) -> pa.Field:
    kind = source.type.value_type if pa.types.is_dictionary(source.type) else source.type
    if kind not in _TEXT:
        raise TolkaError(f'{table}: the column "{source.name}" holds {source.type}, not text. Choose one of strings.')
    return pa.field(name, pa.large_string() if kind == pa.large_string() else pa.string())


def texts_of(column: pa.Array | pa.ChunkedArray) -> list[str]:
    return [text or "" for text in column.to_pylist()]


def with_translations(table: pa.Table, column: int, field: pa.Field, translations: Sequence[str]) -> pa.Table:
    pairs = zip(table[column].to_pylist(), translations, strict=True)
    return table.append_column(field, pa.array([None if text is None else new for text, new in pairs], field.type))
