"""Finding the things in a text that must reach the translation intact."""

import functools
import unicodedata
from collections.abc import Callable
from typing import Literal, NamedTuple

import regex

from tolka.text.vocabulary import WORD, Lexicon

Kind = Literal["word", "mark", "number", "term"]


class Item(NamedTuple):
    """A word gets a stand-in while the model works, a mark is left out, and a number or a glossary term stays."""

    start: int
    end: int
    kind: Kind
    text: str  # what the translation must hold


def _braces(depth: int) -> str:
    return r"\{(?:[^{}]{1,500}+" + (f"|{_braces(depth - 1)}" if depth else "") + r"){0,40}+\}"


PRINTF = r"%(?:\d+\$|\(\w+\))?[-+#0']*(?:\d+|\*)?(?:\.(?:\d+|\*))?(?:hh|ll|[hlLzjt])?[diouxXeEfFgGcsSrp@]"
_IN_LINK = r"""[^\s<>"“”„«»()\ufffc\p{Extended_Pictographic}\u3000-\u303f\uff00-\uffef]"""
ITEM = regex.compile(
    rf"""(?P<word>
        (?<![a-zA-Z])(?i:[a-z]{{2,12}}://|www\.|mailto:)(?:{_IN_LINK}|\({_IN_LINK}{{0,200}}+\))+(?<![.,;:!?'’\]])
      | (?<![\w.+-])[\w.+-]{{1,64}}+@[\w-]{{1,63}}+(?:\.[\w-]{{1,63}}+)+
      | (?<![\w.@-])(?:[a-z0-9-]{{1,63}}+\.){{1,6}}(?:com|org|net|edu|gov|io)\b(?:/{_IN_LINK}*(?<![.,;:!?'’\]]))?
      | [$%\#]?{_braces(5)} | (?<!\d){PRINTF} | (?<![\d%])%\d{{1,2}}(?![\d$])
      | (?<![A-Za-z0-9])\$[A-Za-z_][A-Za-z0-9_]* | \ufffc
    )|(?P<mark>
        %% | </?[A-Za-z][\w:.-]*+(?:\s[^<>]{{0,500}}+)?/?>
      | (?:(?=[\p{{Extended_Pictographic}}\p{{Regional_Indicator}}]|[0-9\#*]\ufe0f?\u20e3)\X)+
    )|(?P<number>\d++(?:[.,:'’/-]\d++|[ \xa0\u202f]\d{{3}}(?!\d))*+)""",
    regex.VERBOSE,
)
_MAY_HOLD_ITEMS = regex.compile(r"[\d%${<@:]|\.[a-zA-Z]|[^\0-\xa8\xaf-\u203b]")
# Typography that says the same as a plain character, and is swapped for it where the model lacks it.
PLAIN = str.maketrans("’ʼ\xa0\u2007\u2009\u202f\u2011", "''    -")
_BLANK = regex.compile(r"[\s\p{Cc}]")


class Protector:
    def __init__(self, lexicon: Lexicon) -> None:
        self.lacks: Callable[[str], bool] = functools.lru_cache(1 << 16)(lexicon.lacks)
        self._known = frozenset(
            letter for letter in map(chr, range(33, 0x250)) if letter.isprintable() and not lexicon.lacks(letter)
        ) | {" "}

    def readable(self, text: str) -> str:
        """`text` as the model should see it."""
        if self._known.issuperset(text):
            return text
        letters = _BLANK.sub(lambda blank: blank[0] if blank[0] == "\xa0" else " ", unicodedata.normalize("NFC", text))
        return "".join(letter.translate(PLAIN) if self.lacks(letter) else letter for letter in letters)

    def items(self, text: str, terms: list[Item]) -> list[Item]:
        """In order. Of two that overlap, a link or placeholder wins over a glossary term, and that over the rest."""
        found: list[Item] = []
        if _MAY_HOLD_ITEMS.search(text):
            found = [Item(match.start(), match.end(), match.lastgroup, match[0]) for match in ITEM.finditer(text)]
        numbers = [item for item in found if item.kind == "number" and sum(map(str.isdecimal, item.text)) >= 3]
        foreign = [] if self._known.issuperset(text) else self._foreign(text, found)
        if not (found or terms or foreign):
            return []
        taken, kept = bytearray(len(text)), []
        for item in [*(item for item in found if item.kind != "number"), *terms, *foreign, *numbers]:
            if not any(taken[item.start : item.end]):
                taken[item.start : item.end] = b"\1" * (item.end - item.start)
                kept.append(item)
        return sorted(kept)

    def _foreign(self, text: str, found: list[Item]) -> list[Item]:
        """Runs of words and symbols that hold a character which the model lacks."""
        letters = list(text)
        for item in found:
            if item.kind != "number":
                letters[item.start : item.end] = "\n" * (item.end - item.start)
        runs: list[Item] = []
        for word in WORD.finditer("".join(letters)):
            start, end = word.end() - len(word[0].lstrip(" ")), word.end()
            if any(letter != " " and self.lacks(letter) for letter in self.readable(word[0])):
                if runs and not text[runs[-1].end : start].strip(" "):
                    start = runs.pop().start
                runs.append(
                    Item(start, end, "word" if any(map(str.isalnum, text[start:end])) else "mark", text[start:end])
                )
        return runs


@functools.lru_cache(1 << 12)
def number_pattern(number: str) -> regex.Pattern[str]:
    """Matches the same number under any language's separators, in its own digits or in ASCII ones."""
    groups, pattern = regex.findall(r"\d+", number), ""
    for index, group in enumerate(groups):
        if index:  # a separator of thousands may be dropped, a decimal one may not
            pattern += r"(?:[.,'’\s]|\s?[:/–-]\s?)" + "?" * (len(group) == 3)
        for place, digit in enumerate(group):
            pattern += r"[.,'’\s]?" * (place > 0 and (len(group) - place) % 3 == 0) + f"[{digit}{int(digit)}]"
    return regex.compile(rf"(?<!\d)(?<!\d[.,]){pattern}(?![.,]?\d)")
