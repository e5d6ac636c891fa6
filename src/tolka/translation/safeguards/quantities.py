"""Numbers, times, dates and amounts, compared by value: each may take the other language's form, in digits or words."""

import functools
from collections.abc import Hashable
from dataclasses import dataclass, field
from decimal import Decimal
from typing import NamedTuple

import regex

from tolka.text.scripts import UNSPACED
from tolka.translation.result import Span
from tolka.translation.safeguards.locales import CURRENCY_FAMILIES, NumberWords

LONGEST_SPELLED = 10**13
SMALL = 100  # below this a number is often put in words, which cannot be checked in every language

_GAP = r"[ \xa0\u202f\u2009]"
_NUMERAL = rf"\d++(?:[.,:'’]\d++|(?<!\d{{4}}|[.,:]\d+){_GAP}\d{{3}}(?!\d))*+"
_GROUPED = regex.compile(rf"\d{{1,3}}(?:(?P<by>[.,'’]|{_GAP})\d{{2,3}}(?:(?P=by)\d{{2,3}})*)?(?<=\d{{3}})")
_DECIMAL = regex.compile(r"(?P<whole>.+)(?P<point>[.,])(?P<fraction>\d+)")
_CLOCK = regex.compile(r"(\d\d?)(?:[.:](\d\d))?")
_DIGITS = regex.compile(r"\d+")
_NO_LETTER = rf"(?!(?<!{UNSPACED})(?!{UNSPACED})[\p{{L}}\p{{N}}])"
_POWERS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-", "^⁺+")
_ALL_DAY = regex.compile(r"\b24(?:/7|/24| ?h/24)\b")  # an idiom, and no quantity
_RANGE = regex.compile(r" \p{L}{1,4} | ?[-–] ?")
_JOINERS = regex.compile(r"[\s\u00ad-]+")
_ROMAN_UNITS = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]


@dataclass(eq=False)
class Quantity:
    span: Span  # with its sign, currency, scale and unit
    numeral: Span  # with its sign
    digits: str
    values: set[Hashable]  # what it may mean
    groups: list[int]  # its runs of digits, which a date or a time may spread over several words
    units: frozenset[str] = frozenset()
    is_negative: bool = False
    scale: int = 1
    match: regex.Match[str] | None = field(default=None, repr=False)


class Differences(NamedTuple):
    changed: list[tuple[Quantity, Quantity]]  # the source's, and what the translation has in its place
    lost: list[Quantity]
    invented: list[Quantity]

    @property
    def size(self) -> int:
        return len(self.changed) + len(self.lost) + len(self.invented)


@functools.lru_cache(256)
def _pattern(words: NumberWords) -> regex.Pattern[str]:
    signs = [name for name, families in words.units.items() if families <= CURRENCY_FAMILIES and len(name) in (1, 3)]
    return regex.compile(
        rf"(?P<sign>(?<![\w,./%-]|\d{_GAP})[-−–](?=\p{{Sc}}?\d))?"
        rf"(?:(?P<currency>(?:(?<![a-z])|(?!\w))\L<signs>){_GAP}?(?P<sign>[-−])?)?(?P<numeral>{_NUMERAL})"
        rf"(?P<power>[⁺⁻]?[⁰¹²³⁴-⁹]{{1,3}}|\^[-+]?\d{{1,3}})?"
        rf"(?:{_GAP}?(?:h{_GAP}?(?P<minutes>[0-5]\d)\b|(?P<half>[ap])\.?m\b)"
        rf"|(?:(?:{_GAP}|-)?(?P<scale>\L<scales>)(?:n|en|s)?{_NO_LETTER}(?:\.(?={_GAP}\S))?)?"
        rf"(?:(?:{_GAP}(?:de |d['’])?|-)?(?P<unit>\L<long_units>(?=(?P<ending>\p{{L}}{{0,2}}){_NO_LETTER})(?P=ending)"
        rf"|\L<units>{_NO_LETTER}))?)",
        regex.IGNORECASE,
        signs=signs,
        scales=list(words.scales) or ["\0"],
        long_units=[name for name in words.units if len(name) > 3] or ["\0"],
        units=list(words.units),
    )


