"""Whatever happens to the cache, the translations are the same."""

import errno
import os
import shutil
import subprocess
import sys

import pytest
import safetensors.numpy

import tolka
from tolka import cache
from tolka.backends.cpu import machine_code, plan, processor
from tolka.backends.cpu.kernels import replay
from tolka.runtime import plans

needs_int8 = pytest.mark.skipif(not processor.BYTE_PRODUCTS, reason="this processor has no int8 products")
PAIR = [("Ura nahi dut.", "I want water.")]
DAMAGE = {
    "empty": lambda content: b"",
    "cut short": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
    "one bit": lambda content: content[:200] + bytes([content[200] ^ 1]) + content[201:],
}


@pytest.fixture
def folder(demo_model, tmp_path, monkeypatch):
    """An empty cache. The kernels are already in this process."""
    tolka.load(demo_model, device="cpu").score(PAIR)
    monkeypatch.setenv("TOLKA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def scored(model):
    return tolka.load(model, device="cpu").score(PAIR)


@needs_int8
def test_a_second_load_needs_neither_pytorch_nor_numba(demo_model):
    tolka.load(demo_model, precision="int8").translate(PAIR[0][0])
    code = "import sys, tolka.cli; tolka.cli.main(sys.argv[1:]); print({'torch', 'numba'} & set(sys.modules))"
    command = [sys.executable, "-c", code, "translate", demo_model, "--precision", "int8"]
    done = subprocess.run(command, input=PAIR[0][0], capture_output=True, text=True)
    assert done.stdout == "I want water.\nset()\n"


@needs_int8
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_plan_is_made_again(demo_model, folder, damage):
    expected = scored(demo_model)
    (path,) = folder.glob("plans/*")
    whole = path.read_bytes()
    path.unlink()
    path.write_bytes(DAMAGE[damage](whole))
    assert scored(demo_model) == expected
    assert path.read_bytes() == whole


@needs_int8
def test_a_plan_is_kept_until_its_weights_change(demo_model, folder, tmp_path, monkeypatch):
    model, recordings = shutil.copytree(demo_model, tmp_path / "model"), []
    monkeypatch.setattr(plans, "_record", lambda *given, real=plans._record: recordings.append(real(*given)))
    before = scored(model)
    assert scored(model) == before and len(recordings) == 1

    path = model / "model.safetensors"
    times, weights = path.stat(), safetensors.numpy.load(path.read_bytes())
    path.write_bytes(safetensors.numpy.save({name: values / 2 for name, values in weights.items()}))
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns + (os.name == "nt") * 1000))  # as a copy may keep them
    assert scored(model) != before


@needs_int8
def test_a_full_cache_stops_nothing(demo_model, folder, monkeypatch):
    def finish(writer, listing, real=plan.PlanWriter.finish):
        if hasattr(writer._file, "name"):
            raise OSError(errno.ENOSPC, "No space left on device")
        real(writer, listing)

    monkeypatch.setattr(plan.PlanWriter, "finish", finish)
    assert tolka.load(demo_model, device="cpu").translate(PAIR[0][0]) == PAIR[0][1]
    assert not list(folder.glob("plans/*"))


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_kernel_is_compiled_again(folder, damage):
    kernel = replay.assist, (("q", 1),)
    machine_code._object_code(*kernel)
    (path,) = folder.glob("kernels/*")
    path.write_bytes(broken := DAMAGE[damage](path.read_bytes()))
    assert machine_code._linked(machine_code._object_code(*kernel))[1]
    assert path.read_bytes() != broken


def test_the_entries_used_longest_ago_leave_first_and_nothing_else_does(folder, monkeypatch):
    monkeypatch.setenv("TOLKA_CACHE_GB", "3.5e-6")
    entries = [cache.entry("test", number) for number in range(5)]
    for age, path in enumerate(entries):
        if age == 3:
            (folder / "test" / "mine.txt").write_bytes(bytes(10_000))
            assert cache.use(entries[0])
        assert cache.keep(path, lambda temporary: temporary.write_bytes(bytes(1000)))
        os.utime(path, (age, age))
    assert [path.exists() for path in entries] == [True, False, False, True, True]
    assert (folder / "test" / "mine.txt").exists()
