from types import SimpleNamespace

import pytest

from tolka import TolkaError
from tolka.server.aids import read_aids
from tolka.server.detecting import Detector
from tolka.server.directions import Directions
from tolka.translation.glossary import Glossary
from tolka.translation.memory import Memory


class Stub:
    def __init__(self, sources, targets, reads_any=False):
        self.source_languages, self.target_languages = sources.split(), targets.split()
        self.model, self.description = SimpleNamespace(reads=lambda _: reads_any), SimpleNamespace(trained=[])

    def glossary(self, path, to, source, encoding):
        return Glossary.read(path, source, to, encoding)

    def memory(self, paths, to, source, encoding):
        return Memory.read(paths, source, to, encoding)


MODELS = {
    "mul-en": Stub("fra spa fin", "en", reads_any=True),
    "roa-en": Stub("fra spa", "en"),
    "fr-en": Stub("fr", "en"),
    "en-many": Stub("en", "fra cmn cmn_Hans zho_Hant pt tgl"),
    "en-pt_BR": Stub("en", "pt_BR"),
    "de-fr": Stub("de", "fr"),
    "sma-sv": Stub("sma", "sv"),
    "unstated": Stub("", ""),
}


@pytest.fixture(scope="module")
def directions():
    return Directions(MODELS)


@pytest.fixture(scope="module")
def detector():
    return Detector()


def test_codes_are_spelt_as_clients_expect(directions):
    english = next(each for each in directions.languages() if each.code == "en")
    assert english.targets == ["fr", "zh-Hans", "zh-Hant", "pt", "tl", "pt-BR"]


@pytest.mark.parametrize(
    ("source", "target", "model", "to"),
    [
        ("en-GB", "FR", "en-many", "fra"),
        ("en", "zho_Hant", "en-many", "zho_Hant"),
        ("en", "zh-TW", "en-many", "zho_Hant"),
        ("en", "zh", "en-many", "cmn_Hans"),
        ("en", "pt-br", "en-pt_BR", "pt_BR"),
        ("en", "pt", "en-many", "pt"),
        ("fr", "en", "fr-en", "en"),
        ("es", "en", "roa-en", "en"),
        ("fi", "en", "mul-en", "en"),
        ("eu", "en", "mul-en", "en"),
        ("und", "und", "unstated", None),
    ],
)
def test_the_closest_variety_and_the_most_particular_model_are_found(directions, source, target, model, to):
    served = directions.find(source, target)
    assert (served.translator, served.to) == (MODELS[model], to)


def test_detection_picks_the_model(directions, detector):
    assert detector.detect_source("Ich liebe die Musik.", directions.sources("fr"), "fr").language == "de"
    assert detector.detect_source("I love the music.", directions.sources("fr"), "fr").language == "en"
    assert detector.detect("我非常喜欢听这样的音乐。", directions.codes).language == "zh-Hans"


def test_a_language_that_the_identifier_lacks_is_not_refused(detector):
    found = detector.detect_source(
        "Tämä on aivan tavallinen suomenkielinen lause, jossa on monta sanaa.", ["sma"], "sv"
    )
    assert (found.language, found.confidence) == ("sma", 0)


def test_a_language_that_the_identifier_lacks_is_not_taken_for_a_served_one(detector):
    texts = "Jichhürux wali suma urüwa.", "Hoy es un día muy bonito para todos."
    assert [detector.detect_source(text, ["es", "aym"], "quy").language for text in texts] == ["aym", "es"]


def test_two_models_for_one_pair_are_refused():
    with pytest.raises(TolkaError, match="b is the second model from en to de"):
        Directions({"a": Stub("en", "de"), "b": Stub("en", "deu")})


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("de,en\nMaus,mouse\n", {("en", "de"), ("de", "en")}),
        ("en,de,fr\nmouse,Maus,souris\n", {("en", "de"), ("en", "fr"), ("de", "en")}),
        ("mouse,Maus\nkey,Taste\n", "does not name the languages"),
        ("es,it\nratón,topo\n", "terms.csv"),
    ],
)
def test_a_glossary_or_memory_serves_only_the_pairs_that_it_holds(tmp_path, content, expected):
    pairs = list(Directions({"a": Stub("en", "de fr ro"), "b": Stub("de", "en")}).pairs.values())
    (path := tmp_path / "terms.csv").write_text(content, encoding="utf-8")
    if isinstance(expected, str):
        with pytest.raises(TolkaError, match=expected):
            read_aids(pairs, [path], [])
    else:
        aids = read_aids(pairs, [path], [path])
        assert set(aids.glossaries) == set(aids.memories) == expected
        assert aids.memories["de", "en"].exact("Maus").target == "mouse"