def quantities_in(text: str, words: NumberWords, strictly: bool) -> list[Quantity]:
    """A source is read `strictly`, by its language's rules; a translation may keep the source's form."""
    found: list[Quantity] = []
    for match in _pattern(words).finditer(text):
        quantity = _quantity(match, words, strictly)
        last = found[-1] if found else None
        if last and last.match and last.match["scale"] and last.match.end("scale") == match.start():  # 3万5000
            last.values = {a + b for a in _amounts(last) for b in _amounts(quantity)}
            last.span, last.numeral = (last.span[0], match.end()), (last.numeral[0], match.end("numeral"))
            last.units, last.match = quantity.units, match
        else:
            if last and last.span == last.numeral and _RANGE.fullmatch(text, last.span[1], match.start()):
                last.values |= {amount * quantity.scale for amount in _amounts(last)}  # from 2 to 3 million
            found.append(quantity)
    return found


def _amounts(quantity: Quantity) -> list[Decimal]:
    return [value for value in quantity.values if isinstance(value, Decimal)]


def _quantity(match: regex.Match[str], words: NumberWords, strictly: bool) -> Quantity:
    digits, scale = match["numeral"], (match["scale"] or "").casefold()
    groups = [int(Decimal(group)) for group in _DIGITS.findall(digits)]
    amounts = _readings(digits, words.separators[0] if strictly and words.separators else None)
    values: set[Hashable] = set(amounts)
    name = (match["unit"] or "").removesuffix(match["ending"] or "") or match["currency"] or ""
    if match["power"]:
        values = {(amount, match["power"].translate(_POWERS)) for amount in amounts}
    elif scale in words.scales:
        values = {amount * words.scales[scale] for amount in amounts}
        if len(scale) == 1 and scale.isascii() and not name:  # 5m are people, or metres
            values.update(amounts)
            name = scale
    if clock := _CLOCK.fullmatch(digits):
        hour, minute = _time(match)
        if match["half"]:
            values = {("time", hour, minute)}
        elif ":" in digits or match["minutes"] or not strictly:
            values |= {("time", hour % 24, minute), *([("time", hour + 12, minute)] if strictly else [])}
        elif clock[2] and not name:
            values.add(("time", hour, minute))
    if match["minutes"]:
        groups.append(int(match["minutes"]))
    start = match.start("sign") if match["sign"] and not match["currency"] else match.start("numeral")
    numeral = start, match.end("power" if match["power"] else "numeral")
    units = words.units.get(name.casefold(), frozenset())
    return Quantity(
        match.span(), numeral, digits, values, groups, units, bool(match["sign"]), words.scales.get(scale, 1), match
    )


def _time(match: regex.Match[str]) -> tuple[int, int]:
    hour, minute, *_ = *map(int, _DIGITS.findall(match["numeral"])), int(match["minutes"] or 0)
    return hour % 12 + 12 * (match["half"] in "pP") if match["half"] else hour, minute


def _readings(digits: str, point: str | None) -> set[Decimal]:
    """1,500 is one and a half, or fifteen hundred, unless `point` says which. A date has no value."""
    if digits.isdecimal():
        return {Decimal(digits)}
    readings = set()
    if (grouped := _GROUPED.fullmatch(digits)) and digits[0] != "0" and (grouped["by"] != point or len(digits) > 7):
        readings.add(Decimal("".join(_DIGITS.findall(digits))))
    if (split := _DECIMAL.fullmatch(digits)) and not (readings and point):
        whole = split["whole"]
        if whole.isdecimal() or (_GROUPED.fullmatch(whole) and split["point"] not in whole):
            readings.add(Decimal(f"{''.join(_DIGITS.findall(whole))}.{split['fraction']}"))
    return readings


