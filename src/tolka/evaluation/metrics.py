"""BLEU, chrF and TER through sacreBLEU.

`measure` counts each sentence's matches once. Corpus and sentence scores, scores by length and the bootstrap are all
sums over those counts.
"""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import regex
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from tolka.errors import TolkaError
from tolka.evaluation.ter import QuickTER
from tolka.text.languages import language_code

METRICS = {"bleu": "BLEU", "chrf": "chrF", "ter": "TER"}  # key and printed name
RESAMPLES, SEED = 1000, 12345  # sacreBLEU's own, so that intervals and p-values agree with it
LENGTH_GROUPS = 6

# sacreBLEU's tokeniser for each ISO 15924 script. Every other script gets "intl", since "13a" knows only ASCII
# punctuation. Japanese and Korean go by character: MeCab is optional, and scores must not depend on what is installed.
TOKENISERS = {
    "13a": ("Latn", "Cyrl", "Grek"),
    "zh": ("Hani", "Hans", "Hant"),
    "char": ("Jpan", "Kore", "Hang", "Thai", "Laoo", "Khmr", "Mymr", "Tibt", "Yiii"),
}
# How much of a text's letters a script needs, tried in order: Japanese is mostly Han, and a few Latin names outweigh
# many characters.
SCRIPT_SHARES = (
    ("Jpan", r"[\p{Hiragana}\p{Katakana}]", 0.1),
    *((script, rf"\p{{Script={script}}}", 0.2) for script in ("Hang", "Hani", "Thai", "Laoo", "Khmr", "Mymr", "Tibt")),
    ("Latn", r"[\p{Latin}\p{Cyrillic}\p{Greek}]", 0.7),
)


class Score(NamedTuple):
    value: float
    signature: str


@dataclass(frozen=True)
class Measurement:
    """One metric's counts for one system, a row a sentence."""

    metric: Metric
    counts: np.ndarray
    signature: str

    def score(self) -> Score:
        return Score(self.value(slice(None)), self.signature)

    def value(self, rows: np.ndarray | slice) -> float:
        """The corpus score of some of the sentences."""
        return self.metric._compute_score_from_stats(self.counts[rows].sum(axis=0).tolist()).score

    @cached_property
    def resampled(self) -> np.ndarray:
        """Scores of test sets drawn with replacement; every system gets the same draws."""
        random, size = np.random.default_rng(SEED), len(self.counts)
        return np.array([self.value(random.choice(size, size)) for _ in range(RESAMPLES)])


class LengthGroup(NamedTuple):
    shortest: int
    longest: int
    unit: str  # "words", or "characters" for a script without spaces
    sentences: int
    scores: dict[str, float]


class Comparison(NamedTuple):
    difference: float  # the system's score less the baseline's
    p_value: float


def score(
    hypotheses: Sequence[str],
    references: Sequence[Sequence[str]],
    language: str | None = None,
    metrics: Sequence[str] = ("bleu", "chrf"),
    tokenised: bool = False,
) -> dict[str, Score]:
    """Corpus scores. `references` holds one list of lines for each reference file. `tokenised` text stays as it is."""
    measured = measure(hypotheses, references, language, metrics, tokenised)
    return {name: measurement.score() for name, measurement in measured.items()}


def measure(
    hypotheses: Sequence[str],
    references: Sequence[Sequence[str]],
    language: str | None = None,
    metrics: Sequence[str] = ("bleu", "chrf"),
    tokenised: bool = False,
) -> dict[str, Measurement]:
    """What the other functions here work from. The arguments are those of `score`."""
    if unknown := set(metrics) - set(METRICS):
        raise TolkaError(f"There is no metric {min(unknown)!r}. Choose from {', '.join(METRICS)}.")
    if not hypotheses or not references:
        raise TolkaError("There is nothing to score. Give at least one translation and its reference.")
    if any(isinstance(lines, str) or len(lines) != len(hypotheses) for lines in references):
        raise TolkaError(f"Give each reference as a list of {len(hypotheses):,} lines, one for each translation.")
    tokeniser = "none" if tokenised else choose_tokeniser(references[0], language)
    return {name: _measure(name, tokeniser, hypotheses, references) for name in metrics}


