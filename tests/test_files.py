import gzip
import os
import subprocess
import sys

import pytest

from tolka.errors import TolkaError
from tolka.files import refuse_overwriting, replacing, writing_packed

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs /dev/stdout and symbolic links")


@posix_only
def test_an_input_is_known_under_any_name(tmp_path, monkeypatch):
    (model := tmp_path / "model").mkdir()
    (weights := model / "model.safetensors").write_text("w")
    (tmp_path / "soft").symlink_to(weights)
    (tmp_path / "hard").hardlink_to(weights)
    with weights.open() as redirected:
        monkeypatch.setattr(sys, "stdin", redirected)
        for output in (weights, tmp_path / "soft", tmp_path / "hard", model / ".." / "model" / "model.safetensors"):
            for given in (weights, model, "-"):
                with pytest.raises(TolkaError, match="is the input"):
                    refuse_overwriting([None, output], [None, "some/name", given])
    refuse_overwriting([model / "new", os.devnull, os.devnull], [model, os.devnull])
    with pytest.raises(TolkaError, match="Two results"):
        refuse_overwriting([model / "new", model / ".." / "model" / "new"], [])


@posix_only
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_standard_output_is_appended_to(tmp_path, name):
    (log := tmp_path / "log").write_text("old\n")
    code = f"""
from pathlib import Path
from tolka.files import replacing, writing_packed
with writing_packed(Path("{name}")) as out: out.write(b"one ")
with replacing(Path("{name}")) as temporary: temporary.write_text("two")
"""
    with log.open("a") as appended:
        subprocess.run([sys.executable, "-c", code], stdout=appended, check=True)
    assert log.read_text() == "old\none two"


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    (path := tmp_path / ("x" * 100)).write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as temporary:
        temporary.write_text("new")
        raise KeyboardInterrupt
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_text_is_compressed_where_the_name_says_so(tmp_path):
    for name in ("a.gz", "b.GZ"):
        with writing_packed(tmp_path / name) as out:
            out.write("Tür\n".encode())
    assert (tmp_path / "a.gz").read_bytes() == (tmp_path / "b.GZ").read_bytes()
    assert gzip.decompress((tmp_path / "a.gz").read_bytes()).decode() == "Tür\n"


def test_what_a_killed_process_left_goes_with_the_next_write_and_a_live_one_keeps_its_own(tmp_path):
    code = f"""
import os, pathlib, tolka.files
with tolka.files.replacing(pathlib.Path({str(tmp_path)!r}, "a")) as temporary:
    temporary.write_text("part")
    os._exit(9)
"""
    with replacing(tmp_path / "b") as ours:
        ours.write_text("whole")
        left = []
        for _ in range(2):
            subprocess.run([sys.executable, "-c", code])
            left += set(tmp_path.iterdir()) - {ours}
        assert len(set(left)) == len(left) == 2
