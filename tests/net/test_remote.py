"""Victims behind HTTP. The oracle is the same model on disk; the mocks run transformers on it."""

import base64
import email.utils
import json
import math
import os
import random
import socket
import threading
import time

import numpy as np
import pytest
import tiny_models
import torch
import transformers
from mock_classifiers import MockClassifier, as_json, embeddings_inference, toolkit
from mock_hub import Reply, write_certificate
from served import serve, served, wait_until

SMALL = {"num_hidden_layers": 1, "max_position_embeddings": 32}
TOPICS = {0: "world", 1: "sports", 2: "business"}
SECRET = "s3cret-value"

_draw = random.Random(0)
TEXTS = [" ".join(_draw.sample(tiny_models.WORDS, _draw.randint(3, 7))) for _ in range(40)]
AWKWARD = ["", 'a "fine" \\ film\n\x00', "crème 🎬", "good " * 600]


@pytest.fixture(autouse=True)
def alone(monkeypatch):
    torch.set_num_threads(1)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("BUCKLER_VICTIM_TOKEN", raising=False)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    def write(**head):
        folder = tiny_models.write_undecided(tmp_path_factory.mktemp("m"), TEXTS, **SMALL, **head)
        return folder, transformers.pipeline("text-classification", str(folder), device="cpu")

    return write


def by_length(call):
    """A server of two classes that costs nothing: the longer a text, the more positive."""
    if call.body is None:
        return Reply(404)
    return as_json([scores_for(text) for text in call.body["inputs"]])


def scores_for(text):
    p = positivity(text)
    return [{"label": "pos", "score": p}, {"label": "neg", "score": 1 - p}]


def positivity(text):
    return 1 / (1 + math.exp(min(30, (24.5 - len(text)) / 8)))


@pytest.fixture
def server():
    with MockClassifier(by_length) as mock:
        yield mock


def once_open(reply):
    """Tampers with requests for the users' texts, and leaves the sample texts alone."""

    def tamper(call):
        is_sample = not call.body or call.body["inputs"][0][0].isupper()
        return None if is_sample else reply(call)

    return tamper


def predict(program, victim, *flags, texts=TEXTS, env=None):
    return program.json("predict", "--victim", victim, *flags, texts=texts, env=env)


def refusal(program, victim, status=1, **env):
    done = program.run("predict", "--victim", victim, "a film", env=env, status=status)
    assert done.stdout == "" and SECRET not in done.stderr
    return done.stderr


def column(rows, key):
    return [row[key] for row in rows]


def assert_by_length(rows, texts=TEXTS):
    expected = [[1 - positivity(text), positivity(text)] for text in texts]
    np.testing.assert_allclose(column(rows, "probabilities"), expected, atol=1e-6)


def assert_agree(remote, local, key):
    assert column(remote, "label_name") == column(local, "label_name")
    assert len(set(column(local, "label"))) > 1
    np.testing.assert_allclose(column(remote, key), column(local, key), atol=1e-5)


# ---- Buckler's own server ----

BARE = ["--detector", "none", "--recipes", "none"]
MULTI_LABEL = {"num_labels": 3, "problem_type": "multi_label_classification"}


@pytest.mark.parametrize(
    ("head", "servers", "ours"),
    [
        ({}, [], []),
        ({"num_labels": 1}, [], []),
        (MULTI_LABEL, [], []),
        (MULTI_LABEL, ["--label", 1], []),
        (MULTI_LABEL, ["--label", 1], ["--label", 2]),
    ],
)
def test_a_served_model_is_the_model_itself(
    buckler, sanitized, model, tmp_path, head, servers, ours
):
    folder, _ = model(**head)
    rows = "".join(json.dumps({"text": text}) + "\n" for text in TEXTS + AWKWARD * 2).encode()

    def results(victim, *flags):
        flags += ("--format", "jsonl", "--force", "--output", tmp_path / "out.jsonl")
        sanitized.run("predict", "--victim", victim, *flags, stdin=rows)
        lines = list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
        return lines[0].pop("run")["victim_fingerprint"], lines

    with served(buckler.path, "--victim", folder, "--max-texts", 7, *BARE, *servers) as url:
        remote = results(url, *ours)
    assert remote == results(folder, *(ours or servers))
    assert sum(column(remote[1], "truncated")) >= 2


