"""Which format a file has, and which names its translation may take."""

import re
from pathlib import Path

from tolka.documents.interface import Format
from tolka.documents.message_formats import MESSAGE_FORMATS
from tolka.documents.tables import TABLE_SUFFIXES
from tolka.errors import TolkaError, Unreadable
from tolka.files import is_stream, suffix_of
from tolka.text.decoding import checked_encoding, naming_errors, unpacked

HTML = Format("HTML", (".html", ".htm", ".xhtml"), "tolka.documents.html")
FORMATS = (
    HTML,
    Format("Markdown", (".md", ".markdown"), "tolka.documents.markdown"),
    Format("MDX", (".mdx",), "tolka.documents.markdown"),
    Format("DOCX", (".docx",), "tolka.documents.office.docx"),
    Format("PPTX", (".pptx",), "tolka.documents.office.pptx"),
    Format("XLSX", (".xlsx",), "tolka.documents.office.xlsx"),
    Format("ODT", (".odt",), "tolka.documents.office.odt"),
    Format("EPUB", (".epub",), "tolka.documents.office.epub"),
    Format("SRT", (".srt",), "tolka.documents.subrip"),
    Format("WebVTT", (".vtt",), "tolka.documents.webvtt"),
    *MESSAGE_FORMATS,
)
SUFFIXES = tuple(dict.fromkeys(suffix for each in FORMATS for suffix in each.suffixes))

# Suffixes that never mean plain text. Corpora use others as language codes: .ts (Tsonga), .ps (Pashto), .arb (Arabic).
_OTHER_TYPES = """pdf doc docm dot dotx rtf ods odp pages ppt pptm xls xlsm mobi idml indd tex rst adoc
ipynb json jsonl xml yaml yml toml csv tsv tmx tbx resx strings properties ass ssa sub sbv ttml eml msg mhtml
svg zip parquet"""
_COMPRESSED = (".bz2", ".xz", ".zst", ".7z", ".tar", ".tgz")
_BEGINNING = 1 << 16  # characters that show what a file holds
_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_STRUCTURED = {
    "JSON": re.compile(
        rf"""\s*+(?:(?://.*+|/\*(?s:.*?)\*/)\s*+)*+
        (?: [\[\s]*+\{{\s*+{_STRING}\s*+:\s*+(?:["\[{{\d-]|true|false|null)
          | \[\s*+\n\s*+{_STRING}\s*+[,\]] | \[\s*+{_STRING}(?:\s*+,\s*+{_STRING})++\s*+\]\s*+\Z )""",
        re.VERBOSE,
    ),
    "XML": re.compile(
        r"""\s*+(?:<!--(?s:.*?)-->\s*+)*+
        (?: <\?xml\s | <!(?i:doctype)\s | <[\w:.-]++\s[^<>]*?\bxmlns[:=]
          | <[^\W\d][\w:.-]*+(?:\s[^<>]*+)?(?<!/)>[ \t\r]*+\n(?=(?s:.*?)</)  # a tag has the first line to itself
          | <(?!(?:p|a|b|i|u|em|strong|span|li|h\d)\b)([^\W\d][\w:.-]*+)(?:\s[^<>]*+)?><(?s:.*)</\1>\s*+\Z )""",
        re.VERBOSE,
    ),
}


def format_of(path: Path, encoding: str | None = None) -> Format | None:
    """A document's format, or None for plain text. A file that is neither is refused."""
    suffix = suffix_of(path)
    if suffix in TABLE_SUFFIXES:
        raise Unreadable(f"{path} is a table. Name the column to translate with --column")
    named = [each for each in FORMATS if suffix in each.suffixes]
    if named and not any(each.recognises for each in named):
        found: Format | None = named[0]
    elif named or not _is_other_type(suffix):
        beginning = _beginning(path, encoding)
        found = next((each for each in named if not each.recognises or each.recognises(beginning)), None)
        if not found and not _is_other_type(suffix):
            refuse_structured(str(path), beginning)
            return None
    else:
        found = None
    if not found:
        what = f"this kind of {suffix[1:].upper()} file" if named else f"{suffix[1:].upper()} files"
        raise Unreadable(
            f"{path}: {what} cannot be translated. Save it as plain text or as one of {' '.join(SUFFIXES)}"
        )
    if path.suffix.lower() == ".gz":
        raise Unreadable(f"{path}: a compressed {found.name} file cannot be translated. Unpack it first")
    return found


def refuse_structured(name: str, beginning: str) -> None:
    """Translating XML or JSON as lines would rename its keys and break its syntax."""
    for kind, pattern in _STRUCTURED.items():
        if pattern.match(beginning, 0, _BEGINNING):
            raise Unreadable(
                f"{name} holds {kind}, which translating it as lines would break. "
                f"Give it as a file with its format's suffix, one of {' '.join(SUFFIXES)}"
            )


def check_output_name(output: Path, format: Format | None, jsonl: bool = False) -> None:
    """Refuse a name that promises another format than will be written. None stands for lines of text."""
    suffix = output.suffix.lower() if format else suffix_of(output)  # lines are compressed if the name asks
    if is_stream(output):  # a device or a pipe promises nothing
        return
    if format and suffix not in format.suffixes:
        raise TolkaError(f"{output}: the translation is {format.name}, so its name must end in {format.suffixes[0]}")
    is_document = any(suffix in each.suffixes and not each.recognises for each in FORMATS)
    promises_more = is_document or _is_other_type(suffix) or suffix in _COMPRESSED
    if not format and promises_more and not (jsonl and suffix == ".jsonl"):
        kind, fitting = ("JSON Lines", ".jsonl") if jsonl else ("plain text", ".txt")
        raise TolkaError(f"{output}: the translation is {kind}, not {suffix[1:].upper()}. End its name in {fitting}")


def _is_other_type(suffix: str) -> bool:
    return suffix[1:] in _OTHER_TYPES.split()


def _beginning(path: Path, encoding: str | None) -> str:
    if not path.is_file():  # a pipe can be read only once
        return ""
    with naming_errors(str(path)), path.open("rb", buffering=0) as stream:
        data = unpacked(stream).read(_BEGINNING)
    # The signs that tell are ASCII, so the file's own encoding, which its reader will report, need not be known.
    text = data.decode(checked_encoding(encoding), "ignore") if encoding else data.decode(errors="ignore")
    return text.replace("\0", "").removeprefix("\ufeff")
