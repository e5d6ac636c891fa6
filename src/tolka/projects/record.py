"""What tolka last wrote to a file, kept in a hidden folder beside it. Whatever differs from that is a person's work."""

import hashlib
from pathlib import Path

from pydantic import BaseModel, ValidationError

from tolka.errors import TolkaError
from tolka.files import rename, replacing
from tolka.projects.review import Origin, Row
from tolka.translation.flags import Tally

FOLDER = ".tolka"


class MessageRecord(BaseModel):
    source: str
    text: str
    origin: Origin
    confidence: float | None = None
    flags: list[str] = []
    rows: list[tuple[str, str]] = []  # as a review shows the message, if not as its source and its text
    earlier: str = ""  # the wording that this took the place of
    overruled: list[str] = []  # wordings that a person has had here and changed, which no old review may bring back
    is_reviewed: bool = False  # it came back in a review, so no other memory takes its place
    is_given: bool = False  # by the source file, which held it already
    is_removed: bool = False  # from the source


class Record(BaseModel):
    output: str = ""  # each of these three is a digest
    source: str = ""
    recipe: str = ""  # of the model, the settings, the memory and the glossary
    language: str | None = None
    tally: Tally = Tally()  # for a document
    untranslated: list[str] = []
    rows: list[Row] | None = None  # for a document that was reviewed
    messages: dict[str, MessageRecord] = {}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


class RecordedFile:
    """An output and its record, which change together even if the process is killed.

    The new record waits under another name while the output is replaced. Whether the output matches it then tells
    which of the two holds.
    """

    def __init__(self, path: Path, language: str | None = None) -> None:
        """`language` is for a file that holds several, and has a record for each."""
        self.path = path
        real = path.resolve()
        self._place = real.parent / FOLDER / ".".join(filter(None, [real.name, language, "record"]))
        self._waiting = self._place.with_suffix(".next")
        self.digest = self._digest_now()  # None where there is nothing to lose
        self.record = self._read() if self.digest else None

    @property
    def is_edited(self) -> bool:
        """Whether it holds anything that tolka did not write."""
        return self.digest is not None and (self.record is None or self.record.output != self.digest)

    def _digest_now(self) -> str | None:
        content = self.path.read_bytes() if self.path.is_file() else b""
        return digest(content) if content.strip() else None

    def _read(self) -> Record | None:
        if (waiting := _parsed(self._waiting)) and waiting.output == self.digest:
            rename(self._waiting, self._place)
        return _parsed(self._place)

    def write(self, content: bytes | None, record: Record) -> bool:
        """None leaves the content as it is. True if the output has changed."""
        if self._digest_now() != self.digest:
            raise TolkaError(f"{self.path} was changed while it was being translated. Run the command again.")
        record.output = (self.digest or "") if content is None else digest(content)
        is_new = content is not None and record.output != self.digest
        if is_new or record != self.record:
            self._place.parent.mkdir(parents=True, exist_ok=True)
            with replacing(self._waiting) as temporary:
                temporary.write_bytes(record.model_dump_json(indent=1, exclude_defaults=True).encode() + b"\n")
                if self.digest:  # it may quote the output, so it is as private
                    temporary.chmod(self.path.stat().st_mode & 0o666 | 0o600)
            if content is not None and is_new:
                with replacing(self.path) as temporary:
                    temporary.write_bytes(content)
            rename(self._waiting, self._place)
        return is_new


class Edited(TolkaError):
    """A person's work is in the way. If its source is as it was, nothing is out of date."""

    def __init__(self, file: RecordedFile, is_up_to_date: bool = False) -> None:
        state = "has been edited since tolka wrote it" if file.record else "exists, and tolka has no record of it"
        super().__init__(f"{file.path} {state}. Give another name, or --overwrite to replace it.")
        self.is_up_to_date = is_up_to_date


def _parsed(path: Path) -> Record | None:
    try:
        return Record.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return None
    except ValidationError:
        raise TolkaError(
            f"{path} is damaged. Restore it, or delete it: all of its file's translations then count as a person's."
        ) from None
