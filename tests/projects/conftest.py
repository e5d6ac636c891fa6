import pytest

import tolka


@pytest.fixture(scope="module")
def loaded(demo_model):
    return tolka.load(demo_model, threads=1)


@pytest.fixture
def translator(loaded, monkeypatch, tmp_path):
    """The demo's translator, at work in an empty folder. `calls` has the texts of each call to it."""
    monkeypatch.chdir(tmp_path)
    calls, translations = [], loaded.translations

    def noting(texts, *arguments, **options):
        calls.append([getattr(text, "text", text) for text in texts])
        return translations(texts, *arguments, **options)

    monkeypatch.setattr(loaded, "translations", noting)
    monkeypatch.setattr(loaded, "calls", calls, raising=False)
    return loaded
