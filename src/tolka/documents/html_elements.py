"""What the HTML standard says of each element, as far as it bears on translating."""

from functools import lru_cache

from tolka.documents.passage import Role

Names = frozenset[str]


def _names(names: str) -> Names:
    return frozenset(names.split())


_OBJECTS = _names("code kbd samp var tt math svg img input embed")
_PHRASES = _names("a abbr acronym b bdi bdo big cite data del dfn em font i ins mark nobr q ruby s small span strike")
_PHRASES |= _names("strong sub sup time u output slot")
_MARKS = _names("wbr rt rp")
_HEADINGS = _names("h1 h2 h3 h4 h5 h6")
_BLOCKS = _HEADINGS | _names("address article aside blockquote center dd details dialog dir div dl dt fieldset")
_BLOCKS |= _names("figcaption figure footer form header hgroup hr li listing main menu nav ol p pre search section")
_BLOCKS |= _names("summary table ul xmp")

VERBATIM = _OBJECTS - {"img", "input"} | _names("script style pre textarea xmp listing")
VOID = _names("area base basefont br col embed frame hr img input link meta param source track wbr")
SETTING_DIRECTION = _BLOCKS - {"hr"} | _names("html body")
KINDS = {
    "title": "title",
    **dict.fromkeys(_HEADINGS, "heading"),
    **dict.fromkeys(["li", "dt", "dd", "option"], "item"),
    **dict.fromkeys(["td", "th"], "cell"),
}

_SCOPE = _names("button caption object table td template th")
_LIST_SCOPE = _SCOPE | _BLOCKS - _names("address div p")
_TABLE_SCOPE = _names("table template")
_CELLS = _names("td th caption colgroup")
_SECTIONS = _names("thead tbody tfoot")
# Start tags, the open elements that they end, and the elements past which they do not look.
_IMPLIED_ENDS = [
    (_BLOCKS, _names("p"), _SCOPE),
    (_names("li"), _names("li"), _LIST_SCOPE),
    (_names("dt dd"), _names("dt dd"), _LIST_SCOPE),
    (_names("td th"), _CELLS, _TABLE_SCOPE),
    (_names("tr"), _CELLS | {"tr"}, _TABLE_SCOPE),
    (_SECTIONS | _names("caption colgroup"), _CELLS | _SECTIONS | {"tr"}, _TABLE_SCOPE),
    (_names("option"), _names("option"), _names("select")),
    (_names("optgroup"), _names("option optgroup"), _names("select")),
    (_names("rt rp"), _names("rt rp"), _names("ruby")),
    (_names("body"), _names("head"), _names("html")),
]


@lru_cache(maxsize=256)
def implied_ends(name: str) -> list[tuple[Names, Names]]:
    return [(ended, scope) for starts, ended, scope in _IMPLIED_ENDS if name in starts]


def tag_role(name: str, closing: bool) -> Role:
    if name in _PHRASES or "-" in name:  # a custom element is inline until a style sheet says otherwise
        return Role.CLOSE if closing else Role.OPEN
    if name in _MARKS:
        return Role.MARK
    return Role.OBJECT if name in _OBJECTS else Role.BREAK if name == "br" else Role.BARRIER
