"""Models run over a test set: everything that the report and its plots show."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import tolka
from tolka.corpus.files import Layout
from tolka.corpus.reading import Pair, open_corpus
from tolka.errors import TolkaError
from tolka.evaluation.explaining import Alignment, explain
from tolka.evaluation.metrics import Measurement, measure
from tolka.progress import counting
from tolka.settings import Loading, SearchSettings
from tolka.storage.folder import METRICS, located, reading
from tolka.text.languages import language_name
from tolka.text.scripts import LETTER
from tolka.translation.translator import Translator

log = logging.getLogger(__name__)
MOST_VECTORS = 1000  # more dots would only hide one another
LONGEST_ALIGNED = 120  # characters


class Validation(NamedTuple):
    tokens: float
    train_loss: float
    valid_loss: float


class _Entry(NamedTuple):
    """A model that is ready to be tried."""

    name: str
    translator: Translator
    source: str | None
    to: str | None
    history: list[Validation]


@dataclass
class Trial:
    """One model on one test set."""

    name: str
    inputs: list[Path]  # the model's folder, and its record of training
    pairs: list[Pair]
    left_out: list[Pair]  # for a blank side
    language: str | None  # of the translations
    translations: list[str]
    measured: dict[str, Measurement]
    history: list[Validation]  # empty for a model that was trained elsewhere
    sampled: list[str]  # source sentences from all over the test set
    vectors: np.ndarray  # [sampled, width]
    alignments: list[Alignment] | None  # None for a model without attention


def run_trials(
    models: Sequence[str | PathLike[str]],
    test: Sequence[str | PathLike[str]],
    source_language: str | None = None,
    to: str | None = None,
    *,
    layout: Layout | None = None,
    **settings: Any,
) -> list[Trial]:
    """`test` names files as `open_corpus` takes them. The settings are those of `tolka.load` and of the search."""
    if not models or any(isinstance(each, str | PathLike) for each in (models, test)):
        raise TolkaError("Give a list of one or more models, and a list of test files.")
    loading = {name: settings.pop(name) for name in Loading.model_fields if name in settings}
    search = SearchSettings.checked(settings).given()
    # Every model is opened and checked first, so that a slip in the last is not found after minutes of translating.
    translators = [tolka.load(model, **loading) for model in models]
    for model, translator in zip(models, translators, strict=True):
        translator.require_text(str(model), "The report", "Use tolka translate and tolka evaluate")
    only = next((each.target_languages[0] for each in translators if len(each.target_languages) == 1), None)
    source_language = source_language or translators[0].source_language
    corpus = open_corpus([Path(path) for path in test], source_language, to or only, layout)
    targets = [to if to in each.target_languages else corpus.target_language for each in translators]
    entries = [
        _entry(str(model), translator, corpus.source_language, target)
        for model, translator, target in zip(models, translators, targets, strict=True)
    ]

    everything = list(corpus)
    pairs = [pair for pair in everything if pair.source and pair.target]
    if not pairs:
        raise TolkaError("The test set has no pair with text on both sides. Give sentences and their translations.")
    log.info("\n".join(corpus.describe()))
    if left_out := [pair for pair in everything if not (pair.source and pair.target)]:
        log.warning(f"Left out {len(left_out):,} of {len(everything):,} test pairs, for a blank side")
    return [_trial(entry, pairs, left_out, search) for entry in entries]


def _entry(name: str, translator: Translator, source: str | None, to: str | None) -> _Entry:
    if source and not translator.model.reads(source):
        own = ", ".join(map(language_name, translator.model.source_languages))
        raise TolkaError(
            f"{name} translates from {own}, and the test set is in {language_name(source)}. "
            "Give models and a test set of one direction."
        )
    try:
        translator.model.direction(to, source)
    except TolkaError as error:
        raise TolkaError(f"{name}: {error}") from None
    return _Entry(name, translator, source, to, _history(_metrics_file(name)))


def _metrics_file(model: str) -> Path:
    return located(Path(model).expanduser(), METRICS)


def _history(path: Path) -> list[Validation]:
    if not path.is_file():
        return []
    with reading(path, "Delete it to go without the learning curve", also=TypeError):
        entries = map(json.loads, path.read_bytes().splitlines())
        return [Validation(*(float(entry[name]) for name in Validation._fields)) for entry in entries]


def _trial(entry: _Entry, pairs: list[Pair], left_out: list[Pair], search: dict[str, Any]) -> Trial:
    name, translator, source, to, history = entry
    sources, direction = [pair.source for pair in pairs], translator.model.direction(to, source)
    language, prefix = direction.target, direction.source_prefix
    with counting("Translating") as progress:
        found = translator.translations(sources, to, source=source, tokens=False, progress=progress, **search)
    translations = [each.text for each in found]
    measured = measure(translations, [[pair.target for pair in pairs]], language)

    sampled, longest = sources[:: -(-len(sources) // MOST_VECTORS)], translator.description.longest_source
    encoded = translator.vocabulary.source.encode_all(sampled)
    vectors = translator.engine.sentence_vectors([prefix + ids[:-1][:longest] + ids[-1:] for ids in encoded])

    alignments = None
    if translator.engine.aligns:
        explanations = (explain(translator, text, to, source=source, **search) for text in _examples(sources))
        alignments = [each.alignment for each in explanations if each.alignment]
    inputs = [*(file.parent for file in translator.model.files), _metrics_file(name)]
    return Trial(name, inputs, pairs, left_out, language, translations, measured, history, sampled, vectors, alignments)


def _examples(sources: list[str]) -> list[str]:
    """A shorter and a longer sentence of those that fit on a page, the same for every model."""
    fitting = sorted((text for text in sources if len(text) <= LONGEST_ALIGNED and LETTER.search(text)), key=len)
    return list(dict.fromkeys(fitting[len(fitting) * quarter // 4] for quarter in (1, 3) if fitting))
