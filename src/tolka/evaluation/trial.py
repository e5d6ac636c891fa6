"""Models run over a test set: everything that the report and its plots show."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Unpack

import numpy as np

import tolka
from tolka.corpus.directions import open_corpora
from tolka.corpus.files import Layout
from tolka.corpus.in_memory import data_of
from tolka.corpus.reading import Pair
from tolka.errors import TolkaError
from tolka.evaluation.curves import Validation, history_of
from tolka.evaluation.explaining import Alignment, explain
from tolka.evaluation.inspecting import sentence_vectors
from tolka.evaluation.metrics import METRICS, Measurement, measure
from tolka.progress import counting
from tolka.settings import Device, Precision, SearchOptions, SearchSettings
from tolka.storage import folder
from tolka.storage.description import Direction
from tolka.text.languages import language_name
from tolka.text.scripts import LETTER
from tolka.translation.translator import Translator

log = logging.getLogger(__name__)
MOST_VECTORS = 1000  # more dots would only hide one another
LONGEST_ALIGNED = 120  # characters
Model = Translator | str | PathLike[str]


@dataclass(repr=False)
class Trial:
    """One model on one test set."""

    name: str
    inputs: list[Path]  # the model's folder, and its record of training
    pairs: list[Pair]
    left_out: list[Pair]  # for a blank side
    direction: Direction
    translations: list[str]
    measured: dict[str, Measurement]
    history: list[Validation]  # empty for a model that was trained elsewhere
    sampled: list[str]  # source sentences from all over the test set
    vectors: np.ndarray  # [sampled, width]
    alignments: list[Alignment] | None  # None for a model without attention

    @property
    def scores(self) -> dict[str, float]:
        return {name: each.score().value for name, each in self.measured.items()}

    def __repr__(self) -> str:
        return f"<{self.name}: {', '.join(f'{METRICS[name]} {value:.1f}' for name, value in self.scores.items())}>"


class _Entry(NamedTuple):
    """A model that is ready to be tried."""

    name: str
    translator: Translator
    source: str | None
    to: str | None
    history: list[Validation]


def named(models: Any) -> list[tuple[str, Any]]:
    """One model, a list of them or a dict by name. Each is a translator, a trial or a path."""
    if isinstance(models, Mapping):
        listed = [(str(name), model) for name, model in models.items()]
    else:
        several = isinstance(models, Iterable) and not isinstance(models, str)
        listed = [(_name(model), model) for model in (models if several else [models])]
    if not listed:
        raise TolkaError("Give one or more models.")
    for _, model in listed:
        if not isinstance(model, Translator | Trial | str | PathLike):
            raise TolkaError(f"A model is a translator or a folder, not {type(model).__name__}.")
    return listed


def _name(model: object) -> str:
    if isinstance(model, Translator):
        return " + ".join(each.name for each in model.models)
    return model.name if isinstance(model, Trial) else str(model)


def tried(trials: Iterable[Trial]) -> list[Trial]:
    listed = [trial for _, trial in named(trials)]
    if not all(isinstance(trial, Trial) for trial in listed):
        raise TolkaError("This needs a test set. Give what run_trials(models, test) returns.")
    return listed


def run_trials(
    models: Model | Sequence[Model] | Mapping[str, Model],
    test: Any,
    source_language: str | None = None,
    to: str | None = None,
    *,
    layout: Layout | None = None,
    precision: Precision | None = None,
    threads: int | None = None,
    device: Device | None = None,
    **search: Unpack[SearchOptions],
) -> list[Trial]:
    """`test` is data as `tolka.train` takes it. `precision`, `threads` and `device` are for models given by path."""
    stated = {"precision": precision, "threads": threads, "device": device}
    loading = {name: value for name, value in stated.items() if value is not None}
    SearchSettings.checked({name: value for name, value in search.items() if value is not None})
    # Every model is opened and checked first, so that a slip in the last is not found after minutes of translating.
    translators = [(name, _opened(name, model, loading)) for name, model in named(models)]
    asked = source_language or next(filter(None, (each.source_language for _, each in translators)), None)
    only = next((each.target_languages[0] for _, each in translators if len(each.target_languages) == 1), None)
    corpus, *others = open_corpora(data_of(test), (asked, to or only), layout)
    if others:
        found = ", ".join(f"{each.source_language} to {each.target_language}" for each in [corpus, *others][:6])
        raise TolkaError(f"The test set has several directions, such as {found}. Pick one with --from and --to.")
    source, target = corpus.languages_as_asked(source_language, to)
    entries = [_entry(name, each, source, to if to in each.target_languages else target) for name, each in translators]

    everything = list(corpus)
    pairs = [pair for pair in everything if pair.source and pair.target]
    if not pairs:
        raise TolkaError("The test set has no pair with text on both sides. Give sentences and their translations.")
    log.info("\n".join(corpus.describe()))
    if left_out := [pair for pair in everything if not (pair.source and pair.target)]:
        log.warning(f"Left out {len(left_out):,} of {len(everything):,} test pairs, for a blank side")
    return [_trial(entry, pairs, left_out, search) for entry in entries]


def _opened(name: str, model: Model, loading: dict[str, Any]) -> Translator:
    if not isinstance(model, Translator):
        model = tolka.load(model, **loading)
    elif loading:
        raise TolkaError(f"{name} is loaded already. Give {min(loading)} to tolka.load instead.")
    model.require_text(name, "The report", "Use tolka translate and tolka evaluate")
    return model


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
    return _Entry(name, translator, source, to, history_of(translator))


def _trial(entry: _Entry, pairs: list[Pair], left_out: list[Pair], search: SearchOptions) -> Trial:
    name, translator, source, to, history = entry
    sources, direction = [pair.source for pair in pairs], translator.model.direction(to, source)
    with counting("Translating") as progress:
        found = translator.translations(sources, to, source=source, tokens=False, progress=progress, **search)
    translations = [each.text for each in found]
    measured = measure(translations, [[pair.target for pair in pairs]], direction.target)

    sampled = sources[:: -(-len(sources) // MOST_VECTORS)]
    vectors = sentence_vectors(translator, sampled, to, source=source)

    alignments = None
    if translator.engine.aligns:
        explanations = (explain(translator, text, to, source=source, **search) for text in _examples(sources))
        alignments = [each.alignment for each in explanations if each.alignment]
    places = [file.parent for file in translator.model.files]
    inputs = [*places, *(folder.located(place, folder.METRICS) for place in places)]
    return Trial(
        name, inputs, pairs, left_out, direction, translations, measured, history, sampled, vectors, alignments
    )


def _examples(sources: list[str]) -> list[str]:
    """A shorter and a longer sentence of those that fit on a page, the same for every model."""
    fitting = sorted((text for text in sources if len(text) <= LONGEST_ALIGNED and LETTER.search(text)), key=len)
    return list(dict.fromkeys(fitting[len(fitting) * quarter // 4] for quarter in (1, 3) if fitting))
