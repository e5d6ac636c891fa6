"""JSON Lines. Each object is written as it was read, with one more member."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any, NamedTuple

from tolka.documents.entries import Answered, Entry, count_lines
from tolka.documents.tables import Request
from tolka.documents.tables.lines import ArrivingLines
from tolka.errors import TolkaError

SOUGHT_WITHIN = 10_000  # lines; if none of them has the key, it is misspelt
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_ABSENT = object()


class _Slot(NamedTuple):
    before: str
    after: str
    is_null: bool


class JsonLinesTable:
    unit = "line"

    def __init__(self, request: Request, lines: ArrivingLines) -> None:
        self._request, self._lines = request, lines
        self._key = request.column

    def count(self) -> int:
        return count_lines(self._request.path)

    def entries(self) -> Iterator[list[Entry]]:
        return self._lines.grouped(self._entries())

    def _entries(self) -> Iterator[Entry]:
        records = ((self._lines.number, line, self._parsed(line)) for line in self._lines)
        first, keys = [], dict[str, None]()
        for number, line, record in records:
            first.append((number, line, record))
            keys |= dict.fromkeys(record or ())
            if record and _value(record, self._key) is not _ABSENT:
                break
            if record and (place := self._request.find(list(record))) is not None:
                self._key = list(record)[place]
                break
            if len(first) == SOUGHT_WITHIN:
                raise self._request.missing(list(keys))
        else:
            if keys:
                raise self._request.missing(list(keys))
        for number, line, record in chain(first, records):
            yield Entry(number, "", line) if record is None else self._entry(number, line, record)

    def _parsed(self, line: str) -> dict[str, Any] | None:
        """None for an empty line. Numbers stay as they are spelt."""
        if not line.strip():
            return None
        try:
            record = _DECODER.decode(line)
        except (ValueError, RecursionError) as error:
            raise self._fault(self._lines.number, f"not a JSON object ({getattr(error, 'msg', error)})") from None
        if not isinstance(record, dict):
            raise self._fault(self._lines.number, "not a JSON object")
        return record

    def _fault(self, number: int, fault: str, remedy: str = "Put one whole object on each line") -> TolkaError:
        return TolkaError(f"{self._request.name}, line {number}: {fault}. {remedy}.")

    def _entry(self, number: int, line: str, record: dict[str, Any]) -> Entry:
        value = _value(record, self._key)
        is_null = value is None or value is _ABSENT
        if not is_null and not isinstance(value, str):
            remedy = f"Name a part of it, as in --column {self._key}.KEY" if isinstance(value, dict) else "Correct it"
            raise self._fault(number, f'"{self._key}" is not text', remedy)
        if not is_null and _SURROGATE.search(value):
            raise self._fault(number, f'"{self._key}" holds half of a surrogate pair', "Delete that escape")
        key, brace = json.dumps(self._request.new_heading(self._key, record), ensure_ascii=False), line.rindex("}")
        before = line[:brace].rstrip()
        member = f", {key}: " if record else f"{key}: "
        return Entry(number, "" if is_null else value, _Slot(before + member, line[len(before) :], is_null))

    def write(self, answered: Answered, out: IO[bytes]) -> None:
        for block in answered:
            out.write("".join(_written(entry.kept, answer) for entry, answer in block).encode())


_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)  # pandas' NaN is missing


def _value(record: dict[str, Any], key: str) -> Any:
    """A key with dots may also be a path, as in translation.en."""
    if key in record:
        return record[key]
    outer, dot, inner = key.partition(".")
    return _value(record[outer], inner) if dot and isinstance(record.get(outer), dict) else _ABSENT


def _written(slot: _Slot | str, translation: str) -> str:
    if isinstance(slot, str):
        return slot
    return slot.before + json.dumps(None if slot.is_null else translation, ensure_ascii=False) + slot.after
