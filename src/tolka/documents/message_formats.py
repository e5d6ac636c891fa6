"""The formats of a program's messages."""

from tolka.documents.interface import Format

MESSAGE_FORMATS = (
    Format("PO", (".po", ".pot"), "tolka.documents.po", keyed=True),
    Format("XLIFF", (".xlf", ".xliff", ".sdlxliff"), "tolka.documents.xliff", keyed=True),
)
