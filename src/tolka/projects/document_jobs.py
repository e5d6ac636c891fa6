"""A document or a file of messages on its way through a run: read, translated together with others, and written."""

from collections.abc import Sequence

from tolka.documents import Document, read_document, translate_documents
from tolka.errors import TolkaError
from tolka.files import is_stream, writing
from tolka.projects.outcome import Report
from tolka.projects.plan import MULTILINGUAL, Task
from tolka.projects.record import Edited, Record, RecordedFile, digest
from tolka.projects.session import Session
from tolka.projects.updating import Update
from tolka.text.languages import closest


class DocumentJob:
    def __init__(self, task: Task, session: Session) -> None:
        assert task.source and task.output and task.format
        self.task, self._session, self._output = task, session, task.output
        language = session.target if task.source.suffix.lower() == MULTILINGUAL else None
        self._file = None if is_stream(task.output) else RecordedFile(task.output, language)
        self._record = Record(source=digest(task.source.read_bytes()), language=session.target)
        self._before = (self._file and self._file.record) or Record()
        self._has_same_source = self._before.source == self._record.source
        self._update: Update | None = None
        self.document: Document | None = None  # none if the output is up to date
        if task.format.keyed:
            self._refuse_mixing()
            self._update = Update(session, task.name, self._before.messages)
        elif self._is_up_to_date():
            return
        self.document = read_document(
            task.source,
            session.target,
            source=session.source,
            encoding=session.options.encoding,
            existing=task.output if self._update and self._file and self._file.digest else None,
            select=self._update.select if self._update else None,
        )
        if self._update:
            self._update.reuse(self.document)

    def _refuse_mixing(self) -> None:
        held, wanted = self._before.language, self._session.target
        if held and wanted and not closest(wanted, [held]):
            raise TolkaError(f"{self._output} holds {held}, which would be mixed with {wanted}. Give another name.")

    def _is_up_to_date(self) -> bool:
        self._record.recipe = digest(self._session.recipe.encode())
        if self._file and self._file.is_edited:
            if not self._session.options.overwrite:
                raise Edited(self._file, self._has_same_source)
            return False
        lacks_rows = self._session.review and self._before.rows is None
        return self._has_same_source and self._before.recipe == self._record.recipe and not lacks_rows

    @property
    def size(self) -> int:
        return sum(len(segment.source) for segment in self.document.segments) if self.document else 0

    def finish(self) -> Report:
        document, record, session = self.document, self._record, self._session
        if document is None:
            rows = [row._replace(file=self.task.name) for row in self._before.rows or ()]
            return Report(False, self._before.tally, self._before.untranslated, rows)
        content: bytes | None = document.content()
        report = Report(is_written=True, untranslated=document.untranslated)
        if self._update:
            record.messages = self._update.finish(document, report)
            if self._update.changes_nothing and self._has_same_source:
                content = None  # a person's tool may have spelt the file in its own way
        else:
            for segment in document.segments:
                if segment.translation:
                    session.note(report, self.task.name, segment.place, segment.message, segment.translation)
            record.tally, record.untranslated = report.tally, report.untranslated
            record.rows = report.rows if session.review else None
        if self._file:
            report.is_written = self._file.write(content, record)
        else:
            with writing(self._output) as stream:
                stream.write(document.content())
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
