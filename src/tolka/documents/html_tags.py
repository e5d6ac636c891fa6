"""A start tag's attributes: which hold prose, and changing one without respelling the others."""

import html
import re
from collections.abc import Iterator

from tolka.documents.passage import Fragment, Passage, Role
from tolka.documents.templates import TEMPLATE_TAG

_PROSE_ATTRIBUTES = frozenset(["alt", "title", "placeholder", "label", "aria-label", "aria-description"])
_PROSE_META = {"description", "keywords", "og:title", "og:description", "twitter:title", "twitter:description"}
_ATTRIBUTE = re.compile(r"""([^\s/>=]+)(?:\s*=\s*("[^"]*"|'[^']*'|[^\s>]*))?""")
_COMPUTED = re.compile(rf"\A\{{|<[?%]|{TEMPLATE_TAG}")  # a value that is code, or holds some


class StartTag:
    def __init__(self, name: str, spelling: str, attributes: list[tuple[str, str | None]] | None = None) -> None:
        self.name, self.spelling = name, spelling
        if attributes is None:
            attributes = [(match[1].lower(), (match[2] or "").strip("\"'")) for match in self._attributes()]
        self.values = {attribute: (value or "").lower() for attribute, value in attributes}

    def declines_translation(self) -> bool:
        return self.values.get("translate") == "no" or "notranslate" in self.values.get("class", "").split()

    def asks_for_translation(self) -> bool:
        return self.values.get("translate") in ("yes", "")

    def set(self, attribute: str, value: str) -> None:
        old = next((match for match in self._attributes() if match[1].lower() == attribute), None)
        if old is None:
            start = end = len(self.name) + 1
            spelled = f' {attribute}="{value}"'
        elif _COMPUTED.search(old[2] or ""):
            return
        else:
            start, end = old.span()
            quote = "'" if old[0].endswith("'") else '"'
            spelled = f"{old[1]}={quote}{value}{quote}"
        self.spelling = self.spelling[:start] + spelled + self.spelling[end:]

    def prose(self, skipped: int = 0) -> Passage | None:
        """The tag without its first `skipped` characters as a passage, if any of its attributes is prose."""
        names = self._prose_attributes()
        fragments, done, closing = [], skipped, ""
        for match in self._attributes() if names & self.values.keys() else ():
            if match[1].lower() in names and match[2] and not _COMPUTED.search(match[2]):
                quote, value = (match[2][0], match[2][1:-1]) if match[2][0] in "\"'" else ('"', match[2])
                fragments.append(Fragment(Role.BARRIER, closing + self.spelling[done : match.start(2)] + quote))
                fragments.append(Fragment(Role.TEXT, value.replace(quote, "&quot;"), html.unescape(value)))
                done, closing = match.end(), quote
        return [*fragments, Fragment(Role.BARRIER, closing + self.spelling[done:])] if fragments else None

    def _attributes(self) -> Iterator[re.Match[str]]:
        return _ATTRIBUTE.finditer(self.spelling, len(self.name) + 1)

    def _prose_attributes(self) -> frozenset[str]:
        values, names = self.values, _PROSE_ATTRIBUTES
        if self.name == "meta" and (values.get("name") or values.get("property")) in _PROSE_META:
            return names | {"content"}
        if self.name == "input" and values.get("type") in ("button", "reset", "submit") and "name" not in values:
            return names | {"value"}  # with a name, the value is sent to a server
        return names - {"title"} if self.name in ("link", "style") else names  # there it names a style sheet
