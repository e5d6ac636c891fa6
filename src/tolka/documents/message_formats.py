"""The formats of a program's messages."""

from tolka.corpus.keyed.openings import is_android, is_json_object, is_qt
from tolka.documents.interface import Format

_MONOLINGUAL = "tolka.documents.keyed.monolingual"
MESSAGE_FORMATS = (
    Format("PO", (".po", ".pot"), "tolka.documents.keyed.po", keyed=True),
    Format("XLIFF", (".xlf", ".xliff", ".sdlxliff"), "tolka.documents.keyed.xliff", keyed=True),
    Format("Qt TS", (".ts",), "tolka.documents.keyed.qt", keyed=True, recognises=is_qt),
    Format("a string catalogue", (".xcstrings",), "tolka.documents.keyed.xcstrings", keyed=True),
    Format("JSON", (".json",), _MONOLINGUAL, keyed=True),
    Format("ARB", (".arb",), _MONOLINGUAL, keyed=True, recognises=is_json_object),
    Format("YAML", (".yml", ".yaml"), _MONOLINGUAL, keyed=True),
    Format("Android XML", (".xml",), _MONOLINGUAL, keyed=True, recognises=is_android),
    Format("Apple strings", (".strings",), _MONOLINGUAL, keyed=True),
    Format("Java properties", (".properties",), _MONOLINGUAL, keyed=True),
)
