"""The requests that OPUS-CAT's plug-ins send."""

import pytest

from tolka.server.opuscat import translation_pair
from tolka.translation.result import Token, Translation

DOGS = "Anek txakur txikiak ikusten ditu."
QUERY = {"tokenCode": "0", "input": DOGS, "srcLangCode": "eu", "trgLangCode": "en"}


@pytest.mark.parametrize(
    ("prefix", "changes"),
    [
        pytest.param("MTRestService", {"modelTag": ""}, id="OmegaT"),
        pytest.param("MtRestService", {}, id="Trados"),
        pytest.param("MtRestService", {"modelTag": '""', "srcLangCode": "baq", "trgLangCode": "eng-GB"}, id="memoQ"),
    ],
)
def test_translating(client, translator, prefix, changes):
    reply = client.get(f"/{prefix}/TranslateJson", params=QUERY | changes).json()
    assert reply["translation"] == translator.translate(DOGS)
    source, target = reply["SegmentedSourceSentence"], reply["SegmentedTranslation"]
    assert ["".join(each).replace("▁", " ").lstrip() for each in (source, target)] == [DOGS, reply["translation"]]
    links = reply["SegmentedAlignmentSourceToTarget"]
    assert links and all(int(start) < len(source) and max(ends) < len(target) for start, ends in links.items())


def test_an_empty_segment_stays_empty(client):
    assert client.get("/MtRestService/TranslateJson", params=QUERY | {"input": ""}).json()["translation"] == ""


def test_the_routes_that_describe_the_engine(client):
    assert client.get("/MTRestService/ListSupportedLanguagePairs").json() == ["eu-en"]
    assert client.get("/MtRestService/GetLanguagePairModelTags", params=QUERY).json() == []
    assert "Basque to English" in client.get("/MtRestService/CheckModelStatus", params=QUERY).json()


def test_words_are_aligned_by_attention_or_else_in_order():
    tokens = [Token((0, 3), (4, 7), 0), Token((4, 6), (0, 3), 0), Token((6, 9), (0, 3), 0)]
    assert translation_pair("red car", Translation("car rouge", tokens=tokens))["AlignmentString"] == "0-1 1-0"
    assert translation_pair("red car", Translation("car rouge"))["AlignmentString"] == "0-0 1-1"


@pytest.mark.parametrize("route", ["TranslateJson", "ListSupportedLanguagePairs", "CheckModelStatus"])
@pytest.mark.parametrize(
    "headers",
    [
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
        {"Origin": "https://example.org"},
        {"Origin": "null"},
        {"Referer": "https://example.org/"},
    ],
)
def test_the_page_of_another_site_is_refused(client, route, headers):
    assert client.get(f"/MtRestService/{route}", params=QUERY, headers=headers).status_code == 403
