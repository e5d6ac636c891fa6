"""`tolka serve`."""

import os
from typing import Annotated

from cyclopts import Parameter

from tolka.cli.options import FLATTENED, Model, given
from tolka.errors import TolkaError, needing
from tolka.server.settings import LOOPBACK, ServeSettings
from tolka.settings import Loading


def serve(
    *models: Annotated[Model, Parameter(required=True)],
    settings: Annotated[ServeSettings | None, FLATTENED] = None,
    loading: Annotated[Loading | None, FLATTENED] = None,
) -> None:
    """Serve models through an editor in the browser, and the HTTP APIs of LibreTranslate and OPUS-CAT."""
    settings = ServeSettings.checked({"api_key": os.environ.get("TOLKA_API_KEY")} | given(settings))
    if settings.host not in LOOPBACK and not settings.api_key:
        raise TolkaError(f"Other machines could use a server on {settings.host}. Set TOLKA_API_KEY, or give --api-key.")
    if settings.encoding and not (settings.glossary or settings.memory):
        raise TolkaError("--encoding is for --glossary and --memory. Give one, or leave it out.")
    with needing("server", "The server"):
        from tolka.server.running import run
    run(models, settings, loading or Loading())
