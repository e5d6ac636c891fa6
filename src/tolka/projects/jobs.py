"""One file on its way through a run: read, translated together with others, and written."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from itertools import chain

from tolka.documents import Document, read_document, translate_documents
from tolka.errors import TolkaError
from tolka.files import is_stream, writing, writing_text
from tolka.projects import lines
from tolka.projects.plan import MULTILINGUAL, Task
from tolka.projects.record import Record, RecordedFile, digest
from tolka.projects.review import Row
from tolka.projects.session import Session
from tolka.projects.updating import Update
from tolka.translation.flags import Tally
from tolka.translation.message import Message
from tolka.translation.result import Translation


class Edited(TolkaError):
    """A person's work is in the way. If its source is as it was, nothing is out of date."""

    def __init__(self, file: RecordedFile, is_up_to_date: bool = False) -> None:
        state = (
            "has been edited since tolka wrote it" if file.record else "exists, and tolka has no record of writing it"
        )
        super().__init__(f"{file.path} {state}. Give another name, or --overwrite to replace it.")
        self.is_up_to_date = is_up_to_date


@dataclass
class Report:
    """What one file adds to the outcome and to the review."""

    is_written: bool = False
    tally: Tally = field(default_factory=Tally)
    untranslated: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    messages: Counter[str] = field(default_factory=Counter)


class DocumentJob:
    def __init__(self, task: Task, session: Session, recipe: str) -> None:
        assert task.source and task.output and task.format
        self.task, self._session, self._output = task, session, task.output
        language = session.target if task.source.suffix.lower() == MULTILINGUAL else None
        self._file = None if is_stream(task.output) else RecordedFile(task.output, language)
        self._record = Record(source=digest(task.source.read_bytes()), recipe=recipe, language=session.target)
        self._before = before = self._file.record if self._file else None
        self._is_current = bool(before and before.source == self._record.source)
        self._update, self.document = None, None
        if task.format.keyed:
            self._record.recipe = ""  # its messages are judged one by one
            self._refuse_mixing()
            self._update = Update(session, task.name, before.messages if before else {})
        elif self._file and self._file.is_edited:
            if not session.options.overwrite:
                raise Edited(self._file, self._is_current)
        elif (
            before and self._is_current and before.recipe == recipe and (before.rows is not None or not session.review)
        ):
            return
        self.document = read_document(
            task.source,
            session.target,
            source=session.source,
            encoding=session.options.encoding,
            existing=task.output if self._update and self._file and self._file.digest else None,
            select=self._update.select if self._update else None,  # type: ignore[arg-type]
        )
        if self._update:
            self._update.reuse(self.document)

    def _refuse_mixing(self) -> None:
        held, wanted = self._before and self._before.language, self._session.target
        if held and wanted and held != wanted:
            raise TolkaError(f"{self._output} holds {held}, which would be mixed with {wanted}. Give another name.")

    @property
    def size(self) -> int:
        return sum(len(segment.source) for segment in self.document.segments) if self.document else 0

    def finish(self) -> Report:
        document, record = self.document, self._record
        if document is None:
            assert self._before
            return Report(False, self._before.tally, self._before.untranslated, self._before.rows or [])
        content = document.content()
        report = Report(untranslated=document.untranslated)
        if self._update:
            record.messages, report.rows, report.tally, report.messages = self._update.finish(document)
        else:
            for segment in document.segments:
                if segment.translation:
                    _add(report, self._session, self.task, segment.place, segment.message, segment.translation)
            record.tally, record.untranslated = report.tally, report.untranslated
            record.rows = report.rows if self._session.review else None
        if self._file:
            # A person's tool may have spelt the file in its own way, which is no reason to write it again.
            is_idle = self._update and self._update.changes_nothing and self._is_current
            report.is_written = self._file.write(None if is_idle else content, record)
        else:
            with writing(self._output) as stream:
                stream.write(content)
        return report


def translate_document_jobs(jobs: Sequence[DocumentJob], session: Session) -> None:
    documents: list[tuple[str, Document]] = [(job.task.name, job.document) for job in jobs if job.document]
    translate_documents([document for _, document in documents], session.translate)
    for name, document in documents if session.corrections else ():
        for segment in document.segments:
            if segment.translation:
                corrected = session.corrected(name, segment.place, segment.message, segment.translation)
                if corrected is not segment.translation:
                    segment.accept(corrected)
    if session.memory:
        translate_documents([document for _, document in documents], session.translate, session.without_memory)


class TextJob:
    """Plain text. A small file is held whole, to share its batches; any other is answered block by block."""

    def __init__(self, task: Task, session: Session) -> None:
        self.task, self._session, self._report = task, session, Report(is_written=True)
        self._medium = session.translator.vocabulary.medium
        self._count, self._line = 0, 1
        self.texts: list[str] = []
        self.translations: list[Translation] = []

    def _blocks(self) -> Iterable[list[str]]:
        return lines.blocks_of(self.task.source, self._medium, self._session.options)

    def read(self) -> "TextJob":
        self.texts = list(chain.from_iterable(self._blocks()))
        return self

    @property
    def size(self) -> int:
        return sum(map(len, self.texts))

    def finish(self) -> Report:
        assert self.task.output
        with writing_text(self.task.output) as out:
            out.writelines(map(self._written, self.texts, self.translations))
        return self._report

    def stream(self, blocks: Iterable[list[str]] | None = None) -> Report:
        """Each block is answered as it arrives, so a pipe or a person never waits for more input."""
        with writing_text(self.task.output) if self.task.output else nullcontext(sys.stdout) as out:
            for texts in blocks or self._blocks():
                out.writelines(map(self._written, texts, _translated(texts, self._session, self._count)))
                out.flush()
        return self._report

    def _written(self, text: str, translation: Translation) -> str:
        place = f"line {self._line}"
        translation = self._session.corrected(self.task.name, place, text, translation)
        _add(self._report, self._session, self.task, place, text, translation)
        self._count, self._line = self._count + 1, self._line + 1 + text.count("\n")
        return lines.written(self._count - 1, text, translation, self._medium == "text", self._session.options)


def translate_text_jobs(jobs: Sequence[TextJob], session: Session) -> None:
    translations = iter(_translated([text for job in jobs for text in job.texts], session))
    for job in jobs:
        job.translations = [next(translations) for _ in job.texts]


def _translated(texts: list[str], session: Session, first: int = 0) -> list[Translation]:
    options = session.options
    return session.translate(texts, options.jsonl, first=first, reflow=options.reflow) if texts else []


def _add(report: Report, session: Session, task: Task, place: str, text: str | Message, found: Translation) -> None:
    report.tally.add(found)
    if session.review:
        report.rows += session.rows(task.name, place, text, found)
