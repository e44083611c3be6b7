"""`discover` with an OpenAI-compatible server, which the test runs on this machine."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tagwell.config.home import Home
from tests.subjects import articles

pytestmark = pytest.mark.models


class Endpoint(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        asked = body["messages"][-1]["content"].lower()
        name = "Solar power" if "solar" in asked or "photovoltaic" in asked else "Baking bread"
        reply = f"Name: {name}\nDescription: All about {name}." if "keywords:" in asked else name
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": reply}}]}).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(home, monkeypatch):
    monkeypatch.setenv("TAGWELL_LLM_KEY", "secret")
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.requests, server.status = [], 200
        threading.Thread(target=server.serve_forever).start()
        (Home.open(home).path / "taxonomies/topics.yaml").write_text("- {id: chess}\n")
        with Home.open(home).settings_file.open("a") as file:
            url = f"http://127.0.0.1:{server.server_port}/v1"
            file.write(f"discovery: {{llm: {{url: '{url}', model: big}}}}\n")
        yield server
        server.shutdown()


def discover(run, out, *options):
    done = run("discover", articles("solar", "baking"), "--out", out, "--topics", 2, *options)
    return json.loads((out / "topics.json").read_text())["topics"], done.stderr


@pytest.mark.parametrize("method", ["clusters", "labels"])
def test_the_endpoint_is_shown_ten_keywords_and_five_documents(method, run, endpoint, tmp_path):
    topics, _ = discover(run, tmp_path, "--method", method)

    assert {(x["name"], x["documents"]) for x in topics} == {
        ("Solar power", 30),
        ("Baking bread", 30),
    }
    path, key, body = endpoint.requests[-1]
    assert (path, key, body["model"]) == ("/v1/chat/completions", "Bearer secret", "big")
    *documents, keywords = body["messages"][-1]["content"].splitlines()[1:]
    assert (len(documents), len(keywords.split(", "))) == (5, 10)


@pytest.mark.parametrize("status", [401, 307])
def test_an_endpoint_that_fails_or_redirects_leaves_keywords(status, run, endpoint, tmp_path):
    endpoint.status = status

    topics, said = discover(run, tmp_path)

    assert {topic["named_by"] for topic in topics} == {"keywords"}
    assert f"HTTP {status}" in said
    assert {path for path, _, _ in endpoint.requests} == {"/v1/chat/completions"}
