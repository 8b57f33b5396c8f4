"""`buckler download` against a mock hub, with huggingface_hub as the cache's other user."""

import json
import os
import random
import subprocess
import threading
from dataclasses import replace
from pathlib import Path

import huggingface_hub
import pytest
from huggingface_hub.utils import WeakFileLock
from mock_hub import MockHub, Reply, etag_of, wait_until, write_certificate

NAME = "owner/model"
WEIGHTS = "model.safetensors"
NEEDED = {
    "config.json": b'{"model_type": "bert"}',
    "tokenizer_config.json": b'{"do_lower_case": false}',
    "tokenizer.json": b'{"model": {}}',
    WEIGHTS: random.Random(0).randbytes(300_000),
}
UNNEEDED = {"vocab.txt": b"[UNK]\n", "pytorch_model.bin": b"old", "README.md": b"# Model"}
OLD_SHARDED = {
    "config.json": b'{"model_type": "roberta"}',
    "special_tokens_map.json": b"{}",
    "added_tokens.json": b"{}",
    "vocab.json": b'{"a": 0}',
    "merges.txt": b"#version: 0.2\n",
    "pytorch_model.bin.index.json": b'{"weight_map": {"u": "1.bin", "v": "2.bin", "w": "1.bin"}}',
    "1.bin": b"first",
    "2.bin": b"second",
}


class User:
    """Someone with an empty cache, and no settings but those that lead to the mock hub."""

    def __init__(self, program, hub, home):
        self.program, self.hub, self.home = program, hub, home
        self.cache = home / "hub"
        self.repo = self.cache / "models--owner--model"
        self.partial = self.repo / "blobs" / f"{etag_of(WEIGHTS, NEEDED[WEIGHTS])}.incomplete"
        prefixes = ("HF_", "HUGGING", "TRANSFORMERS_", "SSL_CERT", "REQUESTS_CA", "CURL_CA")
        self.env = {name: "" for name in os.environ if name.startswith(prefixes)}
        self.env |= {"HF_HOME": str(home), "HF_ENDPOINT": hub.url + "/", "no_proxy": "127.0.0.1"}

    def download(self, *flags, name=NAME, status=0, **env):
        return self.program.run("download", name, *flags, env=self.env | env, status=status).stderr

    def start_download(self):
        return subprocess.Popen([self.program.path, "download", NAME], env=os.environ | self.env)

    def download_in_python(self, *files):
        for file in files:
            huggingface_hub.hf_hub_download(
                NAME, file, cache_dir=self.cache, endpoint=self.hub.url, token=False
            )
        self.hub.requests.clear()

    def seen_by_python(self, name=NAME):
        folder = huggingface_hub.snapshot_download(
            name, cache_dir=self.cache, local_files_only=True
        )
        return {path.name: path.read_bytes() for path in Path(folder).iterdir()}

    def assert_no_whole_entry(self):
        assert "forbids downloading" in self.download(HF_HUB_OFFLINE="yes", status=1)
        assert not list(self.cache.glob(f"*/snapshots/*/{WEIGHTS}"))
        with pytest.raises(huggingface_hub.errors.LocalEntryNotFoundError):
            self.seen_by_python()


@pytest.fixture
def hub():
    with MockHub(NAME, NEEDED | UNNEEDED) as hub:
        yield hub


@pytest.fixture
def user(sanitized, hub, tmp_path):
    return User(sanitized, hub, tmp_path / "home")


def on_weights(hub, *changes):
    """Applies each change in turn to one reply that carries the weights."""
    waiting = list(changes)

    def tamper(request, reply):
        if waiting and not request.at_hub:
            return replace(reply, **waiting.pop(0))

    hub.tamper = tamper


def ranges_asked(hub):
    return [request.headers.get("Range") for request in hub.requests if not request.at_hub]


@pytest.mark.parametrize("no_links", ["0", "1"])
def test_python_finds_what_was_needed_and_nothing_else_was_fetched(user, hub, no_links):
    user.download(HF_HUB_DISABLE_SYMLINKS=no_links)
    assert user.seen_by_python() == NEEDED
    assert hub.fetched() == set(NEEDED)
    assert (user.repo / "snapshots" / hub.commit / WEIGHTS).is_symlink() == (no_links == "0")
    assert huggingface_hub.scan_cache_dir(user.cache).warnings == []
    absent = huggingface_hub.try_to_load_from_cache(NAME, "added_tokens.json", user.cache)
    assert absent is huggingface_hub._CACHED_NO_EXIST


