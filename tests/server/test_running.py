"""Keys, limits and stopping. The last test ends the server that the others here share."""

import json
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import pytest

FIELDS = {"q": "Musika maite dut", "source": "eu", "target": "en", "api_key": "sésame"}


@pytest.fixture(scope="module")
def client(strict_server):
    with httpx.Client(base_url=strict_server.url, timeout=60, trust_env=False) as client:
        yield client


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def wait_for_metric(client, line):
    wait_until(lambda: line in client.get("/metrics").text)


def test_a_public_address_needs_a_key(cli, monkeypatch):
    monkeypatch.delenv("TOLKA_API_KEY", raising=False)
    status, _, error = cli("serve", "no-model", "--host", "0.0.0.0")
    assert status == 2
    assert "TOLKA_API_KEY" in error


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, error = cli("serve", "no-model", "--port", taken.getsockname()[1])
    assert status == 2
    assert "--port" in error


def test_a_missing_extra_is_named(cli, monkeypatch):
    monkeypatch.delitem(sys.modules, "tolka.server.running", raising=False)
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    assert "[server]" in cli("serve", "no-model")[2]


def test_help_imports_no_heavy_library():
    code = (
        "import sys, tolka.cli; tolka.cli.main(['serve', '--help']); assert not {'torch', 'fastapi'} & {*sys.modules}"
    )
    assert "--allow-origin" in subprocess.check_output([sys.executable, "-c", code], text=True)


@pytest.mark.parametrize("route", ["/translate", "/detect", "/align", "/explain", "/sentences", "/words"])
def test_the_key_is_checked(client, route):
    statuses = [client.post(route, json=FIELDS | {"api_key": key}).status_code for key in (None, "", "no", 1, "sésame")]
    assert statuses == [400, 400, 403, 403, 200]


@pytest.mark.parametrize(
    "route", ["TranslateJson", "ListSupportedLanguagePairs", "GetLanguagePairModelTags", "CheckModelStatus"]
)
def test_the_key_guards_the_routes_of_opus_cat(client, route):
    def status(token, **headers):
        query = {"input": FIELDS["q"], "srcLangCode": "eu", "trgLangCode": "en", "tokenCode": token}
        return client.get(f"/MtRestService/{route}", params=query, headers=headers).status_code

    assert [status(""), status("0"), status("0", authorization="Bearer no")] == [400, 403, 403]
    assert [status("sésame"), status("0", authorization="Bearer sésame".encode())] == [200, 200]


def test_files_need_the_key_and_expire(client):
    upload = {"file": ("a.txt", b"Musika maite dut")}
    assert client.post("/translate_file", data=FIELDS | {"api_key": "no"}, files=upload).status_code == 403
    url = client.post("/translate_file", data=FIELDS, files=upload).json()["translatedFileUrl"]
    assert client.get(url).status_code == 200
    wait_until(lambda: client.get(url).status_code == 404)


@pytest.mark.parametrize(("origin", "allowed"), [("https://example.org", True), ("https://example.com", False)])
def test_only_the_named_origin_is_allowed(client, origin, allowed):
    asking = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "content-type, authorization"}
    assert client.options("/translate", headers={"Origin": origin} | asking).is_success == allowed


def test_a_full_queue_refuses_until_the_client_leaves(client, strict_server):
    body = json.dumps(FIELDS | {"q": "Musika maite dut.\n" * 5000, "alternatives": 10})
    head = f"POST /translate HTTP/1.1\r\nHost: a\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    with socket.create_connection(("127.0.0.1", urlsplit(strict_server.url).port)) as connection:
        connection.sendall(f"{head}\r\n\r\n{body}".encode())
        wait_for_metric(client, "tolka_requests_in_progress 1.0")
        refusal = client.post("/translate", json=FIELDS)
        assert (refusal.status_code, refusal.headers["Retry-After"]) == (429, "1")
    wait_for_metric(client, 'status="499"')
    wait_for_metric(client, "tolka_requests_in_progress 0.0")
    assert client.post("/translate", params=FIELDS).status_code == 200


def test_sigterm_finishes_requests_and_nothing_was_logged(client, strict_server, translator):
    with ThreadPoolExecutor() as background:
        reply = background.submit(client.post, "/translate", json=FIELDS | {"q": [FIELDS["q"]] * 1000})
        wait_for_metric(client, "tolka_requests_in_progress 1.0")
        strict_server.process.terminate()
    assert reply.result().json()["translatedText"] == [translator.translate(FIELDS["q"])] * 1000
    assert strict_server.process.wait(30) == 0
    assert strict_server.process.stdout.read() == ""
