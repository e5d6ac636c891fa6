"""A folder's files in one language: they share their batches, and a bad one does not stop the rest."""

import logging
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from tolka.errors import TolkaError
from tolka.projects.document_jobs import DocumentJob, translate_document_jobs
from tolka.projects.journal import discard_journal
from tolka.projects.outcome import Outcome, Report
from tolka.projects.plan import Task
from tolka.projects.record import Edited
from tolka.projects.review import Row
from tolka.projects.session import Session
from tolka.projects.text_jobs import TextJob, translate_text_jobs
from tolka.projects.unchanged import UnchangedTexts

log = logging.getLogger(__name__)
BATCH_CHARACTERS, BATCH_FILES = 1 << 19, 1000  # that are read before any is translated
WRITERS = 8  # threads, since each file waits for the disk
Job = DocumentJob | TextJob


class FolderRun:
    def __init__(self, tasks: list[Task], session: Session, outcome: Outcome) -> None:
        self._tasks, self._session, self._outcome = tasks, session, outcome
        self._texts = UnchangedTexts(tasks, session.recipe)
        self._rows: dict[Task, list[Row]] = {}

    def translate(self) -> list[Row]:
        """Gives the review's rows. Each batch is written while the next is translated."""
        writing: list[tuple[Task, Future[Report]]] = []
        try:
            with ThreadPoolExecutor(WRITERS) as writers:
                for batch in self._batches():
                    translated = self._translated(batch)
                    self._collect(writing)
                    writing = [(job.task, writers.submit(job.finish)) for job in translated]
                self._collect(writing)
        finally:
            self._texts.save()
        return [row for task in self._tasks for row in self._rows.get(task, ())]

    def _batches(self) -> Iterator[list[Job]]:
        batch, size = list[Job](), 0
        for task in self._tasks:
            with self._surviving(task):
                if job := self._opened(task):
                    batch.append(job)
                    size += job.size
            if size > BATCH_CHARACTERS or len(batch) == BATCH_FILES:
                yield batch
                batch, size = [], 0
        yield batch

    def _opened(self, task: Task) -> Job | None:
        """None for a file that needs no batch."""
        assert task.source and task.output
        if task.format:
            return DocumentJob(task, self._session)
        if (tally := self._texts.tally_of(task)) and not self._session.review:
            self._count(task, Report(tally=tally))
            return None
        task.output.parent.mkdir(parents=True, exist_ok=True)
        job = TextJob(task, self._session)
        is_packed = task.source.suffix.lower() in (".gz", ".parquet")
        if task.source.stat().st_size < BATCH_CHARACTERS and not is_packed:
            return job.read()
        self._count(task, job.stream())
        self._texts.save()
        if not self._session.review:  # whose rows only the journal keeps
            discard_journal(task.output)
        return None

    def _translated(self, batch: list[Job]) -> list[Job]:
        """The jobs that now have their translations. If the translator refuses a text, halving finds its file."""
        try:
            translate_document_jobs([job for job in batch if isinstance(job, DocumentJob)], self._session)
            translate_text_jobs([job for job in batch if isinstance(job, TextJob)], self._session)
        except TolkaError as error:
            if len(batch) > 1:
                return self._translated(batch[: len(batch) // 2]) + self._translated(batch[len(batch) // 2 :])
            self._outcome.fail(f"{batch[0].task.source}: {error}")
            return []
        return batch

    def _collect(self, writing: list[tuple[Task, Future[Report]]]) -> None:
        for task, report in writing:
            with self._surviving(task):
                self._count(task, report.result())
        self._texts.save()  # for a run that is killed

    @contextmanager
    def _surviving(self, task: Task) -> Iterator[None]:
        try:
            yield
        except TolkaError as error:
            if isinstance(error, Edited) and error.is_up_to_date:
                log.warning(error)
                self._count(task, Report())
            else:
                self._outcome.fail(str(error))
        except OSError as error:
            self._outcome.fail(f"{error.filename or task.source}: {error.strerror}")

    def _count(self, task: Task, report: Report) -> None:
        self._outcome.add(task, report)
        if self._session.review:
            self._rows[task] = report.rows
        if not task.format and report.is_written:
            self._texts.add(task, report.tally)
