"""Translating the validation set: to judge weights, to fit the length of translations, and to show the result."""

import logging
import math
import statistics
import time
from collections.abc import Sequence
from typing import Any

from tolka.evaluation.metrics import score
from tolka.settings import Loading, Machine
from tolka.storage.loaded import LoadedModel
from tolka.training.data import Lesson
from tolka.training.text import TextPair
from tolka.translation.loading import translator_for
from tolka.translation.translator import Translator

log = logging.getLogger(__name__)
JUDGED = 100  # pairs that are translated to compare weights
SAMPLES, SHOWN = 3, 300  # translations at the end, and characters of each
LONG_ENOUGH, CLEAR_GAIN = 0.97, 0.2  # of the references' characters; and points of chrF
FLOORS = (0.85, 1.0, 1.2)  # of the references' tokens for each source token
FEWEST_FITTED, MOST_FITTED = 30, 200  # pairs


def translator_on(machine: Machine, model: LoadedModel) -> Translator:
    return translator_for([model], Loading(threads=machine.threads, device=machine.device))


def translate_pairs(translator: Translator, lesson: Lesson, pairs: Sequence[TextPair], beam: int = 4) -> list[str]:
    source, target = lesson.direction.source, lesson.direction.target
    return translator.translate([text for text, _ in pairs], target, source=source, beam=beam)


def _chrf(outputs: Sequence[str], pairs: Sequence[TextPair]) -> float:
    return score(outputs, [[target for _, target in pairs]], metrics=["chrf"])["chrf"].value


def quick_chrf(translator: Translator, lessons: Sequence[Lesson]) -> float:
    """The directions' mean, on a few pairs that are translated greedily."""
    few = [lesson.valid[: math.ceil(JUDGED / len(lessons))] for lesson in lessons]
    return statistics.mean(
        _chrf(translate_pairs(translator, lesson, pairs, beam=1), pairs)
        for lesson, pairs in zip(lessons, few, strict=True)
    )


def fit_length(translator: Translator, lesson: Lesson, outputs: Sequence[str], deadline: float) -> bool:
    """Where `outputs` are too short, give the model the least length that mends that. Says whether it has got one."""
    pairs, outputs = lesson.valid[: min(len(outputs), MOST_FITTED)], outputs[:MOST_FITTED]
    wanted, described = sum(len(target) for _, target in pairs), translator.description
    if len(pairs) < FEWEST_FITTED or not described.safeguards:
        return False
    tokens = lesson.tokeniser.encode(pairs)
    sources = sum(len(source) - len(lesson.tokeniser.source_prefix) for source, _ in tokens)
    usual = sum(len(target) - len(lesson.tokeniser.opening) for _, target in tokens) / sources
    name, best, best_chrf = described.name_of(lesson.direction), 0.0, _chrf(outputs, pairs) + CLEAR_GAIN
    for floor in FLOORS:
        if sum(map(len, outputs)) >= LONG_ENOUGH * wanted or time.monotonic() > deadline:
            break
        described.least_lengths[name] = round(floor * usual, 3)
        outputs = translate_pairs(translator, lesson, pairs)
        if (chrf := _chrf(outputs, pairs)) > best_chrf:
            best, best_chrf = described.least_lengths[name], chrf
    described.least_lengths.pop(name, None)
    if best:
        described.least_lengths[name] = best
    return bool(best)


def _translated(translator: Translator, lesson: Lesson, count: int, deadline: float, outputs: list[str]) -> list[str]:
    """`outputs`, continued to `count` sentences or for as long as there is time."""
    count = min(count, len(lesson.valid))
    while len(outputs) < count and not (outputs and time.monotonic() > deadline):
        end = min(len(outputs) + min(2 * len(outputs) + 32, 256), count)
        outputs += translate_pairs(translator, lesson, lesson.valid[len(outputs) : end])
    return outputs


def conclude(
    translator: Translator, lessons: Sequence[Lesson], before: float | None, deadline: float
) -> dict[str, Any]:
    """Fit each direction's length, and show its scores and a few translations. Gives the scores, for the record."""
    if before is not None:
        log.info(f"On a few validation pairs, chrF went from {before:.1f} to {quick_chrf(translator, lessons):.1f}")
    firsts = []
    for number, lesson in enumerate(lessons):
        share = (deadline - time.monotonic()) / (len(lessons) - number)
        outputs = _translated(translator, lesson, MOST_FITTED, time.monotonic() + share / 3, [])
        firsts.append([] if fit_length(translator, lesson, outputs, deadline) else outputs)
    results = {}
    for number, (lesson, outputs) in enumerate(zip(lessons, firsts, strict=True)):
        share = (deadline - time.monotonic()) / (len(lessons) - number)
        outputs = _translated(translator, lesson, len(lesson.valid), time.monotonic() + share, outputs)
        results[translator.description.name_of(lesson.direction)] = _show(lesson, outputs, alone=len(lessons) == 1)
    if len(lessons) == 1:
        return results[""]
    mean = {name: round(statistics.mean(each[name] for each in results.values()), 2) for name in ("bleu", "chrf")}
    log.info(
        f"Validation BLEU {mean['bleu']:.1f} and chrF {mean['chrf']:.1f}, as the mean of {len(lessons)} directions"
    )
    return mean | {"directions": results}


def _show(lesson: Lesson, outputs: list[str], alone: bool) -> dict[str, float]:
    pairs, (source, target) = lesson.valid[: len(outputs)], lesson.direction[:2]
    scores = score(outputs, [[reference for _, reference in pairs]], target)
    for (text, reference), output in zip(pairs[: SAMPLES if alone else 1], outputs, strict=False):
        for label, line in ("source", text), ("tolka", output), ("reference", reference):
            log.info(f"  {label:10} {line[:SHOWN]}{'…' if len(line) > SHOWN else ''}")
    figures = f"BLEU {scores['bleu'].value:.1f} and chrF {scores['chrf'].value:.1f}, on {len(outputs):,} sentences"
    log.info(f"Validation {figures}" if alone else f"{source} to {target}: {figures}")
    return {name: round(scores[name].value, 2) for name in ("bleu", "chrf")} | {"valid_pairs": len(outputs)}
