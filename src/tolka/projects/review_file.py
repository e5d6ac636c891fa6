"""Writing a review, unless the one that is there holds a person's corrections."""

from pathlib import Path

from tolka.projects.record import Edited, Record, RecordedFile, digest
from tolka.projects.review import Row, check_name, review_content
from tolka.projects.session import Session


class ReviewFile:
    def __init__(self, path: Path, session: Session) -> None:
        check_name(path)
        self._file, self._languages = RecordedFile(path), (session.source, session.target)
        if self._file.is_edited and not session.options.overwrite:
            raise Edited(self._file)

    def write(self, rows: list[Row]) -> None:
        """The same rows are not written again, since a workbook would differ by the time in it."""
        file, record = self._file, Record(source=digest(repr(rows).encode()))
        if file.is_edited or not file.record or file.record.source != record.source:
            file.write(review_content(file.path.suffix, rows, *self._languages), record)
