"""Parquet, through Arrow: a part of a row group at a time, with the source's schema, metadata and compression."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from tolka.documents.entries import Answered, Entry
from tolka.documents.tables import Request
from tolka.documents.tables.arrow import texts_of, translated_field, with_translations
from tolka.errors import Unreadable

GROUP_ROWS = 1 << 16  # at most, in a row group of the output
READ_BYTES = 1 << 20
_CODECS = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}  # where Arrow's writer has another name than its reader


class ParquetTable:
    unit = "row"

    def __init__(self, request: Request) -> None:
        self._request = request
        with self._opened() as file:
            self._metadata = file.metadata
            self._int96 = [column.path for column in file.schema if column.physical_type == "INT96"]
        self._int96_unit = "us" if self._int96 and self._overflows_nanoseconds() else "ns"
        with self._opened(self._int96_unit) as file:
            schema = file.schema_arrow
        if (column := request.find(schema.names)) is None:
            raise request.missing(schema.names)
        self._column, field = column, schema.field(column)
        self._field = translated_field(field, request.new_heading(field.name, schema.names), request.name)
        self._schema = schema.append(self._field)

    @contextmanager
    def _opened(self, int96_unit: str = "ns") -> Iterator[pq.ParquetFile]:
        options = {"coerce_int96_timestamp_unit": int96_unit, "buffer_size": READ_BYTES, "pre_buffer": False}
        try:
            with pq.ParquetFile(self._request.path, **options) as file:
                yield file
        except (pa.ArrowException, OSError, UnicodeError) as error:
            reason = str(error).splitlines()[0].rstrip(".")
            raise Unreadable(f"{self._request.name} cannot be read as Parquet ({reason}). Write it again.") from None

    def _overflows_nanoseconds(self) -> bool:
        """Spark's and Hive's old timestamps are read as nanoseconds, in which a year such as 9999 wraps round."""
        with self._opened("ns") as fine, self._opened("us") as wide:
            batches = zip(*(file.iter_batches(columns=self._int96) for file in (fine, wide)), strict=True)
            return any(not first.cast(second.schema, safe=False).equals(second) for first, second in batches)

    def count(self) -> int:
        return self._metadata.num_rows

    def entries(self) -> Iterator[list[Entry]]:
        """The last entry of each batch keeps the batch."""
        count = 0
        with self._opened(self._int96_unit) as file:
            for group in range(file.num_row_groups):
                for batch in filter(len, file.iter_batches(GROUP_ROWS, [group], use_threads=False)):
                    entries = [Entry(row, text) for row, text in enumerate(texts_of(batch[self._column]), count + 1)]
                    entries[-1], count = entries[-1]._replace(kept=batch), count + len(batch)
                    yield entries

    def write(self, answered: Answered, out: IO[bytes]) -> None:
        codec = self._metadata.row_group(0).column(0).compression if self._metadata.num_row_groups else "SNAPPY"
        options = {"compression": _CODECS.get(codec, codec), "use_deprecated_int96_timestamps": bool(self._int96)}
        translations = []
        with pq.ParquetWriter(out, self._schema, **options) as writer:
            for entry, translation in (pair for block in answered for pair in block):
                translations.append(translation)
                if entry.kept is not None:
                    table = pa.Table.from_batches([entry.kept])
                    writer.write_table(with_translations(table, self._column, self._field, translations))
                    translations = []
