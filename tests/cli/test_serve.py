"""buckler serve, under the sanitizers: its answers, its limits, who may reach it, and its page."""

import contextlib
import json
import random
import resource
import select
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import tiny_models
from browser import open_tab
from served import reply_of, serve, wait_until

TOKEN = "a-token-for-the-tests"
ODD_TEXTS = ["", "?!", 'a "fine"\\\n\x00film', "crème \u202e🎬 dull", "good bad " * 80]
ONE_TEXT = b'{"texts": ["a fine film"]}'
MOST_TEXTS, MOST_BYTES = 100, 20_000
PHONE = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": True}
BUDGET = ["--query-budget", 60]


@pytest.fixture(scope="module")
def guarded(models):
    return [*models, "--threshold", 0.5, "--threads", 1]


@pytest.fixture(scope="module")
def server(sanitized, guarded):
    limits = ["--max-texts", MOST_TEXTS, "--max-body", MOST_BYTES]
    with serve(sanitized.path, *guarded, *limits, *BUDGET) as running:
        yield running
    assert len(running.log.split("listening")[1].splitlines()) == 2, running.log  # no request shows


@pytest.fixture
def start(sanitized, victim):
    """Starts a server of the classifier alone."""

    def run(*flags, model=victim, **settings):
        bare = ["--victim", model, "--detector", "none", "--recipes", "none", "--threads", 1]
        return serve(sanitized.path, *bare, *flags, **settings)

    return run


def lines_of(program, texts, *command):
    rows = "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()
    return program.run(*command, "--json", "--format", "jsonl", stdin=rows).stdout.split("\n")[:-1]


def refusal(reply):
    return reply[0], json.loads(reply[1])["error"]


def head(length, more=""):
    start = "POST /v1/predict HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{start}Content-Length: {length}\r\n{more}\r\n".encode()


def begin_request(server):
    """Returns a socket on which the server has read the headers, and waits for ONE_TEXT."""
    line = server.connect()
    line.sendall(head(len(ONE_TEXT), "Expect: 100-continue\r\n"))
    assert line.recv(100).startswith(b"HTTP/1.1 100 ")
    return line


def is_closed(line):
    with contextlib.suppress(ConnectionResetError):
        return line.recv(1) == b""
    return True


def count(server, code, endpoint="predict"):
    return server.metrics().get(f'buckler_requests_total{{endpoint="{endpoint}",code="{code}"}}', 0)


# ---- Answers ----


def test_many_clients_get_the_lines_of_the_commands(server, buckler, victim, guarded, texts):
    texts = texts[:40] + ODD_TEXTS
    lines = {
        "predict": lines_of(buckler, texts, "predict", "--model", victim, "--threads", 1),
        "detect": lines_of(buckler, texts, "detect", *guarded),
    }
    assert {json.loads(line)["adversarial"] for line in lines["detect"]} >= {True, False}

    def ask(seed):
        draw, client = random.Random(seed), server.client()
        for size in (1, 3, 0, 1, 25 if seed < 6 else 2):
            task, rows = draw.choice(list(lines)), draw.sample(range(len(texts)), size)
            reply = client.submit(f"/v1/{task}", {"texts": [texts[i] for i in rows]}).reply()
            assert reply == reply_of([lines[task][i] for i in rows])

    with ThreadPoolExecutor(64) as pool:
        list(pool.map(ask, range(64)))


@pytest.mark.parametrize("recipe", ["deepwordbug", "pruthi"])
def test_an_attack_is_the_commands_and_keeps_its_budget(server, buckler, victim, texts, recipe):
    flags = ["--victim", victim, "--recipe", recipe, "--embedder", "none", "--threads", 1, *BUDGET]
    lines = lines_of(buckler, texts[:1], "attack", *flags)
    named = {"recipe": recipe} if recipe != "deepwordbug" else {}
    assert server.call("/v1/attack", {"texts": texts[:1], **named}) == reply_of(lines)
    assert (json.loads(lines[0])["num_queries"] == 60) == (recipe == "pruthi")


