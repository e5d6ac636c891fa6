"""Apple's .strings."""

import re

from tolka.corpus.keyed.outline import Cutter, Dialect, Node, by_lines

_SPACE = re.compile(r"(?:\s++|//.*+|/\*(?s:.*?)\*/)*+")
_STRING = re.compile(r'"(?:[^"\\]++|\\(?s:.))*+"|[\w$+/:.-]++')
_EQUALS = re.compile(rf"{_SPACE.pattern}={_SPACE.pattern}")
_END = re.compile(rf"{_SPACE.pattern};(?:[ \t]*+(?://.*+|/\*.*?\*/)(?=[ \t]*(?:\n|\Z)))?")
_ESCAPE = re.compile(r"\\(?:[Uu]([0-9a-fA-F]{1,4})|([0-7]{1,3})|((?s:.)))")
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"'} | {sign: f"\\{letter}" for letter, sign in _CONTROLS.items()})


def _parse(cutter: Cutter) -> Node:
    first_key = _SPACE.match(cutter.text).end()  # type: ignore[union-attr]
    heading = cutter.text[: cutter.text.rfind("\n\n", 0, first_key) + 1]
    root, children = Node("", cutter.until(len(heading) if _SPACE.fullmatch(heading) else 0)), list[Node]()
    while True:
        space = cutter.matching(_SPACE)
        if cutter.position == len(cutter.text):
            break
        fault = cutter.refusal('expected "key" = "message"; here. Correct it')
        key, equals = cutter.matching(_STRING), cutter.matching(_EQUALS)
        line, value, end = cutter.line, cutter.matching(_STRING) if equals else "", cutter.matching(_END)
        if not key or not end or (equals and not value):
            raise fault
        node = Node(_unescaped(key), space + key + equals, value, end, [_unescaped(value or key)], line=line)
        children.append(node)
    root.adopt(children)
    root.after = space
    return root


def _unescaped(string: str) -> str:
    def sign(escape: re.Match[str]) -> str:
        if escape[3]:
            return _CONTROLS.get(escape[3], escape[3])
        return chr(int(escape[1], 16) if escape[1] else int(escape[2], 8))

    text = _ESCAPE.sub(sign, string[1:-1]) if string.startswith('"') else string
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # an emoji takes two escapes


def _spell(parts: list[str], like: Node) -> str:
    """A key alone stands for itself."""
    return f'{"" if like.value else " = "}"{parts[0].translate(_ESCAPES)}"'


DIALECT = Dialect(by_lines(_parse), _spell)