def test_older_files_and_shards_stand_in_and_then_need_no_network(user, hub):
    hub.files = OLD_SHARDED
    user.download()
    assert user.seen_by_python() == OLD_SHARDED
    hub.requests.clear()
    user.download()
    assert hub.requests == []


def test_a_cache_that_python_filled_needs_no_network(user, hub):
    user.download_in_python(*NEEDED)
    user.download()
    assert hub.requests == []


@pytest.mark.parametrize(
    "files, lacking",
    [
        (NEEDED, {"tokenizer_config.json", "tokenizer.json", WEIGHTS}),
        (NEEDED, {"tokenizer_config.json"}),
        (OLD_SHARDED, {"2.bin", "merges.txt"}),
    ],
)
def test_a_cache_that_python_filled_in_part_is_completed(user, hub, files, lacking):
    hub.files = files
    user.download_in_python(*(set(files) - lacking))
    assert "lacks" in user.download(TRANSFORMERS_OFFLINE="1", status=1)
    assert hub.requests == []
    user.download()
    assert hub.fetched() == lacking
    assert user.seen_by_python() == files


def test_weights_come_later_and_from_the_same_commit_as_the_rest(user, hub):
    user.download("--tokenizer-only")
    assert WEIGHTS not in hub.fetched()
    hub.commit = "d1" * 20
    hub.files["config.json"] = b"{}"
    hub.requests.clear()
    user.download()
    assert hub.fetched() == {"config.json", WEIGHTS}
    assert user.seen_by_python() == NEEDED | {"config.json": b"{}"}


def test_an_old_short_name_is_asked_for_in_full_and_filed_as_typed(user, hub):
    hub.name = "FacebookAI/roberta-base"
    user.download(name="roberta-base")
    assert user.seen_by_python("roberta-base") == NEEDED
    user.download(name=hub.name, HF_HUB_OFFLINE="1")


def test_a_renamed_model_is_followed(user, hub):
    hub.name = "heir/model"

    def tamper(request, reply):
        if reply.status == 401:
            return Reply(307, {"Location": f"/heir/model/resolve/main/{request.file}"})

    hub.tamper = tamper
    user.download()
    assert user.seen_by_python() == NEEDED


def test_an_unknown_name_leaves_nothing(user, hub):
    assert "./modle: no such folder" in user.download(name="./modle", status=1)
    assert hub.requests == []
    assert "no such folder or public model" in user.download(name="owner/modle", status=1)
    hub.tamper = lambda *_: Reply(403, {"X-Error-Code": "GatedRepo"})
    assert "gated" in user.download(status=1)
    assert not user.home.exists()


def test_a_model_without_weights_is_refused(user, hub):
    del hub.files[WEIGHTS], hub.files["pytorch_model.bin"]
    assert "has no model.safetensors or pytorch_model.bin" in user.download(status=1)
    user.assert_no_whole_entry()


@pytest.mark.parametrize(
    "env, sent",
    [
        ({}, "Bearer stored"),
        ({"HF_TOKEN": "given"}, "Bearer given"),
        ({"HF_HUB_DISABLE_IMPLICIT_TOKEN": "1"}, None),
    ],
)
def test_the_token_goes_to_the_hub_alone(user, hub, env, sent):
    user.home.mkdir()
    (user.home / "token").write_text("stored\n")
    user.download(**env)
    seen = {(request.at_hub, request.headers.get("Authorization")) for request in hub.requests}
    assert seen == {(True, sent), (False, None)}


def test_a_token_cannot_add_headers(user, hub):
    message = user.download(HF_TOKEN="secret\r\nX-More: 1", status=2)
    assert "line break" in message and "secret" not in message
    assert hub.requests == []


