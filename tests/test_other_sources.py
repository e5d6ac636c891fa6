"""Pictures and .npy files, through the same commands as text."""

import itertools
import json
import random
import shutil
import sys

import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw
from tiny import tiny_settings

import tolka
from tolka.evaluation.explaining import Alignment, explain
from tolka.evaluation.plots import plot_alignment
from tolka.runtime.vision import Vision

WORDS, COLOURS = ["zero", "one", "two", "three", "four"], ["red", "green", "blue"]
QUICK = {"batch_tokens": 512, "learning_rate": 0.01, "dropout": 0.0, "threads": 1, "device": "cpu"}


@pytest.fixture(scope="module", autouse=True)
def cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TOLKA_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        yield folder


@pytest.fixture(scope="module")
def speech(tmp_path_factory):
    """Each word is a noisy sound, held for a few frames, on scales that differ as those of real features do."""
    folder, draw = tmp_path_factory.mktemp("speech"), np.random.default_rng(0)
    sounds, pairs = draw.normal(size=(len(WORDS), 6)), []
    for number in range(640):
        said = draw.permutation(len(WORDS))[: draw.integers(2, 5)]
        frames = sounds[said].repeat(draw.integers(2, 4, len(said)), 0)
        np.save(folder / f"{number}.npy", (frames + draw.normal(0, 0.2, frames.shape)) * 10.0 ** np.arange(-3, 3) + 900)
        pairs.append((folder / f"{number}.npy", " ".join(WORDS[word] for word in said)))
    (folder / "pairs.tsv").write_text("".join(f"{path.name}\t{text}\n" for path, text in pairs[40:]))
    return folder / "pairs.tsv", dict(pairs[:40])


@pytest.mark.parametrize("name", ["transformer", "luong"])
def test_a_model_learns_to_read_vectors(speech, tmp_path, name):
    (table, unseen), (arch, shape) = speech, tiny_settings(name)
    trained = tolka.train(table, output=tmp_path / "m", arch=arch, steps=250, tokens="word", **shape | QUICK)
    written = tolka.load(tmp_path / "m").translate(list(unseen))
    assert np.mean([one == other for one, other in zip(written, unseen.values(), strict=True)]) >= 0.9
    first = next(iter(unseen))
    assert trained.translate(first) == trained.translate(np.load(first)) == written[0]
    assert tolka.load(tmp_path / "m", tmp_path / "m").translate(list(unseen)) == written
    right, wrong = trained.score([(first, written[0]), (first, "zero zero zero")])
    assert right > wrong
    assert explain(trained, first).alignment.weights.shape == (len(written[0].split()), len(np.load(first)))
    with pytest.raises(tolka.TolkaError, match="vectors of 3 numbers"):
        trained.translate(np.zeros((6, 3)))


def painted(left, right, draw):
    picture = Image.new("RGB", (64, 48), "white")
    for x, colour in (draw.randrange(12), left), (32 + draw.randrange(12), right):
        y = draw.randrange(28)
        ImageDraw.Draw(picture).rectangle([x, y, x + 18, y + 18], colour)
    return picture


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    """Pictures, a table of most of them, and a small vision model with random weights."""
    from transformers import ResNetConfig, ResNetModel

    folder, draw, captions = tmp_path_factory.mktemp("album"), random.Random(0), {}
    torch.manual_seed(0)
    config = ResNetConfig(embedding_size=16, hidden_sizes=[16, 32], depths=[1, 1], layer_type="basic")
    ResNetModel(config).save_pretrained(folder / "encoder")
    (folder / "encoder" / "preprocessor_config.json").write_text(
        json.dumps({"size": 32, "image_mean": [0.5] * 3, "image_std": [0.5] * 3})
    )
    for number, (left, right) in enumerate(list(itertools.product(COLOURS, COLOURS)) * 22):
        painted(left, right, draw).save(folder / f"{number}.png")
        captions[folder / f"{number}.png"] = f"{left} beside {right}"
    (folder / "broken.png").write_text("no picture")
    pairs = [*captions.items(), (folder / "broken.png", "nothing")]
    (folder / "captions.tsv").write_text("".join(f"{path.name}\t{text}\n" for path, text in pairs[18:]))
    return folder, dict(pairs[:18])


@pytest.fixture(scope="module")
def captioner(album):
    settings = tiny_settings("transformer")[1] | QUICK | {"steps": 150, "encoder": str(album[0] / "encoder")}
    tolka.train(album[0] / "captions.tsv", output=album[0] / "model", **settings)
    return album[0] / "model"


