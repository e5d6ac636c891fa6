"""`tolka translate`."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

from cyclopts import Parameter

import tolka
from tolka.cli.options import FLATTENED, Model, To, With, given
from tolka.corpus.media import Medium, folder_of, located, medium_of
from tolka.documents import is_document, translate_document
from tolka.errors import TolkaError
from tolka.files import replacing
from tolka.progress import counting
from tolka.settings import Loading, SearchSettings
from tolka.text.decoding import read_blocks
from tolka.translation.result import Translation

if TYPE_CHECKING:
    from tolka.translation.translator import Translator


def translate(
    model: Model,
    /,
    *files: Annotated[Path, Parameter(name="FILE")],
    output: Annotated[Path | None, Parameter(name=["--output", "-o"])] = None,
    to: To = None,
    others: With = (),
    glossary: Path | None = None,
    jsonl: Annotated[bool, Parameter(negative=())] = False,
    search: Annotated[SearchSettings | None, FLATTENED] = None,
    loading: Annotated[Loading | None, FLATTENED] = None,
) -> None:
    """Translate text line by line, or a whole document.

    Parameters
    ----------
    files
        Plain text, or an HTML, Markdown, DOCX, SRT, WebVTT, PO or XLIFF document. By default, standard input.
        For a model of pictures or vectors: any number of such files, or a text file of their paths.
    output
        Where the translation goes. By default, standard output; a document needs a file.
    glossary
        A table of source terms, each with the translation that it must get.
    jsonl
        Write a JSON object for each line, with scores, token log-probabilities and word alignments.
    """
    for path in files:
        if path != Path("-") and not path.exists():
            raise TolkaError(f"{path} does not exist. Give a file to translate, or pipe the text in.")
        if output and output.exists() and path.exists() and output.samefile(path):
            raise TolkaError(f"{output} is the input file. Give the translation another name.")
    media = {medium_of(path.name) for path in files} or {"text"}
    if len(files) > 1 and "text" in media:
        raise TolkaError("Give one file of text at a time, and name the translation with -o.")
    file = files[0] if files and files[0] != Path("-") and media == {"text"} else None
    document = file is not None and is_document(file)
    if document and (not output or jsonl or (search and search.n_best > 1)):
        raise TolkaError(
            f"{file} is a document, which gives one translated document: use -o, and no --jsonl or --n-best."
        )
    translator = tolka.load(model, *others, **given(loading))
    language, medium = translator.model.direction(to).target, translator.vocabulary.medium
    if media - {"text", medium} or (document and medium != "text"):
        raise TolkaError(f"{model} reads {medium}, so it cannot translate {' '.join(map(str, files[:3]))}.")
    options: dict[str, Any] = given(search) | {"to": to, "glossary": translator.glossary(glossary, to)}
    with ExitStack() as held:
        if files and (output or not sys.stdout.isatty()):
            options["progress"] = held.enter_context(counting("Translating"))
        if file and output and document:
            return translate_document(
                file, output, lambda texts, align: translator.translations(texts, tokens=align, **options), language
            )
        out = sys.stdout
        if output:
            out = held.enter_context(held.enter_context(replacing(output)).open("w", encoding="utf-8"))
        blocks = _blocks(file, medium) if media == {"text"} else [list(map(str, files))]
        _translate_lines(translator, blocks, out, jsonl, options)


def _blocks(file: Path | None, medium: Medium) -> Iterator[list[str]]:
    """A line that names a file starts from the list's own folder, as in a corpus."""
    folder = None if file else Path()
    for lines in _typed_lines() if file is None and sys.stdin.isatty() else read_blocks(file):
        if medium != "text" and (names := list(filter(str.strip, lines))):
            folder = folder or folder_of(file or Path(), names)
            lines = [located(folder, line) for line in lines]
        yield lines


def _translate_lines(
    translator: "Translator", blocks: Iterable[list[str]], out: TextIO, jsonl: bool, options: dict[str, Any]
) -> None:
    """Each block of lines is answered as it arrives, so a pipe or a person never waits for more input."""
    number, has_words = 0, translator.vocabulary.medium == "text"
    for lines in blocks:
        found = translator.translations(lines, tokens=jsonl, first=number, **options)
        for line, best in zip(lines, found, strict=True):
            if jsonl:
                print(
                    json.dumps({"source": line, **_record(line if has_words else None, best)}, ensure_ascii=False),
                    file=out,
                )
            elif options.get("n_best", 1) > 1:
                for each in (best, *best.alternatives):
                    text, value = each.text.replace("|||", "| | |"), f"{each.score:.4f}"
                    print(f"{number} ||| {text} ||| score= {value} ||| {value}", file=out)
            else:
                print(best.text, file=out)
            number += 1
        out.flush()


def _typed_lines() -> Iterator[list[str]]:
    print("Type a sentence and press Enter. Ctrl-D ends.", file=sys.stderr)
    while print("> ", end="", file=sys.stderr, flush=True) or (line := sys.stdin.readline()):
        yield [line.removesuffix("\n")]
    print(file=sys.stderr)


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
    record = {"translation": translation.text, "score": round(translation.score, 4), "tokens": tokens}
    if source is not None:
        record["alignment"] = translation.word_alignment(source)
    if translation.alternatives:
        record["alternatives"] = [_record(source, each) for each in translation.alternatives]
    return record
