"""`tolka corpus`: show the pairs that training would use, and find the doubtful ones."""

import sys
from collections import Counter
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

from cyclopts import Parameter

import tolka
from tolka.cli.options import FLATTENED, From, given
from tolka.cli.reading import CorpusLayout
from tolka.corpus.cleaning import Cleaner
from tolka.corpus.reading import Corpus, open_corpus
from tolka.corpus.writing import TABLE_SUFFIXES, format_for, write_table
from tolka.errors import TolkaError
from tolka.files import refuse_overwriting, writing
from tolka.settings import Loading

if TYPE_CHECKING:
    from tolka.corpus.suspects.meaning import Scorer


def corpus(
    *data: Annotated[Path, Parameter(required=True)],
    source_language: From = None,
    target_language: Annotated[str | None, Parameter(name="--to")] = None,
    suspects: Path | None = None,
    model: str | None = None,
    layout: CorpusLayout = None,
    loading: Annotated[Loading | None, FLATTENED] = None,
) -> None:
    """Print a corpus's cleaned pairs as TSV, and say what was dropped.

    Parameters
    ----------
    data
        Files of pairs (TSV, CSV, xlsx, JSON Lines, TMX, TBX, XLIFF, PO, COCO captions) or aligned text files two by
        two; plain, gzipped or in a zip.
    target_language
        The language to translate to, or its column's heading or number.
    suspects
        Also write the doubtful pairs, worst first, to this TSV, CSV or xlsx file.
    model
        A model of the corpus's direction, whose scores help to find the doubtful pairs.
    """
    if (model and not suspects) or (given(loading) and not model):
        raise TolkaError("A model and its options are for finding doubtful pairs. Give --suspects FILE and --model.")
    pairs = open_corpus(data, source_language, target_language, layout)
    found = []
    if suspects:
        suffix = format_for(suspects, TABLE_SUFFIXES)
        if pairs.medium != "text":
            raise TolkaError(f"--suspects compares two texts, and the sources are {pairs.medium}. Leave it out.")
        refuse_overwriting([suspects], data)
        scorer = None
        if model:
            translator = tolka.load(model, **given(loading))
            translator.require_text(model, "--suspects", "Leave out --model")
            refuse_overwriting([suspects], [file.parent for file in translator.model.files])
            source, target = pairs.languages_as_asked(source_language, target_language)
            translator.model.direction(target, source)
            scorer = partial(translator.score, to=target, source=source)
        with writing(suspects) as stream:
            found.append(f"{suspects}: {_write_suspects(stream, suffix, pairs, scorer)}")
    cleaner = Cleaner()
    sys.stdout.writelines(f"{pair.source}\t{pair.target}\n" for pair in cleaner.clean(pairs))
    sys.stdout.flush()
    print(*pairs.describe(), *cleaner.report(), *found, sep="\n", file=sys.stderr)


def _write_suspects(stream: IO[bytes], suffix: str, pairs: Corpus, scorer: "Scorer | None") -> str:
    """Returns a summary."""
    from tolka.corpus.suspects import find_suspects

    found = find_suspects(pairs, scorer)
    rows = ((pair.line, reason, round(doubt, 3), pair.source, pair.target, pair.file) for pair, reason, doubt in found)
    write_table(stream, suffix, ("line", "reason", "doubt", "source", "target", "file"), rows)
    counts = ", ".join(f"{count:,} {reason}" for reason, count in Counter(each.reason for each in found).most_common())
    return f"{len(found):,} doubtful ({counts})" if found else "no pair is doubtful"
