"""Plain text: a line out for each line in, or an n-best list, or JSON Lines."""

import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from tolka.corpus.media import Medium, folder_of, located
from tolka.documents import refuse_structured
from tolka.documents.entries import Answered, Entry, count_lines
from tolka.projects.options import Options
from tolka.projects.review import ORIGINS
from tolka.text.decoding import read_blocks
from tolka.translation.result import Translation

LONGEST_PARAGRAPH = 10_000  # lines; memory must not grow with a file that has no empty one


class Lines:
    unit = "line"

    def __init__(self, file: Path | None, blocks: Iterable[list[str]]) -> None:
        self._file, self._blocks = file, blocks

    def count(self) -> int:
        return count_lines(self._file)

    def entries(self) -> Iterator[list[Entry]]:
        line = 1
        for texts in self._blocks:
            block = []
            for text in texts:
                block.append(Entry(line, text))
                line += 1 + text.count("\n")
            yield block

    def write(self, answered: Answered, out: IO[bytes]) -> None:
        for block in answered:
            out.write("".join(answer for _, answer in block).encode())


def blocks_of(file: Path | None, medium: Medium, options: Options) -> Iterator[list[str]]:
    """The texts to translate, in the groups in which they arrive."""
    blocks = _typed_lines() if file is None and sys.stdin.isatty() else read_blocks(file, options.encoding)
    if medium != "text":
        return _located(blocks, file)
    if file is None or not file.is_file():  # other files have been looked at already
        blocks = _unless_structured(blocks, str(file or "standard input"))
    return _paragraphs(blocks) if options.reflow else blocks


def _typed_lines() -> Iterator[list[str]]:
    print("Type a sentence and press Enter. Ctrl-D ends.", file=sys.stderr)
    while print("> ", end="", file=sys.stderr, flush=True) or (line := sys.stdin.readline()):
        yield [line.removesuffix("\n")]
    print(file=sys.stderr)


def _located(blocks: Iterable[list[str]], file: Path | None) -> Iterator[list[str]]:
    """A line that names a file starts from the list's own folder, as in a corpus."""
    folder = None if file else Path()
    for lines in blocks:
        if names := list(filter(str.strip, lines)):
            folder = folder or folder_of(file or Path(), names)
            lines = [located(folder, line) for line in lines]
        yield lines


def _unless_structured(blocks: Iterator[list[str]], name: str) -> Iterator[list[str]]:
    for lines in blocks:
        refuse_structured(name, "\n".join(lines))
        yield lines
        if lines:
            break
    yield from blocks


def _paragraphs(blocks: Iterable[list[str]]) -> Iterator[list[str]]:
    """Each run of lines with text as one text. The empty lines between them stay."""
    paragraph: list[str] = []
    for lines in blocks:
        texts = []
        for line in lines:
            if paragraph and (not line.strip() or len(paragraph) == LONGEST_PARAGRAPH):
                texts.append("\n".join(paragraph))
                paragraph = []
            (paragraph if line.strip() else texts).append(line)
        yield texts
    yield ["\n".join(paragraph)] if paragraph else []


def written(number: int, source: str, best: Translation, has_words: bool, options: Options) -> str:
    """What the output has for one text, with its line end."""
    if options.jsonl:
        record = {"source": source, **_record(source if has_words else None, best)}
        return json.dumps(record, ensure_ascii=False) + "\n"
    if options.n_best == 1:
        return (best.text if "\n" in source else _on_one_line(best.text)) + "\n"
    entries = [(_on_one_line(each.text).replace("|||", "| | |"), each.score) for each in (best, *best.alternatives)]
    return "".join(f"{number} ||| {text} ||| score= {score:.4f} ||| {score:.4f}\n" for text, score in entries)


def _on_one_line(text: str) -> str:
    """A memory's translation may have line ends of its own."""
    return re.sub(r"\r?\n *", " ", text) if "\n" in text else text


def _record(source: str | None, translation: Translation) -> dict[str, Any]:
    tokens = [
        {
            "text": translation.text[slice(*token.span)],
            "log_probability": round(token.log_probability, 4),
            "span": token.span,
            "source_span": token.source,
        }
        for token in translation.tokens
    ]
    record = {
        "translation": translation.text,
        "score": round(translation.score, 4),
        "flags": translation.flags,
        "confidence": round(translation.confidence, 4),
        "origin": ORIGINS[translation.origin],
        "tokens": tokens,
    }
    if source is not None:
        record["alignment"] = translation.word_alignment(source)
    if translation.alternatives:
        record["alternatives"] = [_record(source, each) for each in translation.alternatives]
    return record
