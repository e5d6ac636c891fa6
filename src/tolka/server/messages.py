"""The requests and replies, under LibreTranslate's names."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, WithJsonSchema, field_validator
from pydantic.alias_generators import to_camel
from starlette.datastructures import UploadFile

from tolka.evaluation.explaining import Option
from tolka.server.settings import MOST_ALTERNATIVES, MOST_CHARACTERS, MOST_EXPLAINED, MOST_TEXTS

Code = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,35}$", description="A code from /languages.")]
Text = Annotated[str, Field(max_length=MOST_CHARACTERS)]
Alternatives = Annotated[int, Field(ge=0, le=MOST_ALTERNATIVES)]


class Keyed(BaseModel):
    api_key: str | None = None


class Directed(Keyed):
    source: Annotated[Code, Field(description="A code from /languages, or auto.")]
    target: Code


class DetectRequest(Keyed):
    q: Text


class TranslateRequest(Directed):
    q: Text | Annotated[list[Text], Field(min_length=1, max_length=MOST_TEXTS)]
    format: Literal["text", "html"] = "text"
    alternatives: Alternatives = 0

    @field_validator("q", mode="before")
    @classmethod
    def _within_limits(cls, q: Any) -> Any:
        """Said here, since a union's own errors speak of whichever member comes first."""
        texts = q if isinstance(q, list) else [q]
        if not 0 < len(texts) <= MOST_TEXTS or not all(isinstance(text, str) for text in texts):
            raise ValueError(f"give a text, or a list of 1 to {MOST_TEXTS:,} texts")
        if sum(map(len, texts)) > MOST_CHARACTERS:
            raise ValueError(f"more than the limit of {MOST_CHARACTERS:,} characters")
        return q


class FileRequest(Directed):
    model_config = ConfigDict(arbitrary_types_allowed=True)
    file: Annotated[UploadFile, WithJsonSchema({"type": "string", "format": "binary"})]


class AlignRequest(Directed):
    q: Text
    alternatives: Alternatives = 0


class ExplainRequest(Directed):
    q: Annotated[str, Field(max_length=MOST_EXPLAINED)]


class Reply(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


class Error(Reply):
    error: str


class Detection(Reply):
    confidence: float  # from 0 to 100
    language: str


class Language(Reply):
    code: str
    name: str
    targets: list[str]


class Translated(Reply):
    translated_text: str | list[str]
    detected_language: Detection | list[Detection] | None = None
    alternatives: list[str] | list[list[str]] | None = None


class TranslatedFile(Reply):
    translated_file_url: str


class FrontendSettings(Reply):
    char_limit: int
    key_required: bool
    files_translation: bool
    supported_files_format: list[str]
    language: dict[Literal["source", "target"], Language]


class Explained(Reply):
    translation: str
    steps: list[list[Option]]
    alignment: tuple[list[str], list[str], list[list[float]]] | None  # source words, target words, a row for each
