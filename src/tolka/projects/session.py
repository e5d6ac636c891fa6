"""A translator with all that stays the same while one language's files go through it."""

import codecs
import hashlib
import re
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tolka import __version__
from tolka.documents.textfile import BYTE_ORDER_MARKS
from tolka.errors import TolkaError
from tolka.projects.corrections import Corrections
from tolka.projects.options import LANGUAGE, Options, named_for, paths_in
from tolka.projects.outcome import Report
from tolka.projects.review import Row, rows_of
from tolka.text.decoding import naming_errors, unpacked
from tolka.translation.message import Message
from tolka.translation.result import Translation

if TYPE_CHECKING:
    from tolka.translation.translator import Translator


class Session:
    def __init__(self, translator: "Translator", target: str | None, options: Options) -> None:
        self.translator, self.options, self._to = translator, options, target
        self.source, self.target, *_ = translator.model.direction(target, options.source)
        self._memories, self._glossaries = self._files(options.memory), self._files(options.glossary)
        self.files = self._memories + self._glossaries
        self.review = named_for(options.review, target) if options.review else None

    def read_files(self) -> None:
        """Before any translating, and after the checks that cost nothing."""
        translator, options = self.translator, self.options
        entries = _given(self._memories, options.memory)
        self.memory = translator.memory(entries, self._to, options.source, self._encoding(self._memories))
        self.corrections = Corrections(self._memories)
        terms = self._glossaries[0] if self._glossaries else _given([], options.glossary)
        self._glossary = translator.glossary(terms, self._to, options.source, self._encoding(self._glossaries))

    def _encoding(self, files: list[Path]) -> str | None:
        """An old source's encoding must not garble a memory or a glossary that is in Unicode."""
        return None if not self.options.encoding or all(map(_is_unicode, files)) else self.options.encoding

    def _files(self, given: object) -> list[Path]:
        """Of a memory's or a glossary's files, those for this language."""
        paths = paths_in(given)
        if len(self.options.targets) == 1 or any(LANGUAGE in str(path) for path in paths):
            return [named_for(path, self._to) for path in paths]
        for path in paths:
            if not any(_holds(path, self.source, target) for target in self.options.targets):
                raise TolkaError(
                    f"{path} does not say which of these languages it holds, if any. "
                    f"Give it a header, or put {LANGUAGE} in its name."
                )
        return [path for path in paths if _holds(path, self.source, self._to)]

    @cached_property
    def recipe(self) -> str:
        """Differs whenever the same file might get another output."""
        return repr([self.text_recipe, self.options.encoding, self.options.column, self.options.new_column])

    @cached_property
    def text_recipe(self) -> str:
        """Differs whenever the same text might get another translation."""

        def described(given: object) -> object:
            if isinstance(given, list):
                return [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in given]
            return (
                hashlib.sha256(repr(given).encode()).hexdigest() if isinstance(given, Mapping | None) else uuid.uuid4()
            )

        models = [described(list(model.files) or model) for model in self.translator.models]
        options, search = self.options, sorted(self.options.search.items())
        settings = self.source, self.target, self.translator.engine.precision, options.reflow, options.jsonl, search
        encodings = self._encoding(self._memories), self._encoding(self._glossaries)
        given = _given(self._memories, options.memory), _given(self._glossaries, options.glossary)
        return repr([__version__, models, settings, encodings, *map(described, given)])

    def translate(self, texts: Sequence[str | Message], tokens: bool, **more: Any) -> list[Translation]:
        options = self.options
        shared = {"memory": self.memory, "glossary": self._glossary, "progress": options.progress, **options.search}
        return self.translator.translations(texts, self._to, source=options.source, tokens=tokens, **shared | more)

    def without_memory(self, texts: Sequence[str | Message], tokens: bool) -> list[Translation]:
        return self.translate(texts, tokens, memory=None)

    def rows(self, file: str, place: str, text: str | Message, translation: Translation) -> list[Row]:
        source = text if isinstance(text, str) else text.text
        rows = rows_of(place, source, translation, is_whole=isinstance(text, Message))
        return [row._replace(file=file) for row in rows] if re.search(r"\w", source) else []

    def note(self, report: Report, file: str, place: str, text: str | Message, translation: Translation) -> None:
        report.tally.add(translation)
        if self.review:
            report.rows += self.rows(file, place, text, translation)

    def corrected(self, file: str, place: str, text: str | Message, translation: Translation) -> Translation:
        """The translation again, if a review says something else at this place than the memory says in general."""
        own = {
            row.source: correction.translation
            for row in (self.rows(file, place, text, translation) if self.corrections else ())
            if (correction := self.corrections.row_for(file, place, row.source))
            if correction.translation != row.translation
        }
        if not own or not self.memory:
            return translation
        return self.translate([text], True, memory=self.memory.overruled_by(own))[0]


def _given(files: list[Path], option: Any) -> Any:
    """A memory or a glossary: its files for this language, or else the object itself, if there is any."""
    return (files if paths_in(option) else option) or None


def _is_unicode(path: Path) -> bool:
    if not path.is_file():
        return False
    with naming_errors(str(path)), path.open("rb", buffering=0) as stream:
        sample = unpacked(stream).peek()
    with suppress(UnicodeDecodeError):
        codecs.getincrementaldecoder("utf-8")().decode(sample)
        return b"\0" not in sample
    return sample.startswith(BYTE_ORDER_MARKS)


def _holds(path: Path, source: str | None, target: str | None) -> bool:
    from tolka.corpus.columns import label_language
    from tolka.corpus.reading import open_corpus

    try:
        parts = open_corpus([path], source, target).parts
    except TolkaError:
        if not path.is_file():
            raise
        return False
    return all(label_language(part.table.labels[part.target]) for part in parts)
