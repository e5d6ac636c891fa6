"""How each language writes quantities, from Unicode's locale data. Nothing is loaded until a number needs it."""

import contextlib
import functools
from collections import defaultdict
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import regex

if TYPE_CHECKING:
    from babel import Locale

# Each unit, by its family. Miles an hour are of the mile's, since the hour may be said in many ways.
_UNITS = {
    "length-meter": "meter",
    "length-kilometer": "kilometer",
    "length-centimeter": "centimeter",
    "length-millimeter": "millimeter",
    "length-mile": "mile",
    "length-yard": "yard",
    "length-foot": "foot",
    "length-inch": "inch",
    "speed-kilometer-per-hour": "kilometer",
    "speed-mile-per-hour": "mile",
    "area-square-meter": "meter",
    "area-square-kilometer": "kilometer",
    "area-square-foot": "foot",
    "area-square-mile": "mile",
    "area-acre": "acre",
    "area-hectare": "hectare",
    "mass-kilogram": "kilogram",
    "mass-gram": "gram",
    "mass-milligram": "milligram",
    "mass-pound": "pound",
    "mass-ounce": "ounce",
    "volume-liter": "liter",
    "volume-milliliter": "milliliter",
    "volume-gallon": "gallon",
    "temperature-celsius": "celsius",
    "temperature-fahrenheit": "fahrenheit",
    "digital-kilobyte": "kilobyte",
    "digital-megabyte": "megabyte",
    "digital-gigabyte": "gigabyte",
    "digital-terabyte": "terabyte",
    **{f"duration-{name}": name for name in ("second", "minute", "hour", "day", "week", "month", "year")},
}
# Each currency's noun and signs, and two codes: what their names share is the noun, in any language.
_CURRENCIES = {
    "dollar": ("$", "USD", "CAD"),
    "euro": ("€", "EUR", "EUR"),
    "pound": ("£", "GBP", "EGP"),
    "yen": ("¥￥", "JPY", "JPY"),
    "yuan": ("¥￥", "CNY", "CNY"),
    "franc": ("", "CHF", "DJF"),
    "rupee": ("₹", "INR", "PKR"),
    "ruble": ("₽", "RUB", "BYN"),
    "peso": ("$", "MXN", "ARS"),
    "krona": ("", "SEK", "ISK"),
}
CURRENCY_FAMILIES = frozenset(_CURRENCIES)
_ENGLISH_SCALES = {"bn": 10**9, "mn": 10**6, "tn": 10**12}  # as newspapers write them, and models copy them
_NOT_UNITS = {"in", "a", "j", "d", "s", "t"}  # more often words
_NUMBER = regex.compile(r"\d+")
_SAMPLES = (1, 2, 5)  # between them, these take most plural forms


@functools.lru_cache(256)
def _locale(language: str | None) -> "Locale | None":
    from babel import Locale, UnknownLocaleError

    with contextlib.suppress(UnknownLocaleError, ValueError):
        return Locale.parse(language) if language else None
    return None


@functools.lru_cache(256)
def plural_examples(language: str | None, ordinal: bool) -> dict[str, list[int]]:
    """The language's plural categories in their usual order, each with its whole numbers up to 200."""
    if not (locale := _locale(language)):
        return {}
    rule = locale.ordinal_form if ordinal else locale.plural_form
    categories = [name for name in ("zero", "one", "two", "few", "many") if name in rule.tags] + ["other"]
    return {name: [number for number in range(201) if rule(number) == name] for name in categories}


def _words_in(formatted: str) -> str:
    """What follows the number."""
    return " ".join(_NUMBER.split(formatted)[-1].split())


