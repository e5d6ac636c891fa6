"""`tolka evaluate`: score translations against references."""

import json
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from tolka.cli.options import Switch
from tolka.cli.reading import Encoding
from tolka.evaluation.metrics import METRICS
from tolka.evaluation.scoring import score_files


def evaluate(
    hypotheses: Path,
    /,
    *references: Annotated[Path, Parameter(required=True)],
    language: Annotated[str | None, Parameter(name="--to")] = None,
    source: Path | None = None,
    against: Path | None = None,
    sentences: Switch = False,
    as_json: Annotated[bool, Parameter(name="--json", negative=())] = False,
    tokenised: bool | None = None,
    encoding: Encoding = None,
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
    tokenised
        Score the text as it is, split at spaces. This is the default where every file looks tokenised.
    """
    result = score_files(hypotheses, references, language, source, against, sentences, tokenised, encoding)
    print(json.dumps(result, indent=2) if as_json else _describe(result))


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
