"""`tolka corpus`: show the pairs that training would use."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tolka.cli.options import From
from tolka.cli.reading import CorpusLayout
from tolka.corpus.cleaning import Cleaner
from tolka.corpus.reading import open_corpus


def corpus(
    *data: Annotated[Path, Parameter(required=True)],
    source_language: From = None,
    target_language: Annotated[str | None, Parameter(name="--to")] = None,
    layout: CorpusLayout = None,
) -> None:
    """Print a corpus's cleaned pairs as TSV, and say what was dropped.

    Parameters
    ----------
    data
        Files of pairs (TSV, CSV, xlsx, JSON Lines, TMX, TBX, XLIFF, PO, COCO captions) or aligned text files two by
        two; plain, gzipped or in a zip.
    target_language
        The language to translate to, or its column's heading or number.
    """
    pairs = open_corpus(data, source_language, target_language, layout)
    cleaner = Cleaner()
    sys.stdout.writelines(f"{pair.source}\t{pair.target}\n" for pair in cleaner.clean(pairs))
    sys.stdout.flush()
    print(*pairs.describe(), *cleaner.report(), sep="\n", file=sys.stderr)
