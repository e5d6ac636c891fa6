"""The work of one request, done on its own thread."""

import re
import shutil
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PureWindowsPath

from tolka.documents import SUFFIXES, translate_document, translate_html
from tolka.errors import TolkaError
from tolka.evaluation.explaining import explain
from tolka.server.batching import Batcher
from tolka.server.directions import Direction, Directions
from tolka.server.messages import (
    AlignRequest,
    Directed,
    Explained,
    ExplainRequest,
    FileRequest,
    Translated,
    TranslateRequest,
)
from tolka.text.decoding import read_blocks
from tolka.translation.result import Translation

FILE_SUFFIXES = (".txt", *SUFFIXES)
_TAG = re.compile(r"<[^<>]*>")


@dataclass
class Work:
    directions: Directions
    batcher: Batcher
    abandoned: threading.Event

    def translate(self, asked: TranslateRequest) -> Translated:
        texts = [asked.q] if isinstance(asked.q, str) else asked.q
        html, detected = asked.format == "html", []
        if asked.source == "auto":
            prose = (_TAG.sub(" ", text) if html else text for text in texts)
            detected = [self.directions.detect_source(text, asked.target) for text in prose]
        sources = [each.language for each in detected] or [asked.source] * len(texts)
        found: dict[int, Translation] = {}
        for source in dict.fromkeys(sources):
            direction = self._lent(source, asked.target)
            chosen = {index: text for index, text in enumerate(texts) if sources[index] == source}
            if html:
                translate = partial(_translations, direction)
                found |= {index: Translation(translate_html(text, translate)) for index, text in chosen.items()}
            else:
                results = _translations(direction, list(chosen.values()), False, asked.alternatives)
                found.update(zip(chosen, results, strict=True))
        ordered = [found[index] for index in range(len(texts))]
        columns: dict[str, list] = {
            "translated_text": [each.text for each in ordered],
            "detected_language": detected,
            "alternatives": [[other.text for other in each.alternatives] for each in ordered if asked.alternatives],
        }
        single = isinstance(asked.q, str)
        return Translated(**{name: column[0] if single else column for name, column in columns.items() if column})

    def align(self, asked: AlignRequest) -> Translation:
        return _translations(self._direction(asked, asked.q), [asked.q], True, asked.alternatives)[0]

    def explain(self, asked: ExplainRequest) -> Explained:
        translator, to = self._direction(asked, asked.q)
        found = explain(translator, asked.q, to)
        alignment = found.alignment and (*found.alignment[:2], found.alignment.weights.tolist())
        return Explained(translation=found.translation, steps=found.steps, alignment=alignment)

    def translate_file(self, asked: FileRequest) -> tuple[str, bytes]:
        """A name for the translation, and its content. Only a known suffix of the upload's name is used on disk."""
        name = PureWindowsPath(asked.file.filename or "")  # either slash parts folders
        suffix = name.suffix.lower()
        if suffix not in FILE_SUFFIXES:
            raise TolkaError(f"The file's name must end in one of {' '.join(FILE_SUFFIXES)}.")
        if asked.file.file.read(2) == b"\x1f\x8b":  # the readers would unpack it, to any size
            raise TolkaError(f"{name.name} is compressed. Unpack it first.")
        asked.file.file.seek(0)
        direction = self._direction(asked, None)
        with tempfile.TemporaryDirectory() as folder:
            source, output = Path(folder, f"source{suffix}"), Path(folder, f"translation{suffix}")
            with source.open("wb") as file:
                shutil.copyfileobj(asked.file.file, file)
            try:
                _translate_file(direction, source, output)
            except TolkaError as error:
                raise TolkaError(str(error).replace(str(source), name.name)) from None
            return f"{name.stem[:100]}.{asked.target}{suffix}", output.read_bytes()

    def _direction(self, asked: Directed, text: str | None) -> Direction:
        if asked.source != "auto":
            return self._lent(asked.source, asked.target)
        if text is None and len(sources := self.directions.sources(asked.target)) > 1:
            raise TolkaError(f"A file's language is not detected. Give one of {', '.join(sources)} as 'source'.")
        return self._lent(self.directions.detect_source(text or "", asked.target).language, asked.target)

    def _lent(self, source: str, target: str) -> Direction:
        translator, to = self.directions.find(source, target)
        return Direction(self.batcher.lend(translator, self.abandoned), to)


def _translations(direction: Direction, texts: Sequence[str], align: bool, alternatives: int = 0) -> list[Translation]:
    return direction.translator.translations(texts, direction.to, tokens=align, n_best=alternatives + 1)


def _translate_file(direction: Direction, source: Path, output: Path) -> None:
    if source.suffix in SUFFIXES:
        language = direction.translator.model.direction(direction.to).target
        translate_document(source, output, partial(_translations, direction), language)
    else:
        with output.open("w", encoding="utf-8") as file:
            for lines in read_blocks(source):
                file.writelines(f"{each.text}\n" for each in _translations(direction, lines, False))
