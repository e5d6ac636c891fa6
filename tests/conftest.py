from pathlib import Path

import pytest

from tolka.cli import main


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
