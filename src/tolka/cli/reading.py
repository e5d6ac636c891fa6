"""Options that say how the user's files are saved."""

from typing import Annotated

from cyclopts import Parameter

from tolka.cli.options import FLATTENED
from tolka.corpus.files import Layout

Encoding = Annotated[
    str | None, Parameter(help="The encoding of the text files, such as cp1252. By default, it is detected.")
]
CorpusLayout = Annotated[Layout | None, FLATTENED]  # --encoding, --separator and --header
