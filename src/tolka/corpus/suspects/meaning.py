"""Whether a pair's sides translate each other: a classifier learns to tell the corpus from a shuffled copy of it."""

from collections.abc import Callable, Sequence

import numpy as np

from tolka.corpus.suspects.languages import logistic
from tolka.corpus.word_table import WordTable
from tolka.corpus.words import Sentences

Texts = Sequence[tuple[str, str]]
Scorer = Callable[[Texts], Sequence[float]]

SHUFFLED = 2000  # pairs
FEWEST = 5  # sound pairs to learn from
EXPECTED = 0.04  # the share of pairs that are taken to be wrong before anything is known of them
BLOCK = 24  # pairs whose evidence is found together
ENDINGS = {mark: kind for kind, marks in enumerate((".。।۔…!！", "?？؟", ":："), 1) for mark in marks}


def meaning_doubts(
    pairs: Texts, words: tuple[Sentences, Sentences], table: WordTable, sound: np.ndarray, scorer: Scorer | None
) -> np.ndarray:
    """`sound` has the numbers of the pairs in which no other fault was found."""
    if len(sound) < FEWEST:
        return np.zeros(len(pairs))
    random, count = np.random.default_rng(0), min(SHUFFLED, 10 * len(sound))
    drawn = random.integers(len(sound), size=count)
    others = (drawn + random.integers(1, len(sound), size=count)) % len(sound)
    # The corpus's own pairs, and then the shuffled ones.
    rows, columns = (np.append(np.arange(len(pairs)), sound[each]) for each in (drawn, others))
    texts = [(pairs[row][0], pairs[column][1]) for row, column in zip(rows, columns, strict=True)]
    words = words[0].joined(rows, rows + 1), words[1].joined(columns, columns + 1)
    features = [*_word_features(*words, table), *_form_features(texts, words, sound)]
    if scorer:
        strangers = [pairs[index][0] for index in random.choice(sound, len(texts))]
        features.append(_model_feature(texts, strangers, scorer))
    judged, wrong = np.split(np.stack(features, axis=1), [len(pairs)])
    doubts = np.zeros(len(pairs))
    for _ in range(2):  # the second time, the wrong pairs in the corpus no longer blur the line
        right = sound[doubts[sound] <= max(2 * EXPECTED, np.median(doubts[sound]))]
        doubts = logistic(_log_odds(judged[right], wrong, judged) + np.log(EXPECTED))
    return doubts


def _model_feature(texts: Texts, strangers: Sequence[str], scorer: Scorer) -> np.ndarray:
    """How much likelier a target is after its source than after a stranger, so that its own rarity does not count."""
    targets = [target for _, target in texts]
    gains = np.array(scorer(texts)) - scorer(list(zip(strangers, targets, strict=True)))
    gains /= [len(target) for target in targets]
    is_scored = np.isfinite(gains)
    return np.where(is_scored, gains, np.median(gains[is_scored]) if is_scored.any() else 0)


def _word_features(source: Sentences, target: Sentences, table: WordTable) -> list[np.ndarray]:
    forward, backward = [], []
    for start in range(0, len(source), BLOCK):
        sources, targets = source.part(start, start + BLOCK), target.part(start, start + BLOCK)
        forward.append(table.forward.evidence(sources, targets)[0, 1:].diagonal())
        backward.append(table.backward.evidence(targets, sources)[0, 1:].diagonal())
    return [np.concatenate(forward) / np.sqrt(target.sizes + 1), np.concatenate(backward) / np.sqrt(source.sizes + 1)]


def _form_features(texts: Texts, words: tuple[Sentences, Sentences], sound: np.ndarray) -> list[np.ndarray]:
    """How far the lengths are from their usual ratio, in characters and in words, and whether the sides end alike."""
    features = [np.array([len({_ending(source), _ending(target)} - {0}) == 2 for source, target in texts], float)]
    characters = np.array([(len(source), len(target)) for source, target in texts]).T
    for source, target in (characters, (words[0].sizes + 1, words[1].sizes + 1)):
        ratios = np.log(target / source)
        features.append(np.abs(ratios - np.median(ratios[sound])))
    return features


def _ending(text: str) -> int:
    return ENDINGS.get(text.rstrip("\"'”“’»«)」 ")[-1:], 0)


def _log_odds(right: np.ndarray, wrong: np.ndarray, judged: np.ndarray) -> np.ndarray:
    """That each judged row is like the wrong ones, by logistic regression with both kinds weighted alike."""
    examples = np.concatenate([right, wrong])
    centre, scale = examples.mean(0), examples.std(0) + 1e-9
    examples, judged = (np.c_[(rows - centre) / scale, np.ones(len(rows))] for rows in (examples, judged))
    is_wrong = np.arange(len(examples)) >= len(right)
    weights = min(len(right), len(wrong)) / np.where(is_wrong, len(wrong), len(right))
    slopes = np.zeros(examples.shape[1])
    for _ in range(12):  # Newton's method, with a standard normal prior on the slopes
        predicted = logistic(examples @ slopes)
        curvature = (examples.T * weights * predicted * (1 - predicted)) @ examples + np.eye(len(slopes))
        slopes -= np.linalg.solve(curvature, examples.T @ (weights * (predicted - is_wrong)) + slopes)
    return judged @ slopes
