"""A translator in other processes, and the cores that a process may use."""

import math
import os
import pickle
import subprocess
import sys

import pytest

import tolka
from tolka.runtime import threads

FORKING = """
import multiprocessing, sys, torch, tolka
model, precision = sys.argv[1:]
torch.rand(500, 500).exp().sum()  # the parent has an OpenMP team, which no child inherits
translator = tolka.load(model, precision=precision, threads=2)
texts = ["Ura nahi dut."] * 300
assert set(translator.translate(texts)) == {"I want water."}

def work(kind):
    own = translator if kind == "inherited" else tolka.load(model, model, precision=precision, threads=2)
    return {*own.translate(texts), own.translate(texts[0])}

with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(work, ["inherited", "fresh"]), pool.map(translator.translate, texts[:1]))
print(list(torch.utils.data.DataLoader(texts[:1], None, collate_fn=translator.translate, num_workers=1)))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system does not fork")
@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_children_translate_with_the_parents_translator_or_their_own(demo_model, precision):
    command = [sys.executable, "-c", FORKING.replace("threads=2", "threads=2, device='cpu'"), demo_model, precision]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.stdout == "[{'I want water.'}, {'I want water.'}] ['I want water.']\n['I want water.']\n", done.stderr


def test_a_pickle_names_the_model_and_does_not_hold_its_weights(demo_model):
    translator, pair = tolka.load(demo_model), [("Ura nahi dut.", "I want water.")]
    pickled = pickle.dumps(translator)
    assert pickle.loads(pickled).score(pair) == translator.score(pair)
    assert len(pickled) < (demo_model / "model.safetensors").stat().st_size


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 1.5),
        ("0::/", {"cpu.max": "max 100000"}, math.inf),
        ("0::/pods/one", {"pods/cpu.max": "200000 100000", "pods/one/cpu.max": "400000 100000"}, 2),
        ("5:memory:/a\n3:cpu,cpuacct:/docker/a", {"cpu/cpu.cfs_quota_us": "300", "cpu/cpu.cfs_period_us": "100"}, 3),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100"}, math.inf),
        ("", {}, math.inf),
    ],
)
def test_the_quota_is_the_least_of_the_groups(tmp_path, membership, files, cores):
    for name, content in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content + "\n")
    assert threads.cpu_quota(tmp_path / "membership", tmp_path) == cores


def test_cores_are_counted_within_the_quota(monkeypatch):
    monkeypatch.setattr(threads, "cpu_quota", lambda: 0.5)
    assert (threads.usable_cores(None), threads.usable_cores(3)) == (1, 3)
