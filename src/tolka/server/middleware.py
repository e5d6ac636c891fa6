"""Turning failures into LibreTranslate's errors, and counting every reply."""

import logging
import time
import traceback

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tolka.errors import TolkaError
from tolka.server.metrics import REQUESTS, SECONDS

log = logging.getLogger(__name__)
CLIENT_LEFT = 499  # nginx's status; only the metrics see it


async def error_reply(request: Request, error: Exception) -> JSONResponse:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, TolkaError):
        return JSONResponse({"error": str(error)}, 400)
    if isinstance(error, ClientDisconnect):
        return JSONResponse({"error": "The connection was closed."}, CLIENT_LEFT)
    # An exception's message may quote a user's text, so only its type and place are logged.
    log.error("".join([f"A request failed with {type(error).__name__}:\n", *traceback.format_tb(error.__traceback__)]))
    return JSONResponse({"error": "The server failed. Its log says where."}, 500)


class Outcomes:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def counted(message: Message) -> None:
            if message["type"] == "http.response.start":
                route = getattr(scope.get("route"), "path", "other")
                REQUESTS.labels(route, message["status"]).inc()
                SECONDS.labels(route).observe(time.perf_counter() - started)
            await send(message)

        try:
            await self.app(scope, receive, counted)
        except Exception as error:
            reply = await error_reply(Request(scope), error)
            await reply(scope, receive, counted)
