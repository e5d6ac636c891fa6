"""`tolka report`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tolka.cli.options import FLATTENED, From, To, given
from tolka.cli.reading import CorpusLayout
from tolka.errors import TolkaError
from tolka.files import refuse_overwriting, replacing
from tolka.settings import Loading, SearchSettings


def report(
    *models: Annotated[str, Parameter(required=True)],
    test: Annotated[tuple[Path, ...], Parameter(consume_multiple=False)],
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    source_language: From = None,
    to: To = None,
    layout: CorpusLayout = None,
    search: Annotated[SearchSettings | None, FLATTENED] = None,
    loading: Annotated[Loading | None, FLATTENED] = None,
) -> None:
    """Write one HTML page of scores, plots and examples for a model, or for several side by side.

    Parameters
    ----------
    models
        tolka folders, Hugging Face folders or Hugging Face names. The others are tested against the first.
    test
        The test set, once for each file: a file of pairs, or two aligned text files.
    output
        The .html file to write.
    """
    refuse_overwriting([output], [*test, *models])
    if output.suffix.lower() not in (".html", ".htm") or output.is_dir():
        raise TolkaError(f"{output}: the report is a web page. Give a file name that ends in .html.")
    with replacing(output) as temporary, temporary.open("w", encoding="utf-8") as page:  # fails now, if at all
        from tolka.evaluation.report import report_html
        from tolka.evaluation.trial import run_trials

        trials = run_trials(models, test, source_language, to, layout=layout, **given(search), **given(loading))
        refuse_overwriting([output], [path for trial in trials for path in trial.inputs])  # only now are all known
        page.write(report_html(trials))
