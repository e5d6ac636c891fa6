"""Android's string resources."""

import html
import re
from xml.sax.saxutils import escape

from tolka.corpus.keyed.outline import CATEGORIES, Cutter, Dialect, Node, by_lines
from tolka.corpus.keyed.xml import MARKUP, Element, Place, parse_placed

_INLINE = re.compile(
    rf"<(?P<prefix>\w+):g\b[^>]*(?<!/)>(?s:.*?)</(?P=prefix):g\s*>|&(?!\#|(?:lt|gt|amp|quot|apos);)[^;]++;|{MARKUP.pattern}",
    re.VERBOSE,
)
_SPECIAL = re.compile(r'\\u(?P<code>[0-9a-fA-F]{4})|\\(?P<escaped>(?s:.))|(?P<quote>")|[ \t\n]++')
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "'": "\\'", "\n": "\\n", "\t": "\\t"})
_NEEDS_CODE = re.compile(r"[\x00-\x1f]|(?<= ) ")
_TRAILING_COMMENT = re.compile(r"[ \t]*<!--.*?-->(?=[ \t]*\n)")


def _parse(cutter: Cutter) -> Node:
    resources, places = parse_placed(cutter.text, cutter.name)
    if resources.tag != "resources":
        raise cutter.refusal("expected Android's <resources>. Other kinds of XML cannot be read")
    root = _node(cutter, resources, places, "")
    root.after += cutter.rest()
    if resources.get("translatable") == "false":
        root.protect()
    return root


def _node(cutter: Cutter, element: Element, places: dict[Element, Place], key: str) -> Node:
    place = places[element]
    node = Node(key, cutter.until(place.inside), line=cutter.line)
    is_empty = place.inside == place.end
    if is_empty:  # opened up, to have room for a translation
        node.before = node.before.removesuffix("/>").rstrip() + ">"
    parent = element.getparent()
    if parent is None or element.tag in ("plurals", "string-array"):
        children = [child for child in element if child in places]
        node.adopt([_node(cutter, child, places, _key(child, index)) for index, child in enumerate(children)])
    else:
        node.value = cutter.until(place.closing)
        is_message = element.tag == "string" or parent.getparent() is not None or element.get("type") == "string"
        if is_message and not node.value.lstrip().startswith(("@", "?")):  # those refer to other resources
            node.parts = _parts(node.value)
        if parent.tag == "plurals" and key in CATEGORIES:
            node.plural = "", key
    name = MARKUP.match(cutter.text, place.start)["name"]  # type: ignore[index]
    node.after = cutter.until(place.end) + (f"</{name}>" if is_empty else "") + cutter.matching(_TRAILING_COMMENT)
    if element.get("translatable") == "false":
        node.protect()
    node.is_for_source = not node.parts and not any(leaf.parts for _, leaf in node.leaves())
    node.is_for_source &= parent is not None and parent.getparent() is None
    return node


def _key(element: Element, index: int) -> str:
    name = "/".join(filter(None, [element.get("name"), element.get("product")]))
    if element.tag == "string":
        return name
    return f"{element.tag}/{name}" if name else element.get("quantity", str(index))


def _parts(value: str) -> list[str]:
    parts, done = [""], 0
    for found in _INLINE.finditer(value):
        parts[-1] += html.unescape(value[done : found.start()]) + (found["data"] or "")
        if found["data"] is None:
            parts += [found[0], ""]
        done = found.end()
    parts[-1] += html.unescape(value[done:])
    parts[0] = parts[0].lstrip(" \t\n")
    parts[-1] = re.sub(r"(?<![\\ \t\n])[ \t\n]+\Z", "", parts[-1])
    is_quoted = False

    def meant(special: re.Match[str]) -> str:
        nonlocal is_quoted
        if special["code"]:
            return chr(int(special["code"], 16))
        if special["escaped"]:
            return {"n": "\n", "t": "\t"}.get(special["escaped"], special["escaped"])
        if special["quote"]:
            is_quoted = not is_quoted
            return ""
        return special[0] if is_quoted else " "

    texts = [_SPECIAL.sub(meant, text) for text in parts[::2]]
    parts[::2] = [text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") for text in texts]
    return parts


def _spell(parts: list[str], like: Node) -> str:
    texts = [_NEEDS_CODE.sub(lambda sign: f"\\u{ord(sign[0]):04x}", text.translate(_ESCAPES)) for text in parts[::2]]
    texts[0] = re.sub(r"\A[@?]", r"\\\g<0>", re.sub(r"\A ", r"\\u0020", texts[0]))
    texts[-1] = re.sub(r" \Z", r"\\u0020", texts[-1])
    if len(parts) == 1 and "<![CDATA[" in like.value and "]]>" not in texts[0]:
        return f"<![CDATA[{texts[0]}]]>"
    spelt = list(parts)
    spelt[::2] = map(escape, texts)
    return "".join(spelt)


DIALECT = Dialect(by_lines(_parse), _spell)
