from types import SimpleNamespace

import pytest

from tolka import TolkaError
from tolka.server.directions import Directions


def model(source, *targets):
    return SimpleNamespace(source_language=source, target_languages=list(targets))


@pytest.fixture(scope="module")
def directions():
    models = [model("en", "fra", "zho_Hans", "zho_Hant"), model("de", "fr"), model("sma", "sv"), model(None)]
    return Directions(dict(enumerate(models)))


def test_targets_get_short_codes_unless_they_would_clash(directions):
    assert directions.languages()[0].targets == ["fr", "zho_Hans", "zho_Hant"]
    assert directions.find("en-GB", "fr").to == "fra"
    assert directions.find("en", "zho_Hant").to == "zho_Hant"
    assert directions.find("und", "und").to is None


def test_detection_picks_the_model(directions):
    assert directions.detect_source("Ich liebe die Musik.", "fr").language == "de"
    assert directions.detect_source("I love the music.", "fr").language == "en"


def test_a_language_that_the_identifier_lacks_is_not_refused(directions):
    found = directions.detect_source("Tämä on aivan tavallinen suomenkielinen lause, jossa on monta sanaa.", "sv")
    assert (found.language, found.confidence) == ("sma", 0)


def test_two_models_for_one_pair_are_refused():
    with pytest.raises(TolkaError, match="b is the second model from en to de"):
        Directions({"a": model("en", "de"), "b": model("en", "deu")})
