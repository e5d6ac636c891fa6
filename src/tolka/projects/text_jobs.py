"""A file of plain text, or a table, on its way through a run."""

import hashlib
import json
import logging
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import IO, NamedTuple

from tolka import cache
from tolka.documents.entries import Answered, Entries, Entry
from tolka.documents.tables import Request, open_table
from tolka.files import is_stream, writing_packed
from tolka.projects import lines
from tolka.projects.journal import Journal, open_journal
from tolka.projects.outcome import Report
from tolka.projects.plan import Task
from tolka.projects.review import Row
from tolka.projects.session import Session
from tolka.translation.flags import Tally
from tolka.translation.result import Translation

log = logging.getLogger(__name__)
PAGE_ENTRIES, PAGE_CHARACTERS = 256, 1 << 16  # what a journal keeps as one
PAGES_PER_CORE, MOST_PAGES = 4, 64  # translated together: enough to fill the batches, and little to lose in a kill


class Page(NamedTuple):
    answers: list[str]
    report: Report

    def packed(self) -> bytes:
        return json.dumps([self.answers, vars(self.report.tally), self.report.rows], ensure_ascii=False).encode()

    @classmethod
    def unpacked(cls, content: bytes) -> "Page":
        answers, tally, rows = json.loads(content)
        tally["counts"] = Counter(tally["counts"])
        return cls(answers, Report(tally=Tally(**tally), rows=[Row(*row) for row in rows]))


class TextJob:
    """A small file of a folder is held whole, to share its batches; any other is answered as it is read."""

    def __init__(self, task: Task, session: Session, media: Sequence[Path] = ()) -> None:
        self.task, self._session, self._report = task, session, Report(is_written=True)
        options, self._medium = session.options, session.translator.vocabulary.medium
        self._file: Entries
        if task.table and options.column:
            names = options.column, options.new_column, session.target
            self._file = open_table(Request(task.source, task.table, *names, options.encoding))
        else:
            blocks = [list(map(str, media))] if media else lines.blocks_of(task.source, self._medium, options)
            self._file = lines.Lines(task.source, blocks)
        self._count = 0  # of the entries that have been answered
        self._last_number = self._expected = 0
        self.entries: list[Entry] = []
        self.translations: list[Translation] = []

    def read(self) -> "TextJob":
        self.entries = list(chain.from_iterable(self._file.entries()))
        return self

    @property
    def size(self) -> int:
        return sum(len(entry.text) for entry in self.entries)

    def finish(self) -> Report:
        assert self.task.output
        with writing_packed(self.task.output) as out:
            self._file.write([self._taken(self.entries, self._page(self.entries, self.translations, 0))], out)
        return self._report

    def stream(self) -> Report:
        output = self.task.output
        self._last_number = self._file.count() if self._session.options.progress else 0
        if output and not is_stream(output):
            with open_journal(output) as journal, writing_packed(output, journal.partial_output) as out:
                self._file.write(self._journalled(journal), out)
        else:
            with writing_packed(output) if output else nullcontext(sys.stdout.buffer) as out:
                self._file.write(self._at_once(out), out)
        self._expect(0)
        return self._report

    def _at_once(self, out: IO[bytes]) -> Answered:
        """Each block is answered as it arrives, so a pipe or a person never waits for more input."""
        for block in filter(None, self._file.entries()):
            self._expect(self._last_number - block[-1].number)
            yield self._taken(block, *self._translated([block]))
            out.flush()

    def _journalled(self, journal: Journal) -> Answered:
        """Pages depend on the texts alone, and batches also on the machine, so neither on where a run stopped."""
        engine, pages = self._session.translator.engine, _pages(chain.from_iterable(self._file.entries()))
        size = min(PAGES_PER_CORE * engine.cores, MOST_PAGES) if engine.device == "cpu" else MOST_PAGES
        was_found = False
        while batch := list(islice(pages, size)):
            self._expect(self._last_number - batch[-1][-1].number)
            keys = [self._key(page, first) for page, first in zip(batch, self._firsts(batch), strict=False)]
            found = [Page.unpacked(content) for key in keys if (content := journal.get(key))]
            if len(found) < len(batch):
                if was_found:
                    log.info(f"{self.task.output}: continuing at {self._file.unit} {batch[0][0].number:,}.")
                found, was_found = self._translated(batch), False
                if len(batch) == size or self._count:  # a short file is not worth the disk's time
                    journal.add(zip(keys, map(Page.packed, found), strict=True))
            else:
                was_found = True
            yield from map(self._taken, batch, found)

    def _firsts(self, batch: list[list[Entry]]) -> Iterator[int]:
        """How many entries come before each page."""
        return accumulate(map(len, batch), initial=self._count)

    def _key(self, page: list[Entry], first: int) -> bytes:
        session, task = self._session, self.task
        made_of: list[object] = [session.text_recipe, bool(session.review), bool(task.table), task.name, first]
        made_of += [entry[:2] for entry in page]
        if self._medium != "text":
            made_of += [cache.stamp(Path(entry.text)) for entry in page if os.path.isfile(entry.text)]  # noqa: PTH113
        return hashlib.sha256(repr(made_of).encode()).digest()

    def _translated(self, batch: list[list[Entry]]) -> list[Page]:
        translations = iter(_translations(list(chain.from_iterable(batch)), self._session, self._count))
        firsts = zip(batch, self._firsts(batch), strict=False)
        return [self._page(entries, islice(translations, len(entries)), first) for entries, first in firsts]

    def _page(self, entries: list[Entry], translations: Iterable[Translation], first: int) -> Page:
        page, session, name = Page([], Report()), self._session, self.task.name
        for count, (entry, translation) in enumerate(zip(entries, translations, strict=True), first):
            place = f"{self._file.unit} {entry.number}"
            translation = session.corrected(name, place, entry.text, translation)
            session.note(page.report, name, place, entry.text, translation)
            if self.task.table:
                page.answers.append(translation.text)
            else:
                page.answers.append(
                    lines.written(count, entry.text, translation, self._medium == "text", session.options)
                )
        return page

    def _taken(self, entries: list[Entry], page: Page) -> list[tuple[Entry, str]]:
        self._count += len(entries)
        self._report.add(page.report)
        return list(zip(entries, page.answers, strict=True))

    def _expect(self, left: int) -> None:
        """The progress takes each line that the translator has not yet seen for one sentence."""
        left = max(left, 0)
        if self._session.options.progress and left != self._expected:
            self._session.options.progress(0, left - self._expected)
            self._expected = left


def translate_text_jobs(jobs: Sequence[TextJob], session: Session) -> None:
    translations = iter(_translations([entry for job in jobs for entry in job.entries], session))
    for job in jobs:
        job.translations = [next(translations) for _ in job.entries]


def _translations(entries: list[Entry], session: Session, first: int = 0) -> list[Translation]:
    texts, options = [entry.text for entry in entries], session.options
    return session.translate(texts, options.jsonl, first=first, reflow=options.reflow) if texts else []


def _pages(entries: Iterable[Entry]) -> Iterator[list[Entry]]:
    page, size = [], 0
    for entry in entries:
        page.append(entry)
        if (size := size + len(entry.text)) >= PAGE_CHARACTERS or len(page) == PAGE_ENTRIES:
            yield page
            page, size = [], 0
    if page:
        yield page
