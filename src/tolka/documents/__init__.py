"""Translating whole documents, so that only their text changes."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from tolka.documents.passage import MAX_BYTES, Document, Refused, Translate, render
from tolka.errors import TolkaError, needing
from tolka.files import replacing
from tolka.text.decoding import naming_errors

__all__ = ["SUFFIXES", "Translate", "is_document", "translate_document", "translate_html"]

_MODULES = {
    "html": (".html", ".htm", ".xhtml"),
    "markdown": (".md", ".markdown"),
    "docx": (".docx",),
    "subrip": (".srt",),
    "webvtt": (".vtt",),
    "po": (".po", ".pot"),
    "xliff": (".xlf", ".xliff", ".sdlxliff"),
}
_MODULE_OF = {suffix: module for module, suffixes in _MODULES.items() for suffix in suffixes}
SUFFIXES = tuple(_MODULE_OF)

# Left out, because corpora use them as language codes: .ts (Tsonga), .ps (Pashto), .arb (Arabic), .mo (Moldavian).
_UNSUPPORTED = """pdf doc docm dot dotx rtf odt ods odp pages ppt pptx xls xlsx epub mobi idml indd tex rst adoc mdx
ipynb json jsonl xml yaml yml toml csv tsv tmx tbx resx strings properties ass ssa sub sbv ttml eml msg mhtml
svg zip"""


def is_document(path: Path) -> bool:
    """True for a supported document, False for plain text; other known types are refused by name."""
    name = path.name.lower()
    suffix = Path(name.removesuffix(".gz")).suffix
    if suffix[1:] in _UNSUPPORTED.split():
        raise TolkaError(
            f"{path}: {suffix[1:].upper()} files cannot be translated. "
            f"Save it as plain text or as one of {' '.join(SUFFIXES)}"
        )
    if suffix in SUFFIXES and name.endswith(".gz"):
        raise TolkaError(f"{path}: a compressed {suffix[1:].upper()} file cannot be translated. Unpack it first")
    return suffix in SUFFIXES


def translate_document(source: Path, output: Path, translate: Translate, target_language: str | None) -> None:
    """Write the translation of `source`, in the same format, to `output`."""
    from tolka.documents.translating import translate_passages

    if not is_document(source):
        raise TolkaError(f"{source}: not a document. Its name must end in one of {' '.join(SUFFIXES)}")
    with naming_errors(str(source)), source.open("rb"):
        size = source.stat().st_size
    if output.exists() and output.samefile(source):
        raise TolkaError(f"{output} is the input file. Give the translation another name")
    with _naming(str(source), size), replacing(output) as temporary, temporary.open("wb") as file:
        document = _read(source, target_language)
        translate_passages(document.passages, translate)
        file.write(document.save())


def translate_html(markup: str, translate: Translate) -> str:
    """Translate a page or a fragment."""
    from tolka.documents.html import escape_text, html_passage
    from tolka.documents.translating import translate_passages

    with _naming("the HTML", len(markup)):
        passage = html_passage(markup)
        translate_passages([passage], translate)
    return render(passage, escape_text)


def _read(source: Path, target_language: str | None) -> Document:
    with needing("documents", f"{source}: this format"):
        module = import_module(f"{__name__}.{_MODULE_OF[source.suffix.lower()]}")
    return module.read(source, target_language)


@contextmanager
def _naming(name: str, size: int) -> Iterator[None]:
    try:
        if size > MAX_BYTES:
            raise Refused(f"larger than the limit of {MAX_BYTES // 10**6} MB. Split it")
        yield
    except Refused as error:
        raise TolkaError(f"{name}: {error}") from error
