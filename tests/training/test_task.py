import random

import pytest

from tolka.corpus.phrasebook import phrasebook
from tolka.corpus.reading import open_corpus
from tolka.training.task import is_spelling, why_not_translation

BOOK, UNKNOWN = phrasebook(600)[0], (None, None)
ENGLISH, DRAW = [english for _, english in BOOK], random.Random(0)


def turn():
    return " ".join(DRAW.sample(ENGLISH, DRAW.randint(1, 4)))


@pytest.mark.parametrize(
    ("pairs", "reason"),
    [
        (BOOK, None),
        ([(line, line.replace("coffee", "koffie")) for line in ENGLISH], None),  # as between close languages
        ([("etxea", "the house"), ("ura", "water")], None),
        ([("私は音楽が好きです。", "I am very fond of all music.")], None),
        ([("NHKのテレビが好きです。", "I am fond of NHK television.")], None),
        ([(line.upper(), line) for line in ENGLISH], "no small letters"),
        ([(f"{n} + 1", str(n + 1)) for n in range(50)], "no small letters"),
        ([("hello", "HH AH L OW")], "single words"),
        ([(" ".join(ENGLISH[n : n + 9]), ENGLISH[n]) for n in range(50)], "far longer"),
        ([(turn(), turn()) for _ in range(200)], "one language"),
    ],
)
def test_the_task_is_told_from_the_pairs(pairs, reason):
    found = why_not_translation(pairs, UNKNOWN)
    assert found is None if reason is None else reason in found
    assert why_not_translation(pairs, ("eu", "en")) is None


@pytest.mark.parametrize(
    ("files", "columns", "translates"),
    [
        (["kyoto/dev.ja", "kyoto/dev.en.gz"], UNKNOWN, True),
        (["multi30k/val.en", "multi30k/val.fr"], UNKNOWN, True),
        (["basque/berriak.en", "basque/berriak.eu"], UNKNOWN, True),
        (["tatoeba/mar-eng.zip"], UNKNOWN, True),
        (["formats/humanize.ja_JP.po"], UNKNOWN, True),
        (["cmudict/cmudict.dict.gz"], UNKNOWN, False),
        (["dialogsum/dialogsum.dev.jsonl.gz"], ("dialogue", "summary"), False),
    ],
)
def test_real_corpora_need_no_languages_to_be_told(shared, files, columns, translates):
    pairs = [pair[:2] for pair in open_corpus([shared / "data" / name for name in files], *columns) if all(pair[:2])]
    assert (why_not_translation(pairs, UNKNOWN) is None) == translates
    assert is_spelling(pairs) == ("cmudict" in files[0])


def test_a_model_of_another_task_reads_its_source_whole(cli, tmp_path):
    pairs = [(" ".join(lines := DRAW.sample(ENGLISH, 6)), lines[0]) for _ in range(100)]
    (tmp_path / "pairs.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairs))
    (tmp_path / "in.txt").write_text("I WANT WATER. See http://example.org. We love music.\n12345\n")
    train = ["train", tmp_path / "pairs.tsv", "--steps=30", "--width=32", "--heads=1", "--threads=1", "-o"]
    assert "not translation" in cli(*train, tmp_path / "auto")[2]
    cli(*train, tmp_path / "forced", "--safeguards")
    whole, split = (cli("translate", tmp_path / name, tmp_path / "in.txt")[1] for name in ("auto", "forced"))
    assert "example.org" in split and "12345" in split
    assert "example.org" not in whole and "12345" not in whole
    assert '"safeguards": false' in (tmp_path / "auto" / "tolka.json").read_text()
