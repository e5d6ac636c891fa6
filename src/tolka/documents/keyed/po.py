"""gettext catalogues. A new translation is fuzzy, unless it is a memory's very words."""

import gettext
import re
from collections.abc import Callable
from functools import cached_property, partial
from itertools import chain

from tolka.corpus.catalogues import CREDITS
from tolka.documents.interface import Request
from tolka.documents.keyed.catalogue import (
    Catalogue,
    Choice,
    Entry,
    Standing,
    Wording,
    message_unit,
    needs_relabelling,
)
from tolka.documents.keyed.plurals import form, gettext_rule
from tolka.documents.keyed.po_blocks import Block, PoFile, string_lines
from tolka.documents.passage import Refused
from tolka.translation.message import Syntax

_NOTE = "# tolka: "
_NUMBERED = {"c", "objc", "php", "awk", "java-printf"}  # their printf takes %2$s
_SYNTAXES = {
    **dict.fromkeys(("python", "javascript", "perl", "ruby", "lua", "tcl"), Syntax.STRICT_PRINTF),
    **dict.fromkeys(_NUMBERED, Syntax.STRICT_PRINTF | Syntax.NUMBERED),
    **dict.fromkeys(("python-brace", "csharp"), Syntax.STRICT_BRACES),
    "java": Syntax.STRICT_ICU,
}
_RARE_ESCAPE = re.compile(r"\\\\|\\(?:a|[0-7]{1,3}|x[0-9a-fA-F]+)")  # polib leaves these as they are spelt


class _Header:
    """The header of the file that holds the translations, completed for the target language."""

    def __init__(self, po: PoFile, target: str | None, holder: str) -> None:
        self._po, self.fields = po, dict(po.metadata)
        self._relabel = partial(needs_relabelling, self.fields.get("Language"), target, holder=holder)
        self._is_relabelled = self._relabel(False)
        if "charset=" not in self.fields.get("Content-Type", ""):
            self.fields["Content-Type"] = "text/plain; charset=UTF-8"
        if target and self._is_relabelled:
            self.fields["Language"] = target.replace("-", "_")
        # Existing translations were written for the header's rule.
        needs_rule = (self._is_relabelled and not po.has_translations) or not self._stated_rule()
        if needs_rule and (rule := gettext_rule(self.fields.get("Language", ""))):
            self.fields["Plural-Forms"] = f"nplurals={rule[0]}; plural={rule[1]};"

    def refuse_mixing(self) -> None:
        self._relabel(self._po.has_translations)

    def _stated_rule(self) -> re.Match[str] | None:
        return re.search(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)", self.fields.get("Plural-Forms", ""))

    @cached_property
    def rule(self) -> tuple[int, Callable[[int], int]]:
        try:
            if not (stated := self._stated_rule()):
                raise ValueError
            form_of = gettext.c2py(stated[2])
            forms = {number: form_of(number) for number in (*range(200), 1_000_000)}
        except (ValueError, ArithmeticError) as error:
            reason = "the plural rule is unknown. Give --to, or a valid Plural-Forms line in the header"
            raise Refused(reason) from error
        return int(stated[1]), forms.__getitem__

    def lines(self, is_needed: bool) -> list[str]:
        block = self._po.header
        if not is_needed or self.fields == self._po.metadata:
            return block.lines if block else []
        comments = [line for line in block.comments if line.strip() != "#, fuzzy"] if block else []
        text = "".join(f"{name}: {value}\n" for name, value in self.fields.items())
        return [*comments, 'msgid ""', *string_lines("msgstr", text)]


def read(request: Request) -> Catalogue:
    source = PoFile(request.path, request.encoding)
    earlier = PoFile(request.existing) if request.existing else None
    held = earlier.blocks if earlier else {}
    base = earlier if earlier and earlier.header else source
    header = _Header(base, request.target, "it" if base is source else str(request.existing))
    live = {key: block for key, block in source.blocks.items() if not block.entry.obsolete}
    entries = {block: _entries(block, held.get(key), header) for key, block in live.items()}
    every = list(chain.from_iterable(entries.values()))
    header.refuse_mixing()
    if base is not source:
        needs_relabelling(source.metadata.get("Language"), request.target, source.has_translations)
    keys = {entry.key for entry in every}
    orphans = {
        key: wording
        for block in held.values()
        if not block.entry.obsolete and block.entry.msgid not in CREDITS
        for key, wording in _wordings(block).items()
        if key not in keys
    }

    def write(dropped: set[str]) -> bytes:
        blocks = [header.lines(is_needed=any(entry.is_new for entry in every))]
        blocks += [_lines(block, held.get(key), entries[block]) for key, block in live.items()]
        for key, block in (source.blocks | held).items():
            has_value = any(wording.text and name not in dropped for name, wording in _wordings(block).items())
            if key not in live and (has_value or block.entry.obsolete):
                blocks.append(_obsolete(block))
        blocks.append(base.closing_comments)
        return base.file.encode("\n".join("".join(f"{line}\n" for line in lines) for lines in blocks if lines))

    return Catalogue(every, orphans, write)


