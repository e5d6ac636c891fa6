"""Translating whole documents, so that only their text changes."""

from tolka.documents.document import (
    Document,
    Segment,
    Translate,
    read_document,
    translate_documents,
    translate_html,
)
from tolka.documents.formats import SUFFIXES, check_output_name, format_of, refuse_structured
from tolka.documents.interface import Format

__all__ = [
    "SUFFIXES",
    "Document",
    "Format",
    "Segment",
    "Translate",
    "check_output_name",
    "format_of",
    "read_document",
    "refuse_structured",
    "translate_documents",
    "translate_html",
]
