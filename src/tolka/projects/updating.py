"""Updating a file of keyed messages: telling people's translations from tolka's, and what each one now needs."""

from collections import defaultdict

from tolka.documents import Document, Segment
from tolka.documents.interface import Content
from tolka.documents.keyed.catalogue import Catalogue, Choice, Entry, Standing, Wording
from tolka.documents.passage import OBJECT
from tolka.projects.outcome import Report
from tolka.projects.record import MessageRecord
from tolka.projects.review import REMOVED, SOURCE_CHANGED, Origin, Row
from tolka.projects.session import Session
from tolka.translation.memory import Memory
from tolka.translation.memory.variables import normalised
from tolka.translation.result import Translation

_MACHINE = ("model", "close match")


class Update:
    """`select` chooses what to translate, `reuse` supplies what has only moved, and `finish` gives the new records."""

    def __init__(self, session: Session, file: str, recorded: dict[str, MessageRecord]) -> None:
        self._session, self._file, self._recorded = session, file, recorded
        self._records: dict[str, MessageRecord] = {}  # of the translations in the earlier output, as they now stand
        self._displaced: dict[str, MessageRecord] = {}  # people's, whose source has changed or gone; by that source
        self._moved: dict[str, MessageRecord] = {}  # by the key that now has that source

    def select(self, catalogue: Content) -> None:
        assert isinstance(catalogue, Catalogue)
        self._catalogue = catalogue
        for entry in catalogue.entries:
            if entry.held:
                self._records[entry.key] = record = self._found(entry.key, entry.held, entry.source)
                self._choose(entry, record)
        keys = {entry.key for entry in catalogue.entries}
        gone = {key: record for key, record in self._recorded.items() if record.is_removed}
        gone |= {key: self._found(key, wording, key) for key, wording in catalogue.orphans.items()}
        for key, record in gone.items():
            if record.origin in _MACHINE:
                catalogue.dropped.add(key)
            if record.origin not in _MACHINE or record.earlier:
                self._displaced[record.source] = record
                if key not in keys:
                    self._records[key] = record.model_copy(update={"is_removed": True})
        self._follow([entry for entry in catalogue.entries if entry.is_new], gone)

    def _found(self, key: str, wording: Wording, source: str) -> MessageRecord:
        """The record of a translation, if nobody has edited or approved it since, and else one that says so."""
        known = self._recorded.get(key)
        is_same = known is not None and normalised(known.text) == normalised(wording.text)
        if known and is_same and not (wording.standing is Standing.CONFIRMED and known.origin in _MACHINE):
            return known.model_copy(update={"is_removed": False})
        found = MessageRecord(
            source=wording.source or (known.source if known else source), text=wording.text, origin="person"
        )
        if known:
            found.overruled = known.overruled + ([known.text] if not is_same and known.origin not in _MACHINE else [])
        return found

    def _choose(self, entry: Entry, record: MessageRecord) -> None:
        is_stale = entry.held is not None and entry.held.standing is Standing.STALE
        given = entry.given if entry.given and entry.given.standing is not Standing.STALE else None
        if normalised(record.source) != normalised(entry.source) or is_stale:
            entry.choice = Choice.GIVEN if given else Choice.NEW
            entry.remarks += [SOURCE_CHANGED] if entry.is_new else []
            if record.origin not in _MACHINE or record.earlier:
                self._displaced[record.source] = record
        elif self._is_corrected(entry, record):
            entry.choice = Choice.NEW
        elif given and (record.is_given or (record.origin != "person" and given.text not in record.overruled)):
            entry.choice = Choice.GIVEN
        elif record.origin in _MACHINE and self._session.options.overwrite:
            entry.choice = Choice.NEW
        elif entry.key in self._recorded:
            entry.choice = Choice.HELD  # edited since, though perhaps not yet approved

    def _is_corrected(self, entry: Entry, record: MessageRecord) -> bool:
        """Whether the memory now says otherwise. It never overrules a person, unless in a review of that very text."""
        memory, corrections = self._session.memory, self._session.corrections
        for source, text in _shown(record) if memory else ():
            row = corrections.row_for(self._file, entry.unit.place, source)
            if record.origin == "person":
                is_current = record.text == getattr(self._recorded.get(entry.key), "text", None)
                wording = row.translation if row and row.origin == "person" and is_current else text
            elif row:
                wording = row.translation
            else:
                match = memory.exact(source) if memory and not record.is_reviewed else None
                wording = match.target if match else text
            if normalised(wording) not in map(normalised, (text, *record.overruled)):
                return True
        return False

    def _follow(self, entries: list[Entry], gone: dict[str, MessageRecord]) -> None:
        """Where the source is the key, a message that has changed looks like one that went and one that came."""
        lately = {record.source: key for key, record in gone.items() if not record.is_removed}
        for entry in entries:
            if (record := self._displaced.get(entry.source)) and record.origin not in _MACHINE:
                self._moved[entry.key] = record
                entry.remarks.clear()
        unknown = [entry for entry in entries if entry.key not in self._records and entry.key not in self._moved]
        matches = Memory.read(lately, None, None).closest([each.source for each in unknown]) if lately else []
        found = [(match, entry) for match, entry in zip(matches, unknown, strict=False) if match]
        best = {match.source: match.similarity for match, _ in sorted(found, key=lambda pair: pair[0].similarity)}
        for match, entry in found:
            if match.similarity == best[match.source] and match.source != entry.source:
                self._records[entry.key] = gone[lately[match.source]]
                entry.remarks.append(SOURCE_CHANGED)

    def reuse(self, document: Document) -> None:
        """A person's translation follows its source to another key, if no markup has to be placed in it."""
        for entry, segments in self._segments(document):
            moved = self._moved.get(entry.key)
            if moved and len(entry.unit.passage) == len(segments) == 1 and OBJECT not in moved.text:
                segments[0].accept(Translation(moved.text.strip()))
            else:
                self._moved.pop(entry.key, None)

    def _segments(self, document: Document) -> list[tuple[Entry, list[Segment]]]:
        segments = defaultdict(list)
        for segment in document.segments:
            segments[segment.unit].append(segment)
        return [(entry, segments[entry.unit]) for entry in self._catalogue.entries]

    @property
    def changes_nothing(self) -> bool:
        return not self._catalogue.dropped and all(entry.choice is Choice.HELD for entry in self._catalogue.entries)

    def finish(self, document: Document, report: Report) -> dict[str, MessageRecord]:
        """Once the document has its content: fill in the report, in which a message counts as one sentence."""
        records, rows, tally, counts = {}, report.rows, report.tally, report.messages
        for entry, segments in self._segments(document):
            records[entry.key] = record = self._record(entry, segments)
            doubts = [flag for flag in record.flags if flag != SOURCE_CHANGED]
            if record.origin != "person":
                tally.sentences += 1
                tally.flagged += bool(doubts)
                tally.counts.update(doubts)
            counts["kept" if not entry.is_new else "changed" if entry.remarks else "translated"] += 1
            about = record.origin, record.confidence, " ".join(record.flags), record.earlier, self._file
            rows += [Row(entry.unit.place, source, text, *about) for source, text in _shown(record)]
        for key, record in self._records.items():
            if key not in records:
                records[key] = record
                earlier = record.earlier if record.origin in _MACHINE else record.text
                rows.append(Row(key, record.source, "", "person", None, REMOVED, earlier, self._file))
        return records

    def _record(self, entry: Entry, segments: list[Segment]) -> MessageRecord:
        before = self._records.get(entry.key)
        if before and entry.choice is Choice.HELD:
            return before
        record = MessageRecord(source=entry.source, text=entry.text, origin="person", is_given=not entry.is_new)
        if entry.is_new and entry.key not in self._moved:
            rows = [
                row
                for segment in segments
                if segment.translation
                for row in self._session.rows(self._file, segment.place, segment.message, segment.translation)
            ]
            origins: set[Origin] = {row.origin for row in rows} or {"model"}
            record.origin = origins.pop() if len(origins) == 1 else "close match"
            record.confidence = min((row.confidence or 0 for row in rows), default=None)
            record.flags = list(dict.fromkeys([*entry.remarks, *(flag for row in rows for flag in row.flags.split())]))
            corrections = self._session.corrections
            record.is_reviewed = any(corrections.row_for(self._file, row.place, row.source) for row in rows)
            if (shown := [row[1:3] for row in rows]) != _shown(record):
                record.rows = shown
        if before:
            is_persons = before.origin not in _MACHINE and before.text != record.text
            record.earlier = before.text if is_persons or (entry.remarks and not before.earlier) else before.earlier
            if before.source == record.source:
                record.overruled = [*before.overruled, before.text] if is_persons else before.overruled
        elif entry.given and entry.is_new:
            record.earlier = entry.given.text
        return record


def _shown(record: MessageRecord) -> list[tuple[str, str]]:
    """A message's sources and translations, as a review has them."""
    if record.rows:
        return record.rows
    has_words = any(map(str.isalpha, record.source))
    return [(record.source.strip(), record.text.strip())] if has_words else []
