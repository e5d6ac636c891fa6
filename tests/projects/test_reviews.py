import re

import openpyxl
import pytest
from projects.work import COFFEE, MUSIC, WATER, correct, read, review, write

KINDS = pytest.mark.parametrize("name", ["review.tsv", "review.xlsx", "review.xlf"])


def test_a_row_for_each_sentence_says_where_it_came_from(translator):
    write({"in.txt": f"\n{WATER} {COFFEE}\nEgunero liburuak irakurtzen.\n"})
    memory = {WATER: "Water, please.", "Ez dugu ogia nahi.": "We do not want bread."}
    translator.translate_file("in.txt", "out.txt", memory=memory, review="review.tsv")
    rows = review("review.tsv")
    assert [(row["place"], row["source"], row["origin"]) for row in rows] == [
        ("line 2", WATER, "memory"),
        ("line 2", COFFEE, "close match"),
        ("line 3", "Egunero liburuak irakurtzen.", "model"),
    ]
    assert read("out.txt") == "\n{} {}\n{}\n".format(*(row["translation"] for row in rows))
    sentences = [
        each for line in translator.translations(read("in.txt").split("\n"), memory=memory) for each in line.sentences
    ]
    assert [float(row["confidence"]) for row in rows] == [round(each.confidence, 2) for each in sentences]


@KINDS
def test_a_correction_comes_back_with_its_formatting(translator, name):
    write({"in.html": '<p>Ez dugu <b>kafea</b> nahi. Ura <img src="a"> nahi <img src="b"> dut.</p>'})
    translator.translate_file("in.html", "out.html", review=name)
    correct(name, 0, "We really do not want coffee.")
    correct(name, 1, "First {2}, then {1}.")
    write({"in.html": read("in.html").replace("<p>", f"<p>{MUSIC} ")})
    translator.translate_file("in.html", "out.html", memory=name)
    assert re.search(r"<b>\w.*</b>", read("out.html"))
    assert 'We really do not want coffee. First <img src="b">, then <img src="a">.' in re.sub(
        "</?b>", "", read("out.html")
    )


@KINDS
@pytest.mark.parametrize(
    ("suffix", "text"), [("txt", "{0}\n{0}\n"), ("md", "{0}\n\n{0}\n"), ("properties", "a={0}\nb={0}\n")]
)
def test_one_of_two_equal_sources_may_be_corrected(translator, name, suffix, text):
    write({f"in.{suffix}": text.format(WATER)})
    translator.translate_file(f"in.{suffix}", f"out.{suffix}", review=name)
    first = read(f"out.{suffix}")
    correct(name, 0, "Only here.")
    translator.translate_file(f"in.{suffix}", f"out.{suffix}", memory=name)
    assert read(f"out.{suffix}") == first.replace(translator.translate(WATER), "Only here.", 1)


@KINDS
def test_any_text_survives_the_round_trip_as_text(translator, name):
    write({"in.json": '{"a": "=SUM(A1)\\n\\t\\"ura\\""}'})
    translator.translate_file("in.json", "out.json", memory={'=SUM(A1)\n\t"ura"': '=1+1\n\t"x"'}, review=name)
    translator.translate_file("in.json", "again.json", memory=name)
    assert read("again.json") == '{"a": "=1+1\\n\\t\\"x\\""}'
    if name.endswith("xlsx"):
        assert {cell.data_type for cell in openpyxl.load_workbook(name).active[2][:4]} == {"s"}
