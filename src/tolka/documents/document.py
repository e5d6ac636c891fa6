"""A document in three steps: read it, translate its segments together with other documents', and take its content."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import groupby
from pathlib import Path

from tolka.documents.formats import HTML, SUFFIXES, format_of
from tolka.documents.inline import TaggedText
from tolka.documents.interface import Content, Format, Request, Unit
from tolka.documents.passage import MAX_BYTES, OBJECT, Passage, Refused
from tolka.documents.segmenting import tagged_texts, with_inner
from tolka.errors import TolkaError, Unreadable, needing
from tolka.text.decoding import naming_errors
from tolka.translation.corrections import aligned_like
from tolka.translation.glosses import doubtful_phrases, with_glosses
from tolka.translation.message import Message
from tolka.translation.result import Translation

_WINDOW = 1 << 19  # characters whose alignments are held at one time

Translate = Callable[[Sequence[str | Message], bool], list[Translation]]  # the texts, and whether tokens are needed


@dataclass(eq=False, slots=True)
class Segment:
    """What is translated as one text. U+FFFC stands for each image, piece of code or placeholder in it."""

    unit: Unit
    passage: Passage  # the unit's, or one inside it
    message: str | Message  # what the translator gets
    tagged: TaggedText
    translation: Translation | None = None  # with only the tokens of its objects
    replacement: Passage | None = None

    @property
    def place(self) -> str:
        return self.unit.place

    @property
    def kind(self) -> str:
        return self.unit.kind

    @property
    def source(self) -> str:
        return self.tagged.text

    @property
    def plain(self) -> str:
        """The words alone, for a corpus."""
        return " ".join(self.source.replace(OBJECT, " ").split())

    @property
    def is_translated(self) -> bool:
        return bool(self.translation and self.translation.text.replace(OBJECT, "").strip())

    def accept(self, translation: Translation) -> None:
        """Take this translation. Its tokens, where it has any, show where the markup goes."""
        kept = [token for token in translation.tokens if OBJECT in translation.text[slice(*token.span)]]
        self.translation = replace(translation, tokens=kept) if translation.tokens else translation
        self.replacement = self.tagged.restored(translation) if self.is_translated else None


class Document:
    def __init__(self, name: str, format: Format, content: Content) -> None:
        self.name, self.format = name, format
        self.segments: list[Segment] = []  # in reading order
        self._content = content
        self._written: bytes | None = None
        for unit in content.units:
            self._add(unit)

    def _add(self, unit: Unit) -> None:
        for passage in with_inner(unit.passage):
            for tagged in tagged_texts(passage, keeps_layout=unit.syntax is not None):
                self.segments.append(Segment(unit, passage, _message(tagged.text, unit), tagged))

    @property
    def untranslated(self) -> list[str]:
        """Each part that stays in the source language, as "place: what"."""
        missing = [f"{segment.place}: no translation" for segment in self.segments if not segment.is_translated]
        return [*self._content.left_out, *missing]

    def content(self) -> bytes:
        """The translated file. Segments take no more translations after this."""
        if self._written is None:
            for segment in self.segments:
                if segment.translation:
                    segment.unit.translations.append(segment.translation)
            for _, segments in groupby(self.segments, key=lambda segment: id(segment.passage)):
                _splice(list(segments))
            with _naming(self.name):
                self._written = self._content.write()
        return self._written


def read_document(
    path: Path,
    target: str | None = None,
    *,
    source: str | None = None,
    encoding: str | None = None,
    existing: Path | None = None,
    select: Callable[[Content], object] | None = None,
) -> Document:
    """A fault in the file raises `Unreadable`. `select` may change which units are translated."""
    format = format_of(path, encoding)
    if format is None:
        raise Unreadable(f"{path}: not a document. Its name must end in one of {' '.join(SUFFIXES)}")
    with naming_errors(str(path)), path.open("rb"):
        size = path.stat().st_size
    with needing("documents", f"{path}: this format"), _naming(str(path), size):
        content = import_module(format.module).read(Request(path, target, source, encoding, existing))
        if select:
            select(content)
        return Document(str(path), format, content)


def translate_documents(
    documents: Iterable[Document], translate: Translate, without_memory: Translate | None = None
) -> None:
    """Translate the segments that have no translation yet, in shared batches, and each distinct text once.

    Wording from a memory has no alignment. It borrows that of the model's own, which `without_memory` gives.
    """
    segments = [segment for document in documents for segment in document.segments]
    model = without_memory or translate
    for window in _translated([segment for segment in segments if segment.translation is None], translate):
        for segment, translation in _glossed(window, model):
            segment.accept(translation)
    if without_memory:
        remembered = [each for each in segments if each.tagged.has_markup and _is_remembered(each.translation)]
        for window in _translated(remembered, model):
            for segment, machine in _glossed(window, model):
                segment.accept(aligned_like(segment.translation or machine, machine))


def translate_html(
    markup: str, translate: Translate, target_language: str | None = None, without_memory: Translate | None = None
) -> str:
    """Translate a page or a part of one."""
    from tolka.documents.html import Page

    with _naming("the HTML", len(markup)):
        page = Page(markup, target_language)
        document = Document("the HTML", HTML, Content(page.units, lambda: page.write().encode()))
    translate_documents([document], translate, without_memory)
    return document.content().decode()


def _is_remembered(translation: Translation | None) -> bool:
    return translation is not None and any(sentence.origin == "memory" for sentence in translation.sentences)


def _translated(segments: list[Segment], translate: Translate) -> Iterator[list[tuple[Segment, Translation]]]:
    alike: dict[str | Message, list[Segment]] = defaultdict(list)
    for segment in segments:
        alike[segment.message].append(segment)
    calls: dict[bool, list[list[Segment]]] = {False: [], True: []}
    for group in alike.values():
        calls[any(segment.tagged.needs_alignment for segment in group)].append(group)
    for needs_tokens, groups in calls.items():
        for window in _windows(groups):
            translations = translate([group[0].message for group in window], needs_tokens)
            yield [(each, found) for group, found in zip(window, translations, strict=True) for each in group]


def _glossed(window: list[tuple[Segment, Translation]], model: Translate) -> Iterator[tuple[Segment, Translation]]:
    """Where attention leaves a tag's place in doubt, the translation of its words alone has a say."""
    doubts = []
    for segment, translation in window:
        spans = doubtful_phrases(segment.tagged.phrases(), segment.source, translation)
        doubts.append({span: segment.source[slice(*span)] for span in spans})
    phrases = list(dict.fromkeys(phrase for doubt in doubts for phrase in doubt.values()))
    glosses = dict(zip(phrases, model(phrases, False), strict=True)) if phrases else {}
    for (segment, translation), doubt in zip(window, doubts, strict=True):
        found = {span: glosses[phrase].text for span, phrase in doubt.items()}
        yield segment, with_glosses(translation, found) if found else translation


def _message(text: str, unit: Unit) -> str | Message:
    return text if unit.syntax is None else Message(text, unit.syntax, unit.quantity)


def _windows(groups: list[list[Segment]]) -> Iterator[list[list[Segment]]]:
    start = size = 0
    for end, segments in enumerate(groups, 1):
        size += len(segments[0].source)
        if size > _WINDOW or end == len(groups):
            yield groups[start:end]
            start, size = end, 0


def _splice(segments: list[Segment]) -> None:
    passage = segments[0].passage
    rebuilt: Passage = []
    done = 0
    for segment in segments:
        if segment.replacement:
            rebuilt += passage[done : segment.tagged.start] + segment.replacement
            done, segment.replacement = segment.tagged.end, None
    passage[:done] = rebuilt


@contextmanager
def _naming(name: str, size: int = 0) -> Iterator[None]:
    try:
        if size > MAX_BYTES:
            raise Refused(f"larger than the limit of {MAX_BYTES // 10**6} MB. Split it")
        yield
    except Refused as error:
        raise Unreadable(f"{name}: {error}") from error
    except TolkaError as error:  # the decoder names the file itself
        raise Unreadable(str(error)) from error
