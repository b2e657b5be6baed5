"""A chat server on loopback whose every answer is scripted.

with ModelServer(lambda request: "a reply") as server:   # or ModelServer.saying(first, second, last)
    ... --base-url server.url ...
    assert len(server.requests) == 1
"""

import contextlib
import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Request:
    number: int
    body: dict
    authorization: str
    path: str = ""
    headers: dict = field(default_factory=dict)

    def _parts(self):
        for message in self.body["messages"]:
            content = message["content"]
            yield from [{"type": "text", "text": content}] if isinstance(content, str) else content

    @property
    def text(self):
        return "\n".join(part["text"] for part in self._parts() if part["type"] == "text")

    @property
    def images(self):
        return [part["image_url"]["url"] for part in self._parts() if part["type"] == "image_url"]


@dataclass
class Answer:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay_s: float = 0.0


def says(content, finish_reason="stop", refusal=None, delay_s=0.0, **usage):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    body = {
        "id": "chatcmpl-1",
        "object": "chat.completion",
        "created": 0,
        "model": "scripted",
        "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
        "usage": {"prompt_tokens": 70, "completion_tokens": 30, "total_tokens": 100} | usage,
    }
    return Answer(body, delay_s=delay_s)


def fails(status, message="failed", code=None, param=None, retry_after_ms=1):
    body = {"error": {"message": message, "type": "error", "code": code, "param": param}}
    return Answer(body, status, {"retry-after-ms": str(retry_after_ms)})


def cut_off(content):
    return says(content, finish_reason="length")


RATE_LIMIT = fails(429, "Rate limit reached.", "rate_limit_exceeded")
OVERLOADED = fails(503, "Overloaded.")
REFUSAL = says(None, refusal="I can't help with that.")
FILTERED = says("", finish_reason="content_filter")
EMPTY = says("")
HANG = says("too late", delay_s=3600)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def handle(self):
        with contextlib.suppress(ConnectionError, json.JSONDecodeError):  # tests kill their clients
            super().handle()

    def finish(self):
        with contextlib.suppress(ConnectionError):
            super().finish()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        with self.server.lock:
            headers = {name.lower(): value for name, value in self.headers.items()}
            request = Request(
                len(self.server.requests), body, headers.get("authorization", ""), self.path, headers
            )
            self.server.requests.append(request)
        answer = self.server.script(request)
        if isinstance(answer, str):
            answer = says(answer)
        if answer.delay_s:
            self.server.closing.wait(answer.delay_s)
        data = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response_only(answer.status)
        headers = {"content-type": "application/json", "content-length": len(data), **answer.headers}
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)


class ModelServer(ThreadingHTTPServer):
    """`script(request)` returns the reply's text or an `Answer`. It is called on many threads."""

    request_queue_size = 256

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests = []
        self.lock = threading.Lock()
        self.closing = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/v1"

    @classmethod
    def saying(cls, *answers):
        """Gives these answers in order of arrival, then the last one for ever."""
        return cls(lambda request: answers[min(request.number, len(answers) - 1)])

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.closing.set()
        self.shutdown()
        self.server_close()
