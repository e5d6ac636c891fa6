"""`tolka rescore`."""

from pathlib import Path
from typing import Annotated

import tolka
from tolka.cli.options import FLATTENED, From, Model, To, With, given
from tolka.cli.reading import Encoding
from tolka.settings import Loading
from tolka.text.decoding import read_lines


def rescore(
    model: Model,
    source: Path,
    n_best: Path,
    /,
    *,
    weight: float = 0.5,
    source_language: From = None,
    to: To = None,
    others: With = (),
    encoding: Encoding = None,
    loading: Annotated[Loading | None, FLATTENED] = None,
) -> None:
    """Rerank a Moses n-best list by a mix of its scores and the model's.

    Parameters
    ----------
    source
        The source sentences, one a line.
    n_best
        The list, as `number ||| hypothesis ||| features ||| total`.
    weight
        The model's share of the new total, from 0 to 1.
    """
    from tolka.translation import rescoring

    sources = list(read_lines(source, encoding))
    translator = tolka.load(model, *others, **given(loading))
    for entry in rescoring.rescore(translator, sources, n_best, weight, to, source_language, encoding):
        print(entry)
