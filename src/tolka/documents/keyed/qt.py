"""Qt Linguist's .ts. A new translation is unfinished, unless it is a memory's very words."""

import gettext
import re
from collections import defaultdict
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from tolka.corpus.keyed.qt import QtMessage, messages_in, parse_ts
from tolka.corpus.keyed.xml import DECLARATION, Element, declaring_utf_8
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
from tolka.documents.textfile import TextFile
from tolka.translation.message import Syntax

Edit = tuple[int, int, str]  # a span of the source's text, and what takes its place
# A number for each form, where Qt's forms are not gettext's.
_OWN_COUNTS = {
    **dict.fromkeys(("bi", "fa", "fj", "gn", "hu", "na", "om", "tr", "tt", "za"), (5,)),
    **dict.fromkeys(("br", "fil", "he", "km", "kw", "lo", "to", "wo"), (1, 5)),
    **dict.fromkeys(("dv", "ga", "gv", "mk"), (1, 2, 5)),
    "lv": (1, 5, 0),
    "mt": (1, 5, 11, 20),
    "cy": (0, 1, 5, 6, 7),
}


class _File:
    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self.file = TextFile(path, DECLARATION, encoding)
        self.root, self.places = parse_ts(self.file.text, str(path))
        self.messages = list(messages_in(self.root))

    def spelt(self, element: Element) -> str:
        return self.file.text[self.places[element].start : self.places[element].end]

    def margin(self, element: Element) -> str:
        """The space before an element, with its line end."""
        start = self.places[element].start
        before = self.file.text[max(start - 200, 0) : start]
        space = before[len(before.rstrip()) :]
        return space[max(space.rfind("\n"), 0) :]

    def needs_relabelling(self, target: str | None, holder: str) -> bool:
        has_translations = any(any(message.forms) for message in self.messages)
        return needs_relabelling(self.root.get("language"), target, has_translations, holder)


def read(request: Request) -> Catalogue:
    source = _File(request.path, request.encoding)
    earlier = _File(request.existing) if request.existing else None
    held = {message.key: message for message in earlier.messages} if earlier else {}
    language = request.target if source.needs_relabelling(request.target, "it") else None
    if earlier and not earlier.needs_relabelling(request.target, str(request.existing)):
        language = earlier.root.get("language")
    counts = _counts(language or source.root.get("language") or "")
    live = [message for message in source.messages if message.source and not message.is_retired]
    entries = [_entries(message, held.get(message.key), counts) for message in live]
    keys = {message.key for message in source.messages}
    gone = [message for message in held.values() if message.key not in keys]
    orphans = {key: each for message in gone if not message.is_retired for key, each in _wordings(message).items()}

    def write(dropped: set[str]) -> bytes:
        edits = [_label(source, language)] if language else []
        for message, forms in zip(live, entries, strict=True):
            edits += _edits(source, message, forms, earlier, held.get(message.key))
        if earlier:
            kept = [message for message in gone if any(message.forms) and not _wordings(message).keys() <= dropped]
            edits += _vanished(source, earlier, kept)
        parts, done = [], 0
        for start, end, text in sorted(edits, key=lambda edit: edit[:2]):
            parts += [source.file.text[done:start], text]
            done = end
        return source.file.encode(declaring_utf_8("".join(parts) + source.file.text[done:]))

    return Catalogue([entry for forms in entries for entry in forms], orphans, write)


def _counts(language: str) -> tuple[int, ...] | None:
    if own := _OWN_COUNTS.get(re.split("[-_]", language)[0]):
        return own
    rule = gettext_rule(language)
    return tuple(form(index, gettext.c2py(rule[1]), "%n").number for index in range(rule[0])) if rule else None


def _key(message: QtMessage, index: int) -> str:
    return f"{message.key} [{index}]" if message.has_count else message.key


def _wordings(message: QtMessage) -> dict[str, Wording]:
    standing = Standing.CONFIRMED if message.state in ("", "vanished") else Standing.DRAFT
    old = message.element.findtext("oldsource") if message.state == "unfinished" else None
    if old:  # lupdate's guess, from a message that was like this one
        standing = Standing.STALE
    source = old or message.source
    return {_key(message, index): Wording(text, standing, source) for index, text in enumerate(message.forms)}


