"""`tolka translate`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import tolka
from tolka.cli.options import FLATTENED, Model, With, given
from tolka.cli.reading import Encoding
from tolka.interrupts import stopping_promptly
from tolka.progress import counting
from tolka.projects.options import Options
from tolka.projects.running import carry_out
from tolka.settings import Loading, SearchSettings

Switch = Annotated[bool, Parameter(negative=())]


def translate(
    model: Model,
    /,
    *files: Annotated[Path, Parameter(name="FILE")],
    output: Annotated[str | None, Parameter(name=["--output", "-o"])] = None,
    source: Annotated[str | None, Parameter(name="--from")] = None,
    to: str | None = None,
    column: str | None = None,
    new_column: str | None = None,
    others: With = (),
    memory: Annotated[tuple[Path, ...], Parameter(consume_multiple=False, show_default=False)] = (),
    glossary: Path | None = None,
    review: Path | None = None,
    encoding: Encoding = None,
    reflow: Switch = False,
    jsonl: Switch = False,
    strict: Switch = False,
    overwrite: Switch = False,
    search: Annotated[SearchSettings | None, FLATTENED] = None,
    loading: Annotated[Loading | None, FLATTENED] = None,
) -> None:
    """Translate text line by line, a table's column, documents, a program's messages, or whole folders.

    Parameters
    ----------
    files
        Plain text, tables, documents, files of messages, or folders of them. By default, standard input.
        For a model of pictures or vectors: any number of such files, or a text file of their paths.
    output
        The file or folder for the translation; {lang} in its name stands for the language. By default, standard
        output. A file of messages that exists already is updated, and people's translations in it stay. Plain text
        or a table that was stopped continues when the same command is run again.
    source
        The language to translate from.
    to
        The language to translate to, or several with commas between them.
    column
        The column to translate in CSV, TSV, JSON Lines or Parquet; its number if the file has no header.
    new_column
        The name of the last column, which holds the translation. By default text_de, for --column text --to de.
    memory
        Earlier translations in any corpus format, or a corrected review; once for each file.
    glossary
        A table of source terms, each with the translation that it must get.
    review
        Also write each source beside its translation, with its origin and flags, as XLSX, TSV, CSV or XLIFF.
    reflow
        Translate hard-wrapped plain text paragraph by paragraph.
    jsonl
        Write a JSON object for each line, with flags, confidence, scores and word alignments.
    strict
        End with an error if any sentence is flagged or any part is left untranslated.
    overwrite
        Replace a document or a review that a person has edited, and translate afresh the messages that nobody has.
    """
    shows_progress = (files or (output and not sys.stdin.isatty())) and (output or not sys.stdout.isatty())
    with stopping_promptly():
        translator = tolka.load(model, *others, **given(loading))
        with counting("Translating") if shows_progress else nullcontext() as progress:
            options = Options(
                to=to,
                source=source,
                column=column,
                new_column=new_column,
                memory=memory,
                glossary=glossary,
                review=review,
                encoding=encoding,
                reflow=reflow,
                jsonl=jsonl,
                strict=strict,
                overwrite=overwrite,
                progress=progress,
                search=given(search),
            )
            outcome = carry_out(translator, files, output, options)
    print(outcome.summary(), file=sys.stderr)
