"""The work of one request, done on its own thread."""

import io
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import regex

from tolka.corpus.writing import ScoredPair, write_pairs
from tolka.documents import translate_html
from tolka.errors import TolkaError
from tolka.evaluation.explaining import explain
from tolka.server import messages, opuscat
from tolka.server.aids import Aids
from tolka.server.batching import Batcher
from tolka.server.detecting import Detector
from tolka.server.directions import UNSTATED, Directions, Served
from tolka.server.isolating import isolated
from tolka.server.pacing import Pace
from tolka.server.uploads import FILE_SUFFIXES, Upload, without_memory
from tolka.storage.description import Direction
from tolka.text.languages import language_tag
from tolka.translation.flags import Tally
from tolka.translation.message import Message
from tolka.translation.result import Translation

OFFERED_WORDS = 6
_TAG = regex.compile(r"<[^<>]*>")
_ENDS_A_SENTENCE = regex.compile(r"(?s).*\s|[\p{Pe}\p{Pf}]*")  # of what stands between two sentences


class Service(NamedTuple):
    """What all requests share."""

    directions: Directions
    aids: Aids
    detector: Detector
    batcher: Batcher


class FileResult(NamedTuple):
    name: str
    content: bytes
    tally: Tally
    untranslated: list[str]


class _Lent:
    """One pair's translator, with its glossary and memory, for the length of a request."""

    def __init__(self, service: Service, served: Served, pace: Pace) -> None:
        self.served, self.translator = served, service.batcher.lend(served.translator, pace)
        self.options: dict[str, Any] = {
            "to": served.to,
            "source": served.source,
            "glossary": service.aids.glossaries.get(served.pair),
            "memory": service.aids.memories.get(served.pair),
        }

    @property
    def direction(self) -> Direction:
        return self.translator.model.direction(self.served.to, self.served.source)

    def translations(self, texts: Sequence[str | Message], tokens: bool, **options: Any) -> list[Translation]:
        return self.translator.translations(texts, tokens=tokens, **self.options | options)


class _DocumentTranslator:
    """Translates the texts of one document, and keeps count of the doubts."""

    def __init__(self, lent: _Lent) -> None:
        self.lent, self.tally, self.confidence = lent, Tally(), 1.0

    def translate(self, texts: Sequence[str | Message], tokens: bool, own_wording: bool = False) -> list[Translation]:
        """A memory's wording borrows its alignment from the model's `own_wording`."""
        if own_wording:
            return self.lent.translations(texts, tokens, memory=None)
        found = self.lent.translations(texts, tokens)
        for translation in found:
            self.tally.add(translation)
            self.confidence = min(self.confidence, translation.confidence)
        return found

    def html(self, markup: str) -> Translation:
        text = translate_html(markup, self.translate, self.lent.direction.target, without_memory(self.translate))
        return Translation(text, flags=list(self.tally.counts), confidence=self.confidence)


