"""Signs that a translation is wrong as a whole: a copy, a runaway, or part of the source passed over."""

import math
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex

from tolka.search.beam import Hypothesis
from tolka.search.loops import has_loop
from tolka.text.scripts import UNSPACED
from tolka.translation.context import Context
from tolka.translation.safeguards import stand_ins
from tolka.translation.safeguards.repertoire import CONTINUES_WORD, NO_WORD

# The thresholds were chosen on WMT22's English-German test set and Multi30k's validation set.
UNATTENDED = 0.5  # of the mean attention on a word
OMITTED = 3.0  # the shortfall, in words, that marks a run of them as passed over
SKIPPED, SKIPPED_WITH_SURPRISE = 0.3, 5.0  # a smaller one counts if some token was most unlikely, as after a jump
ASTRAY, ASTRAY_IF_UNSURE, UNSURE = 0.1, 0.16, -0.5  # a model that hardly looks at the source makes things up
REPEATED_PAIRS = 4
BYTES_PER_TOKEN = 4
COPIED_RUN = 5  # words in lower case; names and titles have capitals
_NUMBER = regex.compile(r"\d+")
# A word or two, as on a button.
FRAGMENT = regex.compile(rf"(?:(?!{UNSPACED})[\p{{L}}\p{{M}}'-])++(?: \S++)?(?<!\p{{P}})")


class Coverage(NamedTuple):
    """How attention was shared among the source's words."""

    shortfall: float = 0.0  # of the run of words that lacks most
    share: float = 1.0  # of all attention, how much went to words
    words: int = 0


class Leg(NamedTuple):
    """What is in doubt about a search into a pivot language, or out of it."""

    score: float
    confidence: float
    ended: bool
    is_copy: bool
    omits: bool
    repeats: bool
    lost: int  # numbers and stand-ins

    @property
    def faults(self) -> int:
        return 3 * (not self.ended) + 2 * self.is_copy + self.omits + self.repeats + self.lost


@dataclass(slots=True)
class Relayed(Hypothesis):
    """The last leg's tokens, with attention on the first leg's source."""

    halfway: str  # in the pivot language
    legs: tuple[Leg, Leg]


def leg(source: str, tokens: list[int], hypothesis: Hypothesis, context: Context) -> Leg:
    text, covered = context.vocabulary.target.decode(hypothesis.tokens), coverage(tokens, hypothesis, context)
    return Leg(
        hypothesis.score,
        confidence(text, hypothesis, covered),
        hypothesis.ended,
        is_copy(source, text, context),
        not text or omits(covered, hypothesis),
        repeats(tokens, hypothesis),
        (_to_copy(source) - _to_copy(text)).total(),
    )


def _to_copy(text: str) -> Counter[str]:
    return Counter([*_NUMBER.findall(text), *(name for name in stand_ins.NAMES if name in text)])


def coverage(source: list[int], hypothesis: Hypothesis, context: Context) -> Coverage:
    attention = hypothesis.attention
    if attention is None:
        return Coverage()
    totals = np.add.reduce(attention).tolist()[len(context.direction.source_prefix) :]
    words, whole, last = list[float](), 0.0, NO_WORD  # a word has the attention of its most attended token
    for total, role in zip(totals, map(context.repertoire.roles.__getitem__, source), strict=True):
        if role is CONTINUES_WORD and last is not NO_WORD:
            whole += total
            if total > words[-1]:
                words[-1] = total
        elif role is not NO_WORD:
            whole += total
            words.append(total)
        last = role
    if whole <= 0:
        return Coverage()
    floor, run, worst = UNATTENDED * sum(words) / len(words), 0.0, 0.0
    for total in words if min(words) < floor else ():
        run = run + 1 - total / floor if run > 0 else 1 - total / floor
        if run > worst:
            worst = run
    return Coverage(worst, whole / len(attention), len(words))


def is_astray(covered: Coverage, hypothesis: Hypothesis) -> bool:
    if covered.share >= ASTRAY_IF_UNSURE:
        return False
    values = hypothesis.log_probabilities
    return sum(values) < UNSURE * len(values) or (covered.share < ASTRAY and covered.words > 3)


def omits(covered: Coverage, hypothesis: Hypothesis) -> bool:
    shortfall = covered.shortfall
    jumps = shortfall > SKIPPED and shortfall - min(hypothesis.log_probabilities) > SKIPPED_WITH_SURPRISE
    return jumps or shortfall > OMITTED or is_astray(covered, hypothesis)


def is_copy(source: str, translation: str, context: Context) -> bool:
    """Whether most of the source's words, or a long run of them, came through in their order."""
    if context.source_language and context.source_language == context.target_language:
        return False
    if source.casefold().strip(" .:") == translation.casefold().strip(" .:"):
        return True
    given, written = source.split(), translation.split()
    if len(given) < 4 or len(set(given).intersection(written)) < min(len(given) / 2, COPIED_RUN):
        return False
    kept = set(pairwise(written))
    marks = "".join("-+"[pair in kept] for pair in pairwise(given) if pair[0].islower() or pair[1].islower())
    return 2 * marks.count("+") > len(marks) or "+" * COPIED_RUN in marks


def is_surely_prose(source: str) -> bool:
    """Unlike a name or a term, which may well be the same in both languages."""
    words = source.split()
    return len(words) > 2 and sum(word.islower() for word in words) > 1


def runs_away(source: str, translation: str, hypothesis: Hypothesis) -> bool:
    """A translation that never ended, or a label that grew into a sentence."""
    spaces = source.count(" ")
    grew = spaces < 2 and translation.count(" ") > 2 * spaces + 2 and bool(FRAGMENT.fullmatch(source))
    return grew or not hypothesis.ended


def repeated_pairs(tokens: list[int]) -> int:
    """How many pairs of neighbouring tokens have come before."""
    if len(set(tokens)) > len(tokens) - 2:
        return 0
    return len(tokens) - 1 - len(set(pairwise(tokens)))


def loops(tokens: list[int]) -> bool:
    return repeated_pairs(tokens) > 1 and has_loop(tokens)


def repeats(source: list[int], hypothesis: Hypothesis) -> bool:
    extra = repeated_pairs(hypothesis.tokens)
    if extra >= REPEATED_PAIRS:
        extra -= 2 * repeated_pairs(source)
    return extra >= REPEATED_PAIRS and 4 * extra > len(hypothesis.tokens)


def confidence(text: str, hypothesis: Hypothesis, covered: Coverage, faults: float = 0) -> float:
    """The mean token's probability, lowered for little attention on the source and for each fault.

    Length is counted mostly in bytes: the many small tokens of a rare word are each easy, and would flatter it.
    """
    length = 0.3 * len(hypothesis.tokens) + 0.7 * len(text.encode()) / BYTES_PER_TOKEN
    if isinstance(hypothesis, Relayed):
        return math.prod(each.confidence for each in hypothesis.legs) * math.exp(-0.12 * faults)
    return math.exp(sum(hypothesis.log_probabilities) / length - 0.5 * max(0.7 - covered.share, 0) - 0.12 * faults)
