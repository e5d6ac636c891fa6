import os
from pathlib import Path

import pytest

import tolka
from tolka.cli import main
from tolka.corpus.phrasebook import phrasebook

# Not the user's own cache, but one that lasts, so that a second run compiles no kernels.
os.environ.setdefault("TOLKA_CACHE", str(Path(__file__).parents[1] / ".test_cache"))


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora and awkward inputs that lies beside the checkout, where there is one."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the real data in ../shared")
    return folder


@pytest.fixture
def cli(capsys):
    """Run the command in this process; gives the exit status, stdout and stderr."""

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def phrasebook_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("phrasebook") / "pairs.tsv"
    path.write_text("".join(f"{a}\t{b}\n" for a, b in [("eu", "en"), *phrasebook(3000)[0]]), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def demo_model(phrasebook_file):
    """The folder of a tiny Basque-English Transformer. Tests must not change it."""
    folder = phrasebook_file.with_name("eu-en")
    shape = {"width": 64, "feed_forward": 128, "heads": 2, "encoder_layers": 1, "decoder_layers": 2, "dropout": 0.0}
    tolka.train(phrasebook_file, output=folder, steps=300, batch_tokens=512, threads=1, device="cpu", **shape)
    return folder
