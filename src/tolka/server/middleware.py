"""Turning failures into LibreTranslate's errors, counting every reply, and a short way to the busiest route."""

import asyncio
import logging
import time

from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tolka.errors import TolkaError
from tolka.server.isolating import ChildFailed, type_and_place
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
    log.error(f"A request failed with {error if isinstance(error, ChildFailed) else type_and_place(error)}")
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
        except asyncio.CancelledError:  # the server is stopping, and has waited long enough
            await JSONResponse({"error": "The server is stopping. Try again."}, 503)(scope, receive, counted)
        except Exception as error:
            reply = await error_reply(Request(scope), error)
            await reply(scope, receive, counted)


class Shortcut:
    """Calls one POST route's endpoint directly: FastAPI's way there would be a third of a request's cost."""

    def __init__(self, app: ASGIApp, route: Route) -> None:
        self.app, self.route = app, route

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] != self.route.path or scope["method"] != "POST":
            return await self.app(scope, receive, send)
        scope["route"] = self.route
        reply = await self.route.endpoint(Request(scope, receive))
        await reply(scope, receive, send)
