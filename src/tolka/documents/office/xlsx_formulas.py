"""Which texts a workbook looks for. Translating a cell that holds one would change its results."""

import fnmatch
import re
from functools import cached_property

from tolka.documents.passage import Refused
from tolka.documents.xml import Element, local_name

MAX_PATTERNS = 1000
_FORMULAS = "f formula formula1 formula2 definedName calculatedColumnFormula totalsRowFormula"
_LITERAL = re.compile(r'"((?:[^"]|"")*+)"')
_COLUMN = re.compile(r"\[@?((?:'.|[^\[\]'])++)\]")  # as in Sales[Price]
_FINDS_PARTS = re.compile(r"\b(?:SEARCH|FIND|SUBSTITUTE|LEFT|RIGHT|MID)\(", re.IGNORECASE)


class Dependencies:
    def __init__(self) -> None:
        self.has_text_results = False
        self._texts: set[str] = set()
        self._patterns: set[str] = set()
        self._names: set[str] = set()  # of sheets and ranges
        self._is_indirect = False

    def note(self, root: Element) -> None:
        for element in root.iter(*(f"{{*}}{name}" for name in _FORMULAS.split())):
            self._note_formula((element.text or "").casefold(), is_list=local_name(element) == "formula1")
            self.has_text_results |= element.getparent().get("t") == "str"
        for element in root.iter("{*}filter", "{*}customFilter", "{*}cacheField"):
            self._note_text((element.get("val") or element.get("name", "")).casefold())
        self._names.update(element.get("name", "").casefold() for element in root.iter("{*}sheet", "{*}definedName"))
        if len(self._patterns) > MAX_PATTERNS:
            raise Refused(f"its formulas search for more than the limit of {MAX_PATTERNS:,} patterns. Split it")

    def include(self, text: str) -> bool:
        text = text.strip().casefold()
        return text in self._texts or (self._is_indirect and text in self._names) or bool(self._pattern.match(text))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        return re.compile("|".join(fnmatch.translate(each.replace("[", "[[]")) for each in self._patterns) or "(?!)")

    def _note_formula(self, formula: str, is_list: bool) -> None:
        self._is_indirect |= "indirect(" in formula
        self._texts.update(re.sub("'(.)", r"\1", column).strip() for column in _COLUMN.findall(formula))
        finds_parts = _FINDS_PARTS.search(formula)
        for literal in _LITERAL.findall(formula):
            for text in literal.split(",") if is_list else [literal]:
                text = text.replace('""', '"').lstrip("=<>")
                self._note_text(f"*{text}*" if finds_parts and len(text) > 1 else text)

    def _note_text(self, text: str) -> None:
        self._texts.add(text.strip())
        if re.search(r"[*?]", text) and any(map(str.isalpha, text)):
            self._patterns.add(text)
