import signal

import pytest
import torch
from own_networks import CosineRecurrent, Gru, Odd

import tolka
from tolka.corpus.phrasebook import phrasebook
from tolka.evaluation.plots import plot_learning_curves
from tolka.evaluation.trial import run_trials
from tolka.models.layers.attention import Attention

PAIRS, TEST = phrasebook(1000)[0][:980], phrasebook(1000)[0][980:]


def train(output, network, pairs=PAIRS[:200], **settings):
    usual = {"steps": 4, "batch_tokens": 256, "threads": 2, "device": "cpu", "valid": TEST[:4], "quiet": True}
    shape = {} if "init" in settings else {"width": 32, "safeguards": False, "vocabulary": 192}
    return tolka.train(pairs, output=output, network=network, **usual | shape | settings)


def test_plain_pytorch_learns_and_is_evaluated(tmp_path):
    trained = train(tmp_path / "gru", Gru, PAIRS, steps=150, learning_rate=0.03, threads=1)
    opened = tolka.load(tmp_path / "gru", network=Gru, threads=1)
    first, second = run_trials([trained, opened], TEST, beam=2)
    assert first.translations == second.translations and first.scores["chrf"] > 60 and first.alignments
    curves = plot_learning_curves([trained, tmp_path / "gru"])
    assert list(curves.axes[0].lines[0].get_ydata()) == list(curves.axes[0].lines[2].get_ydata())
    assert [text.get_text()[-3:] for text in curves.legends[0].get_texts()] == ["gru", "gru"]


def interrupt(entry):
    if entry["step"] == 2:
        signal.raise_signal(signal.SIGINT)


@pytest.mark.parametrize(
    ("network", "settings", "edit"),
    [
        (Odd, {}, {"decode": lambda *arguments: Odd.decode(*arguments).relu()}),
        (CosineRecurrent, {"arch": "luong", "embedding": 16}, {"attention_class": Attention}),
    ],
)
def test_a_continued_run_saves_the_weights_of_an_unbroken_one(network, settings, edit, tmp_path):
    whole = train(tmp_path / "whole", network, **settings).network.stored_weights()
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "broken", network, on_validation=interrupt, **settings)
    edited = type(network.__name__, (network,), edit)
    with pytest.raises(tolka.TolkaError, match="differs from this one in: network"):
        train(tmp_path / "broken", edited, **settings)
    train(tmp_path / "broken", network, **settings)
    torch.testing.assert_close(tolka.load(tmp_path / "broken", network=network).network.stored_weights(), whole)


def test_it_is_fine_tuned_for_new_letters(tmp_path):
    before = train(tmp_path / "before", Odd).network
    pairs = [(source, target.replace("e", "ж")) for source, target in PAIRS[:200]]
    after = train(tmp_path / "after", Odd, pairs, init=tmp_path / "before").network
    assert after.sizes.target > before.sizes.target and after.gain != before.gain
    assert torch.equal(after.read.weight[: before.sizes.source], before.read.weight)  # it is frozen


@pytest.mark.parametrize(
    ("network", "settings", "message"),
    [
        (Gru, {"arch": "lstm"}, "leave out arch="),
        (Gru, {"heads": 2}, "Set it in Gru"),
        (CosineRecurrent, {}, "a recurrent arch"),
        (torch.nn.GRU, {}, "takes a subclass"),
    ],
)
def test_mistakes_write_nothing(network, settings, message, tmp_path):
    with pytest.raises(tolka.TolkaError, match=message):
        train(tmp_path / "model", network, **settings)
    assert not (tmp_path / "model").exists()
