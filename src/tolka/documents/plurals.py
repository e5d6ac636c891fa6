"""A language's plural forms, as gettext counts them."""

import re
from collections.abc import Callable

from babel import UnknownLocaleError
from babel.messages.plurals import get_plural
from translate.lang.data import get_language


def rule_of(language: str) -> tuple[int, str] | None:
    """The rule customary in gettext catalogues, or else Unicode's, which covers more languages."""
    if customary := get_language(language):
        return customary[1:]
    try:
        plural = get_plural(language)
    except (UnknownLocaleError, ValueError):
        return None
    return plural.num_plurals, plural.plural_expr


def singular_form(singular: str, count: int, form_of: Callable[[int], int]) -> int | None:
    """The form that translates the singular message, if any may; the others translate the plural one."""
    # Russian also uses the form of 1 for 21, where "one file" would be wrong and "%d file" is right.
    only_one = all(form_of(number) != form_of(1) for number in (2, 11, 21, 101))
    return form_of(1) if count > 1 and (only_one or re.search(r"[%{]", singular)) else None
