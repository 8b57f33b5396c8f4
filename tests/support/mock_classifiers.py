"""Hugging Face's text-classification servers, on the loopback interface."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from mock_hub import Reply, start


@dataclass
class Call:
    path: str
    query: str
    headers: dict
    body: dict | None  # None for a GET
    port: int  # the client's, which tells its connections apart


def as_json(value, status=200, headers=None):
    return Reply(status, headers or {}, json.dumps(value).encode())


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, _, query = self.path.partition("?")
        body = json.loads(sent) if sent else None
        call = Call(path, query, dict(self.headers), body, self.client_address[1])
        mock = self.server.mock
        mock.calls.append(call)
        reply = mock.tamper(call) or mock.answer(call)
        if reply.hold:
            reply.hold.wait(60)
        self.send_response(reply.status)
        for name, value in {"Content-Length": len(reply.body), **reply.headers}.items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply.body[: reply.cut])
        self.close_connection = reply.cut is not None

    do_GET = do_POST

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def handle_error(self, *_):
        """Clients hang up on replies that they refuse."""


class MockClassifier:
    """`answer` replies to each call, unless `tamper` does."""

    def __init__(self, answer, certificate=None):
        self.answer, self.tamper, self.calls = answer, lambda call: None, []
        self.server = Server(("127.0.0.1", 0), Handler)
        self.server.mock = self
        self.url = start(self.server, certificate)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()


def toolkit(pipeline):
    """The Inference Endpoints toolkit hands a request to a transformers pipeline as it is."""
    lock = threading.Lock()

    def answer(call):
        if call.body is None:
            return Reply(404, body=b"Not Found")
        try:
            with lock:
                return as_json(pipeline(call.body["inputs"], **call.body.get("parameters", {})))
        except (TypeError, ValueError, RuntimeError) as cause:
            return as_json({"error": str(cause)}, 400)

    return answer


def embeddings_inference(pipeline, id2label, largest_batch=32):
    """text-embeddings-inference, whose batch is a list of lists: bare strings are one input."""
    info = {"model_type": {"classifier": {"id2label": id2label}}, "model_id": "tiny"}
    lock = threading.Lock()

    def answer(call):
        if call.path == "/info":
            return as_json({**info, "max_client_batch_size": largest_batch})
        if call.body is None:
            return Reply(404)
        inputs = call.body["inputs"]
        batch = inputs if isinstance(inputs[0], list) else [inputs]
        if any(len(sides) > 2 for sides in batch):
            return Reply(422, body=b"invalid length 3")
        if len(batch) > largest_batch:
            return as_json({"error": "the batch is too large"}, 413)
        if [""] in batch:
            return as_json({"error": "`inputs` cannot be empty"}, 400)
        usual = "softmax" if len(id2label) > 1 else "sigmoid"
        with lock:
            answers = pipeline(
                [dict(zip(["text", "text_pair"], sides, strict=False)) for sides in batch],
                top_k=None,
                truncation=call.body.get("truncate", False),
                function_to_apply="none" if call.body.get("raw_scores") else usual,
            )
        return as_json(answers if batch is inputs else answers[0])

    return answer
