"""A language's plural forms, each known by a number that takes it."""

import re
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeVar

from babel import Locale, UnknownLocaleError
from babel.messages.plurals import PLURALS

from tolka.corpus.keyed.outline import CATEGORIES

Name = TypeVar("Name")
COMMON_COUNTS = (1, 5)
_COUNTS = (*COMMON_COUNTS, *range(2, 200), 0, 1_000_000)
_ROMANCE = ("ca", "es", "fr", "it", "lld", "pt", "scn", "vec")


class Form(NamedTuple):
    number: int
    is_singular: bool = False  # whether it translates the singular message; the others translate the plural one


def gettext_rule(language: str) -> tuple[int, str] | None:
    """The number of forms, and the C expression that picks one."""
    name = language.replace("-", "_")
    code = re.split(r"[_@.]", name)[0]
    rule = PLURALS.get(name) or PLURALS.get(code)
    if rule and code in _ROMANCE:  # catalogues, and Qt, do without Unicode's form for whole millions
        return 2, "(n > 1)" if "n == 0" in rule[1] else "(n != 1)"
    return rule


def form(name: Name, form_of: Callable[[int], Name], singular: str) -> Form:
    """The form that a rule knows by this name."""
    counts = [count for count in _COUNTS if form_of(count) == name] or [2]  # some are only for fractions
    # Russian also uses the form of 1 for 21, where "one file" would be wrong and "%d file" is right.
    is_only_one = set(counts) <= {0, 1}
    if counts[0] == 1 and 5 not in counts and (is_only_one or re.search(r"[%{]", singular)):
        return Form(1, is_singular=True)
    return Form(next(count for count in counts if count != 1))


def unicode_forms(language: str | None, singular: str, given: set[str]) -> dict[str, Form]:
    """By category: the language's own, or the `given` ones where it is unknown. Apps allow any language a zero."""
    locale = _locale(language)
    if locale is None:
        return {name: Form(1, True) if name == "one" else Form(5) for name in CATEGORIES if name in given}
    rule = locale.plural_form
    forms = {name: form(name, rule, singular) for name in CATEGORIES if name in (*rule.tags, "other")}
    return {"zero": Form(0)} | forms if "zero" in given else forms


def _locale(language: str | None) -> Locale | None:
    for name in (language, re.split("[-_]", language)[0]) if language else ():
        with suppress(UnknownLocaleError, ValueError):
            return Locale.parse(name.replace("-", "_"))
    return None
