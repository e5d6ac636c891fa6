import gzip
import json
import os
import shutil
import subprocess
import sys

import pytest

import tolka

LINES = "Ura nahi dut.\n\nEz dugu kafea nahi.\n"


def test_the_demo_translates_what_it_has_not_seen(cli):
    status, out, log = cli("demo")
    assert status == 0 and "Generated" in log
    assert [" ".join(line.split()) for line in out.splitlines()[:2]] == [
        "Musika maite dut I love music",
        "Ez dugu kafea nahi. We do not want coffee.",
    ]


def test_a_file_gives_one_line_for_each_line(cli, demo_model, tmp_path):
    (tmp_path / "in.eu.gz").write_bytes(gzip.compress(LINES.encode()))
    assert cli("translate", demo_model, tmp_path / "in.eu.gz", "-o", tmp_path / "out.en")[0] == 0
    assert (tmp_path / "out.en").read_text() == "I want water.\n\nWe do not want coffee.\n"


def test_a_pipe_is_answered_line_by_line(demo_model):
    with subprocess.Popen(
        [sys.executable, "-m", "tolka", "translate", demo_model],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        for question, answer in [("Ura nahi dut.", "I want water.\n"), ("", "\n")]:
            print(question, file=process.stdin, flush=True)
            assert process.stdout.readline() == answer
    assert process.returncode == 0


def test_the_file_on_standard_input_is_not_written_over(cli, demo_model, tmp_path, monkeypatch):
    (path := tmp_path / "in.eu").write_text(LINES)
    with path.open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        assert "standard input" in cli("translate", demo_model, "-o", path)[2]
    assert path.read_text() == LINES


def test_doubts_are_counted_and_strict_makes_them_an_error(cli, demo_model, tmp_path):
    (path := tmp_path / "in.eu").write_text(LINES)
    assert cli("translate", demo_model, path, "--strict")[::2] == (
        0,
        "0 of 2 sentences flagged, 0 parts left untranslated.\n",
    )
    path.write_text("Ura nahi dut.\nЗдравствуйте, дорогие друзья.\n", encoding="utf-8")
    status, out, log = cli("translate", demo_model, path, "--strict", "--jsonl")
    sound, doubted = map(json.loads, out.splitlines())
    assert (sound["flags"], doubted["flags"]) == ([], ["untranslated"]) and sound["confidence"] > doubted["confidence"]
    assert (
        status == 2 and log.startswith("tolka: 1 of 2 sentences flagged") and cli("translate", demo_model, path)[0] == 0
    )


def test_wrapped_text_in_a_stated_encoding_is_reflowed(cli, demo_model, tmp_path):
    (path := tmp_path / "in.eu").write_text("Ez dugu\nkafea nahi.\n\n\nUra nahi dut.", encoding="utf-16-le")
    out = cli("translate", demo_model, path, "--reflow", "--encoding", "utf-16-le")[1]
    assert [" ".join(part.split()) for part in out.split("\n\n\n")] == ["We do not want coffee.", "I want water."]


def test_jsonl_scores_and_rescoring_agree(cli, demo_model, tmp_path):
    (source := tmp_path / "in.eu").write_text("Ura nahi dut.\n")
    record = json.loads(cli("translate", demo_model, source, "--jsonl", "--n-best", 3)[1])
    assert [token["text"] for token in record["tokens"]] == ["I", "want", "water", "."]
    assert {target for _, target in record["alignment"]} == {0, 1, 2} and len(record["alternatives"]) == 2

    n_best = cli("translate", demo_model, source, "--n-best", 3)[1].splitlines()
    (tmp_path / "list").write_text(
        "".join(
            f"0 ||| {line.split(' ||| ')[1]} ||| LM0= -1 -2 ||| {rank} ||| more\n" for rank, line in enumerate(n_best)
        )
    )
    (tmp_path / "pairs.tsv").write_text("Ura nahi dut.\tI want water.\n\n")
    forced = float(cli("score", demo_model, tmp_path / "pairs.tsv")[1].removesuffix("\nnan\n"))
    assert forced == pytest.approx(5 * record["score"], abs=0.02)
    best = cli("rescore", demo_model, source, tmp_path / "list", "--weight", 0.9)[1].splitlines()[0].split(" ||| ")
    assert best[1] == "I want water." and float(best[3]) == pytest.approx(0.9 * forced, abs=1e-3) and best[4] == "more"
    assert cli("rescore", demo_model, source, tmp_path / "list", "--weight", 0)[1].split(" ||| ")[3] == "2.000000"
    (tmp_path / "list").write_text("0 ||| fine ||| ||| -1\n0 ||| no total\n")
    assert "list, line 2" in cli("rescore", demo_model, source, tmp_path / "list")[2]


def test_a_document_is_translated_in_place_of_its_text(cli, demo_model, tmp_path):
    (tmp_path / "in.html").write_text("<p>Ez dugu <b>kafea</b> nahi.</p><code>ura</code>")
    assert cli("translate", demo_model, tmp_path / "in.html", "-o", tmp_path / "out.html")[0] == 0
    assert (tmp_path / "out.html").read_text().replace("<b>", "").replace(
        "</b>", ""
    ) == "<p>We do not want coffee.</p><code>ura</code>"


@pytest.mark.parametrize("tokens", ["char", "word"])
def test_other_vocabularies_train_and_do_not_mix_in_an_ensemble(demo_model, phrasebook_file, tmp_path, tokens):
    (tmp_path / "settings.toml").write_text(
        f'tokens = "{tokens}"\nsteps = 9\nbatch-tokens = 256\nwidth = 32\nheads = 1'
    )
    trained = tolka.train(phrasebook_file, output=tmp_path / "m", config=tmp_path / "settings.toml", steps=3, threads=1)
    assert trained.description.training["step"] == 3
    assert tolka.load(tmp_path / "m").translate("Ura nahi dut.") == trained.translate("Ura nahi dut.")
    with pytest.raises(tolka.TolkaError, match="share a vocabulary"):
        tolka.load(demo_model, tmp_path / "m")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train missing.tsv -o new", "missing.tsv"),
        ("train empty.tsv -o new", "empty"),
        ("train binary.tsv -o new", "not a text file"),
        ("train three.eu two.en -o new", "two.en"),
        ("train pairs.tsv -o full", "notes.txt"),
        ("train pairs.tsv -o pairs.tsv", "is a file"),
        ("train pairs.tsv -o new --colour red", "--colour"),
        ("train pairs.tsv -o new --config bad.toml", "colour"),
        ("train pairs.tsv -o new --epochs 0", "epochs"),
        ("train pairs.tsv -o new --epochs 1 --steps 1", "only one"),
        ("train pairs.tsv -o new --arch lstm --size paper", "no paper"),
        ("train pairs.tsv -o new --init MODEL --width 8", "--width"),
        ("translate nowhere three.eu", "no model at nowhere"),
        ("translate full three.eu", "not a model folder"),
        ("translate MODEL missing.eu", "missing.eu"),
        ("translate MODEL binary.eu", "not a text file"),
        ("translate MODEL three.eu -o three.eu", "is the input"),
        ("translate MODEL three.eu -o pairs.txt --glossary pairs.txt", "is the input"),
        ("translate MODEL three.eu -o pairs.txt --memory pairs.txt", "is the input"),
        ("translate MODEL three.eu --review pairs.tsv --memory pairs.tsv --overwrite", "is the input"),
        ("translate MODEL three.eu -o WEIGHTS", "is the input"),
        ("translate MODEL three.eu -o new.docx", "not DOCX"),
        ("translate MODEL page.html -o new.xlf", "must end in .html"),
        ("translate MODEL page.html -o new.html --reflow", "--reflow"),
        ("translate MODEL three.eu --review new.pdf", ".xlsx"),
        ("translate MODEL three.eu two.en", "folder"),
        ("translate MODEL full -o full", "input folder"),
        ("translate MODEL full -o three.eu", "is a file"),
        ("translate MODEL three.eu -o {lang}.txt", "--to"),
        ("translate MODEL three.eu --from ja", "'ja'"),
        ("translate MODEL three.eu --encoding klingon", "klingon"),
        ("translate MODEL three.eu --to de", "'de'"),
        ("translate MODEL three.eu --beam 0", "beam"),
        ("translate MODEL three.eu --temperature 2", "--sample"),
    ],
)
def test_mistakes_get_a_short_message_and_change_nothing(cli, demo_model, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "full").mkdir()
    files = {
        "empty.tsv": "",
        "binary.tsv": "\0\1\2\3" * 99,
        "binary.eu": "\0\1\2\3" * 99,
        "three.eu": "a\nb\nc\n",
        "two.en": "a\nb\n",
        "pairs.txt": "a b\tc\nd e\tf\n",
        "page.html": "<p>a</p>",
    }
    for name, content in (
        files | {"pairs.tsv": "a b\tc\nd e\tf\n", "full/notes.txt": "mine", "bad.toml": "colour = 1"}
    ).items():
        (tmp_path / name).write_text(content)
    before = {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}
    names = {"MODEL": demo_model, "WEIGHTS": demo_model / "model.safetensors"}
    status, out, error = cli(*(names.get(word, word) for word in arguments.split()))
    assert (status, out) == (2, "") and cause in error and len(error.splitlines()) <= 2
    assert before == {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}


