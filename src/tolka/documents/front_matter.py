"""The YAML or TOML at the head of a page, of which only the titles and summaries are prose."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

import yaml

from tolka.documents.passage import Escape, Fragment, Passage, Role

_BLOCK = re.compile(
    r"(?:---[ \t]*\n(?P<yaml>(?:.*\n)*?)(?:---|\.\.\.)|\+\+\+[ \t]*\n(?P<toml>(?:.*\n)*?)\+\+\+)[ \t]*(?:\n|\Z)"
)
_PROSE_KEY = re.compile(
    r"(?i)(?:(?:sub|link|menu|nav|short|seo|meta)[-_]?)?(?:title|description)"
    r"|summary|excerpt|abstract|tagline|lead|(?:sidebar|pagination)_label"
)
_TOML_ENTRY = re.compile(
    r'''(?m)^(?:\[|([\w-]+)[ \t]*=[ \t]*("""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'))'''
)


class FrontMatter(NamedTuple):
    end: int  # where the page's body starts
    passage: Passage
    is_readable: bool = True


class _Value(NamedTuple):
    start: int
    end: int
    text: str
    escape: Escape  # gives the whole value, with its quotes


def front_matter(page: str) -> FrontMatter:
    block = _BLOCK.match(page)
    if not block:
        return FrontMatter(0, [])
    language = "toml" if block["yaml"] is None else "yaml"
    try:
        values = list(_toml_values(block["toml"])) if language == "toml" else _yaml_values(block["yaml"])
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError):
        return FrontMatter(block.end(), [Fragment(Role.BARRIER, block[0])], is_readable=False)
    if values is None:
        return FrontMatter(0, [])
    passage, done, offset = Passage(), 0, block.start(language)
    for start, end, text, escape in values:
        inner = [Fragment(Role.TEXT, page[offset + start : offset + end], text)]
        passage += (
            Fragment(Role.BARRIER, page[done : offset + start]),
            Fragment(Role.BARRIER, "", inner=inner, escape=escape),
        )
        done = offset + end
    return FrontMatter(block.end(), [*passage, Fragment(Role.BARRIER, page[done : block.end()])])


def _yaml_values(block: str) -> list[_Value] | None:
    """None if the block holds no settings, and so is only text between two rules."""
    root = yaml.compose(block, yaml.SafeLoader)
    if not isinstance(root, yaml.MappingNode):
        return [] if root is None else None
    values = []
    for key, node in root.value:
        start = node.start_mark.index
        is_own_text = node.tag.endswith(":str") and start > key.start_mark.index and block[start] not in "&!"
        if is_own_text and isinstance(key.value, str) and _PROSE_KEY.fullmatch(key.value):
            end = start + len(block[start : node.end_mark.index].rstrip())
            escape = _quoted if node.style or root.flow_style else _plain_if_safe
            values.append(_Value(start, end, " ".join(node.value.split()), escape))
    return values


def _toml_values(block: str) -> Iterator[_Value]:
    for entry in _TOML_ENTRY.finditer(block):
        if not entry[1]:  # the first table
            return
        if _PROSE_KEY.fullmatch(entry[1]):
            yield _Value(*entry.span(2), " ".join(tomllib.loads(entry[0])[entry[1]].split()), _quoted)


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _plain_if_safe(text: str) -> str:
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        if yaml.safe_load(f"key: {text}") == {"key": text}:
            return text
    return _quoted(text)
