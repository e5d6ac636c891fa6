"""`tolka evaluate`: score translations against references."""

import json
import sys
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from tolka.errors import TolkaError
from tolka.evaluation.metrics import (
    METRICS,
    Measurement,
    confidence_interval,
    measure,
    paired_bootstrap,
    scores_by_length,
    sentence_scores,
)
from tolka.languages import language_code
from tolka.text import read_lines


def evaluate(
    hypotheses: Path,
    /,
    *references: Annotated[Path, Parameter(required=True)],
    language: Annotated[str | None, Parameter(name="--to")] = None,
    source: Path | None = None,
    against: Path | None = None,
    sentences: Annotated[bool, Parameter(negative=())] = False,
    as_json: Annotated[bool, Parameter(name="--json", negative=())] = False,
) -> None:
    """Score translations with BLEU, chrF and TER.

    Parameters
    ----------
    hypotheses
        The translations, one a line.
    references
        One or more files of reference translations, line for line.
    language
        The language of the translations, which picks the tokeniser. By default, the references' script picks it.
    source
        The source sentences: also give the scores by their length.
    against
        Another system's translations: also test whether the difference could be chance.
    sentences
        Also give each sentence's scores.
    as_json
        Print one JSON object.
    """
    if language is not None and language_code(language) is None:
        raise TolkaError(f"--to: {language!r} is not a language. Give a code such as de or zh, or leave it out.")
    lines = _read_aligned([hypotheses, *references, *filter(None, (source, against))])
    for path in references:
        if not any(map(str.strip, lines[path])):
            raise TolkaError(f"{path} holds only blank lines. Give a file of reference translations.")
    _warn_of_mixed_forms({path: lines[path] for path in (hypotheses, *references, against) if path})

    def measure_file(path: Path) -> dict[str, Measurement]:
        return measure(lines[path], [lines[reference] for reference in references], language, list(METRICS))

    measured = measure_file(hypotheses)
    result: dict[str, Any] = {}
    for name, measurement in measured.items():
        result[name], result[f"{name}_signature"] = measurement.score()
    if source:
        result["by_length"] = [
            {key: value for key, value in group._asdict().items() if key != "scores"} | group.scores
            for group in scores_by_length(measured, lines[source])
        ]
    if against:
        result["against"] = {
            name: {
                "interval": confidence_interval(measured[name]),
                "baseline": baseline.score().value,
                "baseline_interval": confidence_interval(baseline),
                **paired_bootstrap(measured[name], baseline)._asdict(),
            }
            for name, baseline in measure_file(against).items()
        }
    if sentences:
        columns = {name: sentence_scores(measurement) for name, measurement in measured.items()}
        result["sentence_bleu_signature"] = columns["bleu"][0].signature
        result["sentences"] = [
            {name: column[row].value for name, column in columns.items()} for row in range(len(lines[hypotheses]))
        ]
    print(json.dumps(result, indent=2) if as_json else _describe(result))


def _read_aligned(paths: Sequence[Path]) -> dict[Path, list[str]]:
    lines = {path: list(read_lines(path)) for path in dict.fromkeys(paths)}  # a pipe can be read only once
    for path, content in lines.items():
        if not content:
            raise TolkaError(f"{path} is empty. Give a file with one sentence a line.")
    shortest = min(map(len, lines.values()))
    for content in lines.values():
        if not any(map(str.strip, content[shortest:])):  # blank lines after the last sentence shift nothing
            del content[shortest:]
    expected = len(lines[paths[0]])
    for path, content in lines.items():
        if len(content) != expected:
            raise TolkaError(
                f"The line counts differ: {expected:,} in {paths[0]}, {len(content):,} in {path}. "
                "Give files with the same sentences in the same order, one a line."
            )
    return lines


def _warn_of_mixed_forms(lines: dict[Path, list[str]]) -> None:
    """Normalising the text would give scores other than sacreBLEU's under the same signature."""
    uncomposed = [path for path, content in lines.items() if not unicodedata.is_normalized("NFC", "\n".join(content))]
    if 0 < len(uncomposed) < len(lines):
        print(
            f"tolka: warning: {uncomposed[0]} is not in Unicode form NFC and another file is, so letters that look "
            "the same may count as different. Convert it to NFC.",
            file=sys.stderr,
        )


def _describe(result: dict[str, Any]) -> str:
    def scores(row: dict[str, Any]) -> list[str]:
        return [f"{row[name]:.2f}" for name in METRICS]

    def ranged(value: float, interval: tuple[float, float]) -> str:
        return f"{value:.2f} ({interval[0]:.2f}-{interval[1]:.2f})"

    parts = ["\n".join(f"{title:4} {result[n]:6.2f}  {result[f'{n}_signature']}" for n, title in METRICS.items())]
    if groups := result.get("by_length"):
        rows = [[f"{group['shortest']}-{group['longest']}", group["sentences"], *scores(group)] for group in groups]
        parts.append(_table([f"Source {groups[0]['unit']}", "Sentences", *METRICS.values()], rows))
    if tests := result.get("against"):
        rows = [
            [
                METRICS[name],
                ranged(result[name], test["interval"]),
                ranged(test["baseline"], test["baseline_interval"]),
                f"{test['difference']:+.2f}",
                f"{test['p_value']:.3f}",
                "could be chance" if test["p_value"] >= 0.05 else _direction(name, test["difference"]),
            ]
            for name, test in tests.items()
        ]
        parts.append(_table(["", "System (95%)", "Against (95%)", "Difference", "p", "Verdict"], rows))
    if sentences := result.get("sentences"):
        parts.append(_table(["Line", *METRICS.values()], [[n, *scores(row)] for n, row in enumerate(sentences, 1)]))
    return "\n\n".join(parts)


def _direction(metric: str, difference: float) -> str:
    return "better" if (difference < 0) == (metric == "ter") else "worse"


def _table(heading: list[str], rows: list[list[Any]]) -> str:
    widths = [max(len(str(cell)) for cell in column) for column in zip(heading, *rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, map(str, row), widths)) for row in (heading, *rows))
