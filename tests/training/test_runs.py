import errno
import itertools
import json
import os
import random
import signal
import socket
import subprocess
import sys
import time
import unicodedata
from pathlib import Path

import filelock
import pytest
import torch
from runs import MACHINE, TINY, at_update, options, press_ctrl_c, weights
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tiny import sentences, tiny_network

import tolka
from tolka.corpus.batches import Batching, epoch
from tolka.corpus.directions import open_corpora
from tolka.corpus.in_memory import table_of
from tolka.corpus.phrasebook import phrasebook
from tolka.corpus.store import TokenStore
from tolka.settings import Optimisation, TrainSettings
from tolka.storage import folder
from tolka.storage.folder import CHECKPOINT
from tolka.training import loop
from tolka.training.distributed import Team
from tolka.training.output import LOCK
from tolka.training.recipe import Extent, choose_cutting, has_time_to_spare, make_plan
from tolka.training.text import Text, same_sentence
from tolka.training.trainer import Trainer

SAVING_OFTEN = "from tolka.training import loop; loop.CHECKPOINT_SECONDS = loop.SAVE_RATIO = 0; import tolka.__main__"
DYING_ONCE = """
import os
from tolka.training import loop, trainer
loop.CHECKPOINT_SECONDS = loop.SAVE_RATIO = 0
update = trainer.Trainer.update
def dying(self, store, pairs, step, *rest):
    if (step, self.team.rank, os.environ["TORCHELASTIC_RESTART_COUNT"]) == (7, 1, "0"):
        os.kill(os.getpid(), 9)
    update(self, store, pairs, step, *rest)
trainer.Trainer.update = dying
import tolka.__main__
"""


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
    at_update(monkeypatch, [20], press_ctrl_c)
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


