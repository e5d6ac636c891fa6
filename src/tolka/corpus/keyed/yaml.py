"""YAML, as Rails, Symfony and Hugo keep messages in it."""

import re
from collections.abc import Iterator
from contextlib import suppress

import yaml

from tolka.corpus.keyed.outline import Cutter, Dialect, Node, by_lines
from tolka.errors import Unreadable

_REST_OF_LINE = re.compile(r"[ \t]*+(?:#.*+)?(?=\n|\Z)")
_AFTER_KEY = re.compile(rf"[ \t]*+:(?:[ \t]++[&!]\S*+)*+(?:{_REST_OF_LINE.pattern})?")
_PROPERTIES = re.compile(r"(?:[&!]\S*+\s++)*+")  # an anchor and a tag
_SYMBOL = re.compile(r":\w+")  # Ruby's
_STRING = "tag:yaml.org,2002:str"
_RESOLVER = yaml.resolver.Resolver()


def _parse(cutter: Cutter) -> Node:
    events = yaml.parse(cutter.text, yaml.SafeLoader)
    try:
        first = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
        root = Node("", children=[])
        if first:
            root.before = cutter.heading(first.start_mark.index)
            root.before += cutter.until(_end_of_marker(cutter.text, first.start_mark.index))
            _value(cutter, events, first, root, 0, False)
        second = next((event for event in events if isinstance(event, yaml.NodeEvent)), None)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = mark.line if mark else cutter.text.count("\n", 0, getattr(error, "position", 0))
        reason = getattr(error, "problem", None) or getattr(error, "reason", "")
        raise Unreadable(f"{cutter.name}, line {line}: not valid YAML: {reason}. Correct it") from None
    if root.children is None or second:
        raise cutter.refusal("expected one YAML mapping or list of messages, and nothing else. Correct or split it")
    root.after += cutter.rest()
    return root


def _end_of_marker(text: str, first_key: int) -> int:
    marker = text.rfind("\n---", 0, first_key)
    return marker + len("\n---") if marker >= 0 else 0


def _value(cutter: Cutter, events: Iterator, event: yaml.Event, node: Node, depth: int, is_rigid: bool) -> None:
    cutter.check_depth(depth)
    if not isinstance(event, yaml.CollectionStartEvent):
        return _scalar(cutter, event, node)
    is_mapping, children = isinstance(event, yaml.MappingStartEvent), list[Node]()
    node.is_rigid = is_rigid or not is_mapping or bool(event.flow_style)  # a dash or a comma comes before some keys
    while not isinstance(inner := next(events), yaml.CollectionEndEvent):
        child = Node(str(len(children)))
        if is_mapping:
            if isinstance(inner, yaml.CollectionStartEvent):
                raise cutter.refusal("a key here is a list or a mapping. Make it a string")
            child.key, node.indent = getattr(inner, "value", "*"), inner.start_mark.column
            child.before = cutter.until(inner.end_mark.index) + cutter.matching(_AFTER_KEY)
            inner = next(events)
        _value(cutter, events, inner, child, depth + 1, node.is_rigid)
        children.append(child)
    if event.flow_style:
        node.after = cutter.until(inner.end_mark.index) + cutter.matching(_REST_OF_LINE)
    node.adopt(children)
    if not node.is_rigid:
        node.mark_plurals()


def _scalar(cutter: Cutter, event: yaml.Event, node: Node) -> None:
    start, end = event.start_mark.index, event.end_mark.index
    end = start + len(cutter.text[start:end].rstrip())  # a block takes the empty lines after it
    if end > start:
        properties = _PROPERTIES.match(cutter.text, start, end)
        node.before += cutter.until(properties.end() if properties else start)
        node.line, node.value = cutter.line, cutter.until(end)
    node.after = cutter.matching(_REST_OF_LINE)
    if isinstance(event, yaml.ScalarEvent) and not _SYMBOL.fullmatch(node.value):
        tag = event.tag if event.tag not in (None, "!") else _resolved(event.value, event.style is None)
        node.parts = [event.value] if tag == _STRING else []


def _resolved(text: str, is_plain: bool) -> str:
    return _RESOLVER.resolve(yaml.ScalarNode, text, (is_plain, not is_plain))


def _spell(parts: list[str], like: Node) -> str:
    """In the style of the value that it replaces, if it then reads back as it should, and else in double quotes."""
    text, style = parts[0], like.value[:1]
    if not style:
        return f" {_quoted(text)}"
    header, _, body = like.value.partition("\n")
    spelt = text
    if style in ("|", ">") and not re.match(r".[-+]?\d", header):
        margin = re.match(r"\n*( *)", body)[1]  # type: ignore[index]
        lines = text.rstrip("\n").replace("\n", "\n\n" if style == ">" else "\n").split("\n")
        spelt = "\n".join([header, *(line and margin + line for line in lines)])
    elif "\n" in text or style in ('"', "|", ">") or (style != "'" and re.search(r"[,\[\]{}?]", text)):
        return _quoted(text)  # a plain one may be in a flow collection, where those signs end it
    elif style == "'":
        spelt = "'" + text.replace("'", "''") + "'"
    with suppress(yaml.YAMLError, ValueError, RecursionError):
        if yaml.safe_load(f"key: {spelt}\n") == {"key": text} and "+" not in header[1:2] and not _SYMBOL.match(text):
            return spelt
    return _quoted(text)


def _quoted(text: str) -> str:
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=float("inf")).rstrip("\n")


DIALECT = Dialect(by_lines(_parse), _spell)
