import random

import pytest
from tiny import tiny_settings

import tolka
from tolka.models.presets import LAPTOP
from tolka.training.scheduled_sampling import chance_of_truth

QUICK = {"tokens": "word", "steps": 350, "batch_tokens": 256, "learning_rate": 0.015, "dropout": 0.0, "threads": 1}


@pytest.fixture(scope="module")
def reversal(tmp_path_factory):
    draw = random.Random(0)
    lines = list(dict.fromkeys(" ".join(draw.choices("abcdefgh", k=draw.randint(3, 5))) for _ in range(3000)))
    path = tmp_path_factory.mktemp("toy") / "reversal.tsv"
    path.write_text("".join(f"{line}\t{line[::-1]}\n" for line in lines[50:]))
    return path, lines[:50]


def accuracy(reversal, folder, name, **options):
    arch, settings = tiny_settings(name)
    translator = tolka.train(
        reversal[0], output=folder / "model", arch=arch, safeguards=False, **settings | QUICK | options
    )
    return sum(out == line[::-1] for line, out in zip(reversal[1], translator.translate(reversal[1]), strict=True)) / 50


@pytest.mark.parametrize("name", LAPTOP)
def test_every_preset_learns_to_reverse(reversal, tmp_path, name):
    assert accuracy(reversal, tmp_path, name) >= 0.9


def test_scheduled_sampling_learns_too(reversal, tmp_path):
    assert accuracy(reversal, tmp_path, "bahdanau", scheduled_sampling="sigmoid", sampling_floor=0.5) >= 0.9


def test_the_schedules_have_their_shapes():
    curves = {
        name: [chance_of_truth(name, progress, 0.25) for progress in (0, 0.5, 1)]
        for name in ("linear", "exponential", "sigmoid")
    }
    assert curves["linear"] == [1, 0.625, 0.25]
    assert curves["exponential"] == [1, 0.5, 0.25]
    assert curves["sigmoid"] == pytest.approx([0.99, 0.852, 0.25], abs=1e-3)


def test_unknown_words_are_copied_from_the_attended_source_word(tmp_path):
    draw, common = random.Random(0), "abcdefgh"
    lines = [[*draw.choices(common, k=3), "".join(draw.choices(common, k=6))] for _ in range(2000)]
    for line in lines:
        draw.shuffle(line)
    (tmp_path / "copy.tsv").write_text("".join(f"{' '.join(line)}\t{' '.join(line)}\n" for line in lines))
    arch, settings = tiny_settings("luong-dot")
    options = settings | QUICK | {"vocabulary": 8, "safeguards": False}  # which would take a copy for a fault
    translator = tolka.train(tmp_path / "copy.tsv", output=tmp_path / "model", arch=arch, **options)
    assert translator.translate(["a b decaf c", "cabbage h g f"]) == ["a b decaf c", "cabbage h g f"]
