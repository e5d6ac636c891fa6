"""`tolka score`."""

import itertools
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import tolka
from tolka.cli.options import FLATTENED, From, Model, To, With, given
from tolka.corpus.reading import open_corpus
from tolka.errors import TolkaError
from tolka.settings import Loading


def score(
    model: Model,
    /,
    *data: Annotated[Path, Parameter(required=True)],
    source_language: From = None,
    to: To = None,
    others: With = (),
    loading: Annotated[Loading | None, FLATTENED] = None,
) -> None:
    """Print the log-probability of each pair's translation, one a line.

    Parameters
    ----------
    data
        Files of pairs, or aligned text files two by two. Nothing is dropped.
    """
    translator = tolka.load(model, *others, **given(loading))
    only = translator.target_languages[0] if len(translator.target_languages) == 1 else None
    corpus = open_corpus(data, source_language or translator.source_language, to or only)
    if corpus.medium != translator.vocabulary.medium:
        raise TolkaError(f"{model} reads {translator.vocabulary.medium}, and the sources are {corpus.medium}.")
    # Aligned files keep their blank lines, so that the scores align with them too.
    pairs = (pair for pair in corpus if len(data) > 1 or not pair.is_empty_row)
    while chunk := list(itertools.islice(pairs, translator.SCORED_TOGETHER)):
        for value in translator.score([pair[:2] for pair in chunk], corpus.target_language):
            print(f"{value:.4f}")
