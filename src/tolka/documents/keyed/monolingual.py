"""Files that hold one language: JSON, ARB, YAML, Android XML, Apple strings and Java properties.

An earlier output is edited where it stands, so its order, its comments and its spelling stay.
"""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from tolka.corpus.keyed.outline import Dialect, Node, written
from tolka.corpus.keyed.properties import in_ascii
from tolka.corpus.keyed.reading import dialect_of, language_wrapper
from tolka.corpus.keyed.xml import DECLARATION, declaring_utf_8
from tolka.documents.interface import Request
from tolka.documents.keyed.catalogue import (
    APP_SYNTAX,
    Catalogue,
    Choice,
    Entry,
    Wording,
    message_unit,
    needs_relabelling,
    printf_syntax,
)
from tolka.documents.keyed.plurals import unicode_forms
from tolka.documents.passage import Fragment, Passage, Role, is_changed, plain_text, source_text
from tolka.documents.textfile import TextFile
from tolka.text.languages import language_code
from tolka.translation.message import Syntax


class _File:
    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.path, self.suffix = path, path.suffix.lower()
        self.file = TextFile(path, DECLARATION, encoding)
        self.dialect = dialect_of(self.suffix)
        self.root = self.dialect.parse(self.file.text, str(path))
        self.wrapper = language_wrapper(self.root) if self.suffix in (".yml", ".yaml") else None
        self.messages = self.root
        self.locale = next((child for child in self.root.children or () if child.key == "@@locale"), None)

    def label(self, language: str) -> None:
        if self.locale:
            self.locale.value = f'"{language.replace("-", "_")}"'
        if self.messages is not self.root:
            self.messages.before = _renamed(self.messages.before, self.messages.key, language)

    def encode(self) -> bytes:
        text = written(self.root)
        self.dialect.parse(text, f"The translation of {self.path}")  # never hand on a file that would not open
        if self.suffix == ".xml":
            text = declaring_utf_8(text)
        if self.suffix == ".properties" and not _has_utf_8(self.path.read_bytes()):
            text = in_ascii(text)
        return self.file.encode(text)


def read(request: Request) -> Catalogue:
    source = _File(request.path, request.encoding)
    earlier = _File(request.existing) if request.existing else None
    if source.wrapper and language_code(source.wrapper.key) == language_code(request.source or "en"):
        for file in filter(None, (source, earlier)):
            file.messages = file.wrapper or file.root
    quantities: dict[Node, int] = {}
    _fit_plurals(source.messages, request.target, quantities)
    held = {key: node for key, node in earlier.messages.leaves() if node.parts} if earlier else {}
    entries: dict[Node, Entry] = {}
    for key, node in source.messages.leaves():
        if any(node.parts):
            unit = message_unit(_passage(node), key, _syntax(node, source.suffix), quantities.get(node))
            entries[node] = Entry(key, unit, _wording(held[key]) if key in held else None)
    if len(entries) > 1 and all(not each.held or each.held.text == each.source for each in entries.values()):
        for entry in entries.values():  # the earlier output is a copy of the source, made to be translated
            entry.held, entry.choice = None, Choice.NEW
    relabels = False
    if earlier:
        declared = earlier.locale.value.strip('"') if earlier.locale else earlier.messages.key
        has_translations = any(entry.held for entry in entries.values())
        relabels = needs_relabelling(declared, request.target, has_translations, str(request.existing))
    orphans = {key: _wording(held[key]) for key in held.keys() - dict(source.messages.leaves()).keys()}

    def write(dropped: set[str]) -> bytes:
        merger = _Merger(entries, held, dropped, source.dialect)
        merged = merger.merge(source.messages, earlier.messages if earlier and held else None, "")
        output = earlier if earlier and merged is earlier.messages else source
        if request.target and (output is source or relabels):
            output.label(request.target)
        return output.encode()

    return Catalogue(list(entries.values()), dict(sorted(orphans.items())), write)


