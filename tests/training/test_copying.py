import random

import numpy as np
import pytest
import regex
import torch
from runs import TINY, at_update, press_ctrl_c, weights

import tolka
from tolka.corpus.phrasebook import phrasebook
from tolka.corpus.store import RevisedStore, TokenStore
from tolka.settings import TrainSettings
from tolka.text.cutters import split_words
from tolka.text.vocabulary import learn_vocabulary
from tolka.training import copying
from tolka.training.copying import Copying
from tolka.training.data import PairTokeniser
from tolka.training.links import Linker
from tolka.training.recipe import Extent, choose_cutting, make_plan

BOOK = [*phrasebook(600)[0], ("XQ 0123456789", "XQ 0123456789")]
CYRILLIC = str.maketrans("abcdefghijklmnopqrstuvwxyz", "абцдефгхийклмнопщрстувшжыз")


def teacher(pairs, share=0.5):
    tokeniser = PairTokeniser(learn_vocabulary(pairs, "subword", 256), [7, 8], [9])
    return Copying(TokenStore.write(tokeniser.encode(pairs)), tokeniser, share, 1), tokeniser


def rewritten(pairs, number=0, share=0.5):
    lessons, tokeniser = teacher(pairs, share)
    tokens = list(lessons.rewritten(np.arange(len(pairs)), number).items())
    assert all(source[:2] == [7, 8] and target[0] == 9 for _, (source, target) in tokens)
    return [new for place, pair in tokens if (new := tokeniser.decode(pair)) != pairs[place]]


def generated(text, pairs):
    known = {word for pair in pairs for word in regex.findall(r"\w+", " ".join(pair).lower())}
    return sorted(word for word in regex.findall(r"\w+", text) if word.lower() not in known)


def test_what_is_generated_stands_on_both_sides_and_differs_each_epoch():
    first, again, second = (rewritten(BOOK, number) for number in (0, 0, 1))
    items = [[generated(side, BOOK) for side in pair] for pair in first]
    assert all(source == target for source, target in items)
    assert 0.3 * len(BOOK) < sum(bool(source) for source, _ in items) <= len(first) <= 0.5 * len(BOOK) + 1
    assert first == again and len(set(first) & set(second)) < 5


def test_names_are_not_copied_into_another_script():
    pairs = [(source, target.lower().translate(CYRILLIC)) for source, target in BOOK[:-1]] + BOOK[-1:]
    items = [item for _, target in rewritten(pairs) for item in generated(target, pairs)]
    assert items and all(regex.fullmatch(r"[A-Z]?\d+", item) for item in items)


def test_numbers_are_not_copied_into_a_language_with_digits_of_its_own():
    pairs = [(f"{source} 2", f"{target} २") for source, target in BOOK]
    assert not [item for _, target in rewritten(pairs) for item in generated(target, pairs) if item.isdigit()]


def test_the_work_is_bounded_on_a_large_corpus(monkeypatch):
    monkeypatch.setattr(copying, "MOST_REWRITTEN", 40)
    assert 0 < len(rewritten(BOOK)) <= 40


@pytest.mark.parametrize("pairs", [[("?", "!"), ("!", "?")], [("a b " * 200, "c d " * 200)] * 2])
def test_a_corpus_with_nothing_to_rewrite_is_trained_on_as_it_is(pairs):
    assert teacher(pairs, 0.9)[0].rewritten(np.arange(2), 0).keys() <= {0, 1}


def test_links_join_words_that_translate_each_other():
    draw, words = random.Random(0), [f"word{number}" for number in range(30)]
    sources = [draw.sample(words, 5) for _ in range(400)]
    pairs = [(split_words(" ".join(line)), split_words(" ".join(line[::-1]).upper())) for line in sources]
    linker = Linker(pairs)
    for source, target in pairs[:100]:
        link = linker.choose(source, target, draw)
        assert source[link.source][-1].upper() == target[link.target][-1]


def test_a_revised_store_equals_one_written_afresh():
    draw = random.Random(0)
    pairs = [tuple(draw.choices(range(99), k=draw.randint(1, 9)) for _ in "st") for _ in range(50)]
    revisions = {index: pairs[-index][::-1] for index in (0, 7, 49)}
    revised, chosen = RevisedStore(TokenStore.write(pairs), revisions), np.array(draw.sample(range(50), 50))
    fresh = TokenStore.write(revisions.get(index, pair) for index, pair in enumerate(pairs))
    for side in (0, 1):
        assert [*map(list, revised.gather(chosen, side))] == [*map(list, fresh.gather(chosen, side))]


def test_an_interrupted_run_rewrites_the_same_pairs(few_pairs, tmp_path, monkeypatch, untranslated):
    def train(name, share):
        tolka.train(few_pairs, output=tmp_path / name, epochs=2, copying=share, **TINY | {"batch_tokens": 512})
        return weights(tmp_path / name)

    unbroken, plain = train("unbroken", 0.5), train("plain", 0)
    at_update(monkeypatch, [4], press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        train("broken", 0.5)
    assert torch.equal(train("broken", 0.5), unbroken) and not torch.equal(plain, unbroken)


@pytest.mark.parametrize(
    ("given", "translates", "copies"),
    [
        ({}, True, True),
        ({}, False, False),
        ({"epochs": 1}, True, False),
        ({"tokens": "word"}, True, False),
        ({"arch": "sutskever"}, True, False),
        ({"copying": 0}, True, False),
        ({"arch": "bahdanau", "copying": 0.1}, False, True),
    ],
)
def test_the_recipe_teaches_copying_where_it_can_be_learnt(given, translates, copies):
    settings = TrainSettings(**{"epochs": 13} | given)
    cutting = choose_cutting(settings, 4_000_000)
    plan = make_plan(settings, cutting, Extent(400_000, cutting.vocabulary, "text", translates), lambda: 6e11, None)
    assert bool(plan.optimisation.copying) == copies
