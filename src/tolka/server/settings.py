"""What `tolka serve` can be told, and its fixed limits."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from tolka.settings import Count, Positive, Settings

LOOPBACK = ("127.0.0.1", "::1", "localhost")
MOST_CHARACTERS = 100_000  # in one request
MOST_TEXTS = 1000
MOST_ALTERNATIVES = 10
MOST_IN_SENTENCE = 1000  # characters, to explain or to complete; a beam's record grows with their square
MOST_BODY_BYTES = 2_000_000  # room for the most characters, at twelve bytes of escapes each
MOST_UPLOAD_BYTES = 20_000_000
MOST_UPLOADS = 4  # at one time, since a parsed document is many times larger than its file
MOST_KEPT_BYTES = 500_000_000
BODY_SECONDS = 120
STOPPING_SECONDS = 30  # for the requests in flight, after a signal


class ServeSettings(Settings):
    host: Annotated[str, Field(min_length=1)] = "127.0.0.1"
    """The address to listen on; 127.0.0.1 unless given. One that other machines can reach needs an API key."""
    port: Annotated[int, Field(ge=0, le=65535)] = 5000
    """The port to listen on; 5000 unless given, and 0 takes any free one."""
    api_key: str | None = None
    """The key that clients must send. TOLKA_API_KEY gives it too, and keeps it out of the process list."""
    allow_origin: tuple[str, ...] = ()
    """A site whose pages may call the API, such as https://example.org; once for each."""
    glossary: tuple[Path, ...] = ()
    """A file of terms and their translations, for the languages that it names; once for each."""
    memory: tuple[Path, ...] = ()
    """A file of earlier translations, such as TMX, for the languages that it names; once for each."""
    encoding: str | None = None
    """The encoding of the glossaries and memories, such as cp1252. By default, it is detected."""
    queue: Count = 256
    """The most requests in progress; 256 unless given. Further ones are refused with status 429."""
    keep_minutes: Positive = 30
    """How long a translated file can be downloaded; 30 unless given."""
