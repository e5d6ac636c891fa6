"""The requests and replies. Those that LibreTranslate has are under its names."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema, model_validator
from pydantic.alias_generators import to_camel
from starlette.datastructures import UploadFile

from tolka.evaluation.explaining import Option
from tolka.server.settings import MOST_ALTERNATIVES, MOST_CHARACTERS, MOST_IN_SENTENCE, MOST_TEXTS

LINE_SIZE = 50  # characters that cost as much as beginning a line does


def _within_limits(q: Any) -> Any:
    """Said here, since a union's own errors speak of whichever member comes first."""
    texts = q if isinstance(q, list) else [q]
    if not 0 < len(texts) <= MOST_TEXTS or not all(isinstance(text, str) for text in texts):
        raise ValueError(f"Give a text, or a list of 1 to {MOST_TEXTS:,} texts, as 'q'")
    if sum(map(len, texts)) > MOST_CHARACTERS:
        raise ValueError(
            f"The text is over the limit of {MOST_CHARACTERS:,} characters. Send it in parts, or as a file"
        )
    return q


def _one_sentence(text: Any) -> Any:
    if isinstance(text, str) and len(text) > MOST_IN_SENTENCE:
        raise ValueError(f"This works for a sentence of up to {MOST_IN_SENTENCE:,} characters. Split this one")
    return text


Code = Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,35}$", description="A code from /languages.")]
Text = Annotated[str, BeforeValidator(_within_limits)]
Sentence = Annotated[str, BeforeValidator(_one_sentence)]
Prefix = Annotated[Sentence, Field(description="What the translation must begin with.")]
Alternatives = Annotated[int, Field(ge=0, le=MOST_ALTERNATIVES)]


class Keyed(BaseModel):
    api_key: str | None = None

    @property
    def size(self) -> int:
        """About as many characters as its work in Python costs."""
        return 0


class Directed(Keyed):
    source: Annotated[Code, Field(description="A code from /languages, or auto.")]
    target: Code


class _Texts(Keyed):
    q: Annotated[str | list[str], BeforeValidator(_within_limits)]

    @property
    def texts(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q

    @property
    def size(self) -> int:
        return sum(len(text) + LINE_SIZE * (1 + text.count("\n")) for text in self.texts)


class DetectRequest(_Texts):
    pass


class SentencesRequest(_Texts, Directed):
    pass


class TranslateRequest(_Texts, Directed):
    format: Literal["text", "html"] = "text"
    alternatives: Alternatives = 0


class AlignRequest(_Texts, Directed):
    alternatives: Alternatives = 0
    prefix: Prefix = ""

    @model_validator(mode="after")
    def _prefix_of_one_text(self) -> Self:
        if self.prefix and len(self.texts) > 1:
            raise ValueError("A prefix begins one translation. Give one text as 'q'")
        return self


class SentenceRequest(Directed):
    q: Sentence
    prefix: Prefix = ""


class ExplainRequest(SentenceRequest):
    @property
    def size(self) -> int:
        return 10 * len(self.q)  # every candidate of every step is written out


class CorrectionsRequest(Directed):
    pairs: list[tuple[str, str]]
    format: Literal["tmx", "tsv"]

    @property
    def size(self) -> int:
        return LINE_SIZE * len(self.pairs)


class FileRequest(Directed):
    model_config = ConfigDict(arbitrary_types_allowed=True)
    file: Annotated[UploadFile, WithJsonSchema({"type": "string", "format": "binary"})]

    @property
    def size(self) -> int:
        return MOST_CHARACTERS  # it comes a part at a time


class Reply(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True, serialize_by_alias=True)


class Error(Reply):
    error: str


class Detection(Reply):
    confidence: float  # from 0 to 100
    language: str


class Language(Reply):
    code: str
    name: str
    targets: list[str]
    pivots: dict[str, str] | None = None  # each target that is reached through a third language, with that language


class Translated(Reply):
    translated_text: str | list[str]
    flags: list[str] | list[list[str]]
    confidence: float | list[float]  # from 0 to 1
    detected_language: Detection | list[Detection] | None = None
    target_language: str | list[str] | None = None  # if it is not the variety that was asked for
    alternatives: list[str] | list[list[str]] | None = None


class TranslatedFile(Reply):
    translated_file_url: str
    file_name: str
    sentences: int
    flagged: int  # of the sentences
    flags: dict[str, int]  # the sentences with each
    untranslated: list[str]  # the parts that were left as they are


class FrontendSettings(Reply):
    char_limit: int
    key_required: bool
    api_keys: bool
    suggestions: bool = False
    frontend_timeout: int = 200  # milliseconds that a page waits after the last key
    files_translation: bool = True
    supported_files_format: list[str]
    language: dict[Literal["source", "target"], Language]
    flags: dict[str, str]  # what each means


class Word(Reply):
    text: str
    probability: float


class Explained(Reply):
    translation: str
    read: str  # by the model, with its stand-ins
    steps: list[list[Option]]
    alignment: tuple[list[str], list[str], list[list[float]]] | None  # source words, target words, a row for each
