"""The routes: LibreTranslate's, OPUS-CAT's, the page with those that it uses, and those for monitoring."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import FileResponse
from starlette.routing import Route
from starlette.staticfiles import StaticFiles

from tolka import __version__
from tolka.server import messages, opuscat
from tolka.server.admission import Admission, Result
from tolka.server.downloads import Downloads
from tolka.server.handlers import Handler, Service
from tolka.server.middleware import Outcomes, Shortcut, error_reply
from tolka.server.pacing import Pace, Turns
from tolka.server.reading import Fields, documented, read
from tolka.server.settings import MOST_CHARACTERS, MOST_UPLOADS, ServeSettings
from tolka.server.uploads import FILE_SUFFIXES
from tolka.text.languages import language_name
from tolka.translation.flags import MEANINGS
from tolka.translation.result import Translation

PAGE = Path(__file__).with_name("page")
PAGE_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'"}
NO_TELEMETRY = {"tracing": False, "metrics": False, "logs": False}  # FastAPI's would record queries, which hold text


class _Desk:
    """Takes a request from its arrival to its handler's result."""

    def __init__(self, service: Service, settings: ServeSettings) -> None:
        self.service, self.settings, self._turns = service, settings, Turns()
        self._texts, self._uploads = Admission(settings.queue, "requests"), Admission(MOST_UPLOADS, "files")

    async def answer(self, request: Request, kind: type[Fields], work: Callable[[Handler, Fields], Result]) -> Result:
        asked = await read(request, kind, self.settings.api_key)
        handler = Handler(self.service, Pace(self._turns, asked.size))
        admission = self._uploads if kind is messages.FileRequest else self._texts
        return await admission.run(request, handler.pace, lambda: work(handler, asked))


def create_app(service: Service, settings: ServeSettings) -> FastAPI:
    errors = {"4XX": {"model": messages.Error, "description": "Refused"}}
    app = FastAPIOffline(title="tolka", version=__version__, redoc_url=None, responses=errors, telemetry=NO_TELEMETRY)
    app.add_exception_handler(HTTPException, error_reply)
    desk = _Desk(service, settings)
    _add_libretranslate(app, desk)
    _add_opus_cat(app, desk)
    _add_editor(app, desk)
    busiest = next(each for each in app.routes if isinstance(each, Route) and each.path == "/translate")
    app.add_middleware(Shortcut, route=busiest)
    app.add_middleware(Outcomes)
    if settings.allow_origin:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.allow_origin,
            allow_methods=["GET", "POST"],
            allow_headers=["Authorization"],
        )
    if not settings.api_key:  # or any site could reach the server by pointing its own name at 127.0.0.1
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "[::1]", "localhost"])

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return app


def _add_libretranslate(app: FastAPI, desk: _Desk) -> None:
    downloads, served = Downloads(desk.settings.keep_minutes), desk.service.directions.languages()

    @app.post("/translate", openapi_extra=documented(messages.TranslateRequest), response_model=messages.Translated)
    async def translate(request: Request) -> Response:
        """Translate a text or a list of texts."""
        reply = await desk.answer(request, messages.TranslateRequest, Handler.translate)
        return Response(reply.model_dump_json(exclude_none=True), media_type="application/json")

    @app.post("/detect", openapi_extra=documented(messages.DetectRequest))
    async def detect(request: Request) -> list[messages.Detection]:
        """Tell which of the served languages each text is in."""
        return await desk.answer(request, messages.DetectRequest, Handler.detect)

    @app.post("/translate_file", openapi_extra=documented(messages.FileRequest))
    async def translate_file(request: Request) -> messages.TranslatedFile:
        """Translate a document, and give the address of the result."""
        downloads.check_room()
        name, content, tally, untranslated = await desk.answer(request, messages.FileRequest, Handler.translate_file)
        return messages.TranslatedFile(
            translated_file_url=str(request.url_for("download_file", token=downloads.keep(name, content))),
            file_name=name,
            sentences=tally.sentences,
            flagged=tally.flagged,
            flags=tally.counts,
            untranslated=untranslated,
        )

    @app.get("/download_file/{token}", response_class=Response)
    async def download_file(token: str) -> Response:
        return downloads.reply(token)

    @app.post("/suggest", include_in_schema=False)
    async def suggest() -> None:
        raise HTTPException(403, "This server takes no suggestions.")

    @app.get("/languages", response_model_exclude_none=True)
    async def languages() -> list[messages.Language]:
        return served

    @app.get("/frontend/settings", response_model_exclude_none=True)
    async def frontend_settings() -> messages.FrontendSettings:
        return messages.FrontendSettings(
            char_limit=MOST_CHARACTERS,
            key_required=bool(desk.settings.api_key),
            api_keys=bool(desk.settings.api_key),
            supported_files_format=list(FILE_SUFFIXES),
            language={"source": served[0], "target": next(each for each in served if each.code in served[0].targets)},
            flags=MEANINGS,
        )


