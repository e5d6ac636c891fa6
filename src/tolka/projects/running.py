"""Carrying out a job. In a folder, files share their batches, and a bad one does not stop the rest."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from tolka.corpus.media import medium_of
from tolka.errors import TolkaError
from tolka.files import refuse_overwriting
from tolka.projects.jobs import DocumentJob, Edited, Report, TextJob, translate_document_jobs, translate_text_jobs
from tolka.projects.options import Options
from tolka.projects.outcome import Outcome
from tolka.projects.plan import MULTILINGUAL, Name, Plan, Task, make_plan
from tolka.projects.record import Record, RecordedFile, digest
from tolka.projects.review import Row, check_name, review_content
from tolka.projects.session import Session
from tolka.projects.unchanged import UnchangedTexts

if TYPE_CHECKING:
    from tolka.translation.translator import Translator

log = logging.getLogger(__name__)
BATCH_CHARACTERS, BATCH_FILES = 1 << 19, 1000  # that are read before any is translated
WRITERS = 8  # threads, since each file waits for the disk
Job = DocumentJob | TextJob


def carry_out(translator: "Translator", inputs: Sequence[Name], output: Name | None, options: Options) -> Outcome:
    """Raises TolkaError, once all else is done, if a file failed or `strict` is not met."""
    plan = make_plan(inputs, output, options, translator.source_language)
    _check_medium(translator, plan)
    sessions = {target: Session(translator, target, options) for target in plan.tasks}
    _protect_inputs(translator, plan, list(sessions.values()))
    reviews = {target: _review_file(session) for target, session in sessions.items()}
    for session in sessions.values():
        session.read_files()
    outcome = Outcome(skipped=plan.skipped, failures=list(plan.failures))
    for failure in plan.failures:
        log.warning(failure)
    for target, session in sessions.items():
        run = _Run(session, plan, outcome)
        run.translate(plan.tasks[target])
        if review := reviews[target]:
            _write_review(review, run.rows(), session)
    if outcome.failures or (options.strict and outcome.has_doubts):
        raise TolkaError(outcome.summary())
    return outcome


def _check_medium(translator: "Translator", plan: Plan) -> None:
    medium = translator.vocabulary.medium
    has_documents = plan.is_folder or any(task.format for tasks in plan.tasks.values() for task in tasks)
    if any(medium_of(path.name) != medium for path in plan.media) or (has_documents and medium != "text"):
        raise TolkaError(f"This model reads {medium}, so it cannot translate {' '.join(map(str, plan.inputs[:3]))}.")


def _protect_inputs(translator: "Translator", plan: Plan, sessions: list[Session]) -> None:
    outputs = [task.output or Path("/dev/stdout") for tasks in plan.tasks.values() for task in tasks]
    shared = {output for output in outputs if output.suffix == MULTILINGUAL}
    models = {file.parent for model in translator.models for file in model.files}
    refuse_overwriting(
        [*(output for output in outputs if output not in shared), *shared, *(each.review for each in sessions)],
        [*plan.inputs, *models, *(file for session in sessions for file in session.files)],
    )


def _review_file(session: Session) -> RecordedFile | None:
    if not session.review:
        return None
    check_name(session.review)
    file = RecordedFile(session.review)
    if file.is_edited and not session.options.overwrite:
        raise Edited(file)
    return file


def _write_review(file: RecordedFile, rows: list[Row], session: Session) -> None:
    record = Record(source=digest(repr(rows).encode()))
    if file.is_edited or not file.record or file.record.source != record.source:  # a workbook holds the time
        file.write(review_content(file.path.suffix, rows, session.source, session.target), record)


class _Run:
    """One language's files."""

    def __init__(self, session: Session, plan: Plan, outcome: Outcome) -> None:
        self._session, self._plan, self._outcome = session, plan, outcome
        self._rows: dict[Task, list[Row]] = {}
        self._writing: list[tuple[Task, Future[Report]]] = []

    def rows(self) -> list[Row]:
        return [row for rows in self._rows.values() for row in rows]

    def translate(self, tasks: list[Task]) -> None:
        self._rows = {task: [] for task in tasks}
        if self._plan.is_folder:
            return self._translate_folder(tasks)
        (task,) = tasks
        if task.output and len(self._plan.tasks) > 1:
            task.output.parent.mkdir(parents=True, exist_ok=True)
        if task.format:
            job = DocumentJob(task, self._session, self._session.recipe())
            translate_document_jobs([job], self._session)
            return self._count(task, job.finish())
        media = [list(map(str, self._plan.media))] if self._plan.media else None
        self._count(task, TextJob(task, self._session).stream(media))

    def _translate_folder(self, tasks: list[Task]) -> None:
        recipe = self._session.recipe()
        self._texts = UnchangedTexts(tasks, recipe)
        batch: list[Job] = []
        size = 0
        try:
            with ThreadPoolExecutor(WRITERS) as writers:
                for task in tasks:
                    with self._surviving(task):
                        if job := self._opened(task, recipe):
                            batch.append(job)
                            size += job.size
                    if size > BATCH_CHARACTERS or len(batch) == BATCH_FILES or task is tasks[-1]:
                        translated = self._translated(batch)
                        self._collect()
                        self._writing = [(job.task, writers.submit(job.finish)) for job in translated]
                        batch, size = [], 0
                self._collect()
        finally:
            self._texts.save()

    def _opened(self, task: Task, recipe: str) -> Job | None:
        """None for a file that needs no batch."""
        assert task.source and task.output
        if task.format:
            return DocumentJob(task, self._session, recipe)
        if (tally := self._texts.tally_of(task)) and not self._session.review:
            self._count(task, Report(tally=tally))
            return None
        task.output.parent.mkdir(parents=True, exist_ok=True)
        job = TextJob(task, self._session)
        if task.source.stat().st_size < BATCH_CHARACTERS and task.source.suffix.lower() != ".gz":
            return job.read()
        self._count(task, job.stream())
        return None

    def _translated(self, batch: list[Job]) -> list[Job]:
        """The jobs that now have their translations. If the translator refuses a text, halving finds its file."""
        try:
            translate_document_jobs([job for job in batch if isinstance(job, DocumentJob)], self._session)
            translate_text_jobs([job for job in batch if isinstance(job, TextJob)], self._session)
        except TolkaError as error:
            if len(batch) > 1:
                return self._translated(batch[: len(batch) // 2]) + self._translated(batch[len(batch) // 2 :])
            self._fail(f"{batch[0].task.source}: {error}")
            return []
        return batch

    def _collect(self) -> None:
        for task, report in self._writing:
            with self._surviving(task):
                self._count(task, report.result())
        self._writing = []

    @contextmanager
    def _surviving(self, task: Task) -> Iterator[None]:
        try:
            yield
        except TolkaError as error:
            if isinstance(error, Edited) and error.is_up_to_date:
                log.warning(error)
                self._count(task, Report())
            else:
                self._fail(str(error))
        except OSError as error:
            self._fail(f"{error.filename or task.source}: {error.strerror}")

    def _fail(self, reason: str) -> None:
        log.warning(reason)
        self._outcome.failures.append(reason)

    def _count(self, task: Task, report: Report) -> None:
        outcome = self._outcome
        outcome.count(report.tally)
        outcome.messages += report.messages
        outcome.untranslated += [f"{task.name}: {part}" for part in report.untranslated]
        if task.output:
            (outcome.written if report.is_written else outcome.unchanged).append(task.output)
        if self._session.review:
            self._rows[task] = report.rows
        if self._plan.is_folder and not task.format and report.is_written:
            self._texts.add(task, report.tally)
