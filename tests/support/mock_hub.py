"""A hub on the loopback interface, answering as huggingface_hub expects the real one to.

Small files are redirected within the hub. Large ones are described by X-Linked-* headers and
served by a second server, which stands for the hub's content network.
"""

import contextlib
import hashlib
import ssl
import subprocess
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    method: str
    file: str
    at_hub: bool
    headers: dict


@dataclass
class Reply:
    status: int
    headers: dict = field(default_factory=dict)
    body: bytes = b""
    cut: int | None = None  # the connection drops after this many bytes of the body
    hold: threading.Event | None = None  # and, before it drops, waits for this


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def write_certificate(pem):
    """A key and a self-signed certificate for the loopback address, in one file."""
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=hub -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", pem, "-out", pem], check=True)
    return pem


def start(server, certificate):
    """Serves on a thread of its own, and returns the address."""
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    return f"{'https' if certificate else 'http'}://127.0.0.1:{server.server_port}"


def is_large(file):
    return file.endswith((".safetensors", ".bin", ".model"))


def etag_of(file, content):
    if is_large(file):
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server.hub
        file = self.path.partition("?")[0].rpartition("/")[2]
        request = Request(self.command, file, self.server is hub.servers[0], dict(self.headers))
        hub.requests.append(request)
        reply = hub.answer(self.path, request)
        reply = hub.tamper(request, reply) or reply
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            with contextlib.suppress(ConnectionError):  # tests kill clients
                self.wfile.write(reply.body[: reply.cut])
        if reply.hold:
            reply.hold.wait(60)

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


class MockHub:
    """Serves `files` as the model `name`. `tamper` may change or replace any reply."""

    def __init__(self, name, files, certificate=None):
        self.name, self.files = name, files
        self.commit = "c0" * 20
        self.requests = []
        self.tamper = lambda request, reply: None
        self.servers = [ThreadingHTTPServer(("127.0.0.1", 0), Handler) for _ in range(2)]
        for server in self.servers:
            server.hub = self
        self.url, self.content_url = (start(server, certificate) for server in self.servers)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for server in self.servers:
            server.shutdown()
            server.server_close()

    def answer(self, path, request):
        if path.startswith("/content/"):
            return self.content(request)
        name, _, rest = path[1:].partition("/resolve/")
        if name != self.name:
            return Reply(401, {"X-Error-Code": "RepoNotFound"})
        if rest.partition("/")[0] not in ("main", self.commit):
            return Reply(404, {"X-Error-Code": "RevisionNotFound"})
        headers = {"X-Repo-Commit": self.commit}
        if request.file not in self.files:
            return Reply(404, {**headers, "X-Error-Code": "EntryNotFound"}, b"Entry not found")
        content = self.files[request.file]
        headers["X-Linked-Etag"] = f'"{etag_of(request.file, content)}"'
        headers["Location"] = f"/content/{request.file}"
        if is_large(request.file):
            headers["X-Linked-Size"] = len(content)
            headers["Location"] = f"{self.content_url}/content/{request.file}?signature=a%2Fb"
        return Reply(302 if is_large(request.file) else 307, headers, b"Redirecting")

    def content(self, request):
        content = self.files[request.file]
        if "Range" not in request.headers:
            return Reply(200, {"ETag": 'W/"not-the-hash"'}, content)
        start = int(request.headers["Range"].removeprefix("bytes=").removesuffix("-"))
        span = f"bytes {start}-{len(content) - 1}/{len(content)}"
        return Reply(206, {"Content-Range": span}, content[start:])

    def fetched(self):
        """The files whose content was asked for."""
        return {request.file for request in self.requests if request.method == "GET"}


class MockMirror(MockHub):
    """Serves `files` by their addresses, as BUCKLER_MIRROR expects."""

    def __init__(self):
        super().__init__(None, {})

    def answer(self, path, request):
        request.file = path[1:]
        if request.file not in self.files:
            return Reply(404)
        reply = self.content(request)
        return Reply(416) if reply.status == 206 and not reply.body else reply
