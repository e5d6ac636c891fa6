"""Starting and stopping the server."""

import gc
import logging
import signal
import socket
import sys
from collections.abc import Sequence

import uvicorn

import tolka
from tolka.errors import TolkaError
from tolka.server.aids import read_aids
from tolka.server.app import create_app
from tolka.server.batching import Batcher
from tolka.server.detecting import Detector
from tolka.server.directions import Directions
from tolka.server.handlers import Service
from tolka.server.settings import STOPPING_SECONDS, ServeSettings
from tolka.settings import Loading

log = logging.getLogger(__name__)
MOST_NAMED = 10  # pairs


def run(models: Sequence[str], settings: ServeSettings, loading: Loading) -> None:
    """Serve until a signal comes, and then give the requests in flight some time to finish."""
    with _listen(settings.host, settings.port) as listener:
        translators = {model: tolka.load(model, **loading.given()) for model in models}
        for model, translator in translators.items():
            translator.require_text(model, "The server", "Use tolka translate")  # or clients could name its files
            translator.warm_up()
        directions = Directions(translators)
        aids = read_aids(list(directions.pairs.values()), settings.glossary, settings.memory, settings.encoding)
        batcher = Batcher(max(translator.engine.cores for translator in translators.values()))
        app = create_app(Service(directions, aids, Detector(), batcher), settings)

        gc.freeze()  # or a full collection would stop every request while it walks the libraries' objects
        logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # its warnings quote uploads
        sys.setswitchinterval(0.0005)  # a search takes the GIL often, and must not wait long on a request's text
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # uvicorn passes the signal on once it has finished
        # No access log, since a query holds text. Of uvicorn's parsers, h11 is the one that bounds headers.
        config = uvicorn.Config(
            app,
            http="h11",
            ws="none",
            lifespan="off",
            access_log=False,
            server_header=False,
            log_level="error",
            timeout_graceful_shutdown=STOPPING_SECONDS,
        )
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        log.info(f"Translating {_described(directions)} at http://{host}:{listener.getsockname()[1]}")
        uvicorn.Server(config).run([listener])


def _described(directions: Directions) -> str:
    pairs = directions.pairs.values()
    if len(pairs) > MOST_NAMED:
        pivots = ", ".join(dict.fromkeys(each.pivot for each in pairs if each.pivot))
        return f"between {len(directions.codes)} languages" + (f", partly through {pivots}," if pivots else "")
    return ", ".join(" to ".join(each.pair) + (f" through {each.pivot}" if each.pivot else "") for each in pairs)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise TolkaError(f"Cannot listen: {error.strerror}. Give another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply's body waits 40 ms behind its head
    return listener