def differences(source: str, target: str, source_words: NumberWords, target_words: NumberWords) -> Differences:
    source, target = (_ALL_DAY.sub(lambda found: " " * len(found[0]), text) for text in (source, target))
    given, written = quantities_in(source, source_words, True), quantities_in(target, target_words, False)
    changed, lost = [], []
    for quantity in given:
        alike = [other for other in written if quantity.values & other.values or _is_kept(quantity, other)]
        agreeing = [other for other in alike if _agree(quantity, other, source, target, source_words, target_words)]
        if partner := next(iter(agreeing or alike), None):
            written.remove(partner)
            if not agreeing:
                changed.append((quantity, partner))
        else:
            lost.append(quantity)
    if lost or written:
        lost, written = _unexplained(lost, written, source, target, source_words, target_words)
    return Differences(changed, lost, written)


def _is_kept(quantity: Quantity, other: Quantity) -> bool:
    """A version or a date, which has no value, as it was written."""
    return not quantity.values and quantity.digits == other.digits


def _agree(
    quantity: Quantity, other: Quantity, source: str, target: str, source_words: NumberWords, target_words: NumberWords
) -> bool:
    """Whether two equal values also have the same sign, currency and unit."""
    if quantity.is_negative != other.is_negative:
        text, words = (target, target_words) if quantity.is_negative else (source, source_words)
        if not any(form.split()[0] in text.casefold() for form in words.spelled(-1)):
            return False
    if quantity.units and other.units:
        return bool(quantity.units & other.units)
    if quantity.units and quantity.units <= CURRENCY_FAMILIES and target_words.locale:
        return _mentions(target, quantity.units, source_words, target_words)
    if other.units and other.units <= CURRENCY_FAMILIES and source_words.locale:
        return _mentions(source, other.units, source_words, target_words)
    return True


def _mentions(text: str, families: frozenset[str], *languages: NumberWords) -> bool:
    folded = text.casefold()
    return any(name[:5] in folded for words in languages for name, meant in words.units.items() if meant & families)


def _unexplained(
    lost: list[Quantity],
    invented: list[Quantity],
    source: str,
    target: str,
    source_words: NumberWords,
    target_words: NumberWords,
) -> tuple[list[Quantity], list[Quantity]]:
    """Without the dates and times that changed their form, and the numbers that are words on the other side."""
    owed = {quantity: _numbers(quantity) for quantity in lost}
    spare = {quantity: _numbers(quantity, is_lenient=True) for quantity in invented}
    for quantity, numbers in owed.items():
        for other, others in spare.items():
            if _may_share_groups(quantity, other) or _is_hour(quantity, target, target_words):
                for number in list(numbers):
                    if (same := next((each for each in others if _is_same(number, each)), None)) is not None:
                        numbers.remove(number)
                        others.remove(same)
    sources = [number for quantity in quantities_in(source, source_words, True) for number in quantity.groups]
    return (
        [
            each
            for each in lost
            if not all(_is_in_words(number, target, target_words) for number in owed[each])
            and not (each.digits == "24" and "hour" in each.units and not invented)  # round the clock
        ],
        [
            each
            for each in invented
            if not all(_is_in_words(number, source, source_words) for number in spare[each])
            and not (len(each.digits) < 3 and not each.units and each.groups[0] in sources and not lost)  # said twice
        ],
    )


def _numbers(quantity: Quantity, is_lenient: bool = False) -> list[int]:
    """The whole numbers that the other side must account for."""
    amounts = _amounts(quantity)
    is_whole = bool(amounts) and max(amounts) == max(amounts).to_integral_value()
    if is_whole and not (is_lenient and len(quantity.groups) > 1 and " " in quantity.digits):
        return [int(max(amounts)) * (-1 if quantity.is_negative else 1)]
    if not amounts and len(quantity.groups) == 2 and quantity.groups[1] == 0:  # a full hour
        return quantity.groups[:1]
    return list(quantity.groups)