def test_a_guard_from_a_served_model_is_the_models_own(buckler, model, tmp_path):
    folder, _ = model(family="roberta")
    mlm = ["--mlm", tiny_models.write(tmp_path / "mlm", "roberta", "mlm", **SMALL)]
    rows, guard, log = tmp_path / "rows.txt", tmp_path / "guard.json", tmp_path / "log.jsonl"
    rows.write_text("\n".join(f"{a} {b}" for a in TEXTS[:10] for b in TEXTS[:10]))
    attack = ["attack", "--recipe", "deepwordbug", "--embedder", "none", "--threads", 2]
    with served(buckler.path, "--victim", folder, *BARE) as url:
        buckler.run("calibrate", "--victim", url, *mlm, "--input", rows, "--output", guard)
        buckler.run(*attack, "--victim", url, "--input", rows, "--limit", 20, "--output", log)
        for command, key in [
            (["detect", *mlm, "--guard", guard, *TEXTS], "adversarial"),
            (["detect", *mlm, "--detector", "mlmd-m", "--precision", "fp32", *TEXTS], "score"),
            ([*attack, *TEXTS[:8]], "perturbed_text"),
        ]:
            remote = buckler.json(*command, "--victim", url)
            assert remote == buckler.json(*command, "--victim", folder)
            assert len(set(column(remote, key))) > 1
        evaluate = ["eval", *mlm, "--guard", guard, "--input", log, "--victim"]
        remote, local = (buckler.json(*evaluate, victim)[0] for victim in (url, folder))
        assert (remote["pairs"], remote["auroc"]) == (local["pairs"], local["auroc"])

    with served(buckler.path, "--victim", folder, "--precision", "int8", *BARE) as url:
        refused = buckler.run("detect", "--victim", url, *mlm, "--guard", guard, "a", status=1)
    assert "another victim" in refused.stderr


def test_a_served_models_token_and_limits(buckler, sanitized, model):
    folder, _ = model()
    token, flags = SECRET * 2, ["--victim", folder, "--max-body", 1024, *BARE]
    with served(buckler.path, *flags, env=os.environ | {"BUCKLER_SERVE_TOKEN": token}) as url:
        assert "set BUCKLER_VICTIM_TOKEN" in refusal(sanitized, url)
        assert "check the token" in refusal(sanitized, url, BUCKLER_VICTIM_TOKEN=SECRET)
        assert "own classes" in refusal(sanitized, url + "#a,b", 2, BUCKLER_VICTIM_TOKEN=token)
        texts = [f"{text} {i}" for i in range(5) for text in TEXTS]
        env = {"BUCKLER_VICTIM_TOKEN": token}
        remote = predict(sanitized, url + "/v1/predict", texts=texts, env=env)
    assert remote == predict(sanitized, folder, texts=texts)


DESCRIPTION = {"fingerprint": "0" * 16, "output_names": ["a", "b"], "max_texts": 4}


@pytest.mark.parametrize(
    ("change", "results", "words"),
    [
        ({"fingerprint": "12"}, [], "16 hexadecimal digits"),
        ({"output_names": ["a"]}, [], "too few"),
        ({"output_names": ["a", 2]}, [], "no name"),
        ({"output_names": ["a"] * 5000}, [], "more than 4096"),
        ({"max_texts": 0}, [], "max_texts"),
        ({"mask_token": "m" * 201}, [], "longer than 200"),
        ({"columns": ["dur"]}, [], "a table's rows"),
        ({}, None, "no list of answers"),
        ({}, [{"logits": [1, 2, 3]}], '"logits" of 2 numbers'),
        ({}, [{"logits": [1, None]}], '"logits" of 2 numbers'),
        ({}, [{"logits": [1, 1e99]}], "not finite"),
    ],
)
def test_a_wrong_description_or_result_is_an_error(sanitized, server, change, results, words):
    server.tamper = lambda c: as_json({"results": results} if c.body else DESCRIPTION | change)
    assert words in refusal(sanitized, server.url)


