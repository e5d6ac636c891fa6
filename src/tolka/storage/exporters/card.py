"""The model card: languages, data sizes, scores, what the model was made from, and how to run the export."""

import json
import re
from pathlib import Path

from tolka import __version__
from tolka.storage.exporters.request import Request
from tolka.text.languages import language_code, language_name

CARD = "README.md"
MARK = "Exported by tolka"
MOST_NAMED = 8  # languages on each side


def card(request: Request, usage: str) -> str:
    """Markdown, under the YAML heading that Hugging Face reads."""
    model, direction = request.model, request.direction
    sources = model.source_languages or list(filter(None, [direction.source]))
    targets = model.target_languages or list(filter(None, [direction.target]))
    origin, record = model.description.origin, model.description.training
    heading = {
        "language": list(dict.fromkeys(filter(None, map(language_code, sources + targets)))),
        "license": origin and origin.licence,
        "base_model": origin.name.partition("@")[0] if origin and "/" in origin.name else None,
        "pipeline_tag": "translation" if model.description.safeguards else None,
    }
    scores = [f"{label} {record[key]:.1f}" for key, label in [("bleu", "BLEU"), ("chrf", "chrF")] if record.get(key)]
    on = f" on {record['valid_pairs']:,} validation pairs" if record.get("valid_pairs") else ""
    design = request.design
    facts = {
        "From": _named(sources),
        "To": _named(targets),
        "Directions": _directions(request),
        "Made from": _made_from(request),
        "Training data": f"{record['pairs']:,} pairs" if "pairs" in record else "Not recorded",
        "Scores": f"{' and '.join(scores)}{on}, as tolka translated them" if scores else "Not recorded",
        "Network": f"A Transformer of {design.encoder_layers} + {design.decoder_layers} layers, {design.width} wide",
        "Licence": _licence(request),
    }
    return "\n".join(
        [
            "---",
            *(f"{key}: {json.dumps(value)}" for key, value in heading.items() if value),
            "---",
            "",
            f"# {_escaped(request.name)}",
            "",
            *(f"- {label}: {fact}" for label, fact in facts.items() if fact),
            "",
            usage.strip(),
            "",
            f"{MARK} {__version__}. Its safeguards for links, numbers and long texts are no part of the model, "
            "so give the model one sentence at a time, and check what matters.",
            "",
        ]
    )


def is_ours(path: Path) -> bool:
    return path.is_file() and MARK.encode() in path.read_bytes()


def _named(languages: list[str]) -> str:
    if len(languages) > MOST_NAMED:
        return f"{len(languages)} languages"
    return ", ".join(_escaped(language_name(language)) for language in languages) or "Not stated"


def _directions(request: Request) -> str:
    """Those that a model of several was taught, each with the pieces that ask for it."""
    model, listed = request.model, []
    for source, target in model.description.trained:
        prefix = " ".join(
            model.vocabulary.source.pieces[each] for each in model.direction(target, source).source_prefix
        )
        listed.append(_escaped(f"{source} to {target}") + (f" (`{prefix.strip()}`)" if prefix else ""))
    return f"only {', '.join(listed)}" if len(listed) > 1 else ""


def _made_from(request: Request) -> str:
    origin, record = request.model.description.origin, request.model.description.training
    if origin:
        return f"{_escaped(origin.name)}, {'fine-tuned with tolka' if record else 'with its weights unchanged'}"
    if record.get("init"):
        return f"{_escaped(Path(record['init']).name)}, fine-tuned with tolka"
    return "Trained with tolka from random weights" if record.get("arch") else "Not recorded"


def _licence(request: Request) -> str:
    origin = request.model.description.origin
    if not origin or not origin.licence:
        return "Not stated"
    return _escaped(origin.licence) + (", for non-commercial use only" if origin.is_non_commercial else "")


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&#]", r"\\\g<0>", " ".join(text.split()))
