"""The one exception that users are meant to see."""

import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, get_args, get_origin

# An option and the word after it, unless it is in quotes or follows a program's name.
_OPTION = re.compile(
    r"""(?<!\w)(?P<quote>['"]).*?(?P=quote)(?!\w)|\b(?:msgfmt|tolka [a-z]+) -\S+"""
    r"""|(?<![^ (])(?:-o|--(?P<no>no-)?(?P<name>[a-z]+(?:-[a-z]+)*))(?![\w/-]|\.\w)(?P<value> \w+\b(?![.'-]\w))?"""
)
_ARGUMENTS = {"from": ("source_language", "source"), "to": ("target_language", "to")}
_SWITCHES = {"both_ways", "jsonl", "lines", "overwrite", "reflow", "strict"}  # besides those that are settings


class TolkaError(Exception):
    """A mistake in the user's files or settings. The message names the cause and the remedy in a line or two.

    Messages are written with the command's options. A program that calls the library reads them as arguments:
    `Add --overwrite` becomes ``Add `overwrite=True` ``.
    """

    names_options = False

    def __str__(self) -> str:
        message = super().__str__()
        return message if self.names_options else _OPTION.sub(self._as_argument, message)

    def _as_argument(self, option: re.Match[str]) -> str:
        from tolka.settings import Loading, SearchSettings, TrainSettings

        if not option[0].startswith("-"):
            return option[0]
        name, following = self._argument((option["name"] or "output").replace("-", "_")), option["value"] or ""
        field = (TrainSettings.model_fields | SearchSettings.model_fields | Loading.model_fields).get(name)
        kind, word = field and field.annotation, following.strip()
        if option["no"] or kind is bool or name in _SWITCHES:
            return f"`{name}={not option['no']}`{following}"
        if word.isdecimal():
            return f"`{name}={word}`"
        if word and (name == "format" or (get_origin(kind) is Literal and word in get_args(kind))):
            return f'`{name}="{word}"`'
        return f"`{name}`{following}"

    def _argument(self, option: str) -> str:
        """Languages have two names, and the right one is that of the function that the program called."""
        names = _ARGUMENTS.get(option, (option,))
        for frame, _ in traceback.walk_tb(self.__traceback__):
            code = frame.f_code
            parameters = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
            if frame.f_globals.get("__name__", "").partition(".")[0] == "tolka":
                for name in filter(parameters.__contains__, names):
                    return name
        return names[-1]


class Unreadable(TolkaError):
    """The fault lies with one file, so work on other files can go on."""


def advice(message: str) -> str:
    """For the log, with its options worded as an error's are."""
    return str(TolkaError(message))


@contextmanager
def naming_options() -> Iterator[None]:
    """While a command runs, in all of its threads."""
    TolkaError.names_options = True
    try:
        yield
    finally:
        TolkaError.names_options = False


@contextmanager
def needing(extra: str, job: str) -> Iterator[None]:
    """For a block of imports from an optional extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise TolkaError(
            f'{job} needs {error.name}. In a copy of tolka\'s source, run: pip install ".[{extra}]"'
        ) from None
