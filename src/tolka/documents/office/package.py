"""A zip file of parts. Those that translation does not change are copied as they are, in their order."""

import hashlib
import io
import posixpath
import shutil
import struct
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from tolka.documents.passage import MAX_BYTES, Refused
from tolka.documents.xml import Element, parse_xml, write_xml

MAX_UNPACKED = 5 * MAX_BYTES
MAX_PARTS = 50_000
_MARKUP = (".xml", ".rels", ".xhtml", ".html", ".htm", ".opf", ".ncx")


class Relationship(NamedTuple):
    id: str
    kind: str  # the last word of its type: slide, chart, sharedStrings
    part: str


class Package:
    def __init__(self, path: Path) -> None:
        self._suffix = path.suffix.lower()
        self._trees: dict[str, tuple[Element, bytes]] = {}  # each with the digest that it had when read
        self._replaced: dict[str, bytes] = {}
        self._read: set[str] = set()
        self._read_size = 0
        try:
            self._archive = zipfile.ZipFile(io.BytesIO(path.read_bytes()))
            _check_entries(self._archive.infolist())
            if damaged := self._archive.testzip():
                raise zipfile.BadZipFile(f"{damaged} is damaged")
        except (zipfile.BadZipFile, zlib.error, struct.error, EOFError, RuntimeError, ValueError) as error:
            raise self.refusal(f"{error}", ", without a password") from error
        self._names = {unquote(name).lower(): name for name in self._archive.namelist()}

    def refusal(self, reason: str, advice: str = "") -> Refused:
        return Refused(f"not readable as {self._suffix[1:].upper()}: {reason}. Save it again as {self._suffix}{advice}")

    def find(self, reference: str, beside: str = "") -> str | None:
        """The part that a reference in the part `beside` leads to, in any letter case."""
        path = posixpath.normpath(posixpath.join("/", posixpath.dirname(beside), reference.partition("#")[0]))
        return self._names.get(unquote(path).lstrip("/").lower())

    def data(self, part: str) -> bytes:
        if not (name := self.find(part)):
            raise self.refusal(f"it has no {part}")
        if name not in self._read:
            self._read.add(name)
            self._read_size += self._archive.getinfo(name).file_size
            _check_size(markup=self._read_size)
        with self._archive.open(name) as stream:
            return stream.read(self._archive.getinfo(name).file_size)

    def parsed(self, part: str) -> Element:
        """A part's tree, to look at."""
        data = self.data(part)
        try:
            return parse_xml(data)
        except Refused as error:
            raise Refused(f"{part}, {error}") from error

    def tree(self, part: str) -> Element:
        """A part's tree, whose changes are saved."""
        name = self.find(part) or part
        if name not in self._trees:
            root = self.parsed(part)
            self._trees[name] = root, hashlib.sha256(write_xml(root)).digest()
        return self._trees[name][0]

    def replace(self, part: str, data: bytes) -> None:
        self._replaced[part] = data

    def relationships(self, part: str = "") -> Iterator[Relationship]:
        """Those of an Office part, or of the whole file, that lead to another part."""
        folder, name = posixpath.split(part)
        listing = self.find(f"{folder}/_rels/{name}.rels")
        for entry in self.parsed(listing).iterchildren("{*}Relationship") if listing else ():
            if entry.get("TargetMode") != "External" and (target := self.find(entry.get("Target", ""), part)):
                yield Relationship(entry.get("Id", ""), entry.get("Type", "").rpartition("/")[2], target)

    def related(self, part: str, *kinds: str) -> list[str]:
        return list(dict.fromkeys(each.part for each in self.relationships(part) if each.kind in kinds))

    def listed(self, part: str, tag: str) -> dict[Element, str]:
        """The parts that a part's entries refer to, in the entries' order: its slides, or its sheets."""
        parts = {each.id: each.part for each in self.relationships(part)}
        entries = self.tree(part).iter(tag)
        return {
            entry: parts[id] for entry in entries for key, id in entry.items() if key.endswith("}id") and id in parts
        }

    def main_part(self, usual_name: str, root_name: str) -> str:
        part = next(iter(self.related("", "officeDocument")), usual_name)
        if not self.tree(part).tag.endswith(f"}}{root_name}"):
            raise self.refusal("it holds another kind of document")
        return part

    def write(self) -> bytes:
        for name, (root, digest) in self._trees.items():
            if hashlib.sha256(data := write_xml(root)).digest() != digest:
                self._replaced[name] = data
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for entry in map(self._archive.getinfo, dict.fromkeys(self._archive.namelist())):
                copy = zipfile.ZipInfo(entry.filename, entry.date_time)
                copy.compress_type, copy.external_attr = entry.compress_type, entry.external_attr
                copy.create_system = entry.create_system
                replaced = self._replaced.get(entry.filename)
                source = self._archive.open(entry) if replaced is None else io.BytesIO(replaced)
                with source, archive.open(copy, "w") as target:
                    shutil.copyfileobj(source, target)
        return packed.getvalue()


def _check_entries(entries: list[zipfile.ZipInfo]) -> None:
    if len(entries) > MAX_PARTS:
        raise Refused(f"holds more than the limit of {MAX_PARTS:,} parts. Split it")
    if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
        raise zipfile.BadZipFile("it is packed by a method that the format does not allow")
    markup = sum(entry.file_size for entry in entries if entry.filename.lower().endswith(_MARKUP))
    _check_size(markup, sum(entry.file_size for entry in entries))


def _check_size(markup: int, total: int = 0) -> None:
    if markup > MAX_BYTES or total > MAX_UNPACKED:
        limits = f"{MAX_BYTES // 10**6} MB of XML or {MAX_UNPACKED // 10**6} MB in all"
        raise Refused(f"unpacks to more than the limit of {limits}. Split it")
