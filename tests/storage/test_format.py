"""Models and checkpoints written in format 1 must open, whole, in every later release. Never regenerate the fixture."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import tolka

FIXTURE = Path(__file__).parents[1] / "fixtures" / "format-1"
EXPECTED = json.loads((FIXTURE / "expected.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_model_gives_the_same_output(name):
    translator, expected = tolka.load(FIXTURE / name, precision="float32"), EXPECTED[name]
    assert translator.translate("Ez dut ura nahi.", beam=1) == expected["translation"]
    assert translator.score([("Ez dut ura nahi.", "I do not want water.")])[0] == pytest.approx(
        expected["score"], abs=1e-3
    )


@pytest.mark.parametrize("name", EXPECTED)
def test_a_checkpoint_is_continued(name, tmp_path, caplog):
    folder = shutil.copytree(FIXTURE / name, tmp_path / name)
    with caplog.at_level("INFO", "tolka"):
        tolka.train(FIXTURE / "generated-pairs.tsv", output=folder, threads=1, **EXPECTED[name]["settings"])
    assert "Continuing from update 190" in caplog.text
    *_, before, after = (json.loads(line)["valid_loss"] for line in (folder / "metrics.jsonl").read_text().splitlines())
    assert after == pytest.approx(before, rel=0.05)


def test_a_model_of_vectors_gives_the_same_output():
    translator, frames = tolka.load(FIXTURE / "vectors", precision="float32"), np.eye(3)[[2, 2, 0, 0]]
    assert translator.translate(frames) == "two zero"
    assert translator.score([(frames, "one zero")])[0] == pytest.approx(-8.2896, abs=1e-3)
