"""Text as such: bytes, languages, scripts and tokens."""

from typing import Literal

Medium = Literal["text", "pictures", "vectors"]