@pytest.mark.parametrize("stamp", [f"{'1' * 16} fp32", f"{'0' * 16} int8"])
def test_a_model_that_changes_during_a_run_is_an_error(sanitized, server, stamp):
    answer = as_json({"results": [{"logits": [1, 2]}]}, headers={"Buckler-Model": stamp})
    server.tamper = lambda call: answer if call.body else as_json(DESCRIPTION)
    assert "model has changed" in refusal(sanitized, server.url)


def test_a_served_remote_victims_outage_is_met_once_and_spills_no_text(sanitized, server):
    queued, all_wait = 'buckler_queued_requests{lane="predict-short"}', threading.Event()
    opener, texts = "first " * 80, ["1a", "2b", "3c"]  # the opener's size makes room for the rest

    def quote(call):
        all_wait.wait(60)
        pause = {"Retry-After": 2} if call.body["inputs"] == [opener] else {}
        return as_json({"error": f"cannot read {call.body['inputs']}"}, 503, pause)

    flags = ["--victim", server.url, *BARE]
    with serve(sanitized.path, *flags, env={"BUCKLER_VICTIM_TRIES": "2"}) as front:
        server.tamper = quote
        server.calls.clear()
        first = front.client().submit("/v1/predict", {"texts": [opener]})
        wait_until(lambda: server.calls)
        others = [front.client().submit("/v1/predict", {"texts": [text]}) for text in texts]
        wait_until(lambda: front.metrics()[queued] == 4)
        all_wait.set()
        status, body = first.reply()
        assert status == 500 and b"cannot read ['first" in body
        for own, client in zip(texts, others, strict=True):
            status, body = client.reply()
            assert status == 500 and {text for text in texts if text in body.decode()} <= {own}
    sent = [text for call in server.calls for text in call.body["inputs"]]
    assert sorted(sent) == sorted([opener, *texts] * 2)
    assert "503; trying again" in front.log and "first" not in front.log


# ---- Hugging Face's servers ----


@pytest.mark.parametrize(
    "head",
    [{"num_labels": 12}, {"num_labels": 1}, MULTI_LABEL],
)
def test_the_toolkit_gives_the_models_own_logits(sanitized, model, head):
    folder, pipeline = model(**head)
    texts = TEXTS + AWKWARD
    local = predict(sanitized, folder, texts=texts)
    with MockClassifier(toolkit(pipeline)) as mock:
        remote = predict(sanitized, mock.url, texts=texts)
    assert_agree(remote, local, "logits")
    assert_agree(remote, local, "probabilities")


@pytest.mark.parametrize("has_info", [True, False])
def test_embeddings_inference_never_reads_two_texts_as_a_pair(sanitized, model, has_info):
    folder, pipeline = model(id2label=TOPICS)
    texts = TEXTS + AWKWARD
    with MockClassifier(embeddings_inference(pipeline, TOPICS, largest_batch=4)) as mock:
        mock.tamper = lambda call: None if has_info or call.body else Reply(403)
        address = mock.url if has_info else f"{mock.url}/predict#world,sports,business"
        remote = predict(sanitized, address, texts=texts)
    assert_agree(remote, predict(sanitized, folder, texts=texts), "logits")
    posts = [call for call in mock.calls if call.body]
    assert set(column(map(vars, posts), "path")) == {"/predict"}
    sizes = {len(call.body["inputs"]) for call in posts}
    assert 2 in sizes and (max(sizes) == 4 or not has_info)


def test_a_batch_of_two_is_no_pair_to_a_server_of_unknown_kind(sanitized, model):
    folder, pipeline = model()
    with MockClassifier(embeddings_inference(pipeline, {0: "LABEL_0", 1: "LABEL_1"})) as mock:
        mock.tamper = lambda call: None if call.body else Reply(404)
        address = f"{mock.url}/predict#LABEL_0,LABEL_1"
        remote = predict(sanitized, address, env={"BUCKLER_VICTIM_BATCH": "2"})
    assert_agree(remote, predict(sanitized, folder), "probabilities")


