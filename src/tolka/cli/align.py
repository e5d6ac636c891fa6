"""`tolka align`."""

import logging
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import tolka
from tolka.cli.options import FLATTENED, OUTPUT, Switch, given
from tolka.cli.reading import Encoding
from tolka.corpus.writing import PAIR_SUFFIXES, format_for, tmx_languages, write_pairs
from tolka.errors import TolkaError
from tolka.files import refuse_overwriting, writing
from tolka.settings import Loading

log = logging.getLogger(__name__)


def align(
    source: Path,
    target: Path,
    /,
    *,
    output: Annotated[Path | None, OUTPUT] = None,
    lines: Switch = False,
    model: str | None = None,
    source_language: Annotated[str | None, Parameter(name="--from")] = None,
    target_language: Annotated[str | None, Parameter(name="--to")] = None,
    encoding: Encoding = None,
    loading: Annotated[Loading | None, FLATTENED] = None,
) -> None:
    """Turn a document and its translation into sentence pairs, with a score each.

    Parameters
    ----------
    source
        Plain text, a document, or a folder of them.
    target
        Its translation, or a folder of files with the same names.
    output
        A TSV or TMX file. By default, TSV goes to standard output.
    lines
        Take each line as one sentence.
    model
        A model for either direction, whose translations help to tell the pairs.
    source_language
        The language of SOURCE, if its name does not tell.
    target_language
        The language of TARGET, if its name does not tell.
    """
    from tolka.projects.aligning import align_files, languages_of

    suffix = format_for(output, PAIR_SUFFIXES)
    if given(loading) and not model:
        raise TolkaError(f"--{next(iter(given(loading)))} is for --model. Give one, or leave it out.")
    translator = tolka.load(model, **given(loading)) if model else None
    read = [path for top in (source, target) for path in (top.rglob("*") if top.is_dir() else [top])]
    refuse_overwriting([output], [*read, *(file.parent for file in (translator.model.files if translator else ()))])
    languages = languages_of(source, target, (source_language, target_language), translator)
    if suffix == ".tmx":
        tmx_languages(languages)

    with writing(output) if output else nullcontext(sys.stdout.buffer) as stream:
        aligned = align_files(source, target, *languages, lines=lines, translator=translator, encoding=encoding)
        write_pairs(stream, suffix, aligned.pairs, languages)
    log.info(aligned.report())
    if aligned.faults:
        raise TolkaError("\n".join(["These files were left out:", *aligned.faults]))
