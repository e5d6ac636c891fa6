"""Words that are code rather than language: links, paths, file names, identifiers, options and commands."""

import functools
from collections.abc import Iterator
from typing import TYPE_CHECKING

import regex

from tolka.text.scripts import LETTER, UNSPACED
from tolka.translation.message import OBJECT, Message, Syntax
from tolka.translation.result import Span
from tolka.translation.safeguards.parts import UNSEEN, Nested, Part, copy_of

if TYPE_CHECKING:
    from linkify_it import LinkifyIt

LONGEST_QUOTED = 200  # characters of a command in quotes
LONGEST_LINE = 400  # characters of a usage line
CAPITALS_WITHIN_WORDS = {"ga", "gd", "nd", "nr", "ss", "sw", "xh", "zu"}  # isiZulu is no identifier

_WORD = regex.compile(rf"""(?:(?!{UNSPACED})[^\s"“”„«»—–…])+""")
_CORE = regex.compile(r"[\p{Ps}'‘¿¡]*+(.*[^\p{Pe}\p{Term}'’])?", regex.DOTALL)
_MAY_BE_CODE = regex.compile(r"[\ufffc_/\\@#=|~]|::|->|\(\)|\.\w|(?<!\w)-|\p{Ll}\p{Lu}")
_MAY_BE_LINK = regex.compile(r"://|\w@\w|mailto:|\w\w\.[a-z]{2}")
_CODE = regex.compile(
    r"""
      ^(?:~|\.\.?)?/[\w.\ufffc*] | :// | \\\w                       # paths
    | ^(?=.*/)(?:.*(?:\ufffc/|/\ufffc)(?!s$)|[\w.-]++(?:(?:/[\w.*-]++)+/|/\*)$)
    | (?:[\w\ufffc]{2}|[*\ufffc]|^)\.(?:[a-z][a-zA-Z0-9]*+|(?<=\w{3}\.)[A-Z]{3})(?![\w'’]|\.\w\.)   # file names
    | [\w\ufffc]_[\w\ufffc] | ^__?\w | \w::\w | \w->\w | \w\(\) | [\w\ufffc]=[\w\ufffc'] | \w\|\w     # identifiers
    | ^--\[?[A-Za-z0-9\ufffc] | ^-[A-Za-z\ufffc]{1,2}(?!\w)            # options
    | ^[@\#][\p{L}_]                                               # mentions and hashtags
    """,
    regex.VERBOSE,
)
_COMMAND_CODE = regex.compile(r"^-[-A-Za-z]|^[a-z]++(?:/[a-z-]++){2}|^[a-zA-Z](?:[,/][a-zA-Z?\ufffc]){1,20}(?!\w)")
_CAMEL_CASE = regex.compile(r"[a-z]{2,}+(?:[A-Z][a-z0-9]++)++")
_FOOTNOTE = regex.compile(r"\p{L}[\p{L}-]*+\.?\ufffc++")
_QUOTED = regex.compile(
    rf"""(?<![\w\ufffc])(?:'([^'\n]{{1,{LONGEST_QUOTED}}}+)'|"([^"\n]{{1,{LONGEST_QUOTED}}}+)"
    |‘([^’\n]{{1,{LONGEST_QUOTED}}}+)’|“([^”\n]{{1,{LONGEST_QUOTED}}}+)”)(?!\w)""",
    regex.VERBOSE,
)
_TYPED = regex.compile(r"[a-z\ufffc][^\s,]*+(?: [-a-z\ufffc[(.][^\s,]*+){0,6}")
_LINE = regex.compile(r"[^\n]+")
_USAGE = regex.compile(
    r"(?:\s*(?:[Uu]sage|or): )?\s*+(?P<usage>(?:(?:%s|[a-z][\w-]*+) ){0,4}"
    r"(?P<arguments>(?:(?:[\[(<|-]\S*+|\S*[\])>](?:\.\.\.)?|\.\.\.)(?: +|$))++))"
)
_SURELY_USAGE = regex.compile(r"[\[(][-<]|> +[-<]|(?<!\S)-\S++ +<")
_METAVARIABLE = regex.compile(r"(?<=<)[a-z]{3,}(?=>)")
_LONE_VALUE = regex.compile(r"<[a-z]+>")
_HELP_OPTION = regex.compile(r"\s*+(?:-\w{1,2},\s++)?(?P<option>--[\w-]++\[?=)(?P<value>[A-Z]{3,}+)[\]/\s]")