def _key(block: Block, index: int) -> str:
    context = "" if block.entry.msgctxt is None else f"{block.entry.msgctxt} | "
    return context + block.entry.msgid + (f" [{index}]" if block.entry.msgid_plural else "")


def _wordings(block: Block) -> dict[str, Wording]:
    entry = block.entry
    standing = Standing.DRAFT if entry.fuzzy else Standing.CONFIRMED
    if entry.fuzzy and entry.previous_msgid is not None:  # msgmerge's guess, from a message that was like this one
        standing = Standing.STALE
    sources = [entry.previous_msgid or entry.msgid, entry.previous_msgid_plural or entry.msgid_plural]
    return {
        _key(block, index): Wording(text, standing, sources[min(index, 1)]) for index, text in enumerate(block.forms)
    }


def _entries(block: Block, earlier: Block | None, header: _Header) -> list[Entry]:
    entry = block.entry
    if not entry.msgid or entry.msgid in CREDITS:
        return []
    syntax = Syntax.MESSAGE
    for flag in entry.flags:
        syntax |= _SYNTAXES.get(flag.removesuffix("-format"), Syntax.MESSAGE)
    given, held = _wordings(block), _wordings(earlier) if earlier else {}
    if earlier and earlier.entry.msgid_plural != entry.msgid_plural:
        held = {key: wording._replace(standing=Standing.STALE) for key, wording in held.items()}
    reference = ":".join(filter(None, entry.occurrences[0])) if entry.occurrences else f"line {block.line}"
    place = f"{reference}, {entry.msgctxt}" if entry.msgctxt else reference
    units = [message_unit(entry.msgid, place, syntax)]
    if entry.msgid_plural:
        count, form_of = header.rule
        forms = [form(index, form_of, entry.msgid) for index in range(count)]
        units = [
            message_unit(entry.msgid if is_singular else entry.msgid_plural, f"{place}, form {index}", syntax, number)
            for index, (number, is_singular) in enumerate(forms)
        ]
    keys = [_key(block, index) for index in range(len(units))]
    return [Entry(key, unit, held.get(key), given.get(key)) for key, unit in zip(keys, units, strict=True)]


def _lines(block: Block, earlier: Block | None, entries: list[Entry]) -> list[str]:
    """The source's entry, with the chosen translations and whatever the earlier output's translator noted."""
    choices = {entry.choice for entry in entries} or {Choice.HELD if earlier and any(earlier.forms) else Choice.GIVEN}
    if choices == {Choice.GIVEN} and not (earlier and earlier.commented("")):
        return block.lines
    origins = {Choice.GIVEN: block, Choice.HELD: earlier or block}
    own = earlier if earlier and Choice.HELD in choices else block
    is_as_it_was = choices == {Choice.HELD} and not own.entry.obsolete
    if is_as_it_was and own.commented(".", ":") == block.commented(".", ":"):
        return own.lines

    new = [entry for entry in entries if entry.is_new]
    notes = list(dict.fromkeys([*(earlier.commented("") if earlier else ()), *block.commented("")]))
    if new:
        notes = [note for note in notes if not note.startswith(_NOTE)] + _notes(new)
    flags = ["fuzzy"] if any(entry.needs_review for entry in entries) else []
    flags += [flag for flag in block.entry.flags if flag != "fuzzy"]
    lines = [*notes, *block.commented(".", ":"), *([f"#, {', '.join(flags)}"] if flags else []), *block.sources]
    for index, entry in enumerate(entries):
        keyword = f"msgstr[{index}]" if block.entry.msgid_plural else "msgstr"
        lines += _target(keyword, entry.text, block) if entry.is_new else _live(origins[entry.choice].targets[index])
    spare = [target for target, text in zip(own.targets, own.forms, strict=False) if text][len(entries) :]
    return lines + _live(list(chain.from_iterable(spare)))


def _notes(entries: list[Entry]) -> list[str]:
    remarks = ["memory"] if all(entry.is_remembered for entry in entries) else []
    for entry in entries:
        remarks += [*entry.remarks, *(flag for each in entry.unit.translations for flag in each.flags)]
    return [_NOTE + ", ".join(dict.fromkeys(remarks))] if remarks else []


def _target(keyword: str, text: str, block: Block) -> list[str]:
    lines = string_lines(keyword, text)
    for escape in set(_RARE_ESCAPE.findall("".join(block.sources))) - {"\\\\"}:
        lines = [line.replace(f"\\{escape}", escape) for line in lines]
    return lines


def _live(lines: list[str]) -> list[str]:
    return [re.sub(r"^\s*#~\s*", "", line) for line in lines]


def _obsolete(block: Block) -> list[str]:
    if block.entry.obsolete:
        return block.lines
    strings = block.lines[len(block.comments) :]
    return [*block.commented("", ","), *(f"#~ {line}" for line in strings)]
