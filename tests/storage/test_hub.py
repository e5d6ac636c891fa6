"""Fetching by name, against a stand-in for Hugging Face that the real client talks to."""

import hashlib
import importlib
import re

import checkpoints
import huggingface_hub
import pytest
from huggingface_hub.utils._http import default_client_factory

import tolka
from tolka.storage.locating import open_model

http = importlib.import_module(type(huggingface_hub.get_session()).__module__.partition(".")[0])
COMMITS = {"main": "a" * 40, "v2": "b" * 40}
REFUSALS = {
    "gated": (401, {"X-Error-Code": "GatedRepo"}),
    "missing": (401, {"X-Error-Code": "RepoNotFound"}),
    "busy": (429, {}),
    "empty": (404, {"X-Error-Code": "EntryNotFound"}),
}


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """Serves someone/model from a folder for each commit. Gives the names of the files that were fetched."""
    fetched = []

    def answer(request):
        path = request.url.path
        if refusal := next((each for name, each in REFUSALS.items() if f"someone/{name}" in path), None):
            return http.Response(refusal[0], headers=refusal[1])
        if not (asked := re.search(r"/(resolve|revision|tree)/([^/]+)/?(.*)", path)):
            return http.Response(404)
        kind, commit, name = asked[1], COMMITS.get(asked[2], asked[2]), asked[3]
        if commit not in COMMITS.values():
            return http.Response(404, headers={"X-Error-Code": "RevisionNotFound"})
        files = {file.name: file.read_bytes() for file in (tmp_path / commit).iterdir()}
        tags = {name: hashlib.sha1(content).hexdigest() for name, content in files.items()}
        if kind == "revision":
            siblings = [{"rfilename": name} for name in files]
            return http.Response(200, json={"id": "someone/model", "sha": commit, "siblings": siblings})
        if kind == "tree":
            listed = [{"type": "file", "path": name, "size": len(files[name]), "oid": tags[name]} for name in files]
            return http.Response(200, json=listed)
        if request.method == "GET":
            fetched.append(name)
        return http.Response(200, headers={"X-Repo-Commit": commit, "ETag": tags[name]}, content=files[name])

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.utils._http.time.sleep", lambda _: None)
    huggingface_hub.set_client_factory(lambda: http.Client(transport=http.MockTransport(answer)))
    yield fetched
    huggingface_hub.set_client_factory(default_client_factory)


def test_a_revision_in_shards_is_fetched_once(hub, tmp_path):
    checkpoints.save_marian(tmp_path / COMMITS["main"])
    later = tmp_path / COMMITS["v2"]
    theirs, _ = checkpoints.save_bart(later)
    (later / "model.safetensors").rename(later / "pytorch_model.bin")
    theirs.save_pretrained(later, max_shard_size="40KB")
    names = {"someone/model": "marian", "someone/model@v2": "bart", f"someone/model@{COMMITS['v2']}": "bart"}
    assert {name: open_model(name).description.origin.model_type for name in names} == names
    assert "model-00002" in "".join(hub) and "pytorch_model.bin" not in hub
    huggingface_hub.set_client_factory(None)  # any request would now fail
    assert all(open_model(name).network for name in names)


def test_another_architecture_is_refused_before_its_weights_are_fetched(hub, tmp_path):
    checkpoints.save_marian(tmp_path / COMMITS["main"])
    (tmp_path / COMMITS["main"] / "config.json").write_text('{"model_type": "llama"}')
    with pytest.raises(tolka.TolkaError, match="'llama' model"):
        open_model("someone/model")
    assert hub == ["config.json"]


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("gated", "is gated"),
        ("missing", "was not found"),
        ("busy", "rate limit"),
        ("empty", "has no config.json"),
        ("model@v9", "has no revision 'v9'"),
    ],
)
def test_a_refusal_says_which_it_is(hub, name, reason):
    with pytest.raises(tolka.TolkaError, match=reason):
        open_model(f"someone/{name}")