def test_an_attack_keeps_its_time_budget(sanitized, guarded, texts):
    with serve(sanitized.path, *guarded, "--time-budget", 1e-9, "--recipes", "pruthi") as server:
        [result] = server.client().submit("/v1/attack", {"texts": texts[:1]}).results()
        assert result["status"] == "time_exhausted"


def test_the_model_is_described(server, buckler, victim, tmp_path):
    buckler.run("predict", "--model", victim, "--output", tmp_path / "out", "a")
    run = json.loads((tmp_path / "out").read_text())["run"]
    client = server.client()
    client.submit("/v1/predict", ONE_TEXT).results()
    assert client.last.getheader("Buckler-Model") == f"{run['victim_fingerprint']} fp32"
    assert json.loads(server.call("/v1/model")[1]) == {
        "name": str(victim),
        "fingerprint": run["victim_fingerprint"],
        "label_names": ["negative", "positive"],
        "output_names": ["negative", "positive"],
        "sigmoid": False,
        "mask_token": "[MASK]",
        "unknown_token": "[UNK]",
        "precision": "fp32",
        "columns": [],
        "detector": "fast",
        "threshold": 0.5,
        "recipes": ["deepwordbug", "pwws", "pruthi", "invisible"],
        "version": run["version"],
        "max_texts": MOST_TEXTS,
        "max_body_bytes": MOST_BYTES,
    }


def test_a_classifier_can_be_served_alone(start, buckler, multi_label, texts):
    lines = lines_of(buckler, texts[:3], "predict", "--model", multi_label)
    with start(model=multi_label) as server:
        assert server.call("/v1/predict", {"texts": texts[:3]}) == reply_of(lines)
        for task, flag in [("detect", "--detector none"), ("attack", "--recipes")]:
            status, message = refusal(server.call(f"/v1/{task}", ONE_TEXT))
            assert status == 404 and flag in message


def test_a_row_that_a_table_model_cannot_read_is_named(start, buckler, tmp_path):
    (tmp_path / "a.csv").write_text("x,y,label\n" + "0.5,1.5,a\n2.5,0.5,b\n0.5,0.5,b\n" * 20)
    quick = ["--feature-columns", "x,y", "--epochs", 1, "--threads", 1]
    buckler.run("train", "--train", tmp_path / "a.csv", "--output", tmp_path / "model", *quick)
    with start(model=tmp_path / "model") as server:
        status, message = refusal(server.call("/v1/predict", {"texts": ["1\t2", "1\thigh"]}))
        assert status == 400 and message.startswith("text 2: ") and "high" in message
        assert server.call("/v1/predict", {"texts": ["1\t2"]})[0] == 200


def test_metrics_count_what_happened(server, texts):
    before = server.metrics()
    results = server.client().submit("/v1/detect", {"texts": texts[:5]}).results()
    server.call("/v1/detect", b"[")
    grown = {name: n - before.get(name, 0) for name, n in server.metrics().items()}
    assert grown['buckler_requests_total{endpoint="detect",code="200"}'] == 1
    assert grown['buckler_requests_total{endpoint="detect",code="400"}'] == 1
    assert grown['buckler_texts_total{lane="detect-short"}'] == 5
    flagged = sum(result["adversarial"] for result in results)
    assert grown['buckler_verdicts_total{verdict="adversarial"}'] == flagged
    buckets = [n for name, n in grown.items() if '_bucket{endpoint="detect"' in name]
    assert buckets == sorted(buckets) and buckets[-2:] == [1, 1]


