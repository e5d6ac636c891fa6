"""Fitting how often a model writes each subword to how often unpaired text has it.

A weak model falls back on its corpus's commonest phrases, in the corpus's spelling. A bias on its output layer mends
that at no cost in training. It is kept only if the validation set is translated better.
"""

import logging
import time
from collections.abc import Sequence

import numpy as np
import torch

from tolka.corpus.grams import likeness
from tolka.evaluation.metrics import score
from tolka.settings import Machine
from tolka.storage.loaded import LoadedModel, assemble
from tolka.text.vocabulary import Lexicon
from tolka.training.data import Lesson
from tolka.training.unpaired import Unpaired
from tolka.training.validation import CLEAR_GAIN, FEWEST_FITTED, MOST_FITTED, translate_pairs, translator_on

log = logging.getLogger(__name__)
ROUNDS, STEP, PRIOR = 4, 0.4, 3  # the last is in occurrences of each subword
MOST_RANKED, LIKEST, FEWEST_CHARACTERS = 50_000, 0.1, 50_000  # sentences; and how much of their text is kept


def calibrated(
    model: LoadedModel, lessons: Sequence[Lesson], unpaired: Sequence[Unpaired], machine: Machine, deadline: float
) -> LoadedModel:
    """The model with the bias that serves its validation sets best, or else as it is."""
    if not takes_bias(model):
        return model
    lexicon, weights = model.vocabulary.target, model.read_weights()
    texts = {each.language: each.sentences for each in unpaired}
    wanted = {
        number: _counts(lexicon, _likest(texts[language], [target for _, target in lesson.valid]))
        for number, lesson in enumerate(lessons)
        if (language := lesson.language) in texts and len(lesson.valid) >= FEWEST_FITTED
    }
    if not wanted:
        return model
    design = model.description.design.model_copy(update={"output_bias": True})
    description = model.description.model_copy(update={"design": design})
    bias = weights.get("output.bias", torch.zeros(len(lexicon.pieces)))

    began = time.monotonic()
    written, first = _trial(model, lessons, machine)
    seconds, best, best_scores = time.monotonic() - began, model, first + CLEAR_GAIN
    # The other languages share the bias, and are held to what they write now.
    shares = np.array([wanted.get(number, counts) for number, counts in enumerate(written)])
    shares /= shares.sum(1, keepdims=True).clip(1)
    for _ in range(ROUNDS):
        if time.monotonic() + seconds > deadline:
            break
        bias = bias + torch.tensor(STEP * np.log((written.sum(1) @ shares + PRIOR) / (written.sum(0) + PRIOR))).float()
        candidate = assemble(description, model.vocabulary, {**weights, "output.bias": bias})
        written, scores = _trial(candidate, lessons, machine)
        if scores.sum() > best_scores.sum():
            best, best_scores = candidate, scores
        elif scores.sum() < first.sum():
            break
    outcome = "is no better" if best is model else f"takes chrF from {first[0]:.1f} to {best_scores[0]:.1f}"
    log.info(f"Writing words as often as the unpaired text does {outcome}")
    return best


def takes_bias(model: LoadedModel) -> bool:
    """An imported model's own format, or a user's network, may have no place for it."""
    return not model.description.origin and not model.description.design.network


def _trial(model: LoadedModel, lessons: Sequence[Lesson], machine: Machine) -> tuple[np.ndarray, np.ndarray]:
    """The subwords written for each lesson, and mean chrF and BLEU. It is BLEU that falls if names are lost."""
    translator, counts, scores = translator_on(machine, model), [], []
    for lesson in lessons:
        pairs = lesson.valid[:MOST_FITTED]
        outputs = translate_pairs(translator, lesson, pairs)
        found = score(outputs, [[target for _, target in pairs]], lesson.direction.target)
        counts.append(_counts(model.vocabulary.target, outputs))
        scores.append([found["chrf"].value, found["bleu"].value])
    return np.array(counts), np.mean(scores, 0)


def _likest(sentences: Sequence[str], references: Sequence[str]) -> list[str]:
    """Found text is often a mixture of spellings, lists and other languages."""
    sentences = sentences[:MOST_RANKED]
    ranked = [sentences[at] for at in np.argsort(-likeness(sentences, references), kind="stable")]
    characters = np.cumsum(list(map(len, ranked)))
    return ranked[: characters.searchsorted(max(LIKEST * characters[-1], FEWEST_CHARACTERS)) + 1]


def _counts(lexicon: Lexicon, sentences: Sequence[str]) -> np.ndarray:
    tokens = [
        token for sentence in lexicon.encode_all(sentences) for token in sentence[:-1] if token != lexicon.unknown
    ]
    return np.bincount(np.array(tokens, int), minlength=len(lexicon.pieces)).astype(float)
