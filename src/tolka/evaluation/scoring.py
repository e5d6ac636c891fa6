"""Scoring files of translations."""

import logging
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tolka.errors import TolkaError, advice
from tolka.evaluation.metrics import (
    METRICS,
    Measurement,
    confidence_interval,
    measure,
    paired_bootstrap,
    scores_by_length,
    sentence_scores,
)
from tolka.text.decoding import read_lines
from tolka.text.languages import language_code

log = logging.getLogger(__name__)
DETACHED_MARK = re.compile(r"(?<=\w )[.,。，、।](?!\S)")
ATTACHED_MARK = re.compile(r"(?<=\S)(?:[.,।](?!\S)|[。，、])")


def score_files(
    hypotheses: Path,
    references: Sequence[Path],
    language: str | None = None,
    source: Path | None = None,
    against: Path | None = None,
    sentences: bool = False,
    tokenised: bool | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """What `tolka evaluate --json` prints. By default, text counts as `tokenised` if every file looks it."""
    if language is not None and language_code(language) is None:
        raise TolkaError(f"--to: {language!r} is not a language. Give a code such as de or zh, or leave it out.")
    lines = _read_aligned([hypotheses, *references, *filter(None, (source, against))], encoding)
    for path in references:
        if not any(map(str.strip, lines[path])):
            raise TolkaError(f"{path} holds only blank lines. Give a file of reference translations.")
    scored = {path: lines[path] for path in (hypotheses, *references, against) if path}
    _warn_of_mixed_forms(scored)
    as_it_is = _all_tokenised(scored) if tokenised is None else tokenised

    def measure_file(path: Path) -> dict[str, Measurement]:
        return measure(lines[path], [lines[reference] for reference in references], language, list(METRICS), as_it_is)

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
    return result


def _read_aligned(paths: Sequence[Path], encoding: str | None) -> dict[Path, list[str]]:
    lines = {path: list(read_lines(path, encoding)) for path in dict.fromkeys(paths)}  # a pipe can be read only once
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


def _all_tokenised(lines: dict[Path, list[str]]) -> bool:
    """Whether every file looks tokenised. Either way, a warning names the first that does."""
    tokenised = [path for path, content in lines.items() if _looks_tokenised(content)]
    if len(tokenised) == len(lines):
        log.warning(
            advice(
                f"tolka: warning: {tokenised[0]} and the other files look tokenised, so they are scored as they are. "
                "Such scores compare only under the same tokenisation. --no-tokenised tokenises them again."
            )
        )
    elif tokenised:
        log.warning(
            f"tolka: warning: {tokenised[0]} looks tokenised and another file does not, which distorts the scores. "
            "Detokenise it, or tokenise all files alike."
        )
    return len(tokenised) == len(lines)


def _looks_tokenised(lines: list[str]) -> bool:
    """No spelling has a space before a full stop or a comma, whereas French has one before other marks."""
    text = "\n".join(lines)
    return len(DETACHED_MARK.findall(text)) > len(ATTACHED_MARK.findall(text))


def _warn_of_mixed_forms(lines: dict[Path, list[str]]) -> None:
    """Normalising the text would give scores other than sacreBLEU's under the same signature."""
    uncomposed = [path for path, content in lines.items() if not unicodedata.is_normalized("NFC", "\n".join(content))]
    if 0 < len(uncomposed) < len(lines):
        log.warning(
            f"tolka: warning: {uncomposed[0]} is not in Unicode form NFC and another file is, so letters that look "
            "the same may count as different. Convert it to NFC."
        )
