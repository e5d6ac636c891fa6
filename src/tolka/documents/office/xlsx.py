"""Excel: the text in cells, shapes, charts, headers and footers. Whatever a formula depends on stays."""

import re
from collections.abc import Iterator
from functools import partial

from tolka.documents.interface import Content, Request
from tolka.documents.office.drawings import read_graphics
from tolka.documents.office.package import Package
from tolka.documents.office.prose import Prose, joined_text, line_fragments, replace_text
from tolka.documents.office.runs import atoms_of, child_in_order, rebuild, sibling_tag, with_formats
from tolka.documents.office.xlsx_formulas import Dependencies
from tolka.documents.passage import Fragment, Passage, Role, render
from tolka.documents.xml import Element
from tolka.text.scripts import LETTER

_MARGINS = [f"{{*}}{page}{edge}" for page in ("odd", "even", "first") for edge in ("Header", "Footer")]
_OWN_PROSE = re.compile(rb"inlineStr|Header>|Footer>|prompt=|error=")  # a sheet without any is let go once read
_MARGIN_CODE = re.compile(r'(&(?:"[^"]*"|K[\w+-]{6}|\d+ ?|P[+-]\d+|.))')
_MESSAGE_LENGTHS = {"promptTitle": 32, "errorTitle": 32, "prompt": 255, "error": 255}
_AFTER_CALCULATION = "oleSize customWorkbookViews pivotCaches smartTagPr smartTagTypes webPublishing fileRecoveryPr"
_AFTER_CALCULATION += " webPublishObjects extLst"


def read(request: Request) -> Content:
    package = Package(request.path)
    return _Workbook(Prose(package, request.target), package.main_part("xl/workbook.xml", "workbook")).prose.content()


