"""Nothing that befalls a run costs the model that its folder held."""

import errno
import itertools
import os
import shutil
from pathlib import Path

import pytest
import safetensors.torch
from runs import MACHINE, TINY, at_update, options, press_ctrl_c, weights

import tolka
from tolka.storage import folder
from tolka.training import loop

WRITES = [(os, "replace"), (os, "rename"), (os, "mkdir"), (Path, "write_bytes"), (safetensors.torch, "save_file")]
REMOVALS = [(os, "unlink"), (os, "rmdir")]


@pytest.fixture
def model(few_pairs, tmp_path, untranslated, monkeypatch):
    monkeypatch.setattr(loop, "_to_tensorboard", lambda *_: None)
    tolka.train(few_pairs, output=tmp_path / "model", steps=2, vocabulary=64, **TINY)
    return tmp_path / "model"


def whole(path):
    opened = folder.load(path)
    metrics = folder.located(path, folder.METRICS).read_text().count("\n")
    return opened.description.training["step"], opened.vocabulary.target, weights(path).tolist(), metrics


def before_each(patch, operations, act):
    def watched(operation):
        return lambda *arguments, **keywords: (act(), operation(*arguments, **keywords))[1]

    for owner, name in operations:
        patch.setattr(owner, name, watched(getattr(owner, name)))


def test_a_full_disk_at_any_write_leaves_one_model_or_the_other(model, few_pairs, tmp_path, monkeypatch):
    def tune():
        tolka.train(few_pairs, output=model, init=model, overwrite=True, steps=1, **MACHINE)

    old, original = whole(model), shutil.copytree(model, tmp_path / "original")
    tune()
    new, failures = whole(model), 0
    for room in itertools.count():
        shutil.rmtree(model)
        shutil.copytree(original, model)
        writes = itertools.count()

        def fill(writes=writes, room=room):
            if next(writes) >= room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

        with monkeypatch.context() as patch:
            before_each(patch, WRITES, fill)
            try:
                tune()
            except OSError:
                failures += 1
                assert whole(model) == old
                patch.undo()
                tune()
        assert whole(model) == new
        if next(writes) <= room:
            break
    assert failures > 12 and old != new


def test_a_kill_at_any_write_leaves_one_model_or_the_other(model, few_pairs, monkeypatch):
    old, seen = whole(model), []
    with monkeypatch.context() as patch:
        before_each(patch, WRITES + REMOVALS, lambda: seen.append(whole(model)))
        tolka.train(few_pairs, output=model, overwrite=True, steps=1, tokens="word", **TINY)
    assert [state for state, _ in itertools.groupby(seen)] == [old, whole(model)]
    assert {path.name for path in model.iterdir()} == set(folder.MODEL_FILES) - set(folder.CUTTERS.values())


def test_ctrl_c_keeps_the_finished_model(cli, model, phrasebook_file, tmp_path, monkeypatch, caplog):
    old, command = whole(model), ["train", phrasebook_file, "--overwrite", *options(steps=8), "-o"]
    cli(*command, tmp_path / "unbroken")
    at_update(monkeypatch, [5], press_ctrl_c)
    assert cli(*command, model)[0] == 130
    assert whole(model) == old and "unfinished" not in caplog.text
    assert whole(model / "successor")[0] == 6 and "unfinished training run" in caplog.text
    assert "Continuing from update 6" in cli(*command, model)[2]
    assert whole(model) == whole(tmp_path / "unbroken") and not (model / "successor").exists()


def test_a_killed_run_says_what_it_is(few_pairs, tmp_path, monkeypatch):
    at_update(monkeypatch, [0], lambda _: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        tolka.train(few_pairs, output=tmp_path / "m", steps=2, **TINY)
    with pytest.raises(tolka.TolkaError, match="unfinished training run, and no model yet"):
        tolka.load(tmp_path / "m")


@pytest.mark.parametrize("role", ["data", "valid", "config", "init"])
def test_nothing_that_is_read_is_written_over(model, few_pairs, tmp_path, role):
    given = tmp_path / "mine"
    if role == "init":
        given = shutil.copytree(model, tmp_path / "copy").rename(model / "successor")
    else:
        given.write_text("seed = 2\n")
        (model / folder.METRICS).unlink()
        (model / folder.METRICS).hardlink_to(given)
    with pytest.raises(tolka.TolkaError, match="is the input file"):
        tolka.train(**{"data": few_pairs, role: given}, output=model, overwrite=True, steps=1)


@pytest.mark.skipif(not Path("/proc/self/maps").exists(), reason="needs Linux's list of mapped files")
def test_no_file_is_mapped_when_it_is_replaced(model, few_pairs, monkeypatch):
    def check():
        assert not [
            line for line in Path("/proc/self/maps").read_text().splitlines() if f"{model}/" in line and "safet" in line
        ]

    tune = {"output": model, "init": model, "overwrite": True, "steps": 3, **MACHINE}
    at_update(monkeypatch, [1], press_ctrl_c)
    before_each(monkeypatch, [(os, "replace"), (os, "unlink")], check)
    with pytest.raises(KeyboardInterrupt):
        tolka.train(few_pairs, **tune)
    tolka.train(few_pairs, **tune)
    assert whole(model)[0] == 3


def test_an_open_model_never_reads_its_successors_weights(model, few_pairs):
    opened = folder.load(model)
    tolka.train(few_pairs, output=model, overwrite=True, steps=1, **TINY)
    with pytest.raises(tolka.TolkaError, match="has been replaced"):
        opened.read_weights()


@pytest.mark.parametrize("fault", [TypeError, RuntimeError, AttributeError, IndexError])
def test_our_own_faults_are_not_blamed_on_a_file(fault, tmp_path):
    with pytest.raises(fault), folder.reading(tmp_path):
        raise fault


@pytest.mark.parametrize("name", [folder.DESCRIPTION, folder.VOCABULARY])
@pytest.mark.parametrize("content", ["[]", "null", '{"format": "new"}', '{"format": 1, "start": 2, "source": 3}'])
def test_json_of_another_shape_is_damage(model, name, content):
    (model / name).write_text(content)
    with pytest.raises(tolka.TolkaError, match=f"{name} is damaged"):
        folder.load(model)


def test_weights_are_as_readable_as_the_other_files(model):
    assert len({path.stat().st_mode for path in model.iterdir()}) == 1
