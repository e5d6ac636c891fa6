"""The routes: LibreTranslate's, the page with the two that it uses, and those for monitoring."""

from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.responses import FileResponse
from starlette.staticfiles import StaticFiles

from tolka.server import messages
from tolka.server.admission import Admission, Result
from tolka.server.batching import Batcher
from tolka.server.directions import Directions
from tolka.server.downloads import Downloads
from tolka.server.handlers import FILE_SUFFIXES, Work
from tolka.server.middleware import Outcomes, error_reply
from tolka.server.reading import Fields, documented, read
from tolka.server.settings import MOST_CHARACTERS, MOST_UPLOADS, ServeSettings
from tolka.translation.result import Translation

PAGE = Path(__file__).with_name("page")
PAGE_POLICY = {"Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'"}


def create_app(directions: Directions, batcher: Batcher, settings: ServeSettings) -> FastAPI:
    errors = {"4XX": {"model": messages.Error, "description": "Refused"}}
    app = FastAPIOffline(title="tolka", version=version("tolka"), redoc_url=None, responses=errors)
    app.add_exception_handler(HTTPException, error_reply)
    app.add_middleware(Outcomes)
    if settings.allow_origin:
        app.add_middleware(CORSMiddleware, allow_origins=settings.allow_origin, allow_methods=["GET", "POST"])
    if not settings.api_key:  # or any site could reach the server by pointing its own name at 127.0.0.1
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "[::1]", "localhost"])

    texts, uploads = Admission(settings.queue, "requests"), Admission(MOST_UPLOADS, "files")
    downloads, served = Downloads(settings.keep_minutes), directions.languages()

    async def answer(
        request: Request, kind: type[Fields], work: Callable[[Work, Fields], Result], admission: Admission = texts
    ) -> Result:
        asked = await read(request, kind, settings.api_key)
        return await admission.run(request, lambda abandoned: work(Work(directions, batcher, abandoned), asked))

    @app.post("/translate", openapi_extra=documented(messages.TranslateRequest), response_model_exclude_none=True)
    async def translate(request: Request) -> messages.Translated:
        """Translate a text or a list of texts."""
        return await answer(request, messages.TranslateRequest, Work.translate)

    @app.post("/detect", openapi_extra=documented(messages.DetectRequest))
    async def detect(request: Request) -> list[messages.Detection]:
        """Tell the language of a text."""
        return await answer(request, messages.DetectRequest, lambda _, asked: [directions.detect(asked.q)])

    @app.post("/translate_file", openapi_extra=documented(messages.FileRequest))
    async def translate_file(request: Request) -> messages.TranslatedFile:
        """Translate a document, and give the address of the result."""
        downloads.check_room()
        token = downloads.keep(*await answer(request, messages.FileRequest, Work.translate_file, uploads))
        return messages.TranslatedFile(translated_file_url=str(request.url_for("download_file", token=token)))

    @app.get("/download_file/{token}", response_class=Response)
    async def download_file(token: str) -> Response:
        return downloads.reply(token)

    @app.post("/align", openapi_extra=documented(messages.AlignRequest))
    async def align(request: Request) -> Translation:
        """Translate a text, with each token's span, source span and log-probability. Spans count code points."""
        return await answer(request, messages.AlignRequest, Work.align)

    @app.post("/explain", openapi_extra=documented(messages.ExplainRequest))
    async def explain(request: Request) -> messages.Explained:
        """Search one sentence without safeguards, and give the alignment of its words and each step of the beam."""
        return await answer(request, messages.ExplainRequest, Work.explain)

    @app.get("/languages")
    async def languages() -> list[messages.Language]:
        return served

    @app.get("/frontend/settings")
    async def frontend_settings() -> messages.FrontendSettings:
        return messages.FrontendSettings(
            char_limit=MOST_CHARACTERS,
            key_required=bool(settings.api_key),
            files_translation=True,
            supported_files_format=list(FILE_SUFFIXES),
            language={"source": served[0], "target": next(each for each in served if each.code in served[0].targets)},
        )

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(PAGE / "index.html", headers=PAGE_POLICY)

    app.mount("/page", StaticFiles(directory=PAGE))
    return app