def _measure(name: str, tokeniser: str, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> Measurement:
    metric: Metric
    by_character = name == "ter" and tokeniser == "char"  # TER's own Asian option splits only Han characters
    if name == "ter":
        metric = QuickTER(normalized=tokeniser == "zh", asian_support=tokeniser == "zh")
    else:
        metric = BLEU(tokenize=tokeniser, force=True) if name == "bleu" else CHRF()
    if by_character:
        hypotheses, *references = ([" ".join(line) for line in lines] for lines in (hypotheses, *references))
    counts = np.array(metric._extract_corpus_statistics(hypotheses, references), dtype=float)
    signature = metric.get_signature()
    if by_character:
        signature.update("tok", "char")
    return Measurement(metric, counts, str(signature))


def choose_tokeniser(lines: Sequence[str], language: str | None = None) -> str:
    """The name of sacreBLEU's tokeniser for a language's usual script or, with no known language, that of `lines`."""
    if code := language and language_code(language):
        import langcodes

        script = langcodes.get(code).maximize().script
    else:
        script = _script(lines)
    return next((tokeniser for tokeniser, scripts in TOKENISERS.items() if script in scripts), "intl")


def _script(lines: Sequence[str]) -> str | None:
    letters = regex.sub(r"[^\p{L}\p{M}]+", "", "".join(lines[:: 1 + len(lines) // 1000]))
    if not letters:
        return "Latn"
    for script, pattern, share in SCRIPT_SHARES:
        if len(regex.findall(pattern, letters)) >= share * len(letters):
            return script
    return None


def sentence_scores(measured: Measurement) -> list[Score]:
    """Each sentence's own score."""
    metric, signature = copy(measured.metric), measured.signature
    if isinstance(metric, BLEU):
        metric.effective_order = True  # or a perfect sentence of three words would score zero
        signature = str(metric.get_signature())
    return [Score(metric._compute_score_from_stats(counts).score, signature) for counts in measured.counts.tolist()]


def scores_by_length(measured: dict[str, Measurement], sources: Sequence[str]) -> list[LengthGroup]:
    """Corpus scores for up to six equal ranges of source length; the last also takes the few longest sentences."""
    if any(len(measurement.counts) != len(sources) for measurement in measured.values()):
        raise TolkaError("Give one source sentence for each translation.")
    script = _script(sources)
    spaced = script == "Hang" or script not in TOKENISERS["zh"] + TOKENISERS["char"]
    lengths = np.array([len(line.split() if spaced else "".join(line.split())) for line in sources])
    width = 5 * max(1, math.ceil(np.percentile(lengths, 95) / (5 * LENGTH_GROUPS)))
    group_of = np.clip((lengths - 1) // width, 0, LENGTH_GROUPS - 1)
    groups = []
    for group in np.unique(group_of).tolist():
        rows = np.flatnonzero(group_of == group)
        groups.append(
            LengthGroup(
                shortest=min(group * width + 1, int(lengths[rows].min())),
                longest=max((group + 1) * width, int(lengths[rows].max())),
                unit="words" if spaced else "characters",
                sentences=len(rows),
                scores={name: measurement.value(rows) for name, measurement in measured.items()},
            )
        )
    return groups


def confidence_interval(measured: Measurement) -> tuple[float, float]:
    """The range that holds 95% of the bootstrap's scores."""
    ordered, tail = np.sort(measured.resampled).tolist(), RESAMPLES // 40
    return ordered[tail], ordered[-1 - tail]


def paired_bootstrap(system: Measurement, baseline: Measurement) -> Comparison:
    """Koehn's (2004) test as sacreBLEU runs it, on two systems measured against the same references."""
    if system.counts.shape != baseline.counts.shape or system.signature != baseline.signature:
        raise TolkaError("Compare two systems on the same sentences, references and metric.")
    difference = system.score().value - baseline.score().value
    gaps = np.abs(system.resampled - baseline.resampled)
    # sacreBLEU leaves ties out, and so finds a system significantly different from itself.
    as_large = int(np.sum(gaps - gaps.mean() >= abs(difference)))
    return Comparison(difference, (as_large + 1) / (RESAMPLES + 1))
