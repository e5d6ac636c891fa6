"""Sites make a heading's anchor from its words. Links outlive translation if the old one is spelled out."""

import re
import unicodedata
from collections import Counter
from urllib.parse import unquote

import regex

from tolka.documents.passage import Passage, Role

_OWN_ID = re.compile(r"\{(?:/\*|:)?[^{}]*?#[^\s{}]")
_LINKED = re.compile(r"#([^\s()\"'<>#]++)")
_LINK_TO_PAGE = re.compile(r"\]\([^\s():]+\.mdx?[)#]")


class Anchors:
    def __init__(self, page: str, is_of_site: bool) -> None:
        self._linked = {unquote(anchor).lower() for anchor in _LINKED.findall(page)}
        self._may_be_linked_to = is_of_site or bool(_LINK_TO_PAGE.search(page))  # from the site's other pages
        self._headings: list[tuple[Passage, str, bool]] = []

    def note(self, heading: Passage, is_title: bool) -> None:
        if not any(fragment.role is not Role.TEXT and _OWN_ID.match(fragment.markup) for fragment in heading):
            self._headings.append((heading, _words(heading), is_title))

    def keep(self) -> None:
        """Give each heading whose anchor has changed the old one as well."""
        seen: Counter[tuple[str, str]] = Counter()
        for heading, before, is_title in self._headings:
            anchors = []
            for slug, separator in ((_github_slug, "-"), (_python_markdown_slug, "_")):
                old = slug(before)
                anchor = f"{old}{separator}{seen[old, separator]}" if seen[old, separator] else old
                seen[old, separator] += 1
                is_needed = anchor in self._linked or (self._may_be_linked_to and not is_title)
                if old and is_needed and old != slug(_words(heading)) and anchor not in anchors:
                    anchors.append(anchor)
            heading[0].markup += "".join(f'<a id="{anchor}"></a>' for anchor in anchors)


def _words(heading: Passage) -> str:
    is_code = [fragment.role is Role.OBJECT and fragment.markup.startswith("`") for fragment in heading]
    return "".join(each.markup if code else each.text for each, code in zip(heading, is_code, strict=True)).strip()


def _github_slug(words: str) -> str:
    """Also that of Docusaurus, Hugo and Jekyll."""
    return regex.sub(r"[^\w -]", "", words.lower()).replace(" ", "-")


def _python_markdown_slug(words: str) -> str:
    letters = unicodedata.normalize("NFKD", words).encode("ascii", "ignore").decode()
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", letters).strip().lower())
