"""What the states of XLIFF 1.2 and 2 mean, for corpora and documents alike."""

from enum import Enum, auto
from typing import Any

Element = Any

SDL_SEGMENT = "{http://sdl.com/FileTypes/SdlXliff/1.0}seg"
WAITING_STATES = {"new", "needs-translation", "initial"}
APPROVED_STATES = {"reviewed", "signed-off", "final"}
NEEDS_REVIEW = "tolka:needs-review"  # XLIFF 2 has no such state, only room for a tool's own substate


class State(Enum):
    EXCLUDED = auto()  # not to be translated
    WAITING = auto()  # there is no target, or its state asks for a translation, whatever it holds
    FUZZY = auto()  # the translation of a similar source, which nobody has confirmed
    DRAFT = auto()  # made for this source, and marked for review
    TRANSLATED = auto()
    APPROVED = auto()

    @property
    def translates_its_source(self) -> bool:
        return self in (State.DRAFT, State.TRANSLATED, State.APPROVED)


def state_of(unit: Element, mid: str | None = None) -> State:
    """The state of a <trans-unit> or a <segment>; with `mid`, that of one of the segments marked in a <trans-unit>."""
    if next(filter(None, (each.get("translate") for each in (unit, *unit.iterancestors()))), "yes") == "no":
        return State.EXCLUDED
    target = unit.find("{*}target")
    marks = dict(unit.attrib) | ({} if target is None else dict(target.attrib))
    state = marks.get("state", "")
    if state in APPROVED_STATES or marks.get("approved") == "yes":
        return State.APPROVED
    if mid is not None:
        target = marked_segments(target).get(mid)
    if state in WAITING_STATES or not _words(target):
        return State.WAITING
    is_initial = not state and unit.tag.endswith("}segment")  # XLIFF 2's default, which many tools never change
    if is_initial and _words(target) == _words(unit.find("{*}source")):
        return State.WAITING
    if mid is not None and (own := _trados_state(unit, mid)):
        return own
    if state != "translated" and marks.get("state-qualifier") == "fuzzy-match":
        return State.FUZZY
    if state.startswith("needs-") or marks.get("subState") == NEEDS_REVIEW:
        return State.DRAFT
    return State.TRANSLATED


def marked_segments(element: Element | None) -> dict[str, Element]:
    """The segments that XLIFF 1.2 marks in a <seg-source> or a <target>, by their `mid`."""
    marks = () if element is None else element.iter("{*}mrk")
    return {mark.get("mid"): mark for mark in marks if mark.get("mtype") == "seg"}


def _words(element: Element | None) -> str:
    return "" if element is None else "".join(element.itertext()).strip()


def _trados_state(unit: Element, mid: str) -> State | None:
    """Trados keeps each segment's state apart from XLIFF's own."""
    segment = next((each for each in unit.iter(SDL_SEGMENT) if each.get("id") == mid), None)
    if segment is None:
        return None
    confirmation = segment.get("conf", "Draft")
    if confirmation.startswith("Approved"):
        return State.APPROVED
    if confirmation == "Translated":
        return State.TRANSLATED
    if segment.get("origin") == "source":  # a copy of it
        return State.WAITING
    return State.FUZZY if segment.get("origin") == "tm" and segment.get("percent", "100") != "100" else State.DRAFT
