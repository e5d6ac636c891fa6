import json
import subprocess
import sys

import pytest
from sacrebleu.metrics import BLEU

REFERENCE = "".join(f"the cat number {number} sat on the mat\n" for number in range(20))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    contents = {
        "reference": REFERENCE,
        "worse": REFERENCE.replace("mat", "rug"),
        "padded": REFERENCE + "\n\n",
        "source": "one two\n" * 15 + "one two three four five six\n" * 5,
        "short": "one line\n",
        "empty": "",
        "blank": "\n" * 20,
    }
    for name, content in contents.items():
        (tmp_path / name).write_text(content)
    (tmp_path / "binary").write_bytes(bytes(range(256)))


def test_json_holds_scores_signatures_and_every_breakdown(cli):
    status, out, _ = cli(
        "evaluate", "worse", "reference", "--source=source", "--against=reference", "--sentences", "--json"
    )
    result = json.loads(out)
    assert status == 0
    assert result["bleu"] == pytest.approx(100 * (7 / 8 * 6 / 7 * 5 / 6 * 4 / 5) ** 0.25)
    assert result["ter"] == result["sentences"][19]["ter"] == 12.5
    assert "tok:13a" in result["bleu_signature"]
    assert "nc:6" in result["chrf_signature"]
    assert [(group["longest"], group["sentences"]) for group in result["by_length"]] == [(5, 15), (10, 5)]
    assert result["against"]["ter"]["difference"] == 12.5
    assert result["against"]["bleu"]["p_value"] < 0.01


@pytest.mark.parametrize(
    ("system", "baseline", "verdict"),
    [("reference", "worse", "better"), ("worse", "reference", "worse"), ("worse", "worse", "could be chance")],
)
def test_all_three_metrics_reach_the_right_verdict(cli, system, baseline, verdict):
    assert cli("evaluate", system, "reference", "--against", baseline)[1].count(verdict) == 3


def test_tables_list_length_groups_and_sentences(cli):
    out = cli("evaluate", "reference", "worse", "padded", "--source", "source", "--sentences")[1]
    rows = [line.split() for line in out.splitlines()]
    assert rows[0][:2] == ["BLEU", "100.00"]
    assert "nrefs:2" in rows[0][2]
    assert ["6-10", "5", "100.00", "100.00", "0.00"] in rows
    assert rows[-1] == ["20", "100.00", "100.00", "0.00"]


def test_to_picks_the_tokeniser(cli):
    assert "tok:zh" in cli("evaluate", "worse", "reference", "--to", "Chinese")[1]


def test_files_in_different_unicode_forms_get_a_warning(cli, tmp_path):
    (tmp_path / "composed").write_text("caf\u00e9", encoding="utf-8")
    (tmp_path / "decomposed").write_text("cafe\u0301", encoding="utf-8")
    assert "decomposed is not in Unicode form NFC" in cli("evaluate", "composed", "decomposed")[2]
    assert cli("evaluate", "decomposed", "decomposed")[2] == ""


def test_tokenised_text_is_scored_as_it_is_with_a_warning(cli, tmp_path):
    texts = {"ours": "he won &apos;t go , she said .", "theirs": "he won &apos;t come , she said .", "raw": "Go, now."}
    for name, text in texts.items():
        (tmp_path / name).write_text(text)
    _, out, error = cli("evaluate", "ours", "theirs", "--json")
    assert json.loads(out)["bleu"] == BLEU(tokenize="none").corpus_score([texts["ours"]], [[texts["theirs"]]]).score
    assert "ours and the other files look tokenised" in error
    _, out, error = cli("evaluate", "raw", "theirs")
    assert "tok:13a" in out and "theirs looks tokenised and another file does not" in error
    for files, option, tokeniser in [("ours theirs", "--no-tokenised", "13a"), ("raw raw", "--tokenised", "none")]:
        _, out, error = cli("evaluate", *files.split(), option)
        assert (f"tok:{tokeniser}" in out, error) == (True, "")


def test_blank_translations_score_zero(cli):
    result = json.loads(cli("evaluate", "blank", "reference", "--json")[1])
    assert (result["bleu"], result["chrf"], result["ter"]) == (0, 0, 100)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent reference", "absent: No such file"),
        ("worse empty", "empty is empty"),
        ("worse blank", "blank holds only blank lines"),
        ("binary reference", "binary, line 2: the byte 0x80"),
        ("worse short", "20 in worse, 1 in short"),
        ("worse reference --source short", "1 in short"),
        ("worse reference --against short", "1 in short"),
        ("worse reference --to Gibberishese", "not a language"),
        ("worse", "REFERENCES"),
    ],
)
def test_a_mistake_gets_a_short_message(cli, arguments, message):
    status, out, error = cli("evaluate", *arguments.split())
    assert (status, out) == (2, "")
    assert message in error
    assert len(error.splitlines()) <= 2


def test_pytorch_is_not_imported():
    code = (
        "import sys, tolka.cli; sys.exit(tolka.cli.main(['evaluate', 'worse', 'reference']) or 'torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 0
