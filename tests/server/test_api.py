import gzip
import re
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from libretranslatepy import LibreTranslateAPI

from tolka.corpus.phrasebook import phrasebook
from tolka.documents import translate_html
from tolka.evaluation.explaining import explain

PAIR = {"source": "eu", "target": "en"}
MUSIC, DOGS = "Musika maite dut", "Anek txakur txikiak ikusten ditu."
DOUBTFUL = "Zirriborroa 48213 aldiz berridatzi zuten, batzordekideek astiro-astiro eztabaidatu ondoren."
GERMAN = "Der schnelle braune Fuchs springt über den faulen Hund, und niemand weiß, warum er das eigentlich tut."


def test_the_real_client_works(server, translator):
    api = LibreTranslateAPI(server.url)
    assert api.translate(MUSIC, "eu", "en") == translator.translate(MUSIC)
    assert api.detect(DOGS)[0]["language"] == "eu"
    assert api.languages() == [
        {"code": "eu", "name": "Basque", "targets": ["en"]},
        {"code": "en", "name": "English", "targets": []},
    ]


def test_every_way_of_sending_fields_gives_the_same(client, translator):
    text = f"{MUSIC} 🎵\r\n\n  {DOGS} {DOGS}"
    fields = PAIR | {"q": text}
    replies = [
        client.post("/translate", json=fields | {"api_key": None, "source": "eu-ES"}),
        client.post("/translate", data=fields | {"api_key": ""}),
        client.post("/translate", params=fields),
        client.post("/translate", files={name: (None, value) for name, value in fields.items()}),
        client.post("/translate", content=f"source=eu&target=en&q={text}".encode()),
    ]
    (best,) = translator.translations([text], tokens=False)
    expected = {
        "translatedText": best.text,
        "flags": best.flags,
        "confidence": pytest.approx(best.confidence, abs=1e-3),
    }
    assert [reply.json() for reply in replies] == [expected] * 5


def test_the_request_that_weblate_sends(client, translator):
    reply = client.post("/translate", json={"api_key": "", "q": [MUSIC, DOGS], "source": "EU", "target": "En"}).json()
    assert reply["translatedText"] == translator.translate([MUSIC, DOGS])
    assert "targetLanguage" not in reply


def test_a_variety_that_no_model_writes_is_not_passed_off(client):
    assert client.post("/translate", json=PAIR | {"q": MUSIC, "target": "en-AU"}).json()["targetLanguage"] == "en"


@pytest.mark.parametrize("format", ["text", "html"])
def test_a_doubtful_translation_is_flagged(client, translator, format):
    (expected,) = translator.translations([DOUBTFUL], tokens=False)
    reply = client.post("/translate", json=PAIR | {"q": [MUSIC, DOUBTFUL], "format": format}).json()
    assert reply["flags"] == [[], expected.flags] and expected.flags
    assert 1 >= reply["confidence"][0] > reply["confidence"][1] >= 0


def test_the_glossary_and_the_memory_are_used(client):
    texts = ["Gorde 7 fitxategi orain.", "Anek xilofonoa maite du."]
    remembered, termed = client.post("/translate", json=PAIR | {"q": texts}).json()["translatedText"]
    assert remembered == "Save 7 files now."
    assert "water" in termed.lower()


def test_detection_answers_only_with_served_languages(client):
    found = client.post("/detect", json={"q": ["Hello", MUSIC, GERMAN, "123"]}).json()
    assert [each["language"] for each in found] == ["en", "eu", "en", "en"]
    assert [each["confidence"] > 0 for each in found] == [True, True, False, False]


def test_a_list_gets_lists(client, translator):
    texts = [MUSIC, "", DOGS]
    reply = client.post("/translate", json={"q": texts, "source": "auto", "target": "en", "alternatives": 2}).json()
    expected = translator.translations(texts, n_best=3)
    assert reply["translatedText"] == [each.text for each in expected]
    assert reply["alternatives"] == [[other.text for other in each.alternatives] for each in expected]
    assert reply["alternatives"][0]
    assert [each["language"] for each in reply["detectedLanguage"]] == ["eu"] * 3


