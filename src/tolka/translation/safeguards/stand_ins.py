"""What a model reads in place of something that it could damage. Models copy both kinds, and inflect around them."""

import functools

import regex

NAMES = [f"{letter}{digit}" for letter in "XQ" for digit in range(1, 10)]
NUMBERS = [str(number) for number in range(37, 99, 2)]


@functools.lru_cache(1 << 10)
def pattern(stand_in: str) -> regex.Pattern[str]:
    """Finds a stand-in as models write it, but not within another number."""
    if stand_in.isdecimal():
        return regex.compile(rf"(?<![\dXQ]|\d[.,]){stand_in}(?![.,]?\d)")
    return regex.compile(rf"(?:{stand_in[0]}[ -]?|\b{stand_in[0].lower()}){stand_in[1:]}(?!\d)")
