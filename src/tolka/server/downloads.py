"""Translated files, kept in memory under unguessable names until they expire."""

import asyncio
import secrets
from pathlib import PurePath
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.responses import Response

from tolka.server.admission import busy
from tolka.server.settings import MOST_KEPT_BYTES

ENTRY_BYTES = 2000  # counted for each file, so that empty ones are bounded too


class Downloads:
    """For the event loop's thread only."""

    def __init__(self, minutes: float) -> None:
        self._seconds, self._size = 60 * minutes, 0
        self._files: dict[str, tuple[str, bytes]] = {}

    def check_room(self) -> None:
        if self._size > MOST_KEPT_BYTES:
            raise busy("translated files waiting to expire")

    def keep(self, name: str, content: bytes) -> str:
        token = secrets.token_urlsafe(24) + PurePath(name).suffix
        self._files[token] = name, content
        self._size += len(content) + ENTRY_BYTES
        asyncio.get_running_loop().call_later(self._seconds, self._forget, token)
        return token

    def _forget(self, token: str) -> None:
        self._size -= len(self._files.pop(token)[1]) + ENTRY_BYTES

    def reply(self, token: str) -> Response:
        """Always an attachment, so that an uploaded page cannot run as one of this site's."""
        if token not in self._files:
            raise HTTPException(404, "There is no such file, or it has expired. Translate it again.")
        name, content = self._files[token]
        disposition = f"attachment; filename*=utf-8''{quote(name, safe='', errors='replace')}"
        headers = {"Content-Disposition": disposition, "Cache-Control": "no-store"}
        return Response(content, headers=headers, media_type="application/octet-stream")