@dataclass
class Handler:
    service: Service
    pace: Pace

    def translate(self, asked: messages.TranslateRequest) -> messages.Translated:
        texts, detected = asked.texts, []
        if asked.source == "auto":
            prose = (_TAG.sub(" ", text) if asked.format == "html" else text for text in texts)
            detected = [self._detect_source(text, asked.target) for text in prose]
        sources = [each.language for each in detected] or [asked.source] * len(texts)
        found: dict[int, Translation] = {}
        written: dict[str, str] = {}  # the target that each source's model writes
        for source in dict.fromkeys(sources):
            lent = self._lent(source, asked.target)
            written[source] = lent.served.pair.target
            chosen = {index: text for index, text in enumerate(texts) if sources[index] == source}
            if asked.format == "html":
                results = [_DocumentTranslator(lent).html(text) for text in chosen.values()]
            else:
                results = lent.translations(list(chosen.values()), False, **_search(asked))
            found.update(zip(chosen, results, strict=True))
        ordered = [found[index] for index in range(len(texts))]
        is_other_variety = any(_differs(code, asked.target) for code in written.values())
        columns: dict[str, list] = {
            "translated_text": [each.text for each in ordered],
            "flags": [each.flags for each in ordered],
            "confidence": [round(each.confidence, 3) for each in ordered],
            "detected_language": detected,
            "target_language": [written[source] for source in sources if is_other_variety],
            "alternatives": [[other.text for other in each.alternatives] for each in ordered if asked.alternatives],
        }
        single = isinstance(asked.q, str)
        return messages.Translated(
            **{name: column[0] if single else column for name, column in columns.items() if column}
        )

    def detect(self, asked: messages.DetectRequest) -> list[messages.Detection]:
        found = []
        for text in asked.texts:
            self.pace.checkpoint()
            found.append(self.service.detector.detect(text, self.service.directions.codes))
        return found

    def translate_json(self, asked: opuscat.TranslateQuery) -> dict[str, Any]:
        (translation,) = self._lent_for(asked, asked.q).translations([asked.q], True)
        return opuscat.translation_pair(asked.q, translation)

    def sentences(self, asked: messages.SentencesRequest) -> list[str] | list[list[str]]:
        lent, found = self._lent_for(asked, "\n".join(asked.texts)), []
        for text in asked.texts:
            spans = lent.translator.split(text, source=lent.served.source)
            cuts = [_ENDS_A_SENTENCE.match(text, end, start).end() for (_, end), (start, _) in pairwise(spans)]
            found.append([text[start:end] for start, end in pairwise([0, *cuts, len(text)])])
        return found[0] if isinstance(asked.q, str) else found

    def align(self, asked: messages.AlignRequest) -> Translation | list[Translation]:
        lent = self._lent_for(asked, "\n".join(asked.texts))
        found = lent.translations(asked.texts, True, prefix=asked.prefix, **_search(asked))
        return found[0] if isinstance(asked.q, str) else found

    def words(self, asked: messages.SentenceRequest) -> list[messages.Word]:
        lent = self._lent_for(asked, asked.q)
        found = lent.translator.next_words(asked.q, asked.prefix, lent.served.to, lent.served.source, OFFERED_WORDS)
        return [messages.Word(text=word.text, probability=word.probability) for word in found]

    def explain(self, asked: messages.ExplainRequest) -> messages.Explained:
        lent = self._lent_for(asked, asked.q)
        found = explain(lent.translator, asked.q, prefix=asked.prefix, **lent.options)
        alignment = found.alignment and (*found.alignment[:2], found.alignment.weights.tolist())
        return messages.Explained(
            translation=found.translation, read=found.read, steps=found.steps, alignment=alignment
        )

    def corrections(self, asked: messages.CorrectionsRequest) -> bytes:
        source, target = (None if code == UNSTATED else code for code in (asked.source, asked.target))
        if asked.format == "tmx" and not (source and target and source != target):
            raise TolkaError("TMX needs two languages, which this model does not name. Download TSV instead.")
        content, pairs = io.BytesIO(), (ScoredPair(*pair) for pair in asked.pairs)
        write_pairs(content, f".{asked.format}", pairs, (source, target), header=True)
        return content.getvalue()

    def translate_file(self, asked: messages.FileRequest) -> FileResult:
        """Only a known suffix of the upload's name is used on disk."""
        name = PureWindowsPath(asked.file.filename or "")  # either slash parts folders
        suffix = name.suffix.lower()
        if suffix not in FILE_SUFFIXES:
            raise TolkaError(f"The file's name must end in one of {' '.join(FILE_SUFFIXES)}.")
        if asked.file.file.read(2) == b"\x1f\x8b":  # the readers would unpack it, to any size
            raise TolkaError(f"{name.name} is compressed. Unpack it first.")
        asked.file.file.seek(0)
        lent = self._lent_for(asked, None)
        document = _DocumentTranslator(lent)
        with tempfile.TemporaryDirectory() as folder:
            paths = Path(folder, f"source{suffix}"), Path(folder, f"translation{suffix}")
            upload = Upload(*paths, lent.direction.source, lent.direction.target)
            with upload.path.open("wb") as file:
                shutil.copyfileobj(asked.file.file, file)
            try:
                untranslated = isolated(upload.translate, document.translate, self.pace)
            except TolkaError as error:
                raise TolkaError(str(error).replace(str(upload.path), name.name)) from None
            content = upload.output.read_bytes()
        return FileResult(f"{name.stem[:100]}.{lent.served.pair.target}{suffix}", content, document.tally, untranslated)

    def _detect_source(self, text: str, target: str) -> messages.Detection:
        self.pace.checkpoint()
        return self.service.detector.detect_source(text, self.service.directions.sources(target), target)

    def _lent_for(self, asked: messages.Directed, text: str | None) -> _Lent:
        if asked.source != "auto":
            return self._lent(asked.source, asked.target)
        if text is None and len(self.service.directions.sources(asked.target)) > 1:
            raise TolkaError("A file's language is not detected. Give it as 'source'; /languages lists the codes.")
        return self._lent(self._detect_source(text or "", asked.target).language, asked.target)

    def _lent(self, source: str, target: str) -> _Lent:
        self.pace.checkpoint()
        return _Lent(self.service, self.service.directions.find(source, target), self.pace)


def _search(asked: messages.TranslateRequest | messages.AlignRequest) -> dict[str, int]:
    return {"n_best": asked.alternatives + 1} if asked.alternatives else {}


def _differs(written: str, asked: str) -> bool:
    return written != asked and language_tag(written) != language_tag(asked)
