"""Signs that a translation is wrong as a whole: a copy, a runaway, or part of the source passed over."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tolka.search.beam import Hypothesis
from tolka.translation.safeguards.masking import FRAGMENT, Masked, repeated_pairs

UNATTENDED = 0.3  # of the mean attention on the source's words
OMITTED = 1.2  # the shortfall, summed over a run of tokens, that marks it as passed over
ASTRAY_SHARE, ASTRAY_SCORE = 0.15, -0.5  # a model that hardly looks at the source, and is unsure, makes things up
REPEATED_PAIRS = 4


class Coverage(NamedTuple):
    """How attention was shared among the source's tokens."""

    shortfall: float = 0.0  # of the run that lacks most
    missed: float = 0.0  # the share of words that got too little
    share: float = 1.0  # of all attention, how much went to words


def coverage(masked: Masked, hypothesis: Hypothesis) -> Coverage:
    attention, context = hypothesis.attention, masked.sentence.context
    if attention is None:
        return Coverage()
    is_content = context.repertoire.is_content
    totals = np.add.reduce(attention).tolist()[len(context.direction.source_prefix) :]
    words = [total for total, token in zip(totals, masked.tokens, strict=True) if is_content(token)]
    if not words or (whole := sum(words)) <= 0:
        return Coverage()
    floor, run, worst, missed = UNATTENDED * whole / len(words), 0.0, 0.0, 0
    for total in words:
        if total < floor:
            run, missed = run + 1 - total / floor, missed + 1
            worst = run if run > worst else worst
        elif run:
            run = max(run + 1 - total / floor, 0.0)
    return Coverage(worst, missed / len(words), whole / len(attention))


def omits(covered: Coverage, hypothesis: Hypothesis) -> bool:
    is_astray = covered.share < ASTRAY_SHARE and sum(hypothesis.log_probabilities) < ASTRAY_SCORE * len(
        hypothesis.tokens
    )
    return is_astray or covered.shortfall > OMITTED


def is_copy(source: str, translation: str) -> bool:
    """Whether most of the source's words came through in their order. Runs of names do not count."""
    given, written = source.split(), translation.split()
    if len(given) < 4:
        return source.casefold().strip(" .:") == translation.casefold().strip(" .:")
    if 3 * len(set(given).intersection(written)) < len(given):
        return False
    kept = set(pairwise(written))
    pairs = [pair for pair in pairwise(given) if pair[0].islower() or pair[1].islower()]
    return 2 * sum(pair in kept for pair in pairs) > len(pairs) or given == written


def runs_away(masked: Masked, hypothesis: Hypothesis, text: str) -> bool:
    """A label that grew into a sentence, or a translation that never ended."""
    source = masked.words
    return not hypothesis.ended or (text.count(" ") > 2 * source.count(" ") + 2 and bool(FRAGMENT.fullmatch(source)))


def repeats(masked: Masked, hypothesis: Hypothesis) -> bool:
    extra = repeated_pairs(hypothesis.tokens) - 2 * masked.repeated_pairs
    return extra >= REPEATED_PAIRS and 4 * extra > len(hypothesis.tokens)


def confidence(hypothesis: Hypothesis, covered: Coverage, faults: float) -> float:
    values = hypothesis.log_probabilities
    return math.exp(sum(values) / max(len(values), 1) - covered.missed - 0.1 * faults)
