"""Content controls that show data from elsewhere in the file. Word reloads it, so that is where it is translated."""

import re
from collections import defaultdict
from functools import partial

from lxml import etree

from tolka.documents.office.prose import Prose, joined_text, replace_text
from tolka.documents.office.runs import attribute, sibling_tag
from tolka.documents.xml import Element, local_name

_PATH = re.compile(r"(?:/[\w:.-]+(?:\[\d+\])?)+(?:/@[\w:.-]+)?")  # all that Word writes, and quick to follow
_PREFIX = re.compile(r"""xmlns:([\w.-]+)=["']([^"']+)""")
_NAMES = re.compile(r"creator|lastModifiedBy|Manager|Company\w*|PublishDate")  # properties that are not prose
_NOT_TEXT = ("{*}date", "{*}checkbox", "{*}picture")

Value = tuple[Element, str | None]  # an element's text, or the attribute of that name


class Controls:
    def __init__(self, prose: Prose, main: str, roots: list[Element]) -> None:
        self._prose, package = prose, prose.package
        self._properties = package.related("", "core-properties", "extended-properties", "extendedProperties")
        self._stores = {
            attribute(package.parsed(listing), "itemID").upper(): part
            for part in package.related(main, "customXml")
            for listing in package.related(part, "customXmlProps")
        }
        self._showing: dict[Value, list[list[Element]]] = defaultdict(list)
        self._repeating: set[Element] = set()
        for root in roots:
            for control in root.iter(sibling_tag(root, "sdt")):
                if (settings := control.find("{*}sdtPr")) is not None and self._read(control, settings):
                    self._repeating.update([control, *control.iter(sibling_tag(root, "p"))])

    def repeats_data(self, element: Element) -> bool:
        """Whether a control, or a paragraph in one, only shows what is translated or kept elsewhere."""
        return element in self._repeating

    def show_property(self, name: str, texts: list[Element]) -> None:
        """Translate one of the document's properties, and repeat it in these texts."""
        for root in map(self._prose.package.tree, self._properties):
            if (element := root.find(f"{{*}}{name}")) is not None:
                self._show((element, None), texts)

    def _read(self, control: Element, settings: Element) -> bool:
        texts = list(control.iter(sibling_tag(control, "t")))
        choices = {attribute(item, "displayText"): item for item in settings.iterfind("*/{*}listItem")}
        for text, item in choices.items():
            self._show((item, sibling_tag(item, "displayText")), texts if text == joined_text(texts) else [])
        if settings.find("{*}showingPlcHdr") is not None:
            return False
        if joined_text(texts) in choices or next(settings.iterchildren(*_NOT_TEXT), None) is not None:
            return True
        value = self._bound_value(settings.find("{*}dataBinding"))
        if value is None or (value[1] is None and len(value[0])):  # a repeating section is bound to many
            return False
        if _text(value).startswith("<"):
            self._prose.left_out.append("content controls: formatted text that is bound to data")
        elif not _NAMES.fullmatch(local_name(value[0])):
            self._show(value, texts)
        return True

    def _bound_value(self, binding: Element | None) -> Value | None:
        path, store = attribute(binding, "xpath"), self._stores.get(attribute(binding, "storeItemID").upper())
        prefixes = dict(_PREFIX.findall(attribute(binding, "prefixMappings")))
        for part in (
            ([store] if store else [*self._properties, *self._stores.values()]) if _PATH.fullmatch(path) else ()
        ):
            try:
                found = self._prose.package.tree(part).xpath(path, namespaces=prefixes)
            except etree.XPathError:  # Word, too, then shows what the control holds
                return None
            if found:
                return (found[0].getparent(), found[0].attrname) if "@" in path else (found[0], None)
        return None

    def _show(self, value: Value, texts: list[Element]) -> None:
        if value not in self._showing:
            self._prose.add_string(_text(value), partial(self._write, value), "content controls")
        self._showing[value].append(texts)

    def _write(self, value: Value, text: str) -> None:
        element, name = value
        if name:
            element.set(name, text)
        else:
            element.text = text
        for texts in self._showing[value]:
            replace_text(texts, joined_text(texts), text)


def _text(value: Value) -> str:
    element, name = value
    return (element.get(name) if name else element.text) or ""
