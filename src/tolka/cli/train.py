"""`tolka train`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import tolka
from tolka.cli import STARTED
from tolka.cli.options import FLATTENED, given
from tolka.cli.reading import CorpusLayout
from tolka.settings import TrainSettings


def train(
    *data: Annotated[Path, Parameter(required=True)],
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    source_language: Annotated[str | None, Parameter(name="--from")] = None,
    target_language: Annotated[str | None, Parameter(name="--to")] = None,
    valid: Annotated[tuple[Path, ...], Parameter(consume_multiple=False, show_default=False)] = (),
    unpaired: Annotated[tuple[Path, ...], Parameter(consume_multiple=False, show_default=False)] = (),
    init: str | None = None,
    teacher: str | None = None,
    config: Path | None = None,
    overwrite: Annotated[bool, Parameter(negative=())] = False,
    layout: CorpusLayout = None,
    settings: Annotated[TrainSettings | None, FLATTENED] = None,
) -> None:
    """Train a translator on sentence pairs. The same command continues an interrupted run.

    Parameters
    ----------
    data
        Files of pairs, or aligned text files two by two. Sources may be paths of pictures or .npy files.
    output
        The folder for the model.
    source_language
        The languages to translate from, with commas between them; or a column's heading or number.
    target_language
        The languages to translate to, likewise.
    valid
        Validation data, once for each file. Without it, some pairs are held out.
    unpaired
        Text in one of the corpus's languages that has no translation, once for each file.
    init
        A model to fine-tune.
    teacher
        A model to learn from. It translates DATA, which may then be source text alone.
    config
        A TOML file of the settings below. Options come before it.
    overwrite
        Replace the model in the output folder once the new one is finished, or a different run there at once.
    """
    tolka.train(
        data,
        output=output,
        source_language=source_language,
        target_language=target_language,
        valid=valid,
        unpaired=unpaired,
        init=init,
        teacher=teacher,
        config=config,
        overwrite=overwrite,
        started=STARTED.get(),
        **(asdict(layout) if layout else {}),
        **given(settings),
    )