@pytest.mark.parametrize("name", ["tolka.json", "model.safetensors", "vocabulary.json", "source.spm"])
@pytest.mark.parametrize("kept", [None, 0, 0.5])
def test_a_damaged_folder_is_named(demo_model, tmp_path, name, kept):
    path = shutil.copytree(demo_model, tmp_path / "m") / name
    path.unlink() if kept is None else path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(tolka.TolkaError, match=name):
        tolka.load(tmp_path / "m")


def test_a_newer_format_is_refused(demo_model, tmp_path):
    (shutil.copytree(demo_model, tmp_path / "m") / "tolka.json").write_text('{"format": 99}')
    with pytest.raises(tolka.TolkaError, match="Upgrade tolka"):
        tolka.load(tmp_path / "m")


def test_light_commands_do_not_import_pytorch(phrasebook_file):
    runs = [
        ["--help"],
        ["train", "--help"],
        ["corpus", str(phrasebook_file)],
        ["evaluate", *[str(phrasebook_file)] * 2],
    ]
    code = f"import sys, tolka.cli; assert not any(map(tolka.cli.main, {runs})); assert 'torch' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0


def test_an_install_with_nowhere_to_keep_a_cache_still_works(demo_model, tmp_path):
    (blocked := tmp_path / "home").touch()  # a file in a folder's place stops even root
    places = os.environ | dict.fromkeys(("HOME", "XDG_CACHE_HOME", "TOLKA_CACHE"), str(blocked))
    command = [sys.executable, "-m", "tolka", "translate", demo_model, "--precision", "float32"]
    done = subprocess.run(command, input="Ura nahi dut.", env=places, capture_output=True, text=True)
    assert done.stdout == "I want water.\n" and done.stderr.count("Compiling") == 1
    command = [sys.executable, "-m", "tolka", "evaluate", __file__, __file__]
    assert "TER    0.00" in subprocess.run(command, env=places, capture_output=True, text=True).stdout
