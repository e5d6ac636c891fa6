"""Cross-references and tables of contents, which must say what the text that they point to now says."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from lxml import etree

from tolka.documents.office.docx_controls import Controls
from tolka.documents.office.prose import Prose, joined_text, replace_text
from tolka.documents.office.runs import attribute, sibling_tag
from tolka.documents.xml import Element, local_name
from tolka.text.scripts import LETTER

_LONGEST = 2000  # characters that a reference repeats
_GIVES_NUMBER = {r"\n", r"\r", r"\w", r"\f"}
_PROPERTIES = {"TITLE": "title", "SUBJECT": "subject", "COMMENTS": "description"}
_NUMBERING = re.compile(r"(?:[\W\d]|(?:[ivxl]++|[IVXL]++|[^\W\d])(?![^\W\d]))*+")  # 1.2, A., iv)
_ENTRY_TARGET = re.compile(r"\b_Toc\w+|__RefHeading\w+")


@dataclass
class _Field:
    instruction: list[str]
    result: list[Element] = field(default_factory=list)  # its texts


class References:
    def __init__(self, prose: Prose, roots: list[Element], controls: Controls) -> None:
        self._roots, self._before = roots, _Bookmarks(roots)
        self._references: list[tuple[str, list[Element]]] = []
        self._entries: list[tuple[str, list[Element]]] = []
        self._page_numbers: set[Element] = set()
        self._quotations: list[list[Element]] = []  # of a paragraph in some style, as in a running head
        for each in (each for root in roots for each in _fields(root)):
            self._read_field(each, prose, controls)
        quoted = set(map(joined_text, self._quotations))
        paragraphs = (each for root in roots[:1] if quoted for each in root.iter(sibling_tag(root, "p")))
        self._quoted = {text: each for each in paragraphs if (text := joined_text(_texts(each))) in quoted}
        prose.afterwards(self._refresh)

    def repeats_heading(self, paragraph: Element) -> bool:
        """Whether this is an entry in a table of contents. It then gets its heading's translation."""
        targets = [attribute(link, "anchor") for link in paragraph.iterchildren("{*}hyperlink")]
        targets += [joined_text(list(paragraph.iter("{*}instrText")))]
        targets += [attribute(simple, "instr") for simple in paragraph.iter("{*}fldSimple")]
        target = _ENTRY_TARGET.search(" ".join(targets))
        heading = self._before.text(target[0]) if target else ""
        if not target or not heading:
            return False
        texts = [text for text in _texts(paragraph) if text not in self._page_numbers]
        label, found, rest = joined_text(texts).rpartition(heading.replace("\t", ""))
        if not found or LETTER.search(rest) or not _NUMBERING.fullmatch(label):
            return False
        self._entries.append((target[0], texts))
        return True

    def _read_field(self, found: _Field, prose: Prose, controls: Controls) -> None:
        name, *arguments = "".join(found.instruction).replace('"', "").split() or [""]
        name, subject = name.upper(), "".join(arguments[:1])
        if name == "PAGEREF":
            self._page_numbers.update(found.result)
        elif _GIVES_NUMBER.intersection(arguments) or not LETTER.search(joined_text(found.result)):
            return
        elif name == "REF" and r"\p" not in arguments and self._before.text(subject):
            self._references.append((subject, found.result))
        elif name == "STYLEREF":
            self._quotations.append(found.result)
        elif known := _PROPERTIES.get(subject.upper() if name == "DOCPROPERTY" else name):
            controls.show_property(known, found.result)
        elif name == "REF":
            prose.left_out.append(f"cross-reference: {joined_text(found.result)[:40]}")

    def _refresh(self) -> None:
        after = _Bookmarks(self._roots)
        for name, texts in self._references:
            if after.text(name) not in ("", self._before.text(name)):
                replace_text(texts, joined_text(texts), after.text(name).replace("\t", " "))
        after = _Bookmarks(self._roots)  # a heading may hold a cross-reference
        for name, texts in self._entries:
            for old, new in zip(self._before.text(name).split("\t"), after.text(name).split("\t"), strict=False):
                replace_text(texts, old, new)
        for texts in self._quotations:
            if (paragraph := self._quoted.get(joined_text(texts))) is not None:
                replace_text(texts, joined_text(texts), joined_text(_texts(paragraph)))


class _Bookmarks:
    def __init__(self, roots: list[Element]) -> None:
        self._spans: dict[str, tuple[int, int]] = {}
        in_heading: list[tuple[str, int]] = []
        parts, length, starts = [], 0, {}
        for root in roots:
            tags = [sibling_tag(root, name) for name in ("p", "t", "tab", "bookmarkStart", "bookmarkEnd")]
            for _, element in etree.iterwalk(root, tag=tags):  # each at its end
                name = local_name(element)
                if name == "bookmarkStart":
                    starts[attribute(element, "id")] = attribute(element, "name").lower(), length
                elif name == "bookmarkEnd" and attribute(element, "id") in starts:
                    bookmark, start = starts[attribute(element, "id")]
                    if start == length and bookmark.startswith("__refheading"):  # LibreOffice leaves these empty
                        in_heading.append((bookmark, start))
                    self._spans[bookmark] = start, length
                elif name == "p":
                    self._spans |= {bookmark: (start, length) for bookmark, start in in_heading}
                    in_heading.clear()
                elif local_name(element.getparent()) == "r":
                    parts.append("\t" if name == "tab" else element.text or "")
                    length += len(parts[-1])
        self._text = "".join(parts)

    def text(self, name: str) -> str:
        start, end = self._spans.get(name.lower(), (0, 0))
        return self._text[start:end].strip() if end - start <= _LONGEST else ""


def _texts(paragraph: Element) -> list[Element]:
    return list(paragraph.iter(sibling_tag(paragraph, "t")))


def _fields(root: Element) -> Iterator[_Field]:
    """A field may reach over many paragraphs, and hold others."""
    unended: list[_Field] = []
    for element in root.iter(*(sibling_tag(root, name) for name in ("fldChar", "instrText", "t", "fldSimple"))):
        name = attribute(element, "fldCharType") or local_name(element)
        if name == "fldSimple":
            yield _Field([attribute(element, "instr")], _texts(element))
        elif name == "begin":
            unended.append(_Field([]))
        elif unended and name == "end":
            yield unended.pop()
        elif unended and name == "instrText":
            unended[-1].instruction.append(element.text or "")
        elif unended and name == "t":
            unended[-1].result.append(element)