class _Workbook:
    def __init__(self, prose: Prose, main: str) -> None:
        self.prose, self.package, self.root = prose, prose.package, prose.package.tree(main)
        tables = self.package.related(main, "sharedStrings")
        self.shared = [item for part in tables for item in self.package.tree(part).iterchildren("{*}si")]
        self.strings: dict[Element, str] = {}  # each with the first cell that shows it
        self.labels: dict[str, list[tuple[Element, str]]] = {}  # attributes in which a table repeats a cell's text
        self.dependencies = Dependencies()
        self.dependencies.note(self.root)
        for cache in self.package.related(main, "pivotCacheDefinition"):
            self.dependencies.note(self.package.parsed(cache))
        sheets = {part: entry.get("name", "") for entry, part in self.package.listed(main, "{*}sheet").items()}
        for part, name in sheets.items():
            self._read_sheet(part, name)
        self._read_strings()
        for part, name in sheets.items():
            read_graphics(prose, part, name, holds_data=True)
        prose.on_turning(partial(self._turn, list(sheets)))

    def _read_sheet(self, part: str, name: str) -> None:
        is_kept = _OWN_PROSE.search(self.package.data(part))
        sheet = self.package.tree(part) if is_kept else self.package.parsed(part)
        self.dependencies.note(sheet)
        for cell in sheet.iter("{*}c"):
            if (item := self._string_of(cell)) is not None and item not in self.strings:
                self.strings[item] = f"{name}!{cell.get('r', '')}"
        for table in map(self.package.tree, self.package.related(part, "table")):
            self.dependencies.note(table)
            for column in table.iter("{*}tableColumn"):
                for key in filter(column.get, ("name", "totalsRowLabel")):
                    self.labels.setdefault(column.get(key), []).append((column, key))
        for margin in sheet.iter(*_MARGINS):
            passage = list(_margin_fragments(margin.text or ""))
            self.prose.add(passage, partial(_write_margin, margin), f"{name}, header or footer")
        for rule in sheet.iter("{*}dataValidation"):
            for key in _MESSAGE_LENGTHS:
                place = f"{name}!{rule.get('sqref', '')}"
                self.prose.add_string(rule.get(key, ""), partial(self._write_message, rule, key, place), place, "note")

    def _string_of(self, cell: Element) -> Element | None:
        kind = cell.get("t")
        if kind == "inlineStr":
            return cell.find("{*}is")
        number = (cell.findtext("{*}v") or "").strip() if kind == "s" else ""
        is_listed = number.isascii() and number.isdigit() and len(number) < 10 and int(number) < len(self.shared)
        return self.shared[int(number)] if is_listed else None

    def _read_strings(self) -> None:
        headers: dict[str, list[Element]] = {}
        self.taken = {label.casefold() for label in self.labels}
        for item, place in self.strings.items():
            text = joined_text(_texts(item))
            if not LETTER.search(text):
                continue
            is_broken_header = "\n" in text and text.replace("\n", "_x000a_") in self.labels
            if self.dependencies.include(text) or is_broken_header:
                self.prose.left_out.append(f"{place}: text that a formula, a filter or a pivot table depends on")
            elif text in self.labels:
                if text not in headers:
                    write = partial(self._write_label, text, headers.setdefault(text, []), place)
                    self.prose.add_string(text, write, place, "cell")
                headers[text].append(item)
            else:
                self.prose.add(_passage(item), partial(self._write_string, item), place, "cell")

    def _write_string(self, item: Element, passage: Passage) -> None:
        is_plain = item.find("{*}r") is None
        rebuild(item, passage)
        if is_plain:
            run = item.find("{*}r")
            item.replace(run, run[0])
        self._recalculate_on_opening()

    def _write_label(self, old: str, items: list[Element], place: str, new: str) -> None:
        """Excel takes a file for damaged unless a table's columns are named like their headers, and all differently."""
        if new.casefold() != old.casefold() and new.casefold() in self.taken:
            self.prose.left_out.append(f"{place}: a header whose translation another column has")
            return
        self.taken.add(new.casefold())
        for item in items:
            replace_text(_texts(item), old, new)
        for column, key in self.labels[old]:
            column.set(key, new)
        self._recalculate_on_opening()

    def _write_message(self, rule: Element, key: str, place: str, text: str) -> None:
        if len(text) > _MESSAGE_LENGTHS[key]:
            self.prose.left_out.append(f"{place}: a message whose translation is longer than Excel allows")
        else:
            rule.set(key, text)

    def _recalculate_on_opening(self) -> None:
        """The stored results of formulas may quote the old wording."""
        if not self.dependencies.has_text_results:
            return
        self.dependencies.has_text_results = False
        child_in_order(self.root, "calcPr", _AFTER_CALCULATION).set("fullCalcOnLoad", "1")

    def _turn(self, sheets: list[str], is_right_to_left: bool) -> None:
        for sheet in map(self.package.tree, sheets):
            for view in sheet.iterfind("{*}sheetViews/{*}sheetView") if sheet.tag.endswith("worksheet") else ():
                view.set("rightToLeft", str(int(is_right_to_left)))


def _texts(item: Element) -> list[Element]:
    return [atom.element for atom in atoms_of(item) if atom.element.tag == sibling_tag(item, "t")]


def _passage(item: Element) -> Passage:
    return with_formats(
        (fragment, None if text.getparent() is item else text.getparent())
        for text in _texts(item)
        for fragment in line_fragments(text.text or "")
    )


def _margin_fragments(text: str) -> Iterator[Fragment]:
    for index, part in enumerate(_MARGIN_CODE.split(text)):
        if not index % 2:
            yield from line_fragments(part)
        elif part == "&&":
            yield Fragment(Role.TEXT, part, "&")
        else:  # the page, the date or a name; or else a section or a format
            yield Fragment(Role.OBJECT if part[1] in "PNDTZFAG" else Role.BARRIER, part)


def _write_margin(margin: Element, passage: Passage) -> None:
    margin.text = render(passage, lambda text: text.replace("&", "&&"))
