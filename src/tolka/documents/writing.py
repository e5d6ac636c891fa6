"""What a document must say about the language that it is now in."""

from functools import cache
from typing import NamedTuple

_RIGHT_TO_LEFT = {"Adlm", "Arab", "Aran", "Hebr", "Mand", "Nkoo", "Rohg", "Samr", "Syrc", "Thaa", "Yezi"}


class Writing(NamedTuple):
    tag: str  # BCP 47, as it was asked for
    regional_tag: str  # with a region, which office programs need to pick a dictionary
    is_right_to_left: bool


@cache
def writing_of(language: str | None) -> Writing | None:
    """None for what is no language, as a model of another task may call its target."""
    import langcodes

    if not language or not langcodes.tag_is_valid(language):
        return None
    tag, likely = language.replace("_", "-"), langcodes.get(language).maximize()
    regional_tag = tag if "-" in tag or not likely.territory else f"{tag}-{likely.territory}"
    return Writing(tag, regional_tag, likely.script in _RIGHT_TO_LEFT)
