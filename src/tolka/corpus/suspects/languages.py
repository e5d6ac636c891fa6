"""Whether each side is in its column's language. The columns teach that themselves, so any language will do."""

from collections.abc import Sequence

import numpy as np

from tolka.corpus.grams import BUCKET_BITS, hashed_grams
from tolka.corpus.suspects.marks import NOT_LETTERS

LONGEST_GRAM = 3  # letters
SMOOTHING = 0.5  # texts
SLACK = 10  # usual grams that each text is taken to have besides, since a few odd ones say little
LONGEST = 1000  # characters that are looked at
RAREST = 2.5  # nats below the usual; one rare word does not make a text foreign
LEAST_DEVIATION = 0.12  # nats, however alike the texts are
ODD = 3.5  # deviations from the usual at which a text is as likely to be foreign as not


class _Grams:
    """The distinct runs of a few letters in each text of a column, hashed."""

    def __init__(self, texts: Sequence[str]) -> None:
        plain = [NOT_LETTERS.sub(" ", text[:LONGEST].lower()).strip() for text in texts]
        keys = [owners << BUCKET_BITS | grams for owners, grams in hashed_grams(plain, LONGEST_GRAM)]
        self.keys = np.unique(np.concatenate(keys))
        self.owners, self.grams = np.divmod(self.keys, 1 << BUCKET_BITS)
        self.texts_with = np.bincount(self.grams, minlength=1 << BUCKET_BITS)

    def mean(self, values: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """For each text, over its counted grams, drawn towards zero."""
        return np.bincount(self.owners, values * counted) / (np.bincount(self.owners, counted) + SLACK)


def language_doubts(sources: Sequence[str], targets: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """For each pair, the doubt that its sides are swapped, and that one is in another language."""
    source, target = _Grams(sources), _Grams(targets)
    (odd_source, astray_source), (odd_target, astray_target) = _judge(source, target), _judge(target, source)
    # A rare subject has rare words on both sides.
    oddest = np.abs(odd_source.clip(0) - odd_target.clip(0))
    foreign = 0.9 * np.maximum(logistic(2 * (oddest - ODD)), np.maximum(astray_source, astray_target) ** 4)
    return np.minimum(astray_source, astray_target), foreign


def _judge(own: _Grams, other: _Grams) -> tuple[np.ndarray, np.ndarray]:
    """How odd each text is in its column, in deviations, and the doubt that it belongs in the other."""
    counted = ~np.isin(own.keys, other.keys, assume_unique=True)  # names stand on both sides
    here = np.log(own.texts_with[own.grams] - 1 + SMOOTHING)  # apart from the text itself
    there = np.log(other.texts_with[own.grams] + SMOOTHING)
    usual = (here * counted).sum() / max(counted.sum(), 1)
    rarity, leaning = own.mean(np.minimum(usual - here, RAREST), counted), own.mean(there - here, counted)
    return _deviations(rarity), logistic(3 * (_deviations(leaning) - 2.5)) * logistic(10 * (leaning - 0.2))


def _deviations(values: np.ndarray) -> np.ndarray:
    """Standard scores that the outliers themselves do not disturb."""
    gaps = values - np.median(values)
    return gaps / max(1.4826 * np.median(np.abs(gaps)), LEAST_DEVIATION)


def logistic(values: np.ndarray) -> np.ndarray:
    return (1 + np.tanh(values / 2)) / 2