SHAPES = {
    "flat": lambda tops: tops,
    "in lists": lambda tops: [[top] for top in tops],
    "in one list": lambda tops: [tops],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_the_top_label_alone_needs_the_classes_named(sanitized, server, shape):
    def top(text):
        return max(scores_for(text), key=lambda entry: entry["score"])

    server.tamper = lambda c: c.body and as_json(SHAPES[shape](list(map(top, c.body["inputs"]))))
    assert "only the top label" in refusal(sanitized, server.url, status=2)
    assert_by_length(predict(sanitized, server.url + "#neg,pos"))


def test_classes_that_are_left_out_stay_below_the_top_one(sanitized, server):
    top = {"label": "very good", "score": 0.3}
    server.tamper = lambda call: call.body and as_json([top] * len(call.body["inputs"]))
    [row] = predict(sanitized, server.url + "#bad,very%20good,fair,poor", texts=["a film"])
    assert (row["label"], row["label_name"]) == (1, "very good")
    np.testing.assert_allclose(row["probabilities"], [0.7 / 3, 0.3, 0.7 / 3, 0.7 / 3], atol=1e-6)
    assert predict(sanitized, server.url + "#bad,very%20good", texts=["a film"])[0]["label"] == 1


def test_a_server_that_refuses_parameters_is_sent_none(sanitized, server):
    server.tamper = lambda call: call.body and len(call.body) > 1 and Reply(422)
    assert_by_length(predict(sanitized, server.url))


def test_attacks_and_guards_are_those_of_the_model_on_disk(buckler, model, tmp_path):
    folder, pipeline = model()
    mlm = tiny_models.write(tmp_path / "mlm", "roberta", "mlm", **SMALL)
    attack = ["attack", "--recipe", "deepwordbug", "--embedder", "none", "--threads", 2]
    detect = ["detect", "--detector", "mlmd", "--mlm", mlm, "--precision", "fp32"]
    with MockClassifier(toolkit(pipeline)) as mock:
        for command, key in (attack, "perturbed_text"), (detect, "score"):
            local, remote = (
                column(buckler.json(*command, "--victim", victim, texts=TEXTS[:6]), key)
                for victim in (folder, mock.url)
            )
            assert remote == local and len(set(local)) > 1
        inside = buckler.run(
            "detect", "--detector", "gradmask", "--victim", mock.url, "a", status=1
        )
        assert "looks inside the victim" in inside.stderr


# ---- Batches, connections and retries ----


def test_batches_share_a_connection_and_repeat_no_text(sanitized, server):
    texts = [f"{text} {i}" for i in range(5) for text in TEXTS]
    assert_by_length(predict(sanitized, server.url, texts=texts * 2), texts * 2)
    batches = [call.body["inputs"] for call in server.calls if call.body]
    assert sorted(text for batch in batches for text in batch if text.islower()) == sorted(texts)
    assert max(map(len, batches)) == 32
    assert len({call.port for call in server.calls}) == 1

    server.calls.clear()
    predict(sanitized, server.url, env={"BUCKLER_VICTIM_BATCH": "5"})
    assert max(len(call.body["inputs"]) for call in server.calls if call.body) == 5


def test_a_413_shrinks_the_batch_for_good(sanitized, server):
    server.tamper = lambda call: call.body and len(call.body["inputs"]) > 5 and Reply(413)
    texts = [f"{text} {i}" for i in range(5) for text in TEXTS]
    assert_by_length(predict(sanitized, server.url, texts=texts), texts)
    assert 1 <= sum(len(call.body["inputs"]) > 5 for call in server.calls if call.body) <= 3


def test_a_text_that_is_refused_is_named_by_its_row(sanitized, server):
    server.tamper = once_open(lambda c: any(len(t) > 99 for t in c.body["inputs"]) and Reply(413))
    rows = "\n".join([*TEXTS[:9], "long " * 20, *TEXTS[9:]]).encode()
    done = sanitized.run("predict", "--victim", server.url, stdin=rows, status=1)
    assert len(done.stdout.splitlines()) == 9
    assert " 10: " in done.stderr and "too large" in done.stderr


@pytest.mark.parametrize("fault", [Reply(503), Reply(200, body=b"[[{}]]", cut=2)])
def test_a_passing_fault_is_tried_again(sanitized, server, fault):
    faults = [fault]
    server.tamper = once_open(lambda call: faults and faults.pop())
    assert_by_length(predict(sanitized, server.url))
    assert not faults


def test_a_server_that_has_answered_is_waited_for_while_it_is_studied(sanitized, server):
    faults = [Reply(200, body=b"[[{}]]", cut=2)]
    server.tamper = lambda call: call.body and faults and faults.pop()
    assert_by_length(predict(sanitized, server.url))
    assert not faults


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_heeded(sanitized, server, as_date):
    times = []

    def busy(call):
        times.append(time.time())
        when = email.utils.formatdate(times[0] + 3, usegmt=True) if as_date else 2
        return len(times) == 1 and Reply(429, {"Retry-After": when})

    server.tamper = once_open(busy)
    assert_by_length(predict(sanitized, server.url, texts=["a film"]), ["a film"])
    assert times[1] - times[0] > 1.9  # the usual first pause is half a second


def test_tries_and_time_are_bounded(sanitized, server):
    server.tamper = once_open(lambda call: as_json({"error": "Model is overloaded"}, 429))
    message = refusal(sanitized, server.url, BUCKLER_VICTIM_TRIES="2")
    assert f"{server.url}: after 2 tries" in message and "429 (Model is overloaded)" in message
    assert sum(call.body == server.calls[-1].body for call in server.calls) == 2

    silence = threading.Event()
    server.tamper = once_open(lambda call: Reply(200, hold=silence))
    settings = {"BUCKLER_VICTIM_TRIES": "1", "BUCKLER_VICTIM_TIMEOUT": "1"}
    assert "timed out" in refusal(sanitized, server.url, **settings)
    silence.set()


def test_an_address_that_never_answered_is_not_waited_for(sanitized):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        message = refusal(sanitized, f"http://me:{SECRET}@127.0.0.1:{deaf.getsockname()[1]}")
    assert "connect" in message and "tries" not in message


POS, NEG = scores_for("")


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (Reply(200, body=b"<html>"), "not JSON"),
        (Reply(200), "not JSON"),
        (Reply(200, {"Content-Length": 1 << 40}, b"["), "longer than 16 MiB"),
        (Reply(200, {"Content-Length": None}, b" " * (17 << 20), cut=17 << 20), "longer than"),
        (as_json([[POS, NEG]] * 2), "2 answers, expected 1"),
        (as_json([]), "0 scores"),
        (as_json({"ok": True}), '"label"'),
        (as_json([[POS]]), "1 scores, for 2 classes"),
        (as_json([[POS, POS]]), "twice"),
        (as_json([[POS, NEG | {"label": "\x1b[2J"}]]), "none of the known classes"),
        (as_json([[POS, NEG | {"score": math.nan}]]), "finite"),
        (as_json([[POS, NEG | {"score": -3}]]), "expected a probability"),
        (as_json({"error": "bad \x1b[2J input"}, 424), "424 (bad"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_reply_is_an_error(sanitized, server, reply, words):
    server.tamper = once_open(lambda call: reply)
    message = refusal(sanitized, server.url)
    assert server.url in message and words in message and "\x1b" not in message


@pytest.mark.parametrize(
    ("ending", "env", "words"),
    [
        ("", {"BUCKLER_VICTIM_TIMEOUT": "soon"}, "BUCKLER_VICTIM_TIMEOUT is"),
        ("", {"BUCKLER_VICTIM_TRIES": "0"}, "from 1 to"),
        ("", {"BUCKLER_VICTIM_TOKEN": f"{SECRET}\r\nX: y"}, "line break"),
        (f"x/?key={SECRET}", {}, "cannot be used"),
        (f"#{SECRET}@", {}, "an @ after its #"),
    ],
)
def test_wrong_settings_send_nothing(sanitized, server, ending, env, words):
    assert words in refusal(sanitized, server.url + ending, status=2, **env)
    assert server.calls == []


# ---- Secrets ----


def authorizations(mock):
    return {call.headers.get("Authorization") for call in mock.calls}


def test_only_its_own_token_goes_to_the_victim(sanitized, server):
    predict(sanitized, server.url, env={"HF_TOKEN": SECRET})
    assert authorizations(server) == {None}
    server.calls.clear()
    with MockClassifier(by_length) as proxy:
        env = {"BUCKLER_VICTIM_TOKEN": SECRET + "\n", "http_proxy": proxy.url, "no_proxy": ""}
        predict(sanitized, server.url, env=env | {"NO_PROXY": ""})
    assert authorizations(server) == {f"Bearer {SECRET}"} and proxy.calls == []


def test_a_redirect_is_not_followed(sanitized, server):
    with MockClassifier(by_length) as other:
        server.tamper = lambda call: Reply(307, {"Location": f"{other.url}/new?key={SECRET}"})
        message = refusal(sanitized, server.url, BUCKLER_VICTIM_TOKEN=SECRET)
    assert f"redirects to {other.url}/new," in message and other.calls == []


@pytest.mark.parametrize("status", [400, 401, 403])
def test_a_server_cannot_echo_a_secret(sanitized, server, status):
    server.tamper = lambda call: as_json({"error": f"{SECRET} is wrong"}, status)
    assert str(status) in refusal(sanitized, server.url, BUCKLER_VICTIM_TOKEN=SECRET)
    assert str(status) in refusal(sanitized, f"{server.url}/?key={SECRET}")
    assert str(status) in refusal(sanitized, server.url.replace("//", f"//me:{SECRET}@"))


def test_credentials_in_the_address_are_sent_and_never_written(sanitized, server, tmp_path):
    address = server.url.replace("//", f"//me:{SECRET}@") + f"/model?key={SECRET}"
    rows, log, guard = tmp_path / "rows.txt", tmp_path / "log.jsonl", tmp_path / "guard.json"
    rows.write_text("\n".join(TEXTS))
    attack = ["attack", "--recipe", "deepwordbug", "--embedder", "none", "--input", rows]
    scored = ["--detector", "max-prob", "--input"]
    written = ""
    for command in (
        [*attack, "--output", log, "--report", tmp_path / "attack.html"],
        ["calibrate", *scored, rows, "--fpr", 0.2, "--output", guard],
        ["detect", "--guard", guard, "--input", rows, "--output", tmp_path / "verdicts.jsonl"],
        ["eval", *scored, log, "--json", "--report", tmp_path / "eval.html"],
    ):
        done = sanitized.run(*command, "--victim", address)
        written += done.stdout + done.stderr
    written += sanitized.run("fill", "--mlm", address, "a <mask>", status=2).stderr
    written += "".join(path.read_text() for path in tmp_path.iterdir())
    assert SECRET not in written and "me:" not in written.replace("scheme:", "")
    assert json.loads(guard.read_text())["victim"] == f"{server.url}/model"
    assert authorizations(server) == {"Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()}
    assert {call.query for call in server.calls} == {f"key={SECRET}"}

    other = ["detect", "--guard", guard, "--victim", f"{server.url}/other", "a film"]
    assert "another victim" in sanitized.run(*other, status=1).stderr


def test_https_needs_a_trusted_certificate(sanitized, tmp_path):
    pem = write_certificate(tmp_path / "server.pem")
    with MockClassifier(by_length, pem) as mock:
        assert "certificate" in refusal(sanitized, mock.url, BUCKLER_VICTIM_TOKEN=SECRET)
        assert mock.calls == []
        assert_by_length(predict(sanitized, mock.url, env={"SSL_CERT_FILE": str(pem)}))