# ---- Refusals ----


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("/v1/predict", b"", 400, "ends too early"),
        ("/v1/predict", b'{"texts": ["a",]}', 400, "invalid JSON"),
        ("/v1/predict", b"[" * 999, 400, "nests deeper"),
        ("/v1/predict", b'["a"]', 400, "expected a body like"),
        ("/v1/predict", {"texts": "a"}, 400, "expected a body like"),
        ("/v1/predict", {"texts": ["a", None]}, 400, "text 2 is not a string"),
        ("/v1/predict", b'{"texts": ["a", "\xff"]}', 400, "text 2: the text is not UTF-8"),
        ("/v1/predict", {"texts": ["a"], "pairs": ["b"]}, 400, 'the member "pairs"'),
        ("/v1/predict", b'{"texts": ["a"], "texts": ["b"]}', 400, '"texts" twice'),
        ("/v1/detect", {"texts": ["a"] * (MOST_TEXTS + 1)}, 413, "expected at most 100"),
        pytest.param("/v1/detect", b" " * 8_000_000, 413, "limit of 20000", id="large"),
        ("/v1/detect", [b" " * 999] * 30, 413, "limit of 20000"),  # in chunks
        ("/v1/attack", {"texts": []}, 400, "expected one"),
        ("/v1/attack", {"texts": ["a" * 2049]}, 413, "at most 2048"),
        ("/v1/attack", {"texts": ["a"], "recipe": "bae"}, 400, "not on offer"),
        ("/v1/attack", {"texts": ["a"], "recipe": 1}, 400, "not on offer"),
        ("/v1/predict", None, 405, "takes POST"),
        ("/metrics", b"{}", 405, "takes GET"),
        ("/../README.md", None, 404, "no such path"),
    ],
)
def test_a_bad_request_is_explained_and_the_connection_lives(server, path, body, status, words):
    client = server.client()
    found, message = refusal(client.submit(path, body).reply())
    assert found == status and words in message
    assert client.sock and client.submit("/v1/predict", ONE_TEXT.ljust(MOST_BYTES)).results()


@pytest.mark.parametrize("sent", [head(10**12), head(MOST_BYTES + 1, "Expect: 100-continue\r\n")])
def test_a_large_body_need_not_be_sent(server, sent):
    line = server.connect()
    line.sendall(sent)
    assert line.recv(100).startswith(b"HTTP/1.1 413 ")


def test_a_body_that_is_not_http_is_counted_once(server):
    gone, line = count(server, 499), server.connect()
    line.sendall(head(0).replace(b"Content-Length: 0", b"Transfer-Encoding: chunked") + b"zz\r\n")
    assert line.recv(100).startswith(b"HTTP/1.1 400 ")
    wait_until(lambda: count(server, 499) == gone + 1)


def test_large_bodies_are_bounded_together(server):
    largest, gone = ONE_TEXT.ljust(MOST_BYTES), count(server, 499)
    with contextlib.ExitStack() as unfinished:
        for _ in range(20):
            unfinished.enter_context(server.connect()).sendall(head(MOST_BYTES) + largest[:16000])
        wait_until(lambda: server.call("/v1/predict", largest)[0] == 429)
        assert server.call("/v1/predict", ONE_TEXT)[0] == 200
    wait_until(lambda: count(server, 499) == gone + 20)
    assert server.call("/v1/predict", largest)[0] == 200


def test_overload_is_refused_and_work_ends_when_its_client_leaves(sanitized, guarded):
    draw = random.Random(0)
    endless = {"texts": [" ".join(draw.choices(tiny_models.WORDS, k=130)) for _ in range(1000)]}
    slow = ["--detector", "mlmd", "--fills", 16, "--max-queue", 2, "--recipes", "none"]
    queued = 'buckler_queued_requests{lane="detect-long"}'
    with serve(sanitized.path, *guarded, *slow) as server:
        waiting = [server.client().submit("/v1/detect", endless) for _ in range(2)]
        wait_until(lambda: server.metrics()[queued] == 2)
        extra = server.client().submit("/v1/detect", endless)
        assert refusal(extra.reply()) == (429, "the queue is full")
        assert extra.last.getheader("Retry-After") == "1"
        assert server.call("/v1/detect", ONE_TEXT)[0] == server.call("/healthz")[0] == 200

        waiting[0].send(b"\r\n")  # its end then lies behind bytes that the server has not read
        for client in waiting:
            client.close()
        wait_until(lambda: count(server, 499, "detect") == 2)
        assert server.metrics()[queued] == 0
        assert server.metrics()['buckler_texts_total{lane="detect-long"}'] < 1000


