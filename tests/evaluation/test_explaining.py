import subprocess
import sys

import numpy as np
import pytest
from lxml import etree

import tolka
from tolka.evaluation.explaining import align_words, explain
from tolka.evaluation.labelling import labels

SENTENCE = "Musika maite dut"
PAIRS = [("one two three", "eins zwei drei")]


def test_the_beam_leads_to_the_translation(demo_model):
    translator = tolka.load(demo_model, threads=1)
    found = explain(translator, SENTENCE, beam=3, prune=False)
    assert found.translation == translator.translate(SENTENCE, beam=3)
    assert [option.fate for option in found.steps[0]] == ["kept"] * 3 + ["dropped"]
    assert all(option.fate != "kept" for option in found.steps[-1])
    ended = {option.after: option.total for step in found.steps for option in step if option.fate == "ended"}
    assert ended[found.translation] == pytest.approx(translator.score([(SENTENCE, found.translation)])[0], abs=0.05)
    assert found.alignment.source == SENTENCE.split()
    assert "".join(found.alignment.target) == found.translation.replace(" ", "")


def test_the_language_prefix_gets_no_column(random_model):
    translator = tolka.load(random_model("transformer", PAIRS, targets={"de": [3, 4], "fr": [5]}), threads=1)
    attention = translator.inspect("one two three", "de")[0].hypothesis.attention[0, 2:5]
    alignment = explain(translator, "one two three", "de").alignment
    assert alignment.source == ["one", "two", "three"]
    np.testing.assert_allclose(alignment.weights[0], attention / attention.sum(), atol=1e-5)


def test_source_pieces_are_summed_and_target_pieces_averaged():
    attention = np.array([[0.2, 0.6, 0.2], [0.0, 0.4, 0.6], [0.1, 0.0, 0.4]])
    columns, rows = labels(["कि", "ताब", " है"], "किताब है"), labels([" كت", "اب", " هو"], "كتاب هو")
    source, target, weights, _ = align_words(columns, rows, attention)
    assert (source, target) == (["किताब", "है"], ["كتاب", "هو"])
    np.testing.assert_allclose(weights, [[0.6, 0.4], [0.2, 0.8]])


@pytest.mark.parametrize(
    ("pieces", "words"),
    [
        (["", "a", " ", "cat", "."], ["a", "cat", "."]),
        (["私", "は", "音楽", "。"], ["私", "は", "音楽", "。"]),
        ([" ", "c", "a", "t"], ["c", "a", "t"]),
        (["क", "ि", "ता", "ब"], ["कि", "ता", "ब"]),
    ],
)
def test_labels_never_split_a_letter(pieces, words):
    assert [label.text for label in labels(pieces, "".join(pieces))] == words


def test_labels_show_what_the_pieces_stood_for():
    pieces = [" see", " X", "1", " to", "day", "."]
    assert labels(pieces, "SEE https://example.org/a TODAY 🎵.") == [
        ("SEE", [0]),
        ("https://example.org/a", [1, 2]),
        ("TODAY", [3, 4]),
        ("🎵", []),
        (".", [5]),
    ]
    assert labels([" at", " X1", "."], "at example.org.") == [("at", [0]), ("example.org", [1]), (".", [2])]


@pytest.mark.parametrize(
    "text", [f"{SENTENCE} 🎵", "Anek किताब maite du.", SENTENCE.upper(), f"{SENTENCE}. Ez dugu kafea nahi."]
)
def test_what_is_explained_is_what_is_translated(demo_model, text):
    translator = tolka.load(demo_model, threads=1)
    found = explain(translator, text)
    assert found.translation == translator.translate(text)
    for words, whole in (found.alignment.source, text), (found.alignment.target, found.translation):
        assert "".join(words).replace(" ", "") == whole.replace(" ", "")


def test_the_heat_map_never_takes_the_place_of_an_input(cli, demo_model, tmp_path):
    (terms := tmp_path / "terms.tsv").write_text("eu\ten\nkafea\tcoffee\n")
    for number, read in enumerate([terms, next(demo_model.glob("*.safetensors"))]):
        (output := tmp_path / f"{number}.png").symlink_to(read)
        before = read.read_bytes()
        status, _, err = cli("explain", demo_model, SENTENCE, "--glossary", terms, "-o", output, "--threads", 1)
        assert status == 2 and "is the input file" in err and read.read_bytes() == before


def test_the_command_prints_the_beam_and_draws_the_alignment(cli, demo_model, tmp_path):
    for name in "a.png", "a.svg":
        status, out, err = cli("explain", demo_model, SENTENCE, "-o", tmp_path / name, "--threads", 1)
        assert (status, err) == (0, "")
        assert all(word in out for word in ("Step 1", "kept", "dropped", "ended", "music"))
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert etree.parse(tmp_path / "a.svg").getroot().tag.endswith("svg")


def test_a_model_without_attention_says_so(cli, random_model, tmp_path):
    model = random_model("lstm", PAIRS)
    for options, expected in ((), 0), (("-o", tmp_path / "a.png"), 2):
        status, out, err = cli("explain", model, "one two", "--threads", 1, *options)
        assert status == expected and "Step 1" in out and "no alignment" in err
    assert not (tmp_path / "a.png").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([" "], "blank"),
        (["a\udcffb"], "UTF-8"),
        ([SENTENCE, "-o", "a.txt"], ".png or .svg"),
        ([SENTENCE, "--to", "fr"], "--to: en"),
    ],
)
def test_mistakes(cli, demo_model, arguments, message):
    status, out, err = cli("explain", demo_model, "--threads", 1, *arguments)
    assert (status, out) == (2, "") and message in err


def test_the_commands_import_nothing_heavy():
    code = "import sys, tolka.cli.explain, tolka.cli.report; print({'torch', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_a_memory_is_read_in_the_given_encoding(cli, demo_model, tmp_path):
    (memory := tmp_path / "memory.tsv").write_bytes(f"eu\ten\n{SENTENCE}\tI love µ\n".encode("cp437"))
    status, out, _ = cli("explain", demo_model, SENTENCE, "--memory", memory, "--encoding", "cp437", "--threads", 1)
    assert status == 0 and out.endswith("I love µ\n")
