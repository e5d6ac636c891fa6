import errno
import json
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import filelock
import pytest
import torch
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import tolka
from tolka.corpus.phrasebook import phrasebook
from tolka.settings import TrainSettings
from tolka.training import loop
from tolka.training.checkpoint import CHECKPOINT, LOCK
from tolka.training.data import Text, same_sentence
from tolka.training.recipe import Extent, choose_cutting, make_plan
from tolka.training.trainer import Trainer

TINY = {
    "width": 32,
    "feed_forward": 64,
    "heads": 1,
    "encoder_layers": 1,
    "decoder_layers": 1,
    "batch_tokens": 256,
    "device": "cpu",
    "threads": 1,
}
SAVING_OFTEN = "from tolka.training import loop; loop.CHECKPOINT_SECONDS = loop.SAVE_RATIO = 0; import tolka.__main__"
DYING_ONCE = """
import os
from tolka.training import loop, trainer
loop.CHECKPOINT_SECONDS = loop.SAVE_RATIO = 0
update = trainer.Trainer.update
def dying(self, store, pairs, step, *rest):
    if (step, self.team.rank, os.environ.get("DIE")) == (7, 1, "yes"):
        os._exit(1)
    update(self, store, pairs, step, *rest)
trainer.Trainer.update = dying
import tolka.__main__
"""


def options(**settings):
    return [f"--{name.replace('_', '-')}={value}" for name, value in (TINY | settings).items()]


def weights(folder):
    return torch.cat([weight.flatten() for _, weight in sorted(load_file(folder / "model.safetensors").items())])


def at_update(monkeypatch, number, act):
    update = Trainer.update

    def watched(self, store, pairs, step, *rest):
        if step in number:
            act(self)
        update(self, store, pairs, step, *rest)

    monkeypatch.setattr(Trainer, "update", watched)


def test_kills_at_random_moments_change_nothing(phrasebook_file, tmp_path):
    settings, draw, broken = {"steps": 400, "threads": 2}, random.Random(0), tmp_path / "broken"
    tolka.train(phrasebook_file, output=tmp_path / "whole", **TINY | settings)
    command = [sys.executable, "-c", SAVING_OFTEN, "train", phrasebook_file, "-o", broken, *options(**settings)]
    for number, during_save in [(signal.SIGKILL, False), (signal.SIGTERM, False), (signal.SIGKILL, True)]:
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            assert any("update" in line and "%" in line for line in process.stderr)
            time.sleep(draw.random() * 0.05)
            while during_save and not list(broken.glob(".checkpoint*.part")) and process.poll() is None:
                pass
            process.send_signal(number)
            process.stderr.read()
        assert process.returncode in (-signal.SIGKILL, 130)
    tolka.train(phrasebook_file, output=broken, **TINY | settings)
    assert torch.equal(weights(broken), weights(tmp_path / "whole"))
    assert {path.name for path in broken.iterdir()} == {path.name for path in (tmp_path / "whole").iterdir()}


def test_ctrl_c_leaves_a_model_and_only_the_same_run_continues(cli, phrasebook_file, tmp_path, monkeypatch):
    at_update(monkeypatch, [20], lambda _: os.kill(os.getpid(), signal.SIGINT))
    assert cli("train", phrasebook_file, "-o", tmp_path / "m", *options(steps=40))[0] == 130
    assert tolka.load(tmp_path / "m").translate("Ura nahi dut.")
    (tmp_path / "other.tsv").write_text(phrasebook_file.read_text() + "Kaixo\tHello\n")
    assert (
        "differs from this one in: data"
        in cli("train", tmp_path / "other.tsv", "-o", tmp_path / "m", *options(steps=40))[2]
    )
    assert (
        "differs from this one in: seed"
        in cli("train", phrasebook_file, "-o", tmp_path / "m", *options(steps=40, seed=5))[2]
    )
    status, _, log = cli("train", phrasebook_file, "-o", tmp_path / "m", *options(steps=40))
    assert status == 0 and "Continuing from update 21" in log and "Validation BLEU" in log
    assert json.loads((tmp_path / "m" / "metrics.jsonl").read_text().splitlines()[-1])["step"] == 40
    assert "finished model" in cli("train", phrasebook_file, "-o", tmp_path / "m", *options(steps=40))[2]
    assert cli("train", phrasebook_file, "-o", tmp_path / "m", "--overwrite", *options(steps=2))[0] == 0


