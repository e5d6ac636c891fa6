"""`tolka score`."""

import itertools
import logging
import math
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import tolka
from tolka.cli.options import FLATTENED, From, Model, To, With, given
from tolka.cli.reading import CorpusLayout
from tolka.corpus.reading import open_corpus
from tolka.errors import TolkaError
from tolka.settings import Loading

log = logging.getLogger(__name__)


def score(
    model: Model,
    /,
    *data: Annotated[Path, Parameter(required=True)],
    source_language: From = None,
    to: To = None,
    others: With = (),
    layout: CorpusLayout = None,
    loading: Annotated[Loading | None, FLATTENED] = None,
) -> None:
    """Print the log-probability of each pair's translation: a line for each row, with nan where it has none.

    Parameters
    ----------
    data
        Files of pairs, or aligned text files two by two.
    """
    translator = tolka.load(model, *others, **given(loading))
    only = translator.target_languages[0] if len(translator.target_languages) == 1 else None
    corpus = open_corpus(data, source_language or translator.source_language, to or only, layout)
    if corpus.medium != translator.vocabulary.medium:
        raise TolkaError(f"{model} reads {translator.vocabulary.medium}, and the sources are {corpus.medium}.")
    log.info("\n".join(corpus.describe()))
    source, target = corpus.languages_as_asked(source_language, to)
    pairs, unscored, first_unscored = iter(corpus), 0, ""
    while chunk := list(itertools.islice(pairs, translator.SCORED_TOGETHER)):
        for pair, value in zip(chunk, translator.score([pair[:2] for pair in chunk], target, source), strict=True):
            print(f"{value:.4f}")
            if math.isnan(value):
                unscored, first_unscored = unscored + 1, first_unscored or f"{pair.file}, line {pair.line}"
    if unscored:
        log.warning(
            f"Rows with nan, for a blank side, a stray separator or too many tokens: {unscored:,} "
            f"(the first is {first_unscored})"
        )
