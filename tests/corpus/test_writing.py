import csv
import random

import openpyxl
import pytest

from tolka.corpus.reading import open_corpus
from tolka.corpus.writing import TABLE_SUFFIXES, ScoredPair, write_pairs, write_table
from tolka.errors import TolkaError


def texts(characters, count=200):
    rng = random.Random(0)
    return [tuple("".join(rng.choices(characters, k=rng.randrange(6))) + "x" for _ in "st") for _ in range(count)]


@pytest.mark.parametrize("suffix", TABLE_SUFFIXES)
def test_a_table_reads_back_unchanged_and_holds_no_formula(tmp_path, suffix):
    path, pairs = tmp_path / f"review{suffix}", texts("=+-@'\" \t\n,;ü1")
    with path.open("wb") as stream:
        heading = ["place", "source", "translation", "origin", "confidence"]
        write_table(stream, suffix, heading, [("line 1", *pair, "model", 0.5) for pair in pairs])
    assert [pair[:2] for pair in open_corpus([path]).verbatim()] == pairs
    if suffix == ".xlsx":
        assert {cell.data_type for row in openpyxl.load_workbook(path).active for cell in row} == {"s", "n"}
    else:
        with path.open(encoding="utf-8-sig", newline="") as text:
            rows = list(csv.reader(text, delimiter="," if suffix == ".csv" else "\t"))
        assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]


def test_a_workbook_never_cuts_a_cell_short(tmp_path):
    with (tmp_path / "a.xlsx").open("wb") as stream, pytest.raises(TolkaError, match="Write TSV"):
        write_table(stream, ".xlsx", ["source"], [["a" * 40_000]])


@pytest.mark.parametrize("suffix", [".tsv", ".tmx"])
@pytest.mark.parametrize("score", [None, 0.25])
def test_pairs_read_back_with_their_languages(tmp_path, suffix, score):
    path, pairs = tmp_path / f"pairs{suffix}", texts("=<>&'\",;ü音")
    with path.open("wb") as stream:
        write_pairs(stream, suffix, [ScoredPair(*pair, score) for pair in pairs], ("pt_BR", "de"), header=not score)
    corpus = open_corpus([path], *(("pt", "de") if score else ()))
    assert [pair[:2] for pair in corpus] == pairs
    assert (corpus.source_language, corpus.target_language) == ("pt", "de")