def test_a_full_disk_loses_nothing(cli, phrasebook_file, tmp_path, monkeypatch):
    def fill(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    tolka.train(phrasebook_file, output=tmp_path / "whole", steps=60, **TINY)
    with monkeypatch.context() as patch:
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        patch.setattr(loop, "SAVE_RATIO", 0)
        at_update(patch, [35], lambda _: patch.setattr(Path, "write_bytes", fill))
        status, _, error = cli("train", phrasebook_file, "-o", tmp_path / "m", *options(steps=60))
    assert status == 2 and "No space left" in error
    assert "Continuing" in cli("train", phrasebook_file, "-o", tmp_path / "m", *options(steps=60))[2]
    assert torch.equal(weights(tmp_path / "m"), weights(tmp_path / "whole"))


def test_tensorboard_gets_the_learning_curve(phrasebook_file, tmp_path):
    tolka.train(phrasebook_file, output=tmp_path / "m", steps=3, **TINY)
    events = EventAccumulator(str(tmp_path / "m" / "tensorboard")).Reload()
    losses = [json.loads(line)["valid_loss"] for line in (tmp_path / "m" / "metrics.jsonl").read_text().splitlines()]
    assert [event.value for event in events.Scalars("valid_loss")] == pytest.approx(losses)


def test_two_runs_cannot_share_a_folder(cli, phrasebook_file, tmp_path):
    with filelock.FileLock(tmp_path / LOCK):
        assert "Another run" in cli("train", phrasebook_file, "-o", tmp_path, *options(steps=2))[2]


def test_a_bad_update_is_skipped_and_divergence_saves_nothing(cli, phrasebook_file, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        at_update(patch, [5], lambda trainer: trainer.losses[0].fill_(torch.nan))
        assert "Skipped 1 update" in cli("train", phrasebook_file, "-o", tmp_path / "once", *options(steps=40))[2]
    assert weights(tmp_path / "once").isfinite().all()
    status, _, error = cli("train", phrasebook_file, "-o", tmp_path / "m", *options(steps=200, learning_rate=1e30))
    assert status == 2 and "diverged" in error and not (tmp_path / "m" / "model.safetensors").exists()
    assert all(tensor.isfinite().all() for tensor in load_file(tmp_path / "m" / CHECKPOINT).values())


def test_overfitting_stops_early_with_the_best_weights(cli, tmp_path):
    draw = random.Random(0)
    noise = [" ".join(draw.choices("abcdefghijklmnop", k=6)) for _ in range(120)]
    (tmp_path / "noise.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in zip(noise[::2], noise[1::2], strict=True)))
    log = cli("train", tmp_path / "noise.tsv", "-o", tmp_path / "m", *options(steps=800, dropout=0))[2]
    assert "Stopping early" in log and "very small" in log
    assert json.loads((tmp_path / "m" / "tolka.json").read_text())["training"]["step"] < 800


def test_a_rising_loss_is_no_reason_to_stop_while_translations_improve(phrasebook_file, tmp_path, monkeypatch):
    losses = iter(range(1, 20))
    monkeypatch.setattr(Trainer, "validate", lambda *_: next(losses))
    tolka.train(phrasebook_file, output=tmp_path / "rising", steps=160, **TINY)
    monkeypatch.undo()
    tolka.train(phrasebook_file, output=tmp_path / "falling", steps=160, **TINY)
    assert torch.equal(weights(tmp_path / "rising"), weights(tmp_path / "falling"))


def test_two_processes_survive_a_death_and_match_one_with_the_doubled_batch(phrasebook_file, tmp_path):
    settings = {"steps": 12, "dropout": 0, "optimiser": "adamw"}
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    (tmp_path / "worker.py").write_text(DYING_ONCE)
    command = [*launch, tmp_path / "worker.py", "train", phrasebook_file, "-o", tmp_path / "two", *options(**settings)]
    died, done = (
        subprocess.run(command, env=loopback | {"DIE": die}, capture_output=True, text=True, timeout=200)
        for die in ("yes", "no")
    )
    assert died.returncode != 0 and "Continuing from update 7" in done.stderr
    assert done.returncode == 0 and done.stderr.count("Validation BLEU") == 1, done.stderr
    tolka.train(phrasebook_file, output=tmp_path / "one", **TINY | settings | {"batch_tokens": 512})
    tolka.train(phrasebook_file, output=tmp_path / "parts", **TINY | settings | {"batch_tokens": 512, "accumulate": 2})
    tolka.train(phrasebook_file, output=tmp_path / "half", **TINY | settings)
    gaps = {name: (weights(tmp_path / name) - weights(tmp_path / "two")).norm() for name in ("one", "parts", "half")}
    assert gaps["parts"] < 1e-5 and gaps["one"] < 0.1 * gaps["half"]


def test_validation_shares_no_source_with_training(tmp_path):
    pairs = [(source, f"{target} {copy}") for source, target in phrasebook(500)[0] for copy in "ab"]
    (tmp_path / "pairs.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairs))
    text = Text([tmp_path / "pairs.tsv"], [], (None, None), None)
    assert len(text.valid) > 10
    assert not {same_sentence(source) for source, _ in text.valid} & {
        same_sentence(source) for source, _ in text.training_pairs()
    }


def test_the_recipe_grows_with_the_budget_but_not_past_the_corpus():
    def plan(size, **budget):
        cutting = choose_cutting(TrainSettings(**budget), size)
        return make_plan(TrainSettings(**budget), cutting, Extent(size // 9, cutting.vocabulary), 6e11, None)

    short, long, tiny = plan(4e6, minutes=5), plan(4e6, minutes=30), plan(1e5, minutes=600)
    assert short.design.width < long.design.width and short.design.dropout < long.design.dropout
    assert long.optimisation.consistency and not short.optimisation.consistency
    assert short.vocabulary == long.vocabulary > tiny.vocabulary
    assert tiny.design.width == 128 and tiny.epochs == 100
    assert plan(4e6).minutes is None and plan(4e9).minutes == 30