def test_clients_that_trickle_are_cut_off(start):
    with start("--client-timeout", 1) as server:
        silent, in_head, in_body = (server.connect() for _ in range(3))
        in_head.sendall(b"GET /")
        in_body.sendall(head(10**6))

        def drip():
            for line in (in_head, in_body):
                with contextlib.suppress(ConnectionError):
                    line.send(b"a")
            return len(select.select([silent, in_head, in_body], [], [], 0)[0]) == 3

        wait_until(drip)
        assert is_closed(silent) and is_closed(in_head) and is_closed(in_body)
        assert count(server, 408) == 1


def test_a_client_that_leaves_in_mid_request_is_forgotten(start):
    with start("--client-timeout", 86400) as server:
        with server.connect() as line:
            line.send(head(100) + b"{", socket.MSG_MORE)  # so that these come with the end
        wait_until(lambda: count(server, 499) == 1)


def test_silent_connections_keep_nobody_out(start):
    usual = resource.getrlimit(resource.RLIMIT_NOFILE)
    with contextlib.ExitStack() as stack:
        stack.callback(resource.setrlimit, resource.RLIMIT_NOFILE, usual)
        resource.setrlimit(resource.RLIMIT_NOFILE, (200, usual[1]))
        server = stack.enter_context(start("--client-timeout", 86400))
        resource.setrlimit(resource.RLIMIT_NOFILE, usual)
        silent = [server.connect() for _ in range(250)]
        assert server.call("/healthz")[0] == 200 and is_closed(silent[0])


# ---- Access ----


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1", "Origin": "http://localhost:1"}, 200),
        ({"Host": "[::1]:1", "Content-Type": "Application/JSON; charset=utf-8"}, 200),
        ({"Host": "rebound.example", "Origin": "http://rebound.example"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Host": "localhost.example"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Content-Type": "text/plain; application/json"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
    ],
)
def test_other_sites_are_refused(server, headers, status):
    client = server.client()
    assert client.submit("/v1/predict", ONE_TEXT, headers).reply()[0] == status
    assert not any(name.lower().startswith("access-control") for name in client.last.headers)


def test_a_health_check_needs_no_host(server):
    line = server.connect()
    line.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
    assert line.recv(100).startswith(b"HTTP/1.1 200 ")


def test_a_token_guards_all_but_the_page_and_health(start, tmp_path):
    (tmp_path / "token").write_text(TOKEN + "\r\n")
    outdone = "the-token-of-the-environment"
    with start("--token-file", tmp_path / "token", env={"BUCKLER_SERVE_TOKEN": outdone}) as server:
        for path, body in [("/v1/predict", ONE_TEXT), ("/v1/model", None), ("/metrics", None)]:
            assert server.call(path, body)[0] == 401
            for wrong in ("", TOKEN[:-1], TOKEN + "s", TOKEN.upper(), outdone):
                assert server.call(path, body, {"Authorization": f"Bearer {wrong}"})[0] == 401
            right = {"Authorization": f"Bearer {TOKEN}", "Host": "guard.example"}
            assert server.call(path, body, right)[0] == 200
            assert server.call(path, body, right | {"Origin": "http://other.example"})[0] == 403
        assert server.call("/")[0] == server.call("/healthz")[0] == 200
    assert TOKEN not in server.log


