"""A PO file as blocks of lines, one for each entry. polib reads them, but would respell what it writes back."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from pathlib import Path

import polib

from tolka.corpus.catalogues import CHARSET, parse_po
from tolka.documents.textfile import TextFile
from tolka.errors import Unreadable

Key = tuple[str | None, str]  # msgctxt and msgid
_STRING = re.compile(r'\s*(?:#~\s*)?(?P<keyword>msg[a-z_]+(?:\[\d\])?)?\s*"(?:[^"\\]|\\.)*+"\s*')
_OTHER_CHARSET = re.compile(r'(?im)(?<=^"Content-Type:)[^"\n]*charset=(?!utf-8)[\w-]+')


@dataclass(eq=False)
class Block:
    line: int
    comments: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)  # the lines of msgctxt, msgid and msgid_plural
    targets: list[list[str]] = field(default_factory=list)  # those of each msgstr
    entry: polib.POEntry = field(default_factory=polib.POEntry)

    @property
    def key(self) -> Key:
        return self.entry.msgctxt, self.entry.msgid

    @property
    def forms(self) -> list[str]:
        return list(self.entry.msgstr_plural.values()) if self.entry.msgid_plural else [self.entry.msgstr]

    @property
    def lines(self) -> list[str]:
        return [*self.comments, *self.sources, *(line for target in self.targets for line in target)]

    def commented(self, *kinds: str) -> list[str]:
        """The comments of these kinds: "" a translator's, "." a programmer's, ":" references, "|" an earlier source."""
        return [line for line in self.comments if re.match(r"\s*#~?([.:,|]?)", line)[1] in kinds]  # type: ignore[index]


class PoFile:
    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.file = TextFile(path, CHARSET, encoding)
        self.file.has_bom = False  # gettext rejects one
        text = _OTHER_CHARSET.sub(" text/plain; charset=UTF-8", self.file.text, count=1)
        blocks, self.closing_comments = _blocks(text, path)
        parsed = parse_po(text.encode(), str(path), "utf-8")
        self.metadata: dict[str, str] = parsed.metadata
        starts = [block.line for block in blocks]
        self.blocks: dict[Key, Block] = {}
        for entry in parsed:
            block = blocks[max(bisect_right(starts, entry.linenum or 0) - 1, 0)]
            block.entry = entry
            is_plural = bool(entry.msgid_plural)
            if any(("msgstr[" in target[0].partition('"')[0]) != is_plural for target in block.targets):
                reason = "msgstr[0] goes with msgid_plural, and msgstr without it. Correct this entry"
                raise Unreadable(f"{path}, line {block.line}: {reason}")
            earlier = self.blocks.get(block.key)
            if earlier and not earlier.entry.obsolete and not entry.obsolete:
                raise Unreadable(f"{path}, line {block.line}: this message occurs twice. Merge the two with msguniq")
            if not earlier or not entry.obsolete:
                self.blocks[block.key] = block
        self.header = next((block for block in blocks if block.key == (None, "")), None)

    @property
    def has_translations(self) -> bool:
        return any(any(block.forms) for block in self.blocks.values() if not block.entry.obsolete)


def _blocks(text: str, path: Path) -> tuple[list[Block], list[str]]:
    blocks = [Block(1)]
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        string, block = _STRING.fullmatch(line), blocks[-1]
        if not string and (not line.lstrip().startswith("#") or (block.sources and not block.targets)):
            raise Unreadable(f"{path}, line {number}: not valid PO. Correct it; msgfmt --check says what is wrong")
        keyword = (string["keyword"] or "") if string else "#"
        if block.targets and keyword and not keyword.startswith("msgstr"):
            blocks.append(block := Block(number))
        if keyword == "#":
            block.comments.append(line)
        elif keyword.startswith("msgstr"):
            block.targets.append([line])
        else:
            (block.targets[-1] if block.targets else block.sources).append(line)
    last = blocks[-1]
    if last.sources and not last.targets:
        raise Unreadable(f"{path}, line {last.line}: this entry has no msgstr. Add an empty one")
    return (blocks, []) if last.targets else (blocks[:-1], last.comments)


def string_lines(keyword: str, text: str) -> list[str]:
    """A keyword and its string, which gets a line for each of its own, as gettext writes it."""
    lines = [f'"{polib.escape(line)}"' for line in re.findall(r".*\n|.+", text) or [""]]
    return [f"{keyword} {lines[0]}"] if len(lines) == 1 else [f'{keyword} ""', *lines]