class _Merger:
    def __init__(self, entries: dict[Node, Entry], held: dict[str, Node], dropped: set[str], dialect: Dialect) -> None:
        self._entries, self._held, self._dropped, self._spell = entries, held, dropped, dialect.spell

    def merge(self, source: Node, earlier: Node | None, path: str) -> Node:
        """What the output has for a node of the source: the earlier output's, brought up to date, if it has one."""
        if earlier and not _can_hold(earlier, source):
            earlier = None
        base = earlier or source
        if source.children is not None:
            base.children = self._children(source, earlier, path)
        elif entry := self._entries.get(source):
            if entry.is_new and (earlier or is_changed(entry.unit.passage)):
                base.value = self._spell(_parts(entry.unit.passage), base)
            elif not entry.is_new and not earlier:
                base.value = self._spell(self._held[path.removesuffix(".")].parts, base)
        return base

    def _children(self, source: Node, earlier: Node | None, path: str) -> list[Node]:
        """A new key follows the one that it follows in the source."""
        present = {child.key: child for child in earlier.children or ()} if earlier else {}
        merged: dict[str, Node] = {}
        following: dict[str | None, list[Node]] = defaultdict(list)
        anchor = None
        for child in source.children or ():
            node = self.merge(child, present.get(child.key), f"{path}{child.key}.")
            if earlier and node is child:
                _shift(node, earlier.indent - source.indent)
            if child.key in present:
                merged[anchor := child.key] = node
            elif not earlier or not child.is_for_source:
                following[anchor].append(node)
        children = following[None]
        for key, node in present.items():
            if key in merged or self._remains(node, path):
                children += [merged.get(key, node), *following[key]]
        return children

    def _remains(self, orphan: Node, path: str) -> bool:
        if not orphan.children:
            return path + orphan.key not in self._dropped
        remaining = [child for child in orphan.children if self._remains(child, f"{path}{orphan.key}.")]
        if not orphan.is_rigid:
            orphan.children = remaining
        return bool(remaining)


def _can_hold(earlier: Node, source: Node) -> bool:
    if earlier.children is None or source.children is None:
        return earlier.children is source.children
    has_same_keys = [child.key for child in earlier.children] == [child.key for child in source.children]
    return has_same_keys or not (earlier.is_rigid or source.is_rigid)


def _shift(node: Node, columns: int) -> None:
    """Indent a node that comes from the source as deeply as its new siblings."""
    if columns:
        pattern, margin = rf"\n {{0,{max(-columns, 0)}}}(?!\n)", "\n" + " " * columns
        node.before, node.value, node.after, node.children = re.sub(pattern, margin, str(node)), "", "", None


def _fit_plurals(node: Node, language: str | None, quantities: dict[Node, int]) -> None:
    """Give each plural message the target's forms, and each form a number that takes it."""
    groups: dict[str, dict[str, Node]] = defaultdict(dict)
    for child in node.children or ():
        _fit_plurals(child, language, quantities)
        if child.plural:
            groups[child.plural[0]][child.plural[1]] = child
    if not groups or node.children is None:
        return
    children = []
    for child in node.children:
        given = groups[child.plural[0]] if child.plural else {}
        if not child.plural or "other" not in given:
            children.append(child)
        elif child is next(iter(given.values())):
            forms = unicode_forms(language, given.get("one", given["other"]).text, set(given))
            for name, form in forms.items():
                model = given.get(name, given["other"]) if form.is_singular or name != "one" else given["other"]
                children.append(made := _as_form(model, name, child.plural[0]))
                quantities[made] = form.number
    node.children = children


def _as_form(model: Node, category: str, stem: str) -> Node:
    before = model.before
    if model.plural and model.plural[1] != category:
        before = _renamed(before, model.plural[1], category)
    return replace(model, key=stem + category, before=before)


def _renamed(before: str, old: str, new: str) -> str:
    """The text before a value, with another key in it."""
    *_, last = re.finditer(rf"(?<![A-Za-z]){re.escape(old)}(?=[\"']|\s*:)", before)
    return before[: last.start()] + new + before[last.end() :]


def _syntax(node: Node, suffix: str) -> Syntax:
    if suffix in (".xml", ".strings") and 'formatted="false"' not in node.before:
        return printf_syntax("".join(node.parts))
    if suffix == ".properties":  # MessageFormat reads only the messages that have arguments
        return Syntax.MESSAGE | Syntax.STRICT_ICU if re.search(r"\{\d", node.text) else Syntax.MESSAGE
    return APP_SYNTAX


def _passage(node: Node) -> Passage:
    return [_tag(part) if index % 2 else source_text(part) for index, part in enumerate(node.parts) if part]


def _tag(markup: str) -> Fragment:
    if markup.startswith(("<!", "<?")):
        return Fragment(Role.MARK, markup)
    if lone := re.fullmatch(r"<(/?)([^\s/>]+)(?:[^<]*[^/])?>", markup):
        return Fragment(Role.CLOSE if lone[1] else Role.OPEN, markup, name=lone[2])
    return Fragment(Role.OBJECT, markup)


def _parts(passage: Passage) -> list[str]:
    parts = [""]
    for fragment in passage:
        if fragment.role is Role.TEXT:
            parts[-1] += fragment.text
        else:
            parts += [fragment.markup, ""]
    return parts


def _wording(node: Node) -> Wording:
    return Wording(plain_text(_passage(node)))


def _has_utf_8(data: bytes) -> bool:
    return not data.isascii() and data.decode(errors="ignore").encode() == data