def test_overfitting_stops_early_with_the_best_weights(cli, tmp_path, monkeypatch, untranslated):
    losses, judged, validated = iter([3, 2, 1, 2, 3, 4, 5, 6]), itertools.count(90, -10), []

    def validate(trainer, _):
        validated.append(
            torch.cat(
                [x.flatten() for x in trainer.optimiser.named(trainer.network, trainer.optimiser.master).values()]
            )
        )
        return next(losses)

    monkeypatch.setattr(Trainer, "validate", validate)
    monkeypatch.setattr(loop, "quick_chrf", lambda *_: next(judged))
    (tmp_path / "pairs.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in phrasebook(200)[0]))
    log = cli("train", tmp_path / "pairs.tsv", "-o", tmp_path / "m", *options(steps=16))[2]
    assert "Stopping early" in log and "very small" in log
    saved = torch.cat([weight.flatten() for weight in folder.load(tmp_path / "m").network.parameters()])
    assert [torch.equal(saved, each) for each in validated] == [False, False, True, False, False, False, False]


def test_a_run_keeps_its_place_on_another_machine(few_pairs, tmp_path, monkeypatch, untranslated):
    """A recurrent model's batches suit the number of cores on which the run began."""
    seen, update = [], Trainer.update

    def noted(self, store, pairs, *rest):
        seen.append(sorted(pairs))
        update(self, store, pairs, *rest)

    def train(name, threads):
        settings = {"arch": "lstm", "width": 16, "embedding": 16, "batch_tokens": 256, "epochs": 2}
        tolka.train(few_pairs, output=tmp_path / name, **settings | MACHINE | {"threads": threads})

    monkeypatch.setattr(Trainer, "update", noted)
    train("unbroken", 2)
    unbroken, seen = seen, []
    at_update(monkeypatch, [len(unbroken) // 2 - 2], press_ctrl_c)
    with pytest.raises(KeyboardInterrupt):
        train("moved", 2)
    train("moved", 1)
    assert seen == unbroken


@pytest.mark.parametrize("layout", ["mixed", "sorted", "bucketed"])
def test_one_process_takes_over_the_updates_of_several_on_any_device(layout):
    store = TokenStore.write(zip(sentences(60), sentences(60, 1), strict=True))
    batching, cpu = Batching(512, layout, 4), torch.device("cpu")
    network, learning = tiny_network("transformer"), Optimisation(batch_tokens=128)
    trainer = Trainer(network, learning, cpu, torch.float32, 1, Team(), 1, batching)
    batches, before = trainer.batches(store, 3), trainer.validate(store)
    assert [*map(list, batches)] == [*map(list, epoch(store.lengths, batching, (1, 3)))] and trainer.accumulate == 4
    for step, pairs in enumerate(batches):
        trainer.update(store, pairs, step, 0.005)
    assert trainer.validate(store) < before


def test_speed_is_measured_only_where_time_decides():
    def plan(**budget):
        make_plan(
            TrainSettings(**budget), choose_cutting(TrainSettings(), 10**6), Extent(10**5, 999), lambda: 1 / 0, None
        )

    plan(steps=5)
    plan(epochs=5)
    with pytest.raises(ZeroDivisionError):
        plan(minutes=5)


def test_pairs_in_memory_train_as_their_file_does(cli, few_pairs, tmp_path, untranslated):
    pairs = [(f"{source} ñ", target) for source, target in few_pairs]
    (tmp_path / "pairs.csv").write_text("".join(f"{a}|{b}\n" for a, b in pairs), encoding="cp850")
    layout = ["--encoding=cp850", "--separator=|", "--header=0"]
    assert cli("train", tmp_path / "pairs.csv", "-o", tmp_path / "file", *layout, *options(steps=1))[0] == 0
    tolka.train(iter(pairs), output=tmp_path / "memory", steps=1, **TINY)
    assert torch.equal(weights(tmp_path / "file"), weights(tmp_path / "memory"))
    with pytest.raises(tolka.TolkaError, match="Pair 2 is not"):
        tolka.train([("a", "b"), ("a", None)], output=tmp_path / "bad")


@pytest.mark.parametrize("gives_valid", [False, True])
def test_no_unicode_form_of_a_validation_source_is_trained_on(few_pairs, gives_valid):
    composed, decomposed = (
        [(unicodedata.normalize(form, f"Tür {source}"), f"{target} {form}") for source, target in few_pairs]
        for form in ("NFC", "NFD")
    )
    text = Text(open_corpora(table_of(composed + decomposed), (None, None))[0], decomposed[:20] * gives_valid, None)
    valid, training = (
        {unicodedata.normalize("NFC", source) for source, _ in pairs} for pairs in (text.valid, text.training_pairs())
    )
    assert valid and not valid & training


def test_a_rising_loss_is_no_reason_to_stop_while_translations_improve(phrasebook_file, tmp_path, monkeypatch):
    losses = iter(range(1, 20))
    monkeypatch.setattr(Trainer, "validate", lambda *_: next(losses))
    tolka.train(phrasebook_file, output=tmp_path / "rising", steps=160, **TINY)
    monkeypatch.undo()
    tolka.train(phrasebook_file, output=tmp_path / "falling", steps=160, **TINY)
    assert torch.equal(weights(tmp_path / "rising"), weights(tmp_path / "falling"))


def test_two_processes_survive_a_death_and_match_one_with_the_doubled_batch(phrasebook_file, tmp_path):
    settings = {"steps": 12, "dropout": 0, "optimiser": "adamw"}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1", f"--master-port={port}"]
    loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    (tmp_path / "dying.py").write_text(DYING_ONCE)
    command = ["-m", "dying", "train", phrasebook_file, "-o", "two", *options(**settings)]
    done = subprocess.run(
        [*torchrun, "--nproc-per-node", "2", "--max-restarts", "1", *command],  # so no restart may be wasted
        cwd=tmp_path,
        env=os.environ | loopback,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0 and done.stderr.count("Validation BLEU") == 1, done.stderr
    assert "Continuing from update 7" in done.stderr
    tolka.train(phrasebook_file, output=tmp_path / "one", **TINY | settings | {"batch_tokens": 512})
    tolka.train(phrasebook_file, output=tmp_path / "parts", **TINY | settings | {"batch_tokens": 512, "accumulate": 2})
    tolka.train(phrasebook_file, output=tmp_path / "half", **TINY | settings)
    gaps = {name: (weights(tmp_path / name) - weights(tmp_path / "two")).norm() for name in ("one", "parts", "half")}
    assert gaps["parts"] < 1e-5 and gaps["one"] < 0.1 * gaps["half"]


def test_validation_shares_no_source_with_training(tmp_path):
    pairs = [(source, f"{target} {copy}") for source, target in phrasebook(500)[0] for copy in "ab"]
    (tmp_path / "pairs.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in pairs))
    text = Text(open_corpora([tmp_path / "pairs.tsv"], (None, None))[0], [], None)
    assert len(text.valid) > 10
    assert not {same_sentence(source) for source, _ in text.valid} & {
        same_sentence(source) for source, _ in text.training_pairs()
    }


def test_the_recipe_grows_with_the_budget_but_not_past_the_corpus():
    def plan(size, **budget):
        cutting = choose_cutting(TrainSettings(**budget), size)
        return make_plan(TrainSettings(**budget), cutting, Extent(size // 9, cutting.vocabulary), lambda: 6e11, None)

    short, long, tiny = plan(4e6, minutes=5), plan(4e6, minutes=30), plan(1e5, minutes=600)
    assert short.design.width < long.design.width and short.design.dropout < long.design.dropout
    assert long.optimisation.consistency and not short.optimisation.consistency
    assert short.vocabulary == long.vocabulary > tiny.vocabulary
    assert tiny.design.width == 128 and tiny.epochs == 100
    assert [has_time_to_spare(each) for each in (short, long, tiny, plan(4e6, epochs=2))] == [False, True, True, True]
    assert plan(4e6).minutes is None and plan(4e9).minutes == 30