def _entries(message: QtMessage, earlier: QtMessage | None, counts: tuple[int, ...] | None) -> list[Entry]:
    given, held = _wordings(message), _wordings(earlier) if earlier else {}
    if earlier and earlier.source != message.source:  # they share an id
        held = {key: wording._replace(standing=Standing.STALE) for key, wording in held.items()}
    place = ", ".join(filter(None, [message.element.get("id") or message.context, message.element.findtext("comment")]))
    if not message.has_count:
        unit = message_unit(message.source, place, Syntax.MESSAGE)
        return [Entry(message.key, unit, held.get(message.key), given.get(message.key))]
    entries = []
    for index, count in enumerate(counts or [5] * len(message.forms) or [5]):
        unit = message_unit(_for_count(message.source, count), f"{place}, form {index}", Syntax.MESSAGE, count)
        entries.append(Entry(key := _key(message, index), unit, held.get(key), given.get(key)))
    return entries


def _for_count(source: str, count: int) -> str:
    """Qt has one source for all forms, which by custom reads "%n file(s)"."""
    return re.sub(r"(?<=\w)\((e?s)\)", "" if count == 1 else r"\1", source)


def _edits(
    source: _File, message: QtMessage, entries: list[Entry], earlier: _File | None, held: QtMessage | None
) -> list[Edit]:
    choices = {entry.choice for entry in entries}
    if choices == {Choice.GIVEN}:
        return []
    old = message.element.find("translation")
    last = message.element.findall("*")[-1]
    margin = source.margin(last)
    if earlier and held and choices == {Choice.HELD} and not held.is_retired:
        text = earlier.spelt(held.element.find("translation"))
    else:
        text = _translation(message, entries, margin)
    note = held.element.find("translatorcomment") if held else None
    own_note = message.element.find("translatorcomment")
    removed = message.element.findall("oldsource")  # or the new translation would pass for a guess
    if earlier and note is not None:
        text = earlier.spelt(note) + margin + text
        removed += [] if own_note is None else [own_note]
    edits = [(source.places[each].start - len(source.margin(each)), source.places[each].end, "") for each in removed]
    if old is None:
        return [*edits, (source.places[last].end, source.places[last].end, margin + text)]
    return [*edits, (source.places[old].start, source.places[old].end, text)]


def _translation(message: QtMessage, entries: list[Entry], margin: str) -> str:
    is_draft = any(entry.needs_review for entry in entries)
    texts = [_escaped(entry.text) for entry in entries]
    inner = margin and margin + "    "
    forms = "".join(f"{inner}<numerusform>{text}</numerusform>" for text in texts) + margin
    opening = '<translation type="unfinished">' if is_draft else "<translation>"
    return f"{opening}{forms if message.has_count else texts[0]}</translation>"


def _escaped(text: str) -> str:
    text = escape(text, {'"': "&quot;", "'": "&apos;"})  # as Linguist does
    return re.sub(r"[\x00-\x08\x0b-\x1f]", lambda sign: f'<byte value="x{ord(sign[0]):x}"/>', text)


def _label(source: _File, language: str) -> Edit:
    start, inside, *_ = source.places[source.root]
    tag, attribute = source.file.text[start:inside], f" language={quoteattr(language.replace('-', '_'))}"
    labelled, count = re.subn(r"""\slanguage\s*=\s*("[^"]*"|'[^']*')""", lambda _: attribute, tag)
    return start, inside, labelled if count else re.sub(r"\s*(?=/?>\Z)", lambda _: attribute, tag, count=1)


def _vanished(source: _File, earlier: _File, messages: list[QtMessage]) -> list[Edit]:
    """Translations that the source no longer needs stay, as lupdate keeps them."""
    texts: dict[str, str] = defaultdict(str)
    for message in messages:
        state = "vanished" if message.state in ("", "vanished") else "obsolete"
        retired = f'<translation type="{state}"'
        text = re.sub(r"""<translation\b(\s+type=["']\w*["'])?""", retired, earlier.spelt(message.element), count=1)
        texts[message.context] += earlier.margin(message.element) + re.sub(r"\s*<location\b[^>]*/>", "", text)
    lasts = {message.context: source.places[message.element].end for message in source.messages}
    closing = source.places[source.root].closing
    return [
        (lasts[name], lasts[name], text)
        if name in lasts
        else (closing, closing, f"<context>\n    <name>{_escaped(name)}</name>{text}\n</context>\n")
        for name, text in texts.items()
    ]
