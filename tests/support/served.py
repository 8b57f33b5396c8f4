"""Starts `buckler serve` on a port that the system chooses, and talks to it."""

import contextlib
import http.client
import json
import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

PATIENCE = 300  # seconds: only what hangs takes so long


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class Client(http.client.HTTPConnection):
    """One connection, which is kept alive."""

    def submit(
        self, path: str, body: Any = None, headers: Mapping[str, str] | None = None
    ) -> "Client":
        """Posts `body`, as JSON if it is a dictionary, or else gets. It does not wait."""
        if isinstance(body, dict):
            body = json.dumps(body).encode()
        headers = {"Content-Type": "application/json", **(headers or {})}
        self.request("GET" if body is None else "POST", path, body, headers)
        return self

    def reply(self) -> tuple[int, bytes]:
        self.last = self.getresponse()
        return self.last.status, self.last.read()

    def results(self) -> Any:
        status, body = self.reply()
        assert status == 200, body
        return json.loads(body)["results"]


class Server:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        assert process.stderr
        self.process, self.stderr, self.log = process, process.stderr, ""
        self.url = self.await_note("listening on ").split()[-1]
        address = urlsplit(self.url)
        self.host, self.port = address.hostname or "", address.port or 0
        self.connections = contextlib.ExitStack()

    def await_note(self, words: str) -> str:
        for line in self.stderr:
            self.log += line
            if words in line:
                return line
        raise AssertionError(self.log)

    def client(self) -> Client:
        client = Client(self.host, self.port, timeout=PATIENCE)
        self.connections.callback(client.close)
        return client

    def connect(self) -> socket.socket:
        made = socket.create_connection((self.host, self.port), PATIENCE)
        return self.connections.enter_context(made)

    def call(
        self, path: str, body: Any = None, headers: Mapping[str, str] | None = None
    ) -> tuple[int, bytes]:
        with contextlib.closing(self.client()) as client:
            return client.submit(path, body, headers).reply()

    def metrics(self) -> dict[str, float]:
        lines = self.call("/metrics")[1].decode().splitlines()
        return {name: float(n) for name, n in (x.split() for x in lines if x[0] != "#")}


@contextlib.contextmanager
def serve(
    program: Path, *flags: object, env: Mapping[str, str] | None = None, status: int = 0
) -> Iterator[Server]:
    """Afterwards it must end with `status`, and without a word from a sanitizer."""
    command = [str(word) for word in (program, "serve", "--port", 0, *flags)]
    inherited = {name: x for name, x in os.environ.items() if name != "BUCKLER_SERVE_TOKEN"}
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, env={**inherited, **(env or {})}
    ) as process:
        try:
            server = Server(process)
            with server.connections:
                yield server
            if "stopping" not in server.log:
                process.terminate()
            process.wait(PATIENCE)
            server.log += server.stderr.read()
            assert process.returncode == status and "Sanitizer" not in server.log, server.log
        finally:
            process.kill()


@contextlib.contextmanager
def served(program: Path, *flags: object, env: Mapping[str, str] | None = None) -> Iterator[str]:
    """The same, for those who need only its address."""
    with serve(program, *flags, env=env) as server:
        yield server.url


def reply_of(lines: list[str]) -> tuple[int, bytes]:
    """What the server answers where the command prints these lines."""
    return 200, f'{{"results": [{", ".join(lines)}]}}\n'.encode()
