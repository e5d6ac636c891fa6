"""The one exception that users are meant to see."""

from collections.abc import Iterator
from contextlib import contextmanager


class TolkaError(Exception):
    """A mistake in the user's files or settings. The message names the cause and the remedy in a line or two."""


class Unreadable(TolkaError):
    """The fault lies with one file, so work on other files can go on."""


@contextmanager
def needing(extra: str, job: str) -> Iterator[None]:
    """For a block of imports from an optional extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise TolkaError(
            f'{job} needs {error.name}. In a copy of tolka\'s source, run: pip install ".[{extra}]"'
        ) from None
