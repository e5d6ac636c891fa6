"""From documents and their translations to sentence pairs."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import regex

from tolka.corpus.aligned import distinct_language
from tolka.corpus.aligning import Sentence, align
from tolka.corpus.files import Layout, files_in
from tolka.corpus.reading import normalise, open_corpus
from tolka.corpus.writing import ScoredPair
from tolka.documents import format_of, read_document
from tolka.errors import TolkaError
from tolka.progress import counting
from tolka.projects.namesakes import Namesakes, find_namesakes
from tolka.text.languages import language_code, language_tag
from tolka.text.scripts import UNSPACED
from tolka.text.sentences import sentence_starts
from tolka.translation.safeguards.reflow import unwrapped

if TYPE_CHECKING:
    from tolka.translation.translator import Translator

log = logging.getLogger(__name__)
Languages = tuple[str | None, str | None]

MOST_TRANSLATED = 500  # sentences; a longer text teaches enough words itself
_NO_SPACE_BETWEEN = regex.compile(rf"{UNSPACED}{{2}}")


@dataclass
class Aligned:
    languages: Languages
    pairs: list[ScoredPair] = field(default_factory=list)
    sentences: list[int] = field(default_factory=lambda: [0, 0])  # on each side
    paired: list[int] = field(default_factory=lambda: [0, 0])
    faults: list[str] = field(default_factory=list)  # of the files in folders that could not be read

    def report(self) -> str:
        source, target = (f"{paired:,} of {all_:,}" for paired, all_ in zip(self.paired, self.sentences, strict=True))
        return f"Made {len(self.pairs):,} pairs from {source} source sentences and {target} target sentences"


def align_files(
    source: Path,
    target: Path,
    source_language: str | None = None,
    target_language: str | None = None,
    *,
    lines: bool = False,
    translator: "Translator | None" = None,
    encoding: str | None = None,
) -> Aligned:
    """Align a document with its translation, or each file of a folder with its namesake in another."""
    result = Aligned(languages_of(source, target, (source_language, target_language), translator))
    documents: list[tuple[list[Sentence], list[Sentence]]] = []
    for files in find_namesakes(source, target):
        try:
            if not lines and all((found := format_of(path, encoding)) and found.keyed for path in files):
                _add_messages(result, files, encoding)
            else:
                sides = zip(files, result.languages, strict=True)
                first, second = (_sentences(path, language, lines, encoding) for path, language in sides)
                documents.append((first, second))
        except TolkaError as error:
            if not source.is_dir():
                raise
            result.faults.append(str(error))

    known = _translations(translator, documents, result.languages) if translator else []
    for side in (0, 1):
        result.sentences[side] += sum(len(document[side]) for document in documents)
    for link in align(documents, known):
        texts = []
        for side, span in enumerate((link.source, link.target)):
            texts.append(_joined(documents[link.document][side][index].text for index in span))
            result.paired[side] += len(span)
        result.pairs.append(ScoredPair(texts[0], texts[1], link.probability))
    if not result.pairs:
        reason = result.faults[0] if result.faults else "Give a text and its translation."
        raise TolkaError(f"No sentence of {source} could be paired with one of {target}. {reason}")
    if all(2 * paired < count for paired, count in zip(result.paired, result.sentences, strict=True)):
        log.warning(
            f"Most of {source} and of {target} found no counterpart. "
            "If they are not translations of each other, the pairs are chance."
        )
    return result


def languages_of(source: Path, target: Path, asked: Languages, translator: "Translator | None" = None) -> Languages:
    """As asked, or else as the two names or the model tell."""
    for option, name in zip(("--from", "--to"), asked, strict=True):
        if name and not language_code(name):
            raise TolkaError(f"{option}: {name!r} is not a language. Give a code such as de, or leave it out.")
    names = [path.absolute().name for path in (source, target)]
    if names[0] == names[1]:  # en/guide.md and de/guide.md
        names = [str(path.absolute().parent) for path in (source, target)]
    first = language_tag(asked[0]) if asked[0] else distinct_language(*names) or None
    second = language_tag(asked[1]) if asked[1] else distinct_language(*reversed(names)) or None
    if not translator or _reads_only_target(translator, (first, second)):
        return first, second
    direction = translator.model.direction(second, first)
    return first or direction.source, second or direction.target


def _add_messages(result: Aligned, files: Namesakes, encoding: str | None) -> None:
    """A program's messages are paired by their keys, which leave no doubt."""
    messages = list(open_corpus(files, *result.languages, Layout(encoding=encoding)))
    pairs = [ScoredPair(pair.source, pair.target, 1.0) for pair in messages if pair.source and pair.target]
    result.pairs += pairs
    for side in (0, 1):
        result.sentences[side] += sum(bool(pair[side]) for pair in messages)
        result.paired[side] += len(pairs)


def _sentences(path: Path, language: str | None, lines: bool, encoding: str | None) -> list[Sentence]:
    code = language_code(language) if language else None
    if format_of(path, encoding):
        segments = read_document(path, source=code, encoding=encoding).segments
        parts = [Sentence(each.plain, each.kind, each.place if each.kind == "cue" else "") for each in segments]
    else:
        texts = [line for file in files_in(path, Layout(encoding=encoding)) for line in file.lines()]
        parts = (
            list(map(Sentence, texts))
            if lines
            else [Sentence(each, "paragraph") for each in _paragraphs("\n".join(texts))]
        )
    parts = [part._replace(text=text) for part in parts if (text := normalise(part.text))]
    return parts if lines else [sentence for part in parts for sentence in _split(part, code)]


def _paragraphs(text: str) -> list[str]:
    """The lines of a text, once those that are only wrapped have been joined."""
    kept, done = [], 0
    for join in unwrapped(text)[0]:
        kept += [text[done : join.start], join.text]
        done = join.end
    return "".join([*kept, text[done:]]).split("\n")


def _split(part: Sentence, language: str | None) -> Iterator[Sentence]:
    for start, end in pairwise([0, *sentence_starts(part.text, language), len(part.text)]):
        if text := part.text[start:end].strip():
            yield Sentence(text) if start else part._replace(text=text)


def _joined(texts: Iterable[str]) -> str:
    whole = ""
    for text in texts:
        whole += text if not whole or _NO_SPACE_BETWEEN.match(whole[-1] + text[0]) else f" {text}"
    return whole


def _reads_only_target(translator: "Translator", languages: Languages) -> bool:
    """Or, of a model of many directions, whether it was taught only the opposite one."""
    source, target = languages
    if not (source and target):
        return False
    if taught := translator.description.trained:
        pairs = {(language_code(read), language_code(written)) for read, written in taught}
        asked = language_code(source), language_code(target)
        return asked not in pairs and asked[::-1] in pairs
    return not translator.model.reads(source) and translator.model.reads(target)


def _translations(
    translator: "Translator", documents: Sequence[tuple[list[Sentence], list[Sentence]]], languages: Languages
) -> list[tuple[str, str]]:
    """Sentences of the side that the model reads, with its translations of them; each pair has the source first."""
    translator.require_text("the model", "Aligning", "Leave out --model")
    side = int(_reads_only_target(translator, languages))
    texts = list(dict.fromkeys(sentence.text for document in documents for sentence in document[side]))
    texts = texts[:: 1 + len(texts) // MOST_TRANSLATED]
    with counting("Translating") as progress:
        found = translator.translate(texts, languages[1 - side], source=languages[side], beam=1, progress=progress)
    return [(theirs, ours) if side else (ours, theirs) for ours, theirs in zip(texts, found, strict=True)]
