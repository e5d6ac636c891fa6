"""Writing files safely: never over an input, and so that a crash leaves the old content or the new, never a part."""

import errno
import functools
import gzip
import os
import platform
import re
import shutil
import stat
import sys
import tempfile
import time
import uuid
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import IO, cast

from tolka.errors import TolkaError

STANDARD_INPUT = Path("-")
WAITS = (0.01, 0.05, 0.2, 0.5, 1.0)  # seconds; on Windows a virus scanner or an indexer holds each new file briefly
GZIP_LEVEL = 6  # as the gzip command has it
_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}
_MODEL_FILE = re.compile(r"\.(json|safetensors|bin|spm|model)$|^(merges|vocab)\.txt$")
_Path = str | PathLike[str]


def refuse_overwriting(outputs: Iterable[_Path | None], inputs: Iterable[_Path | None]) -> None:
    """Stop if any output is one of the inputs, under whatever name or link, or if two outputs are one file.

    An input that is a folder stands for the model in it, and `-` for standard input.
    """
    read = {identity: path for given in inputs if given for path in _files(given) if (identity := _identity(path))}
    written = set()
    for output in (Path(each) for each in outputs if each):
        identity = _identity(output)
        if identity in read:
            name = "the file on standard input" if read[identity] == STANDARD_INPUT else read[identity]
            alias = "" if name == output else f" ({name})"
            raise TolkaError(f"{output} is the input file{alias}, which would be lost. Give the output another name.")
        target = identity or os.path.normcase(output.resolve())
        if target in written and not is_stream(output):
            raise TolkaError(f"Two results would be written to {output}. Give each its own name.")
        written.add(target)


def _files(given: _Path) -> Iterable[Path]:
    path = Path(given).expanduser()
    return [each for each in path.iterdir() if _MODEL_FILE.search(each.name)] if path.is_dir() else [path]


def _identity(path: Path) -> tuple[int, int] | None:
    """What all names of one regular file share. A terminal or a pipe may be both read and written."""
    try:
        status = os.fstat(sys.stdin.fileno()) if path == STANDARD_INPUT else path.stat()
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) and status.st_ino else None


def _descriptor(path: Path) -> int | None:
    """The open file that a name such as /dev/stdout means. Opening that name would empty what it is appending to."""
    for name in (path, path.parent / path.readlink()) if path.is_symlink() else (path,):
        spelt = Path(os.path.abspath(name)).as_posix()  # noqa: PTH100 - resolving would lead on to the file itself
        if numbered := re.fullmatch(r"/(?:dev|proc/self)/fd/(\d+)", spelt):
            return int(numbered[1])
        if spelt in _STREAMS:
            return _STREAMS[spelt]
    return None


def suffix_of(path: Path) -> str:
    """In lower case, and without any .gz."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_stream(path: Path) -> bool:
    """Whether this is a device, a pipe or a file that the shell has opened: written to, and never replaced."""
    return _descriptor(path) is not None or (path.exists() and not path.is_file() and not path.is_dir())


@contextmanager
def replacing(path: Path, temporary: Path | None = None) -> Iterator[Path]:
    """Yield a temporary name beside `path`, which takes its place if the block ends well.

    Windows cannot replace a file that is open or mapped, so let go of both files before the block ends.
    """
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, os.strerror(errno.EISDIR), str(path))
    if is_stream(path):
        with tempfile.TemporaryDirectory(prefix="tolka-") as folder:
            yield (whole := Path(folder, path.name))
            with whole.open("rb") as content, _opened(path) as stream:
                shutil.copyfileobj(content, stream)
        return
    path = path.resolve()
    temporary = temporary or _temporary_beside(path)
    try:
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        with suppress(OSError):  # there is no earlier file, or the file system keeps no modes
            temporary.chmod(path.stat().st_mode | (stat.S_IWRITE if os.name == "nt" else 0))
        rename(temporary, path)
    except OSError as error:
        if error.filename in (None, str(temporary)):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):  # must not hide the error that brought us here
            temporary.unlink()


def _temporary_beside(path: Path) -> Path:
    """Its name says which process owns it, and has at most 255 bytes."""
    host = f"{zlib.crc32(platform.node().encode()):08x}"
    _remove_abandoned(path.parent, host)
    return path.with_name(f".{path.name[:50]}.{host}-{os.getpid()}.{uuid.uuid4().hex[:8]}.part")


@functools.cache
def _remove_abandoned(folder: Path, host: str) -> None:
    """Delete the temporary files of this machine's processes that were killed."""
    with suppress(OSError):
        for path in folder.glob(f".*.{host}-*.????????.part"):
            import psutil

            owner = path.name.split(".")[-3].partition("-")[2]
            if owner.isdecimal() and not psutil.pid_exists(int(owner)):
                path.unlink(missing_ok=True)


def rename(temporary: Path, path: Path) -> None:
    """Put one file in another's place."""
    for wait in WAITS if os.name == "nt" else ():
        with suppress(PermissionError):
            temporary.replace(path)
            return
        time.sleep(wait)
    temporary.replace(path)


def _opened(stream: Path) -> IO[bytes]:
    descriptor = _descriptor(stream)
    sys.stdout.flush()
    return stream.open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb")


@contextmanager
def writing(path: Path, temporary: Path | None = None) -> Iterator[IO[bytes]]:
    """Open a file that appears whole or not at all. A stream gets each part as it is flushed."""
    if is_stream(path):
        with _opened(path) as stream:
            yield stream
    else:
        with replacing(path, temporary) as temporary, temporary.open("wb") as stream:
            yield stream


@contextmanager
def writing_packed(path: Path, temporary: Path | None = None) -> Iterator[IO[bytes]]:
    """As `writing`, but compressed if the name ends in .gz."""
    with writing(path, temporary) as stream:
        if path.suffix.lower() != ".gz":
            yield stream
            return
        # With no name or time in the header, the same text gives the same bytes.
        with gzip.GzipFile("", "wb", GZIP_LEVEL, stream, mtime=0) as packed:
            yield cast(IO[bytes], packed)
