"""Carrying out a job. What a line of plain text does not need is imported late, so that it is answered at once."""

import errno
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tolka.corpus.media import medium_of
from tolka.errors import TolkaError
from tolka.files import is_stream, refuse_overwriting
from tolka.projects.journal import discard_journal
from tolka.projects.options import Options
from tolka.projects.outcome import Outcome, Report
from tolka.projects.plan import MULTILINGUAL, Name, Plan, Task, make_plan
from tolka.projects.review import Row
from tolka.projects.session import Session
from tolka.projects.text_jobs import TextJob

if TYPE_CHECKING:
    from tolka.translation.translator import Translator


def carry_out(translator: "Translator", inputs: Sequence[Name], output: Name | None, options: Options) -> Outcome:
    """Raises TolkaError, once all else is done, if a file failed or `strict` is not met."""
    plan = make_plan(inputs, output, options, translator.source_language)
    _check_medium(translator, plan)
    sessions = {target: Session(translator, target, options) for target in plan.tasks}
    _protect_inputs(translator, plan, list(sessions.values()))
    reviewers = {target: _reviewer(session) for target, session in sessions.items()}
    for session in sessions.values():
        session.read_files()
    outcome = Outcome(skipped=plan.skipped)
    for failure in plan.failures:
        outcome.fail(failure)
    for target, session in sessions.items():
        if plan.is_folder:
            from tolka.projects.folders import FolderRun

            rows = FolderRun(plan.tasks[target], session, outcome).translate()
        else:
            (task,) = plan.tasks[target]
            outcome.add(task, report := _translate_one(task, session, plan.media))
            rows = report.rows
        if write_review := reviewers[target]:
            write_review(rows)
    for finished in outcome.written + outcome.unchanged:  # only now, since a later language or a review may be stopped
        discard_journal(finished)
    if outcome.failures or (options.strict and outcome.has_doubts):
        raise TolkaError(outcome.summary())
    return outcome


def _translate_one(task: Task, session: Session, media: list[Path]) -> Report:
    if task.output and not is_stream(task.output):
        _make_room(task.output)
    if not task.format:
        return TextJob(task, session, media).stream()
    from tolka.projects.document_jobs import DocumentJob, translate_document_jobs

    translate_document_jobs([job := DocumentJob(task, session)], session)
    return job.finish()


def _make_room(output: Path) -> None:
    """Fails now, if at all, and not when the work is done."""
    folder = output.resolve().parent
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(output))


def _check_medium(translator: "Translator", plan: Plan) -> None:
    medium = translator.vocabulary.medium
    has_documents = plan.is_folder or any(task.format or task.table for tasks in plan.tasks.values() for task in tasks)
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


def _reviewer(session: Session) -> Callable[[list[Row]], None] | None:
    if not session.review:
        return None
    from tolka.projects.review_file import ReviewFile

    return ReviewFile(session.review, session).write