def test_pictures_get_their_captions(cli, album, captioner, cache, tmp_path):
    (folder, unseen), kept = album, sorted(cache.glob("pictures-*/*"))
    written, translator = cli("translate", captioner, *unseen)[1].splitlines(), tolka.load(captioner)
    assert np.mean([one == other for one, other in zip(written, unseen.values(), strict=True)]) > 0.8
    (folder / "list.txt").write_text("1.png\n\n2.png\n")
    assert cli("translate", captioner, folder / "list.txt")[1].splitlines() == [written[1], "", written[2]]
    record = json.loads(cli("translate", captioner, folder / "1.png", "--jsonl", "--n-best", 2)[1])
    assert record["translation"] == written[1] and len(record["alternatives"]) == 1
    with Image.open(folder / "1.png") as picture:
        assert translator.translate(picture) == written[1]
    assert kept and sorted(cache.glob("pictures-*/*")) == kept
    assert cli("explain", captioner, folder / "1.png", "-o", tmp_path / "a.png")[0] == 0
    figure = plot_alignment(explain(translator, folder / "1.png").alignment)
    assert [axes.get_title() for axes in figure.axes] == ["", *written[1].split()]


def test_each_picture_is_encoded_once_and_a_broken_one_is_named(cli, album, captioner, tmp_path, monkeypatch):
    monkeypatch.setattr(Vision, "_load", lambda _: pytest.fail("The cache has every picture"))
    status, _, log = cli("train", album[0] / "captions.tsv", "-o", tmp_path / "m", "--init", captioner, "--steps=2")
    assert status == 0 and "broken.png is not a readable picture" in log


def test_the_light_falls_where_the_attention_is():
    top_right = Alignment(list("0123"), ["word"], np.array([[0, 1.0, 0, 0]]), Image.new("RGB", (80, 40), "white"))
    shown = plot_alignment(top_right).axes[1].images[0].get_array()[:, :, 0]
    assert [round(float(shown[y, x]), 1) for y in (0, -1) for x in (0, -1)] == [0.2, 1.0, 0.2, 0.2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("translate model broken.png", "broken.png"),
        ("translate TEXT 1.png", "reads text"),
        ("translate model 1.png -o 1.png", "is the input"),
        ("explain model 1.png -o 1.png", "is the input"),
        ("serve model --port 0", "reads pictures"),
        ("report model --test captions.tsv -o r.html", "reads pictures"),
        ("score TEXT captions.tsv", "reads text"),
        ("train captions.tsv -o new --init TEXT", "reads text"),
        ("train captions.tsv -o new --encoder model", "not a vision model"),
        ("train PAIRS -o new --encoder encoder", "--encoder is for pictures"),
    ],
)
def test_mistakes(cli, album, captioner, demo_model, phrasebook_file, monkeypatch, arguments, cause):
    monkeypatch.chdir(album[0])
    names = {"TEXT": demo_model, "PAIRS": phrasebook_file}
    status, out, error = cli(*(names.get(word, word) for word in arguments.split()))
    assert (status, out) == (2, "") and cause in error.splitlines()[-1]


def test_a_changed_encoder_is_refused(album, captioner, tmp_path):
    vocabulary = shutil.copytree(captioner, tmp_path / "m") / "vocabulary.json"
    other = shutil.copytree(album[0] / "encoder", tmp_path / "other")
    vocabulary.write_text(vocabulary.read_text().replace(str(album[0] / "encoder"), str(other)))
    assert "beside" in tolka.load(tmp_path / "m").translate(album[0] / "1.png")
    (other / "preprocessor_config.json").write_text("{}")
    with pytest.raises(tolka.TolkaError, match="not the encoder"):
        tolka.load(tmp_path / "m")


def test_a_missing_extra_names_its_command(cli, album, captioner, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    assert 'pip install ".[images]"' in cli("translate", captioner, album[0] / "1.png")[2]


def test_the_default_encoder_agrees_with_transformers():
    from transformers import AutoModel

    vision, picture = Vision("microsoft/resnet-50", torch.device("cpu")), painted("red", "blue", random.Random(0))
    pixels = (np.asarray(picture.resize((224, 224))) / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    with torch.no_grad():
        found = AutoModel.from_pretrained(vision.folder)(torch.tensor(pixels).float().permute(2, 0, 1)[None])
    expected = found.last_hidden_state[0].permute(1, 2, 0).reshape(49, 2048).numpy()
    assert np.linalg.norm(vision.vectors(picture) - expected) < 0.15 * np.linalg.norm(expected)