def _may_share_groups(quantity: Quantity, other: Quantity) -> bool:
    """The numbers of a date may be joined or parted, and a year shortened. Those of an amount may not."""
    if not quantity.values:
        return True
    if not quantity.digits.isdecimal() or quantity.span != quantity.numeral:
        return False
    return not _amounts(other) or " " in other.digits or sorted(map(len, (quantity.digits, other.digits))) == [2, 4]


def _is_hour(quantity: Quantity, target: str, words: NumberWords) -> bool:
    """Whether "8 pm" may stay 8: only where the translation says that it is evening."""
    if not quantity.match or not quantity.match["half"]:
        return False
    return not words.locale or any(name in target.casefold() for name in words.later_hours)


def _is_same(number: int, other: int) -> bool:
    """The 1980s are also the 80s."""
    low, high = sorted((number, other))
    return low == high or (1900 <= high < 2100 and high % 100 == low)


def _is_in_words(number: int, text: str, words: NumberWords) -> bool:
    if not words.spells:
        return abs(number) < SMALL
    if abs(number) >= LONGEST_SPELLED:
        return False
    forms = words.spelled(number) | (words.spelled(number % 100) if number in range(1910, 2000, 10) else set())
    folded = text.casefold()
    joined = _JOINERS.sub("", folded)
    if any(_JOINERS.sub("", form) in joined for form in forms if len(form) > 4 or regex.match(UNSPACED, form)):
        return True
    beginnings = [*(form for form in forms if len(form) > 2), *words.month(number)]
    roman = "x" * (number // 10) + _ROMAN_UNITS[number % 10] if 1 < number < 40 else "\0"  # of kings and centuries
    whole = [*forms, roman, roman + "e"]
    return bool(regex.search(r"\b(?:\L<beginnings>|\L<whole>\b)", folded, beginnings=beginnings or ["\0"], whole=whole))


def written_for(quantity: Quantity, source: str, source_words: NumberWords, target_words: NumberWords) -> str:
    """A source's quantity with the target's separators and words, as far as they are known."""
    match, amounts = quantity.match, _amounts(quantity)
    if not match or match.span() != quantity.span:
        return source[slice(*quantity.span)]
    if match["half"] and target_words.counts_to_24 and _CLOCK.fullmatch(quantity.digits):
        return "{}:{:02}".format(*_time(match))
    written = source[match.start() : quantity.numeral[0]] + numeral_for(quantity, source, source_words, target_words)
    count = max(_readings(quantity.digits, None), default=Decimal(2))
    scale, unit, rest = match["scale"], match["unit"], source[quantity.numeral[1] : match.end()]
    if scale and len(amounts) == 1:
        name = target_words.scale_name(source_words.scales[scale.casefold()], count)
        return f"{written} {name} {unit or ''}".rstrip() if name else written + rest
    if unit and (name := target_words.own_name(unit, count, source_words)):
        return f"{written} {name}"
    return written + rest


def numeral_for(quantity: Quantity, source: str, source_words: NumberWords, target_words: NumberWords) -> str:
    numeral = source[slice(*quantity.numeral)]
    if not (_amounts(quantity) and source_words.separators and target_words.separators):
        return numeral
    return numeral.translate(dict(zip(map(ord, source_words.separators), target_words.separators, strict=True)))


def differs_only_in_digits(quantity: Quantity, other: Quantity) -> bool:
    """Whether the words around the other's numeral may stay."""
    if not (quantity.match and other.match) or quantity.values & other.values:
        return False
    if quantity.scale != other.scale or any(
        match[name] for match in (quantity.match, other.match) for name in ("half", "minutes")
    ):
        return False
    return bool(quantity.units & other.units) or not (quantity.match["currency"] or (quantity.units and other.units))
