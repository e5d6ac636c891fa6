"""What a job did, and the line that closes it."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from tolka.projects.plan import Task
from tolka.projects.review import Row
from tolka.translation.flags import Tally

log = logging.getLogger(__name__)


@dataclass
class Report:
    """What one file adds to the outcome and to the review."""

    is_written: bool = False
    tally: Tally = field(default_factory=Tally)
    untranslated: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    messages: Counter[str] = field(default_factory=Counter)

    def add(self, part: "Report") -> None:
        _add_tally(self.tally, part.tally)
        self.rows += part.rows


@dataclass
class Outcome:
    tally: Tally = field(default_factory=Tally)  # of the sentences in the outputs that no person has checked
    untranslated: list[str] = field(default_factory=list)  # each part of a document, as "file: place: what"
    messages: Counter[str] = field(default_factory=Counter)  # of updates: how many were translated, kept or changed
    written: list[Path] = field(default_factory=list)
    unchanged: list[Path] = field(default_factory=list)  # outputs that were up to date, or are now a person's
    skipped: list[Path] = field(default_factory=list)  # files of a folder that are of no kind to translate
    failures: list[str] = field(default_factory=list)

    @property
    def has_doubts(self) -> bool:
        return bool(self.tally.flagged or self.untranslated)

    def add(self, task: Task, report: Report) -> None:
        _add_tally(self.tally, report.tally)
        self.messages += report.messages
        self.untranslated += [f"{task.name}: {part}" for part in report.untranslated]
        if task.output:
            (self.written if report.is_written else self.unchanged).append(task.output)

    def fail(self, reason: str) -> None:
        log.warning(reason)
        self.failures.append(reason)

    def summary(self) -> str:
        parts = [f"{self.tally.summary()}, {_counted(len(self.untranslated), 'part')} left untranslated"]
        if self.untranslated:
            parts[0] += f" ({self.untranslated[0]}{', ...' if self.untranslated[1:] else ''})"
        if messages := [f"{count:,} {kind}" for kind, count in sorted(self.messages.items()) if count]:
            parts.append(f"Messages: {', '.join(messages)}")
        if len(self.written) > 1 or self.unchanged or self.skipped or self.failures:
            others = {"unchanged": len(self.unchanged), "skipped": len(self.skipped), "failed": len(self.failures)}
            counts = [f"{count:,} {kind}" for kind, count in others.items() if count]
            parts.append(", ".join([f"{_counted(len(self.written), 'file')} written", *counts]))
        return ". ".join(parts) + "."


def _add_tally(total: Tally, part: Tally) -> None:
    total.sentences += part.sentences
    total.flagged += part.flagged
    total.counts += part.counts


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"
