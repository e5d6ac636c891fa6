"""What a long job has translated so far, in a folder beside its output, so that the same command continues it.

Each page is kept under a digest of its texts and of all that decides their translation. A run that continues reads
its source and writes its output from the start, and translates only the pages that it does not find. So no format needs
to be appended to, and nothing stale is used after the source or a setting has changed.
"""

import logging
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tolka.errors import TolkaError

log = logging.getLogger(__name__)
DATABASE, PARTIAL_OUTPUT = "journal", "output"
# The lock lasts until the connection closes. Nothing waits for the disk until there is something to lose.
_OPENING = """
PRAGMA locking_mode = EXCLUSIVE; PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL;
BEGIN EXCLUSIVE; CREATE TABLE IF NOT EXISTS pages (key BLOB PRIMARY KEY, page BLOB); COMMIT;
"""


class Journal:
    def __init__(self, database: sqlite3.Connection, folder: Path) -> None:
        self._database = database
        self.partial_output = folder / PARTIAL_OUTPUT

    def __bool__(self) -> bool:
        return self._database.execute("SELECT 1 FROM pages").fetchone() is not None

    def get(self, key: bytes) -> bytes | None:
        found = self._database.execute("SELECT page FROM pages WHERE key = ?", (key,)).fetchone()
        return found[0] if found else None

    def add(self, pages: Iterable[tuple[bytes, bytes]]) -> None:
        """All of them or none. With a write-ahead log, a power cut loses only the last ones."""
        self._database.execute("PRAGMA synchronous = NORMAL")
        with self._database:
            self._database.executemany("INSERT OR REPLACE INTO pages VALUES (?, ?)", pages)


@contextmanager
def open_journal(output: Path) -> Iterator[Journal]:
    """One process at a time has it. It stays until it is discarded, unless it is empty."""
    folder, is_empty = _folder(output), False
    folder.mkdir(0o700, exist_ok=True)
    try:
        with closing(sqlite3.connect(folder / DATABASE, timeout=0)) as database:
            database.executescript(_OPENING)
            journal = Journal(database, folder)
            try:
                yield journal
            except BaseException:
                if not (is_empty := not journal):
                    log.warning(f"What has been translated is kept in {folder}. The same command continues from there.")
                raise
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise TolkaError(f"Another process is writing {output}. Wait for it, or give another name.") from None
        is_damaged = error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        remedy = "Delete that folder to start afresh" if is_damaged else "Check that its disk has room, and run again"
        raise TolkaError(f"{folder}: {error}. {remedy}.") from None
    finally:
        if is_empty:
            discard_journal(output)


def discard_journal(output: Path) -> None:
    """Only tolka's own files go, whatever else the folder holds."""
    folder = _folder(output)
    if folder.is_dir():
        with suppress(OSError):
            for name in (PARTIAL_OUTPUT, f"{DATABASE}-wal", f"{DATABASE}-journal", DATABASE):
                (folder / name).unlink(missing_ok=True)
            folder.rmdir()


def _folder(output: Path) -> Path:
    real = output.resolve()
    stem = real.name.encode(errors="replace")[:240].decode(errors="ignore")  # a name has at most 255 bytes
    return real.with_name(f"{stem}.unfinished")
