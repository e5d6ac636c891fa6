"""`tolka export`."""

import logging
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from tolka.cli.options import OUTPUT, Model, Switch
from tolka.storage import exporters
from tolka.storage.exporters.request import Precision

log = logging.getLogger(__name__)


def export(
    model: Model,
    /,
    *,
    output: Annotated[Path, OUTPUT],
    format: exporters.Format,
    source: Annotated[str | None, Parameter(name="--from")] = None,
    to: str | None = None,
    precision: Precision | None = None,
    overwrite: Switch = False,
) -> None:
    """Write a model for CTranslate2, for Argos Translate and LibreTranslate, or for transformers.

    Parameters
    ----------
    output
        A new folder or, for argos, a file like en-de.argosmodel.
    format
        The program that is to run the model.
    source
        For a model of several languages: an Argos package's source, and the other formats' default.
    to
        Likewise, the target.
    precision
        Of the weights: int8 unless given, and always float32 for huggingface.
    overwrite
        Replace an earlier export.
    """
    exporters.export(model, output, format, to=to, source=source, precision=precision, overwrite=overwrite)
    log.info(f"The export is in {output}")
