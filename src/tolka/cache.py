"""The user's cache: files that can always be made again. Its faults cost time, and never a result."""

import contextlib
import functools
import hashlib
import logging
import os
from collections.abc import Callable
from pathlib import Path

import platformdirs

from tolka.errors import TolkaError
from tolka.files import replacing

log = logging.getLogger(__name__)
GIGABYTES = 10.0


def folder() -> Path:
    return Path(os.environ.get("TOLKA_CACHE") or platformdirs.user_cache_dir("tolka", appauthor=False))


def entry(kind: str, *key: object) -> Path:
    """The place of the file that `key` describes. The key's `repr` must hold all that the content depends on."""
    return folder() / kind / f"{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}.tolka"


def stamp(path: Path) -> tuple[object, ...]:
    """For a key: what changes whenever the file does."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


@functools.cache
def code_digest(path: Path) -> str:
    """For a key: what changes whenever this module or package does."""
    files = sorted(path.rglob("*.py")) if path.is_dir() else [path]
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()


def use(path: Path) -> bool:
    """Whether an entry is there. If so, it becomes the last to be evicted."""
    with contextlib.suppress(OSError):
        os.utime(path)
    return os.path.isfile(path)  # noqa: PTH113 - unlike Path's, it takes a forbidden folder for an empty one


def keep(path: Path, write: Callable[[Path], object]) -> bool:
    """Have `write` make an entry under a temporary name. False if the cache is full or cannot be written to."""
    limit = _limit()
    try:
        path.parent.mkdir(0o700, parents=True, exist_ok=True)
        with replacing(path) as temporary:
            write(temporary)
        _evict(limit, path)
    except OSError as error:
        log.debug(f"{path} is not kept: {error}")
        return False
    return True


def _limit() -> float:
    stated = os.environ.get("TOLKA_CACHE_GB") or GIGABYTES
    try:
        return float(stated) * 1e9
    except ValueError:
        raise TolkaError(f"TOLKA_CACHE_GB is '{stated}'. Set it to a number of gigabytes.") from None


def _evict(limit: float, newest: Path) -> None:
    """Delete the entries that were used longest ago. Only ours are touched, whatever else the folder holds."""
    found = []
    for path in [*folder().glob("*/*.tolka"), *folder().glob("*/.*.tolka.*.part")]:
        with contextlib.suppress(OSError):  # another process may be evicting too
            found.append((path.stat(), path))
    size = sum(status.st_size for status, _ in found)
    for status, path in sorted(found, key=lambda each: each[0].st_mtime):
        if size > limit and path != newest:
            with contextlib.suppress(OSError):  # Windows keeps a file that is mapped
                path.unlink()
                size -= status.st_size
