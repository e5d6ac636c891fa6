"""What the keyed formats share: each message either keeps a translation that it has, or gets a new one."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from tolka.documents.interface import Content, Unit
from tolka.documents.keyed.plurals import COMMON_COUNTS
from tolka.documents.passage import Passage, Refused, plain_text, source_text
from tolka.text.languages import closest, language_tag
from tolka.translation.message import Syntax

APP_SYNTAX = Syntax.TEXT | Syntax.WRAPPED  # of phones and the web, which have no accelerators and no help columns
_DIRECTIVE = re.compile(r"%(?:\d+\$)?[-+#0,]?\d*(?:\.\d+)?l{0,2}[sdfu@]")


class Standing(Enum):
    """What a file says about a translation in it."""

    UNMARKED = auto()  # the format has no marks
    STALE = auto()  # made for another source, or marked as needing a translation
    DRAFT = auto()
    CONFIRMED = auto()


class Wording(NamedTuple):
    text: str
    standing: Standing = Standing.UNMARKED
    source: str | None = None  # what it translates, where the file says


class Choice(Enum):
    HELD = auto()  # the translation in the earlier output
    GIVEN = auto()  # the one in the file that is being translated
    NEW = auto()


class Entry:
    """A message, or one plural form of it."""

    def __init__(self, key: str, unit: Unit, held: Wording | None = None, given: Wording | None = None) -> None:
        self.key, self.unit, self.source = key, unit, plain_text(unit.passage)
        self.held, self.given = (wording if wording and wording.text else None for wording in (held, given))
        self.remarks: list[str] = []  # flags of its own, besides its translations'
        ranks = {Standing.DRAFT: 1, Standing.UNMARKED: 2, Standing.CONFIRMED: 2}
        held_rank, given_rank = (ranks.get(each.standing, 0) if each else 0 for each in (self.held, self.given))
        self.choice = Choice.GIVEN if given_rank > held_rank else Choice.HELD if held_rank else Choice.NEW

    @property
    def is_new(self) -> bool:
        return self.choice is Choice.NEW

    @property
    def kept(self) -> Wording | None:
        return {Choice.HELD: self.held, Choice.GIVEN: self.given}.get(self.choice)

    @property
    def text(self) -> str:
        """The chosen translation, by the time that the file is written."""
        return self.kept.text if self.kept else plain_text(self.unit.passage)

    @property
    def is_remembered(self) -> bool:
        return bool(self.unit.translations) and all(each.origin == "memory" for each in self.unit.translations)

    @property
    def needs_review(self) -> bool:
        """Of new translations, only a memory's very words do not. It lacks the rarer plural forms, though."""
        if self.kept:
            return self.kept.standing is Standing.DRAFT
        matches = [sentence.match for each in self.unit.translations for sentence in each.sentences]
        is_verbatim = self.is_remembered and not any(match and match.adapted for match in matches)
        return not is_verbatim or self.unit.quantity not in (None, *COMMON_COUNTS)


class Catalogue(Content):
    """Its units are the entries whose choice is NEW when it is first gone through."""

    def __init__(
        self, entries: Sequence[Entry], orphans: dict[str, Wording], write: Callable[[set[str]], bytes]
    ) -> None:
        """`orphans` are the earlier output's translations whose keys the source lacks. `write` gets those to drop."""
        self.entries = entries
        self.orphans = {key: wording for key, wording in orphans.items() if wording.text}
        self.dropped: set[str] = set()
        seen = Counter[str]()
        for entry in entries:
            seen[entry.key] += 1
            if seen[entry.key] > 1:
                entry.key += f"#{seen[entry.key]}"
        super().__init__((entry.unit for entry in entries if entry.is_new), lambda: write(self.dropped))


def message_unit(message: str | Passage, place: str, syntax: Syntax, quantity: int | None = None) -> Unit:
    return Unit([source_text(message)] if isinstance(message, str) else message, place, "message", syntax, quantity)


def printf_syntax(message: str) -> Syntax:
    """For Android and Apple, which format a message only if it has arguments."""
    return APP_SYNTAX | Syntax.NUMBERED | Syntax.STRICT_PRINTF if _DIRECTIVE.search(message) else APP_SYNTAX


def needs_relabelling(declared: str | None, target: str | None, has_translations: bool, holder: str = "it") -> bool:
    """Whether a catalogue about to get new translations must be given the target's name. Mixing two is refused."""
    if not target:
        return False
    name = re.split(r"[@.]", declared or "")[0]  # gettext writes sr@latin and de_DE.UTF-8
    current = language_tag(name) if name else None
    if name and closest(target, [current or name]):
        return False
    if current and has_translations:
        raise Refused(
            f"{holder} holds translations into {declared}, which would be mixed with {target}. "
            f"Use --to {current}, or a file without translations"
        )
    return True
