import re
import subprocess
import sys
from contextlib import contextmanager
from typing import NamedTuple

import httpx
import pytest

import tolka


class Server(NamedTuple):
    url: str
    process: subprocess.Popen


@contextmanager
def serving(*arguments):
    """A real `tolka serve` on a free port of loopback."""
    command = [sys.executable, "-m", "tolka", "serve", *map(str, arguments), "--port", "0", "--device", "cpu"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            said = ""
            while not (url := re.search(r"http://\S+", said)):
                line = process.stdout.readline()
                assert line, said
                said += line
            yield Server(url[0], process)
        finally:
            process.kill()


@pytest.fixture(scope="session")
def server(demo_model, tmp_path_factory):
    """Its glossary and memory hold nothing that the phrasebook does."""
    folder = tmp_path_factory.mktemp("aids")
    (folder / "terms.csv").write_text("en,eu\nwater,xilofonoa\n")
    (folder / "memory.tsv").write_text("eu\ten\nGorde 3 fitxategi orain.\tSave 3 files now.\n")
    aids = ["--glossary", folder / "terms.csv", "--memory", folder / "memory.tsv"]
    with serving(demo_model, "--threads", 2, *aids) as running:
        yield running


@pytest.fixture(scope="module")
def strict_server(demo_model):
    options = ["--api-key", "sésame", "--queue", 1, "--keep-minutes", 0.01, "--allow-origin", "https://example.org"]
    with serving(demo_model, "--threads", 1, *options) as running:
        yield running


@pytest.fixture(scope="session")
def client(server):
    with httpx.Client(base_url=server.url, timeout=60, trust_env=False) as client:
        yield client


@pytest.fixture(scope="session")
def translator(demo_model):
    return tolka.load(demo_model, threads=1, device="cpu")
