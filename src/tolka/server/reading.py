"""A request's fields, whether they come as JSON, as a form or in the query."""

import asyncio
import secrets
from collections.abc import Sequence
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from pydantic import ValidationError
from pydantic_core import ErrorDetails, from_json
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.types import Message

from tolka.errors import TolkaError
from tolka.server.messages import FileRequest, Keyed
from tolka.server.settings import BODY_SECONDS, MOST_BODY_BYTES, MOST_UPLOAD_BYTES

Fields = TypeVar("Fields", bound=Keyed)
JSON, FORM, MULTIPART = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"
MOST_FIELDS = 32


def documented(kind: type[Keyed]) -> dict[str, Any]:
    """The OpenAPI description of a body that `read` takes."""
    types = [MULTIPART] if kind is FileRequest else [JSON, FORM, MULTIPART]
    return {
        "requestBody": {"required": True, "content": {each: {"schema": kind.model_json_schema()} for each in types}}
    }


async def read(request: Request, kind: type[Fields], key: str | None) -> Fields:
    """Check the key and then the fields. One that is null or empty counts as left out."""
    try:
        async with asyncio.timeout(BODY_SECONDS):
            body = await _body(_limited(request, MOST_UPLOAD_BYTES if kind is FileRequest else MOST_BODY_BYTES))
        fields = _decoded(request.scope["query_string"]) | body
    except TimeoutError:
        raise HTTPException(408, f"The request took more than {BODY_SECONDS} seconds to arrive.") from None
    except ValueError as error:
        raise TolkaError(f"The request cannot be read: {error}.") from None
    fields = {name: value for name, value in fields.items() if value not in (None, "")}
    if key:
        _check_key(request, fields, key)
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise TolkaError(_in_words(error.errors()[0])) from None


def _check_key(request: Request, fields: dict[str, Any], key: str) -> None:
    """`tokenCode` is OPUS-CAT's name for it. A proxy can add the header for a client that cannot send a key."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    bearer = token.encode("latin-1").decode(errors="replace") if scheme.lower() == "bearer" else None
    given = [each for each in (fields.get("api_key"), fields.get("tokenCode"), bearer) if each is not None]
    if not given:
        raise TolkaError("This server needs a key. Send it as 'api_key'.")
    if not any(secrets.compare_digest(ascii(each), ascii(key)) for each in given):
        raise HTTPException(403, "The API key is wrong.")


def _in_words(problem: ErrorDetails) -> str:
    if problem["type"] == "value_error":  # one of our own
        return f"{problem['ctx']['error']}."
    field = problem["loc"][0]
    if problem["type"] == "missing" and len(problem["loc"]) == 1:
        return f"'{field}' is missing or empty."
    if problem["type"] == "string_pattern_mismatch":
        return f"'{field}' is not the code of a language. /languages lists them."
    return f"'{field}': {problem['msg']}."


def _limited(request: Request, most: int) -> Request:
    """Starlette's own limit replies in plain text, where clients expect an error in JSON."""
    size = 0

    def check(size: int) -> None:
        if size > most:
            raise HTTPException(413, f"The request is larger than the limit of {most // 10**6} MB.")

    async def receive() -> Message:
        nonlocal size
        message = await request.receive()
        size += len(message.get("body", b""))
        check(size)
        return message

    check(int(request.headers.get("content-length", 0)))
    return Request(request.scope, receive)


async def _body(request: Request) -> dict[str, Any]:
    media_type = request.headers.get("content-type", FORM).partition(";")[0].strip().lower()
    if media_type == MULTIPART:
        form = await request.form(max_files=1, max_fields=MOST_FIELDS)
        return _each_once(form.multi_items())
    body = await request.body()
    if media_type == FORM or not body:
        return _decoded(body)
    fields = from_json(body)
    if not isinstance(fields, dict):
        raise ValueError("its JSON is not an object")
    return fields


def _decoded(form: bytes) -> dict[str, Any]:
    """Starlette would read unescaped UTF-8, which `curl -d` sends, as Latin-1."""
    return _each_once(parse_qsl(form.decode(), errors="strict", max_num_fields=MOST_FIELDS))


def _each_once(pairs: Sequence[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise ValueError("a field is given twice, and a list needs JSON")
    return fields
