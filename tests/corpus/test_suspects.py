import csv
import random

import openpyxl
import pytest

from tolka.corpus import suspects
from tolka.corpus.phrasebook import phrasebook
from tolka.corpus.reading import Pair, open_corpus
from tolka.corpus.suspects import find_suspects

PAIRS = phrasebook(600)[0]
DAMAGE = {
    "copied source": (PAIRS[0][0], PAIRS[0][0]),
    "swapped sides": PAIRS[1][::-1],
    "wrong language": (PAIRS[2][0], "Vchera vecherom my dolgo gulyali."),
    "mojibake": (PAIRS[3][0], PAIRS[3][1].replace("e", "Ã©", 1) + "â€™"),
    "numbers differ": (f"{PAIRS[4][0]} 1.250", f"{PAIRS[4][1]} 1,520"),
    "missing text": (PAIRS[5][0], "#N/A"),
    "not a translation": (PAIRS[6][0], PAIRS[7][1]),
}


def numbered(pairs):
    return [Pair(*pair, "a.tsv", line) for line, pair in enumerate(pairs, 1)]


@pytest.mark.parametrize("together", [200, 30_000])
def test_each_kind_of_damage_comes_first_with_its_reason(monkeypatch, together):
    monkeypatch.setattr(suspects, "TOGETHER", together)
    pairs = [*PAIRS[8:], *DAMAGE.values(), ("", "blank")]
    random.Random(0).shuffle(pairs)
    found = find_suspects(numbered(pairs))
    assert {each.reason: each.pair[:2] for each in found[: len(DAMAGE)]} == DAMAGE
    assert len(found) < len(pairs) / 10


@pytest.mark.parametrize(
    ("source", "target"),
    [("1.250,5", "1,250.5"), ("1 250", "1250"), ("20:15", "8:15 pm"), ("१९५६", "1956"), ("07", "7"), ("„groß“", "big")],
)
def test_other_ways_of_writing_are_no_fault(source, target):
    found = find_suspects(numbered([*PAIRS[1:200], (f"{source} {PAIRS[0][0]}", f"{target} {PAIRS[0][1]}")]))
    assert not {"numbers differ", "mojibake"} & {each.reason for each in found}


def test_a_model_finds_what_the_corpus_cannot_tell():
    rng = random.Random(0)
    pairs = [
        tuple("".join(rng.sample(letters, 12)) for letters in ("abcdefghijklm", "nopqrstuvwxyz")) for _ in range(99)
    ]
    found = find_suspects(numbered(pairs), lambda scored: [-1.0 if each in pairs[1:] else -50.0 for each in scored])
    assert (found[0].pair.line, found[0].reason) == (1, "not a translation")


@pytest.mark.parametrize("pairs", [[], [("1", "2")], [("a", "b")] * 9, [(f"{n}", f"{n}") for n in range(9)]])
def test_a_tiny_corpus_is_judged_without_a_warning(pairs, recwarn):
    assert len(find_suspects(numbered(pairs))) == (len(pairs) == 1)
    assert not recwarn


def test_the_command_writes_a_table_and_never_over_its_corpus(cli, tmp_path):
    data, pairs = tmp_path / "a.tsv", [*PAIRS[:99], ("=SUM(A1) is a copy", "=SUM(A1) is a copy")]
    data.write_text("".join(f"{source}\t{target}\n" for source, target in pairs), encoding="utf-8")
    status, out, error = cli("corpus", data, "--suspects", tmp_path / "doubts.xlsx")
    assert (status, out) == (0, cli("corpus", data)[1]) and "1 copied source" in error
    line, reason, _, source, *_ = openpyxl.load_workbook(tmp_path / "doubts.xlsx").active[2]
    assert (line.value, reason.value, source.value, source.data_type) == (100, "copied source", pairs[-1][0], "s")
    cli("corpus", data, "--suspects", tmp_path / "doubts.csv")
    assert next(iter(open_corpus([tmp_path / "doubts.csv"])))[:2] == pairs[-1]
    assert "is the input file" in cli("corpus", data, "--suspects", data)[2]
    assert "cannot be written as DOCX" in cli("corpus", data, "--suspects", tmp_path / "a.docx")[2]
    assert "--suspects" in cli("corpus", data, "--model", "any")[2]


def test_the_bad_pairs_of_a_small_real_corpus_come_first(cli, shared, tmp_path):
    cli("corpus", shared / "inputs/corpora/noisy.en-eu.tsv", "--suspects", tmp_path / "a.tsv")
    with (tmp_path / "a.tsv").open(encoding="utf-8-sig", newline="") as table:
        assert {int(row["line"]) for row in list(csv.DictReader(table, delimiter="\t"))[:8]} == set(range(31, 39))
