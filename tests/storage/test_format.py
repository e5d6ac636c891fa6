"""Models and checkpoints of each format must open, whole, in every later release. Never regenerate the fixtures."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import tolka
from tolka.storage.description import FORMAT

FIXTURES = Path(__file__).parents[1] / "fixtures"
FIRST = FIXTURES / "format-1"
EXPECTED = {
    f"{path.parent.name}/{name}": expected
    for path in sorted(FIXTURES.glob("format-*/expected.json"))
    for name, expected in json.loads(path.read_text("utf-8")).items()
}


def test_todays_format_has_a_fixture():
    assert json.loads((FIXTURES / f"format-{FORMAT}/transformer/tolka.json").read_text())["format"] == FORMAT


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_gives_the_same_output(name):
    translator, expected = tolka.load(FIXTURES / name, precision="float32"), EXPECTED[name]
    assert translator.translate("Ez dut ura nahi.", beam=1) == expected["translation"]
    assert translator.score([("Ez dut ura nahi.", "I do not want water.")])[0] == pytest.approx(
        expected["score"], abs=1e-3
    )


@pytest.mark.parametrize("name", EXPECTED)
def test_a_checkpoint_is_continued(name, tmp_path, caplog, monkeypatch):
    folder = shutil.copytree(FIXTURES / name, tmp_path / name)
    monkeypatch.chdir((FIXTURES / name).parent)  # where the model of `init` is
    with caplog.at_level("INFO", "tolka"):
        tolka.train(FIRST / "generated-pairs.tsv", output=folder, threads=1, **EXPECTED[name]["settings"])
    assert "Continuing from update 190" in caplog.text
    *_, before, after = (json.loads(line)["valid_loss"] for line in (folder / "metrics.jsonl").read_text().splitlines())
    assert after == pytest.approx(before, rel=0.05)
    assert json.loads((folder / "tolka.json").read_text("utf-8"))["format"] == FORMAT


def test_a_model_of_vectors_gives_the_same_output():
    translator, frames = tolka.load(FIRST / "vectors", precision="float32"), np.eye(3)[[2, 2, 0, 0]]
    assert translator.translate(frames) == "two zero"
    assert translator.score([(frames, "one zero")])[0] == pytest.approx(-8.2896, abs=1e-3)
