"""One self-contained HTML page about one model, or several side by side."""

import base64
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import jinja2

from tolka.evaluation import metrics, plots
from tolka.evaluation.explaining import NO_ALIGNMENT
from tolka.evaluation.trial import Trial, tried
from tolka.text.cutters import split_words
from tolka.text.languages import language_name

EXAMPLES = 5  # of the best translations, and of the worst
Marked = list[tuple[str, bool]]  # stretches of a text, each with whether the other text lacks it


class Example(NamedTuple):
    line: int
    chrf: float
    source: str
    translation: Marked
    reference: Marked


def report_html(trials: Sequence[Trial]) -> str:
    """The first model is the baseline against which the others are tested."""
    trials = tried(trials)
    pages = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    pages.undefined, pages.filters["address"] = jinja2.StrictUndefined, _address
    pages.filters["language"] = language_name
    files = dict.fromkeys(pair.file for pair in trials[0].pairs)
    helpers: dict[str, Any] = {"metrics": metrics, "plots": plots, "best_and_worst": best_and_worst}
    return pages.get_template("report.html").render(trials=trials, files=files, no_alignment=NO_ALIGNMENT, **helpers)


def best_and_worst(trial: Trial) -> dict[str, list[Example]]:
    """By sentence chrF, which tells poor translations apart better than BLEU does."""
    scores = [score.value for score in metrics.sentence_scores(trial.measured["chrf"])]
    order = sorted(range(len(scores)), key=lambda row: (-scores[row], -len(trial.pairs[row].source)))
    count = min(EXAMPLES, (len(order) + 1) // 2)

    def example(row: int) -> Example:
        pair = trial.pairs[row]
        return Example(pair.line, scores[row], pair.source, *differences(trial.translations[row], pair.target))

    return {"Best": list(map(example, order[:count])), "Worst": list(map(example, order[count:][::-1][:count]))}


def differences(translation: str, reference: str) -> tuple[Marked, Marked]:
    """Word by word, or character by character in a script without spaces."""
    ours, theirs = split_words(translation), split_words(reference)
    edits = SequenceMatcher(None, list(map(str.strip, ours)), list(map(str.strip, theirs))).get_opcodes()
    return (
        [("".join(ours[start:end]), kind != "equal") for kind, start, end, _, _ in edits if start < end],
        [("".join(theirs[start:end]), kind != "equal") for kind, _, _, start, end in edits if start < end],
    )


def _address(figure: plots.Plot) -> str:
    """Letters are outlines in the SVG, so a reader needs none of the fonts."""
    return "data:image/svg+xml;base64," + base64.b64encode(figure.rendered("svg")).decode()