def test_html_keeps_its_markup(client, translator):
    markup = f'<p class="a"><b>Musika</b> maite dut</p><p>{DOGS}</p>'
    reply = client.post("/translate", json={"q": markup, "source": "auto", "target": "en", "format": "html"}).json()
    expected = translate_html(markup, lambda texts, align: translator.translations(texts, tokens=align))
    assert reply["translatedText"] == expected != markup
    assert reply["detectedLanguage"]["language"] == "eu"


def test_concurrent_requests_share_batches_and_get_their_own_translations(client, translator):
    def batches():
        return float(re.search(r"tolka_batch_sentences_count (\S+)", client.get("/metrics").text)[1])

    texts, before = [basque for basque, _ in phrasebook(96)[0]], batches()
    with ThreadPoolExecutor(16) as clients:
        replies = list(clients.map(lambda text: client.post("/translate", json=PAIR | {"q": text}).json(), texts))
    assert [reply["translatedText"] for reply in replies] == translator.translate(texts)
    assert 0 < batches() - before < len(texts)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"q": ""}, "'q' is missing"),
        ({"q": []}, "list of 1 to 1,000"),
        ({"q": ["a", 1]}, "Give a text"),
        ({"q": ["a"] * 1001}, "list of 1 to 1,000"),
        ({"q": ["a" * 60_000] * 2}, "100,000 characters"),
        ({"target": None}, "'target' is missing"),
        ({"target": "de"}, "from eu to de"),
        ({"source": "<b>"}, "'source'"),
        ({"source": "auto", "q": GERMAN}, "seems to be in German"),
        ({"source": "auto", "target": "xx"}, "into xx"),
        ({"format": "pdf"}, "'format'"),
        ({"alternatives": 11}, "'alternatives'"),
        ({"format": "html", "q": "<b>a " * 300 + "</b> a" * 300}, "nested"),
    ],
)
def test_bad_fields_are_refused(client, fields, reason):
    reply = client.post("/translate", json=PAIR | {"q": MUSIC} | fields)
    assert reply.status_code == 400
    assert reason in reply.json()["error"]


@pytest.mark.parametrize(
    ("media_type", "body"),
    [
        ("application/json", b"{"),
        ("application/json", b"[1]"),
        pytest.param("application/json", b"[" * 100_000, id="deep"),
        ("application/json", rb'{"q": "\ud800", "source": "eu", "target": "en"}'),
        ("application/x-www-form-urlencoded", b"q=%ff&source=eu&target=en"),
        ("application/x-www-form-urlencoded", b"q=a&q=b&source=eu&target=en"),
        ("multipart/form-data", b"a"),
        ("multipart/form-data; boundary=x", b"a"),
    ],
)
def test_malformed_bodies_are_refused(client, media_type, body):
    reply = client.post("/translate", content=body, headers={"Content-Type": media_type})
    assert (reply.status_code, list(reply.json())) == (400, ["error"])


@pytest.mark.parametrize("wrap", [b"".join, iter], ids=["declared", "chunked"])
def test_a_large_body_is_refused(client, wrap):
    reply = client.post("/translate", content=wrap([b"a" * 100_000] * 21))
    assert reply.status_code == 413
    assert "2 MB" in reply.json()["error"]


