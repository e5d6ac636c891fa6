"""`tolka translate`."""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

from cyclopts import Parameter

import tolka
from tolka.cli.options import FLATTENED, Model, To, With, given
from tolka.documents import is_document, translate_document
from tolka.errors import TolkaError
from tolka.files import replacing
from tolka.progress import counting
from tolka.settings import Loading, SearchSettings
from tolka.text import read_blocks
from tolka.translation.result import Translation

if TYPE_CHECKING:
    from tolka.translation.translator import Translator


def translate(
    model: Model,
    file: Path | None = None,
    /,
    *,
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
    file
        Plain text, or an HTML, Markdown, DOCX, SRT, WebVTT, PO or XLIFF document. By default, standard input.
    output
        Where the translation goes. By default, standard output; a document needs a file.
    glossary
        A table of source terms, each with the translation that it must get.
    jsonl
        Write a JSON object for each line, with scores, token log-probabilities and word alignments.
    """
    file = None if file == Path("-") else file
    document = file is not None and is_document(file)
    if file and not file.exists():
        raise TolkaError(f"{file} does not exist. Give a file to translate, or pipe the text in.")
    if file and output and output.exists() and output.samefile(file):
        raise TolkaError(f"{output} is the input file. Give the translation another name.")
    if document and (not output or jsonl or (search and search.n_best > 1)):
        raise TolkaError(
            f"{file} is a document, which gives one translated document: use -o, and no --jsonl or --n-best."
        )
    translator = tolka.load(model, *others, **given(loading))
    language = translator.bundle.target(to)[0]
    options: dict[str, Any] = given(search) | {"to": to, "glossary": translator.glossary(glossary, to)}
    with ExitStack() as held:
        if file and (output or not sys.stdout.isatty()):
            options["progress"] = held.enter_context(counting("Translating"))
        if file and output and document:
            translate_document(
                file, output, lambda texts, align: translator.translations(texts, tokens=align, **options), language
            )
        elif output:
            temporary = held.enter_context(replacing(output))
            _translate_lines(
                translator, file, held.enter_context(temporary.open("w", encoding="utf-8")), jsonl, options
            )
        else:
            _translate_lines(translator, file, sys.stdout, jsonl, options)


def _translate_lines(
    translator: "Translator", file: Path | None, out: TextIO, jsonl: bool, options: dict[str, Any]
) -> None:
    """Each block of lines is answered as it arrives, so a pipe or a person never waits for more input."""
    number = 0
    for lines in _typed_lines() if file is None and sys.stdin.isatty() else read_blocks(file):
        for line, best in zip(
            lines, translator.translations(lines, tokens=jsonl, first=number, **options), strict=True
        ):
            if jsonl:
                print(json.dumps({"source": line, **_record(line, best)}, ensure_ascii=False), file=out)
            elif options.get("n_best", 1) > 1:
                for each in (best, *best.alternatives):
                    print(
                        f"{number} ||| {each.text.replace('|||', '| | |')} ||| score= {each.score:.4f} ||| "
                        f"{each.score:.4f}",
                        file=out,
                    )
            else:
                print(best.text, file=out)
            number += 1
        out.flush()


def _typed_lines() -> Iterator[list[str]]:
    print("Type a sentence and press Enter. Ctrl-D ends.", file=sys.stderr)
    while print("> ", end="", file=sys.stderr, flush=True) or (line := sys.stdin.readline()):
        yield [line.removesuffix("\n")]
    print(file=sys.stderr)


def _record(source: str, translation: Translation) -> dict[str, Any]:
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
        "tokens": tokens,
        "alignment": translation.word_alignment(source),
    }
    return record | (
        {"alternatives": [_record(source, each) for each in translation.alternatives]}
        if translation.alternatives
        else {}
    )
