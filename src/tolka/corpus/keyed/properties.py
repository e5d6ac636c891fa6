"""Java's .properties."""

import re

import javaproperties

from tolka.corpus.keyed.outline import Cutter, Dialect, Node, by_lines

_KEY = re.compile(r"[ \t\f]*+(?:[^\\=: \t\f\n]|\\(?s:.))*+[ \t\f]*+[=:]?[ \t\f]*+")
_ESCAPED = re.compile(r"[\\\x00-\x1f]|^[ =:]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def _parse(cutter: Cutter) -> Node:
    root, children, start = Node(""), list[Node](), 0
    try:
        for element in javaproperties.parse(cutter.text):
            if isinstance(element, javaproperties.KeyValue):
                if not children:
                    root.before = cutter.heading(start)
                node = Node(element.key, cutter.until(start), line=cutter.line, parts=[element.value])
                node.before += cutter.matching(_KEY)
                node.value = cutter.until(start + len(element.source.removesuffix("\n")))
                if _SURROGATE.search(element.value):
                    raise cutter.refusal("this value holds half of a surrogate pair. Correct it")
                children.append(node)
            start += len(element.source)
    except javaproperties.InvalidUEscapeError as error:
        cutter.until(start)
        raise cutter.refusal(rf"{error.escape} is no escape. Give \u four hex digits, or double the \ ") from None
    root.adopt(children)
    root.after = cutter.rest()
    return root


def _spell(parts: list[str], like: Node) -> str:
    separator = "" if like.value or like.before.rstrip(" \t\f").endswith(("=", ":")) else "="
    return separator + _ESCAPED.sub(lambda sign: javaproperties.escape(sign[0]), parts[0])


def in_ascii(text: str) -> str:
    """Java reads some of these files as Latin-1 and others as UTF-8. Escapes are right in both."""
    return re.sub(r"[^\x00-\x7f]+", lambda run: javaproperties.escape(run[0]), text)


DIALECT = Dialect(by_lines(_parse), _spell)