@pytest.mark.parametrize(
    ("suffix", "content"),
    [(".txt", f"{MUSIC}\r\n\r\n{DOGS}"), (".srt", f"1\n00:00:01,000 --> 00:00:02,000\n{MUSIC}\n")],
)
def test_a_file_gets_what_the_command_gives(client, cli, demo_model, tmp_path, suffix, content):
    source, output = tmp_path / f"in{suffix}", tmp_path / f"out{suffix}"
    source.write_bytes(content.encode())
    assert cli("translate", demo_model, source, "-o", output, "--threads", 1, "--device", "cpu")[0] == 0
    before = set(tmp_path.iterdir())
    upload = {"file": (f"{tmp_path}/ñ;x{suffix}", content.encode())}
    urls = [client.post("/translate_file", data=PAIR, files=upload).json()["translatedFileUrl"] for _ in range(2)]
    assert urls[0] != urls[1]
    assert re.fullmatch(rf"{client.base_url}/download_file/[\w-]{{32}}{suffix}", urls[0])
    download = client.get(urls[0])
    assert download.content == output.read_bytes()
    assert download.headers["Content-Disposition"] == f"attachment; filename*=utf-8''%C3%B1%3Bx.en{suffix}"
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("a.pdf", b"%PDF", "The file's name must end in"),
        ("a.txt", gzip.compress(b"Musika", mtime=0), "a.txt is compressed"),
        ("a.docx", b"not a zip", "a.docx"),
    ],
)
def test_bad_files_are_refused_by_their_own_name(client, name, content, reason):
    reply = client.post("/translate_file", data=PAIR, files={"file": (name, content)})
    assert reply.status_code == 400
    assert reply.json()["error"].startswith(reason)


def test_a_text_is_cut_into_sentences_that_join_up_again(client):
    texts = [f"  {DOGS} 🎵 {DOGS}\t{MUSIC} ", "***", ""]
    found = client.post("/sentences", json=PAIR | {"q": texts}).json()
    assert ["".join(each) for each in found] == texts
    assert [len(each) for each in found] == [3, 1, 1]


def test_a_prefix_is_completed_with_one_of_the_words_offered(client):
    words = client.post("/words", json=PAIR | {"q": MUSIC, "prefix": "I "}).json()
    assert words[0]["text"] == "love"
    prefix = f"I {words[1]['text']}"
    assert client.post("/align", json=PAIR | {"q": MUSIC, "prefix": prefix}).json()["text"].startswith(prefix + " ")
    assert client.post("/align", json=PAIR | {"q": [MUSIC] * 2, "prefix": prefix}).status_code == 400


def test_explain_gives_the_beam_and_the_alignment(client, translator):
    reply, expected = client.post("/explain", json=PAIR | {"q": MUSIC}).json(), explain(translator, MUSIC)
    source, target, weights = reply["alignment"]
    assert (source, target) == (MUSIC.split(), reply["translation"].split())
    assert expected.alignment.weights == pytest.approx(np.array(weights))
    assert reply["steps"] == [list(map(list, step)) for step in expected.steps]


def test_the_routes_that_describe_the_server(client):
    assert client.get("/health").json() == {"status": "ok"}
    settings = client.get("/frontend/settings").json()
    assert (settings["charLimit"], settings["keyRequired"], settings["filesTranslation"]) == (100_000, False, True)
    assert (settings["suggestions"], settings["apiKeys"], settings["frontendTimeout"]) == (False, False, 200)
    assert client.post("/suggest", data=PAIR | {"q": "a", "s": "b"}).status_code == 403
    assert ".docx" in settings["supportedFilesFormat"]
    assert [language["code"] for language in settings["language"].values()] == ["eu", "en"]
    body = client.get("/openapi.json").json()["paths"]["/translate"]["post"]["requestBody"]
    assert set(body["content"]["application/json"]["schema"]["required"]) == {"q", "source", "target"}
    assert "https://" not in client.get("/docs").text
    assert client.get("/nothing").json() == {"error": "Not Found"}
    assert 'tolka_requests_total{route="/health",status="200"}' in client.get("/metrics").text


def test_other_sites_get_nothing_by_default(client):
    assert "access-control-allow-origin" not in client.get("/health", headers={"Origin": "https://example.org"}).headers
    assert client.get("/health", headers={"Host": "example.org"}).status_code == 400