@pytest.mark.parametrize(
    ("flags", "token", "words"),
    [
        ("--host 0.0.0.0", None, "needs a token"),
        ("--host ::", None, "needs a token"),
        ("", "", "too short"),
        ("", "x" * 1025, "too long"),
        ("", "two words in one token", "byte 4 of the token"),
        ("--time-budget 0", None, "expected more than 0"),
        ("--detector none --threshold 0.5", None, "takes no --guard"),
        ("--detector none --recipes pruthi,typos", None, 'the recipe "typos"'),
        ("--detector none --recipes none,pruthi", None, 'the recipe "none"'),
    ],
)
def test_wrong_usage(sanitized, victim, monkeypatch, flags, token, words):
    monkeypatch.delenv("BUCKLER_SERVE_TOKEN", raising=False)
    env = {} if token is None else {"BUCKLER_SERVE_TOKEN": token}
    flags = ["--victim", victim, "--port", 0, *flags.split()]
    assert words in sanitized.run("serve", *flags, env=env, status=2).stderr


def test_a_port_in_use_fails_before_any_model_is_sought(sanitized, server):
    done = sanitized.run("serve", "--victim", "absent", "--port", server.port, status=1)
    assert done.stderr == f"buckler: error: {server.url}: Address already in use\n"


# ---- Stopping ----


def test_a_signal_lets_begun_requests_end(start):
    with start("--client-timeout", 86400) as server:
        idle, begun = server.connect(), begin_request(server)
        server.process.terminate()
        server.await_note("stopping")
        assert is_closed(idle)
        begun.sendall(ONE_TEXT)
        reply = begun.recv(10_000, socket.MSG_WAITALL)
        assert b" 200 OK" in reply and b"Connection: close" in reply and reply.endswith(b"}]}\n")


def test_a_second_signal_ends_it_at_once(start):
    with start("--client-timeout", 86400, status=-signal.SIGTERM) as server:
        begun = begin_request(server)
        server.process.terminate()
        server.await_note("stopping")
        server.process.terminate()
        assert is_closed(begun)


# ---- The page ----


def test_the_page_in_a_browser(sanitized, models, texts, tmp_path):
    flags = [*models, "--threshold", 1, "--threads", 1, "--recipes", "deepwordbug"]
    with (
        serve(sanitized.path, *flags, env={"BUCKLER_SERVE_TOKEN": TOKEN}) as server,
        open_tab(tmp_path) as tab,
    ):

        def ask(task, text):
            key = {"Authorization": f"Bearer {TOKEN}"}
            return server.client().submit(f"/v1/{task}", {"texts": [text]}, key).results()[0]

        tab.send("Emulation.setDeviceMetricsOverride", **PHONE)
        tab.open(server.url, "#unlock")
        tab.type("#token", "wrong")
        assert "not this server" in tab.press("#unlock button") and not tab.texts("#ask")
        tab.type("#token", TOKEN)
        assert tab.press("#unlock button") == ""

        markup = "é🎬 <img src=x onerror=alert(1)> &lt;dull\u202e " + "film" * 30
        tab.type("#text", markup)
        assert tab.press("#check") == ""
        assert tab.texts(".text") == [markup.replace("\u202e", "U+202E")]
        assert tab.run("[document.images.length, document.documentElement.scrollWidth]") == [0, 360]

        attacks = (ask("attack", f"é {text}") for text in texts)
        attack = next(a for a in attacks if a["status"] == "successful" and len(a["edits"]) > 1)
        verdict = ask("detect", attack["perturbed_text"])
        tab.type("#text", attack["original_text"])
        assert "the guard caught it" in tab.press("#attack")
        assert tab.texts(".text") == [attack["original_text"], attack["perturbed_text"]]
        assert tab.texts(".verdict")[1] == "adversarial"
        assert tab.texts("section + section b") == [
            verdict["label_name"],
            f"{verdict['score']:.3f}",
        ]
        assert tab.texts(".text .changed") == [edit["replacement"] for edit in attack["edits"]]
        suspects = [suspect["word"] for suspect in verdict["suspects"]]
        assert suspects and tab.texts("section + section .text .suspect") == suspects
        assert tab.complaints == []

        with_inline_script = "document.body.setAttribute('onclick', 'window.ran = true')"
        with pytest.raises(AssertionError, match="TrustedScript"):
            tab.run(with_inline_script)
