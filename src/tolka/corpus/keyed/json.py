"""JSON: nested or flat, i18next, ARB, FormatJS and browser extensions. Comments are allowed."""

import json
import re

from tolka.corpus.keyed.outline import CATEGORIES, Cutter, Dialect, Node, by_lines

_SPACE = re.compile(r"(?:\s++|//.*+|/\*(?s:.*?)\*/)*+")
_COLON = re.compile(r"\s*+:")
_COMMA = re.compile(rf"{_SPACE.pattern}(?=,(?!{_SPACE.pattern}[\]}}]))")
_CLOSINGS = {opening: re.compile(rf"\s*+,?{_SPACE.pattern}\{closing}") for opening, closing in ("{}", "[]")}
_PLURAL = re.compile(rf"(.+(?<!_ordinal)_)({'|'.join(CATEGORIES)})")
_SURROGATE = re.compile("[\ud800-\udfff]")
_DECODER = json.JSONDecoder()


def _parse(cutter: Cutter) -> Node:
    root = _value(cutter, Node(""), 0)
    root.after += cutter.matching(_SPACE)
    if root.children is None or cutter.position < len(cutter.text):
        raise cutter.refusal("expected one JSON object or list of messages, and nothing else. Correct it")
    for child in root.children:
        if child.key.startswith("@") or child.key == "$schema":  # ARB's notes on a message, or on the file
            child.protect()
            child.is_for_source = True
    return root


def _value(cutter: Cutter, node: Node, depth: int) -> Node:
    cutter.check_depth(depth)
    node.before += cutter.matching(_SPACE)
    node.line, opening = cutter.line, cutter.text[cutter.position : cutter.position + 1]
    if opening not in _CLOSINGS:
        value, node.value = _scalar(cutter)
        node.parts = [value] if isinstance(value, str) else []
        return node
    node.before += cutter.until(cutter.position + 1)
    node.separator, children = ",", list[Node]()
    while not (closing := cutter.matching(_CLOSINGS[opening])):
        if children:
            if not _COMMA.match(cutter.text, cutter.position):
                cutter.matching(_SPACE)
                raise cutter.refusal("not valid JSON: expected a comma or a closing bracket. Correct it")
            children[-1].after += cutter.matching(_COMMA)
            cutter.until(cutter.position + 1)
        children.append(_value(cutter, _key(cutter) if opening == "{" else Node(str(len(children))), depth + 1))
    node.after = closing
    node.adopt(children)
    _read_conventions(node, children, depth)
    return node


def _key(cutter: Cutter) -> Node:
    space = cutter.matching(_SPACE)
    key, spelt = _scalar(cutter) if cutter.text.startswith('"', cutter.position) else ("", "")
    if not spelt or not (colon := cutter.matching(_COLON)):
        raise cutter.refusal("not valid JSON: expected a key in double quotes, and a colon. Correct it")
    return Node(str(key), space + spelt + colon)


def _scalar(cutter: Cutter) -> tuple[object, str]:
    try:
        value, end = _DECODER.raw_decode(cutter.text, cutter.position)
    except ValueError as error:
        reason = getattr(error, "msg", "a number is too long").removesuffix(" at").removesuffix(" starting")
        raise cutter.refusal(f"not valid JSON: {reason.lower()}. Correct it") from None
    if isinstance(value, str) and _SURROGATE.search(value):
        raise cutter.refusal("this string holds half of a surrogate pair. Correct it")
    return value, cutter.until(end)


def _read_conventions(node: Node, children: list[Node], depth: int) -> None:
    texts = {child.key: child.text for child in children if child.parts}
    keys = {child.key for child in children}
    described = "message" in texts and keys <= {"message", "description", "placeholders"}
    if depth == 1 and (described or "defaultMessage" in texts):
        for child in children:
            if child.key not in ("message", "defaultMessage"):
                child.protect()
    for child in children:
        form = _PLURAL.fullmatch(child.key) if child.parts else None
        if form and f"{form[1]}one" in texts and "count" in texts.get(f"{form[1]}other", ""):
            child.plural = form[1], form[2]
    node.mark_plurals()


def _spell(parts: list[str], like: Node) -> str:
    return json.dumps(parts[0], ensure_ascii=like.value.isascii() and not like.text.isascii())


DIALECT = Dialect(by_lines(_parse), _spell)
