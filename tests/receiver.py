"""A webhook receiver on loopback, and events to send to it."""

import json
import threading
from contextlib import suppress
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from time import monotonic
from typing import NamedTuple

from tagwell_models.results import ScoredLabel, Tag
from tagwell_streams.events import RegistrationEnriched

SECRET = "whsec_" + "dGFnd2VsbC10ZXN0cy1vbmx5LXNlY3JldC0xMjM0NTY3OA=="
STREAM = "registrations.enriched"


class Request(NamedTuple):
    path: str
    headers: dict
    body: bytes
    status: int
    at: float


class Receiver:
    """`answer` takes the request's JSON, and returns a status, or a status and headers."""

    def __init__(self, answer=lambda event: 200):
        self.answer = answer
        self.requests = []
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                length = int(self.headers["Content-Length"])
                body = self.rfile.read(length)
                if len(body) < length:
                    return
                answer = receiver.answer(json.loads(body))
                status, headers = answer if isinstance(answer, tuple) else (answer, {})
                request = Request(self.path, dict(self.headers), body, status, monotonic())
                receiver.requests.append(request)
                with suppress(ConnectionError):
                    self.send_response(status)
                    for name, value in {**headers, "Content-Length": "0"}.items():
                        self.send_header(name, value)
                    self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/hook"

    @property
    def events(self):
        """The bodies of the requests that were accepted."""
        return [json.loads(request.body) for request in self.requests if request.status == 200]

    @property
    def ids(self):
        return [event["id"] for event in self.events]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()


def registration(name, key=None, rev=1, **record):
    """The output of an enriched registration whose event id is `name`."""
    label = ScoredLabel("marketing", "Marketing", 0.97)
    event = RegistrationEnriched(
        id=name,
        key=key or name,
        rev=rev,
        at=datetime(2026, 3, 1, tzinfo=UTC),
        inferred=True,
        record=record,
        tags={"job_title": Tag("corrected", True, "job_title@1", "t", (label,))},
        entities=(),
    )
    return event.to(STREAM, event.key)