@functools.cache
def _linkifier() -> "LinkifyIt":
    from linkify_it import LinkifyIt

    return LinkifyIt(options={"fuzzy_link": True})


def code_parts(text: str, prose: str, syntax: Syntax, language: str | None) -> list[Part]:
    """`prose` is the text's shadow. A part found here may take in placeholders."""
    if not _MAY_BE_CODE.search(prose):
        return []
    parts = []
    for word in _WORD.finditer(prose):
        if _MAY_BE_CODE.search(word[0]):
            parts += [copy_of(text, span) for span in _code_in(word, bool(syntax & Syntax.COMMANDS), language)]
    return parts


def _code_in(word: regex.Match[str], has_commands: bool, language: str | None) -> Iterator[Span]:
    found = _CORE.match(word[0])
    if not found or not found[1]:
        return
    start, end = found.span(1)
    core = found[1].replace(UNSEEN, "")
    links = _linkifier().match(word[0].replace(OBJECT, "x")) if _MAY_BE_LINK.search(core) else None
    if links and (links[0].schema or not _CODE.search(core)):  # a bare domain may be only part of a path or a name
        yield from ((word.start() + link.index, word.start() + link.last_index) for link in links)
        return
    for opening, closing in ("()", "[]"):  # main() and --[no-]verify keep their brackets
        end += word[0].startswith(closing, end) and core.count(opening) > core.count(closing)
    core = word[0][start:end].replace(UNSEEN, "")
    if _FOOTNOTE.fullmatch(core) or not core.strip(OBJECT):
        return
    is_identifier = language not in CAPITALS_WITHIN_WORDS and _CAMEL_CASE.fullmatch(core)
    is_formula = OBJECT in core and not LETTER.search(core)  # 2.%d, $%.2f
    if _CODE.search(core) or is_identifier or is_formula or (has_commands and _COMMAND_CODE.search(core)):
        end -= 2 * (core.endswith(("'s", "’s")) and core.count("'") < 2)
        yield word.start() + start, word.start() + end


def quoted_parts(text: str, prose: str, syntax: Syntax) -> list[Part]:
    """Quotes stay with the code that they hold; and in a program's messages, lower-case words in quotes are code."""
    parts = []
    for quoted in _QUOTED.finditer(prose):
        inside = quoted[quoted.lastindex or 0]
        is_code = OBJECT in inside and not LETTER.search(inside)
        if is_code or (syntax & Syntax.COMMANDS and _TYPED.fullmatch(inside)):
            parts.append(copy_of(text, quoted.span()))
    return parts


def command_parts(text: str) -> list[Part]:
    """Usage lines and the options of a help text. Only the names of their values are words: <file>, --log=FILE."""
    parts = []
    for line in _LINE.finditer(text):
        if len(line[0]) > LONGEST_LINE:
            continue
        usage = _USAGE.fullmatch(text, *line.span())
        if usage and (_SURELY_USAGE.search(usage["arguments"]) or _LONE_VALUE.fullmatch(text)):
            parts.append(_usage(text, usage.span("usage")))
        elif option := _HELP_OPTION.match(text, *line.span()):
            parts += _option_values(text, option, line.end())
    return parts


def _usage(text: str, span: Span) -> Part:
    part = copy_of(text, span)
    written, part.is_positional = part.text, part.text.startswith("%s")
    if names := list(dict.fromkeys(_METAVARIABLE.findall(written))):

        def assemble(translations: list[str]) -> str:
            translated = dict(zip(names, translations, strict=True))
            return _METAVARIABLE.sub(lambda name: _as_name(translated[name[0]], name[0]), written)

        part.nested = Nested([Message(name.title()) for name in names], assemble, is_sentence=False)
    return part


def _option_values(text: str, option: regex.Match[str], end: int) -> list[Part]:
    value = option["value"]
    spans = [(option.start("option"), option.end("value"))]
    spans += [found.span() for found in regex.compile(rf"\b{value}\b").finditer(text, option.end(), end)]
    parts = [copy_of(text, span) for span in spans]
    for part in parts:
        assemble = functools.partial(_with_value, part.text.removesuffix(value), value)
        part.nested = Nested([Message(value.title())], assemble, is_sentence=False)
    return parts


def _with_value(option: str, value: str, translations: list[str]) -> str:
    return option + _as_name(translations[0], value).upper()


def _as_name(translation: str, original: str) -> str:
    """A value's name is one word; anything longer is the model rambling."""
    return translation if translation.isalpha() else original