class NumberWords:
    """All keys are case-folded. A language without data has only the signs that all share."""

    def __init__(self, language: str | None) -> None:
        self.language, self.locale = language, _locale(language)

    @functools.cached_property
    def separators(self) -> tuple[str, str] | None:
        """The decimal one, and that of thousands."""
        from babel.numbers import get_decimal_symbol, get_group_symbol

        return (get_decimal_symbol(self.locale), get_group_symbol(self.locale)) if self.locale else None

    @functools.cached_property
    def scales(self) -> dict[str, int]:
        """Million, Mrd., 万."""
        from babel.numbers import format_compact_decimal

        scales = dict(_ENGLISH_SCALES)
        for length in ("short", "long") if self.locale else ():
            for value in (sample * 10**power for power in (3, 4, 5, 6, 7, 8, 9, 12) for sample in _SAMPLES):
                formatted = format_compact_decimal(value, format_type=length, locale=self.locale)
                if (word := _words_in(formatted)) and (shown := _NUMBER.search(formatted)):
                    scales[word.casefold().rstrip(".")] = value // int(shown[0])
        return scales

    @functools.cached_property
    def units(self) -> dict[str, frozenset[str]]:
        """The families that each name of a unit or a currency may mean."""
        families = defaultdict(set)
        for name, family in [*self._unit_names(), *self._currency_names()]:
            if name and name.casefold() not in _NOT_UNITS:
                families[name.casefold().rstrip(".")].add(family)
        return {name: frozenset(each) for name, each in families.items()}

    def _unit_names(self) -> list[tuple[str, str]]:
        names = [("km/h", "kilometer"), ("mph", "mile"), ("°C", "celsius"), ("°F", "fahrenheit")]
        for unit, family in _UNITS.items() if self.locale else ():
            names += [(self.unit_name(unit, count), family) for count in _SAMPLES]
            if not unit.startswith("duration"):
                names.append((self.unit_name(unit, 2, "short"), family))
        if self.language == "en":
            names += [(name.replace("meter", "metre").replace("liter", "litre"), family) for name, family in names]
        return names

    def _currency_names(self) -> list[tuple[str, str]]:
        from babel.numbers import get_currency_name

        names = []
        for noun, (signs, code, namesake) in _CURRENCIES.items():
            names += [(name, noun) for name in (noun, code, *signs)]
            for count in _SAMPLES if self.locale else ():
                full, other = (get_currency_name(each, count, self.locale) for each in (code, namesake))
                shared = set(regex.findall(r"\w{3,}", full)) & set(regex.findall(r"\w{3,}", other))
                names += [(name, noun) for name in (full, *(shared if code != namesake else ()))]
        return names

    def unit_name(self, unit: str, count: float | Decimal, length: Any = "long") -> str:
        from babel.units import format_unit

        return _words_in(format_unit(count, unit, length, locale=self.locale))

    def own_name(self, name: str, count: Decimal, other: "NumberWords") -> str | None:
        """This language's name for a unit that the other one calls `name`."""
        for unit in _UNITS if self.locale and other.locale else ():
            known = {other.unit_name(unit, sample).casefold() for sample in _SAMPLES}
            if name.casefold().replace("tre", "ter") in known or name.casefold() in known:
                return self.unit_name(unit, count)
        return None

    def scale_name(self, scale: int, count: Decimal) -> str | None:
        from babel.numbers import format_compact_decimal

        sample = 1 if count == 1 else 2
        formatted = (
            format_compact_decimal(sample * scale, format_type="long", locale=self.locale) if self.locale else ""
        )
        return _words_in(formatted) if _NUMBER.findall(formatted) == [str(sample)] else None

    @functools.cached_property
    def later_hours(self) -> list[str]:
        """Words that put an hour after noon."""
        periods = self.locale.day_periods["format"]["wide"] if self.locale else {}
        names = [name for key, name in periods.items() if key.startswith(("pm", "afternoon", "evening", "night"))]
        return ["pm", "p.m", *(name.casefold().split()[-1].removesuffix("s") for name in names)]

    @property
    def counts_to_24(self) -> bool:
        return bool(self.locale and "H" in self.locale.time_formats["short"].pattern)

    def month(self, number: int) -> list[str]:
        """The beginnings of its names."""
        if not self.locale or not 1 <= number <= 12:
            return []
        return [self.locale.months[use]["wide"][number].casefold()[:3] for use in ("format", "stand-alone")]

    @functools.cached_property
    def _speller(self) -> Any:
        from unicode_rbnf import RbnfEngine

        with contextlib.suppress(ValueError):
            return RbnfEngine.for_language(self.language) if self.language else None
        return None

    @property
    def spells(self) -> bool:
        return self._speller is not None

    def spelled(self, number: int) -> set[str]:
        """Every form of a whole number in words, as a count, a rank or a year."""
        from unicode_rbnf import FormatPurpose
        from unicode_rbnf.engine import RbnfError

        forms: set[str] = set()
        for purpose in (FormatPurpose.CARDINAL, FormatPurpose.ORDINAL, FormatPurpose.YEAR) if self.spells else ():
            with contextlib.suppress(RbnfError, ValueError):  # not every language has every purpose
                forms.update(self._speller.format_number(number, purpose).text_by_ruleset.values())
        return {form.casefold().replace("\u00ad", "") for form in forms if form}


number_words = functools.lru_cache(256)(NumberWords)
