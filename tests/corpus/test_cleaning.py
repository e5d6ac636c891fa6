import random

import pytest

from tolka.corpus import cleaning
from tolka.corpus.cleaning import Cleaner
from tolka.corpus.reading import Pair
from tolka.errors import TolkaError

USUAL = [(f"This is sentence {number}.", f"Das ist der Satz {number}.") for number in range(20)]


def numbered(texts, file="a.tsv"):
    return [Pair(source, target, file, line) for line, (source, target) in enumerate(texts, 1)]


def test_each_reason_is_counted_with_its_lines():
    bad = [("", "Leer"), ("Blank", ""), USUAL[0], ("long " * 600, "lang " * 600), ("Yes", "Ja und " * 40), ("A b", "C")]
    cleaner = Cleaner(held_out=[" A  b"])
    assert list(cleaner.clean(numbered(USUAL + bad))) == numbered(USUAL)
    assert cleaner.report() == [
        "Kept 20 of 26 pairs",
        "Dropped 2 with a blank side (a.tsv, lines 21, 22)",
        "Dropped 1 duplicate (a.tsv, line 23)",
        "Dropped 1 over-long (a.tsv, line 24)",
        "Dropped 1 wildly unequal in length (a.tsv, line 25)",
        "Dropped 1 also in the validation set (a.tsv, line 26)",
    ]


@pytest.mark.parametrize("buckets", [1, 16, cleaning.BUCKETS])
def test_duplicates_match_a_set(monkeypatch, buckets):
    monkeypatch.setattr(cleaning, "BUCKETS", buckets)
    rng = random.Random(0)
    texts = [(str(rng.randrange(60)), str(rng.randrange(60))) for _ in range(5000)]
    cleaner, pairs = Cleaner(), numbered(texts[:3000]) + numbered(texts[3000:], "b.tsv")
    for _ in range(2):  # a second pass starts afresh
        assert [pair[:2] for pair in cleaner.clean(pairs)] == list(dict.fromkeys(texts))


def test_chinese_is_not_short_even_among_other_languages():
    pair = (
        "It is impossible to do a thing well unless one has first made ready the proper tools for it.",
        "工欲善其事必先利其器",
    )
    assert len(list(Cleaner().clean(numbered([*USUAL, pair])))) == 21


def test_each_file_has_its_own_usual_lengths():
    rng = random.Random(0)
    summaries = [(f"{n} " + "talk " * rng.randrange(200, 900), "gist " * rng.randrange(5, 20)) for n in range(200)]
    pairs = numbered(USUAL) + numbered(summaries, "summaries.tsv")
    assert list(Cleaner().clean(pairs)) == pairs


def test_nothing_usable_is_refused_with_the_reasons():
    with pytest.raises(TolkaError, match=r"no usable pair: 7 with a blank side \(a.tsv, lines 1, 2, 3, 4, 5, \.\.\.\)"):
        list(Cleaner().clean(numbered([("Hello", "")] * 7)))
