"""Qt Linguist's .ts."""

from collections.abc import Iterator
from typing import NamedTuple

from tolka.corpus.keyed.xml import Element, Place, parse_placed
from tolka.errors import Unreadable


class QtMessage(NamedTuple):
    element: Element
    context: str
    key: str
    source: str
    forms: list[str]  # of its translation; one unless it has a count
    state: str  # "" once finished, or else unfinished, vanished or obsolete

    @property
    def has_count(self) -> bool:
        return self.element.get("numerus") == "yes"

    @property
    def is_retired(self) -> bool:
        return self.state in ("vanished", "obsolete")


def parse_ts(text: str, name: str) -> tuple[Element, dict[Element, Place]]:
    root, places = parse_placed(text, name)
    if root.tag != "TS":
        raise Unreadable(f"{name}, line {root.sourceline}: expected Qt's <TS>. Make the file with lupdate")
    return root, places


def messages_in(root: Element) -> Iterator[QtMessage]:
    for context in root.iterchildren("context"):
        name = context.findtext("name") or ""
        for element in context.iterchildren("message"):
            source, translation = _text(element.find("source")), element.find("translation")
            key = element.get("id") or " | ".join(filter(None, [name, element.findtext("comment"), source]))
            if translation is None:
                yield QtMessage(element, name, key, source, [], "unfinished")
            else:
                forms = [_text(form) for form in translation.findall("numerusform") or [translation]]
                yield QtMessage(element, name, key, source, forms, translation.get("type", ""))


def _text(element: Element | None) -> str:
    """Of several variants, the first is the longest. <byte> stands for a character that XML forbids."""
    if element is None:
        return ""
    if (variant := element.find("lengthvariant")) is not None:
        element = variant
    return (element.text or "") + "".join(_control(child) + (child.tail or "") for child in element)


def _control(element: Element) -> str:
    value = element.get("value", "") if element.tag == "byte" else ""
    return next((chr(code) for code in range(32) if value in (str(code), f"x{code:x}")), "")
