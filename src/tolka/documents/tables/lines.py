"""The lines of a table of text, each with its own line end."""

import io
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import nullcontext

from tolka.documents.entries import Entry
from tolka.documents.tables import Request
from tolka.documents.textfile import BYTE_ORDER_MARKS
from tolka.errors import TolkaError
from tolka.text.decoding import LONGEST_LINE, decode, naming_errors, unpacked


class ArrivingLines:
    """Knows which lines have arrived, so that a pipe's rows are answered without waiting for more."""

    def __init__(self, request: Request) -> None:
        self._request, self._blocks = request, self._read()
        self.has_bom = False
        self.number = 0  # of the line last taken
        self.arrived: deque[str] = deque()
        while not any(map(str.strip, self.arrived)) and self._receive():
            pass

    def __iter__(self) -> Iterator[str]:
        while self.peek():
            self.number += 1
            yield self.arrived.popleft()

    def peek(self) -> str:
        """The next line, or "" at the end."""
        while not self.arrived and self._receive():
            pass
        return self.arrived[0] if self.arrived else ""

    def opens_with(self, text: str) -> bool:
        return next(filter(str.strip, self.arrived), "").lstrip().startswith(text)

    def grouped(self, entries: Iterable[Entry]) -> Iterator[list[Entry]]:
        """Entries that are being made of these lines, in the groups in which they arrive."""
        group = []
        for entry in entries:
            group.append(entry)
            if not self.arrived or len(group) == 10_000:
                yield group
                group = []
        yield group

    def _receive(self) -> bool:
        block = next(self._blocks, None)
        self.arrived.extend(block or ())
        return block is not None

    def _read(self) -> Iterator[list[str]]:
        path, name, rest, end = self._request.path, self._request.name, "", ""
        with naming_errors(name), path.open("rb", buffering=0) if path else nullcontext(sys.stdin.buffer) as raw:
            stream = unpacked(getattr(raw, "raw", raw))
            self.has_bom = stream.peek().startswith(BYTE_ORDER_MARKS)
            if stream.peek().startswith(b"PAR1\x15"):
                raise TolkaError(f"{name} holds Parquet. Give it as a file whose name ends in .parquet.")
            for block in decode(stream, name, self._request.encoding):
                text = rest + block
                end = end or ("\n" if "\n" in text else "\r" if "\r" in text[:-1] else "")  # a Mac may save CR alone
                lines = io.StringIO(text, newline=end).readlines() if end else [text]
                rest = lines.pop() if lines and not (end and lines[-1].endswith(end)) else ""
                yield lines
                if len(rest) > LONGEST_LINE:
                    raise TolkaError(f"{name}, line {self.number + 1}: over {LONGEST_LINE:,} characters. Split it.")
        yield [rest] if rest else []


def without_end(line: str) -> tuple[str, str]:
    text = line.rstrip("\r\n")
    return text, line[len(text) :]