@pytest.mark.parametrize(
    "header, value, words",
    [
        ("X-Repo-Commit", "../../../../outside", "no valid commit"),
        ("X-Linked-Etag", '"../../../../outside"', "no valid etag"),
        ("X-Linked-Size", "-1", "no valid size"),
        ("Location", "file:///outside", "not https"),
        ("Location", "/owner/model/resolve/main/config.json", "more than 8 redirects"),
    ],
)
def test_headers_cannot_lead_elsewhere(user, hub, tmp_path, header, value, words):
    hub.tamper = lambda _, reply: reply.headers.update({header: value})
    assert words in user.download(status=1)
    assert list(tmp_path.iterdir()) == []


def test_an_index_cannot_lead_outside_the_snapshot(user, hub, tmp_path):
    index = json.dumps({"weight_map": {"w": "../../../../../1.bin"}}).encode()
    hub.files = OLD_SHARDED | {"pytorch_model.bin.index.json": index}
    assert "not a plain file name" in user.download(status=1)
    assert not list(tmp_path.rglob("1.bin"))


def test_a_dropped_stalled_or_busy_transfer_goes_on_where_it_stopped(user, hub):
    stall = threading.Event()
    on_weights(hub, {"cut": 1000}, {"status": 503}, {"cut": 1, "hold": stall})
    user.download(HF_HUB_DOWNLOAD_TIMEOUT="1")
    stall.set()
    assert ranges_asked(hub) == [None, "bytes=1000-", "bytes=1000-", "bytes=1001-"]
    assert user.seen_by_python() == NEEDED


def test_a_server_may_ignore_the_range(user, hub):
    on_weights(hub, {"cut": 1000}, {"status": 200, "headers": {}, "body": NEEDED[WEIGHTS]})
    user.download()
    assert user.seen_by_python() == NEEDED


def test_retries_end(user, hub):
    on_weights(hub, *[{"status": 503}] * 100)
    assert f"{NAME}: downloading {WEIGHTS}: the hub answers HTTP 503" in user.download(status=1)
    assert len(ranges_asked(hub)) == 4
    user.assert_no_whole_entry()


@pytest.mark.parametrize("file", [WEIGHTS, "tokenizer.json"])
@pytest.mark.parametrize("extra, words", [(0, "does not have the hash"), (1, "sends more than")])
def test_wrong_content_is_not_kept(user, hub, file, extra, words):
    def tamper(request, reply):
        if (request.method, request.file, reply.status) == ("GET", file, 200):
            reply.body = reply.body[:-1] + b"?" * (1 + extra)

    hub.tamper = tamper
    assert words in user.download(status=1)
    assert not (user.repo / "blobs" / etag_of(file, NEEDED[file])).exists()
    user.assert_no_whole_entry()


@pytest.mark.parametrize("damaged", [False, True])
def test_a_killed_download_is_no_entry_and_is_resumed(user, hub, damaged):
    stall = threading.Event()
    on_weights(hub, {"cut": 1000, "hold": stall})
    with user.start_download() as process:
        wait_until(lambda: user.partial.exists() and user.partial.stat().st_size == 1000)
        process.kill()
    stall.set()
    user.assert_no_whole_entry()
    if damaged:
        user.partial.write_bytes(bytes(1000))
    user.download()
    assert ranges_asked(hub) == [None, "bytes=1000-"] + [None] * damaged
    assert user.seen_by_python() == NEEDED


def test_it_waits_for_the_lock_that_python_holds(user, hub):
    lock = user.cache / ".locks" / user.repo.name / user.partial.with_suffix(".lock").name
    lock.parent.mkdir(parents=True)
    with WeakFileLock(lock):
        process = user.start_download()
        wait_until(lambda: any(request.file == WEIGHTS for request in hub.requests))
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        user.partial.with_suffix("").write_bytes(NEEDED[WEIGHTS])
    assert process.wait(60) == 0
    assert WEIGHTS not in hub.fetched()
    assert user.seen_by_python() == NEEDED


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"])
def test_https_needs_a_trusted_certificate_and_stays_https(sanitized, tmp_path, variable):
    pem = write_certificate(tmp_path / "hub.pem")
    with MockHub(NAME, NEEDED, pem) as hub:
        user = User(sanitized, hub, tmp_path / "home")
        assert "certificate" in user.download(status=1)
        user.download("--tokenizer-only", **{variable: str(pem)})
        hub.content_url = hub.content_url.replace("https", "http")
        assert "not https" in user.download(status=1, **{variable: str(pem)})
