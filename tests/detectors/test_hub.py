import hashlib
import socket
from types import SimpleNamespace

import huggingface_hub
import pytest

from sgg_keras.detectors import hub
from sgg_keras.detectors.hub import hub_file
from sgg_keras.errors import InputError


@pytest.fixture
def unreachable_hub(tmp_path, monkeypatch):
    """An empty cache, and a hub address that refuses connections. Yields the cache folder."""
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{deaf.getsockname()[1]}"
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(
            huggingface_hub, "hf_hub_url", lambda name, file, revision: f"{address}/{name}/{file}"
        )
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
        yield tmp_path


def test_a_folder_is_read_in_place(tmp_path):
    (tmp_path / "model.safetensors").touch()
    assert hub_file(str(tmp_path), "model.safetensors") == tmp_path / "model.safetensors"


def test_a_folder_without_the_file_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"has no model\.safetensors"):
        hub_file(tmp_path, "model.safetensors")


def test_a_mistyped_folder_is_not_looked_up(tmp_path):
    with pytest.raises(InputError, match="neither a folder nor"):
        hub_file(str(tmp_path / "absent"), "model.safetensors")


def test_a_cached_file_needs_no_network(unreachable_hub):
    home, commit = unreachable_hub / "models--owner--model", "0" * 40
    (home / "refs").mkdir(parents=True)
    (home / "refs" / "main").write_text(commit)
    (home / "snapshots" / commit).mkdir(parents=True)
    (home / "snapshots" / commit / "model.safetensors").write_text("weights")
    assert hub_file("owner/model", "model.safetensors").read_text() == "weights"


def test_no_network_says_what_is_missing(unreachable_hub):
    with pytest.raises(InputError, match=r"model\.safetensors of owner/model is not on this .* in a folder"):
        hub_file("owner/model", "model.safetensors")


PIN, LATER = "1" * 40, "2" * 40


@pytest.fixture
def uploads(unreachable_hub, monkeypatch):
    """The content that the hub serves at each revision, of a model pinned to `PIN` and "weights"."""
    served, home = {}, unreachable_hub / "models--owner--model"

    def download(repository, filename, revision):
        (home / "refs").mkdir(parents=True, exist_ok=True)
        if revision == "main":
            (home / "refs/main").write_text(LATER)
        path = home / "snapshots" / (LATER if revision == "main" else revision) / filename
        if not path.exists():
            path.parent.mkdir(parents=True)
            path.write_text(served[revision])
        return path

    def metadata(url):
        return SimpleNamespace(size=len(served[url]))

    pin = PIN, {"file": hashlib.sha256(b"weights").hexdigest()}
    monkeypatch.setitem(hub._PINNED, "owner/model", pin)
    monkeypatch.setattr(huggingface_hub.constants, "HF_ASSETS_CACHE", str(unreachable_hub / "assets"))
    monkeypatch.setattr(huggingface_hub, "hf_hub_url", lambda name, file, revision: revision)
    monkeypatch.setattr(huggingface_hub, "get_hf_file_metadata", metadata)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)
    return served


@pytest.mark.parametrize("served", [{PIN: "weights", "main": "a new upload"}, {"main": "weights"}])
def test_the_pinned_content_is_fetched_and_hashed_once(uploads, served, monkeypatch):
    uploads |= served
    assert hub_file("owner/model", "file").read_text() == "weights"
    uploads.clear()
    monkeypatch.delattr(hashlib, "file_digest")
    assert hub_file("owner/model", "file").read_text() == "weights"


def test_another_upload_is_refused_until_the_pinned_one_is_served(uploads):
    uploads["main"] = "a new upload"
    for _ in range(2):
        with pytest.raises(InputError, match="damaged, or another upload"):
            hub_file("owner/model", "file")
    uploads[PIN] = "weights"
    assert hub_file("owner/model", "file").read_text() == "weights"


def test_a_file_that_was_cut_short_in_the_cache_is_refused(uploads):
    uploads[PIN] = "weights"
    hub_file("owner/model", "file").write_text("wei")
    with pytest.raises(InputError, match="Delete it"):
        hub_file("owner/model", "file")
