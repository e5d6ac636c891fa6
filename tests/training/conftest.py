import pytest

from tolka.corpus.phrasebook import phrasebook
from tolka.training import run


@pytest.fixture(scope="session")
def few_pairs():
    return phrasebook(200)[0]


@pytest.fixture
def untranslated(monkeypatch):
    """Runs end without translating their validation set, which would be most of a tiny run's time."""
    monkeypatch.setattr(run, "translator_on", lambda machine, model: model)
    monkeypatch.setattr(run, "conclude", lambda *_: {})
