"""A text to translate, with what its format says about it."""

from dataclasses import dataclass
from enum import Flag, auto

OBJECT = "\ufffc"  # stands in a text for an image, a piece of code or a placeholder


class Syntax(Flag):
    """What a text may hold besides prose. Links, paths, identifiers, quantities and tabs are always recognised."""

    PRINTF = auto()  # %s %1$d %(name)s %%
    STRICT_PRINTF = auto()  # every % begins a directive, so one that the model writes is doubled
    NUMBERED = auto()  # directives may be numbered, as in %2$s, where the translation has them in another order
    BRACES = auto()  # {0} {name} {{name}} ${name} %{name}
    STRICT_BRACES = auto()  # {{ and }} stand for braces, as in Python and C#
    ICU = auto()  # plural and select, whose branches are translated
    STRICT_ICU = auto()  # an apostrophe before a brace quotes it
    NUMBER_SIGN = auto()  # # is the count, as in a branch of ICU's plural
    VARIABLES = auto()  # $HOME :attribute %1 $t(key)
    TAGS = auto()  # <b>red</b> <0>three</0> <file> &amp;
    ESCAPES = auto()  # a backslash and a letter, as in \n
    ACCELERATORS = auto()  # _Save E&xit
    COLUMNS = auto()  # two spaces part cells, as in a program's help
    COMMANDS = auto()  # usage lines are code, and so are lower-case words in quotes
    WRAPPED = auto()  # a line end within a running sentence is only wrapping

    TEXT = PRINTF | BRACES | ICU | VARIABLES | TAGS | ESCAPES  # of unknown origin
    MESSAGE = TEXT | ACCELERATORS | COLUMNS | COMMANDS | WRAPPED  # a program's strings


@dataclass(frozen=True, slots=True)
class Message:
    text: str
    syntax: Syntax = Syntax.TEXT
    count: int | None = None  # for a plural form: a number that takes it, which the model reads in place of the count
