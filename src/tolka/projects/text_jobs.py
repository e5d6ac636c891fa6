"""A file of plain text on its way through a run."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from itertools import chain

from tolka.files import writing_text
from tolka.projects import lines
from tolka.projects.outcome import Report
from tolka.projects.plan import Task
from tolka.projects.session import Session
from tolka.translation.result import Translation


class TextJob:
    """A small file is held whole, to share its batches; any other is answered block by block."""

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
        self._session.note(self._report, self.task.name, place, text, translation)
        self._count, self._line = self._count + 1, self._line + 1 + text.count("\n")
        return lines.written(self._count - 1, text, translation, self._medium == "text", self._session.options)


def translate_text_jobs(jobs: Sequence[TextJob], session: Session) -> None:
    translations = iter(_translated([text for job in jobs for text in job.texts], session))
    for job in jobs:
        job.translations = [next(translations) for _ in job.texts]


def _translated(texts: list[str], session: Session, first: int = 0) -> list[Translation]:
    options = session.options
    return session.translate(texts, options.jsonl, first=first, reflow=options.reflow) if texts else []