def _add_opus_cat(app: FastAPI, desk: _Desk) -> None:
    async def find(request: Request) -> tuple[str, str]:
        opuscat.refuse_other_sites(request.headers, desk.settings.allow_origin)
        asked = await read(request, opuscat.PairQuery, desk.settings.api_key)
        return desk.service.directions.find(asked.source, asked.target).pair

    async def translate_json(request: Request) -> dict[str, Any]:
        """Translate `input` from `srcLangCode` to `trgLangCode`."""
        opuscat.refuse_other_sites(request.headers, desk.settings.allow_origin)
        return await desk.answer(request, opuscat.TranslateQuery, Handler.translate_json)

    async def list_supported_language_pairs(request: Request) -> list[str]:
        opuscat.refuse_other_sites(request.headers, desk.settings.allow_origin)
        await read(request, messages.Keyed, desk.settings.api_key)
        # The plug-ins cut a pair at its hyphen, so each side is a bare language.
        bare = ("-".join(code.partition("-")[0] for code in pair) for pair in desk.service.directions.pairs)
        return list(dict.fromkeys(bare))

    async def get_language_pair_model_tags(request: Request) -> list[str]:
        """None, since each pair has one model."""
        await find(request)
        return []

    async def check_model_status(request: Request) -> str:
        source, target = await find(request)
        return f"tolka translates from {language_name(source)} to {language_name(target)}."

    for endpoint in translate_json, list_supported_language_pairs, get_language_pair_model_tags, check_model_status:
        for prefix in opuscat.PREFIXES:
            path = f"{prefix}/{endpoint.__name__.title().replace('_', '')}"
            app.add_api_route(path, endpoint, include_in_schema=prefix == opuscat.PREFIXES[0])


def _add_editor(app: FastAPI, desk: _Desk) -> None:
    @app.post("/sentences", openapi_extra=documented(messages.SentencesRequest))
    async def sentences(request: Request) -> list[str] | list[list[str]]:
        """Cut a text into its sentences, each with the space after it."""
        return await desk.answer(request, messages.SentencesRequest, Handler.sentences)

    @app.post("/align", openapi_extra=documented(messages.AlignRequest))
    async def align(request: Request) -> Translation | list[Translation]:
        """Translate, with sentences' flags and tokens' sources and log-probabilities. Spans count code points."""
        return await desk.answer(request, messages.AlignRequest, Handler.align)

    @app.post("/words", openapi_extra=documented(messages.SentenceRequest))
    async def words(request: Request) -> list[messages.Word]:
        """The likeliest words after `prefix`, in the translation of one sentence."""
        return await desk.answer(request, messages.SentenceRequest, Handler.words)

    @app.post("/explain", openapi_extra=documented(messages.ExplainRequest))
    async def explain(request: Request) -> messages.Explained:
        """Translate one sentence, and give the alignment of its words and each step of the beam."""
        return await desk.answer(request, messages.ExplainRequest, Handler.explain)

    @app.post("/corrections", openapi_extra=documented(messages.CorrectionsRequest), response_class=Response)
    async def corrections(request: Request) -> Response:
        """Give pairs of sentences back as a TMX or TSV file. Nothing is kept."""
        content = await desk.answer(request, messages.CorrectionsRequest, Handler.corrections)
        return Response(content, media_type="application/octet-stream")

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html", headers=PAGE_POLICY)

    app.mount("/page", StaticFiles(directory=PAGE))
