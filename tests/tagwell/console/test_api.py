"""The console's HTTP behaviour, on the real role with no model server."""

import http.client
import json
import os
import signal
import subprocess
import sys

import pytest

from tagwell.console.change_process import run_in_process
from tagwell.console.logins import Logins
from tagwell_core.errors import TagwellError
from tagwell_core.store.folder import FolderStore
from tests.stack import Stack, listens, wait_for
from tests.subjects import articles

pytestmark = pytest.mark.models


TOKEN = "sesame"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
READ_TOKEN = "barley"
READER = {"Authorization": f"Bearer {READ_TOKEN}"}
STORES_NOTHING = ("/api/try", "/api/projection", "/api/enrich", "/api/sheets")
DAMAGED_PROJECTION = {"source": {"file": "H4sIAAAA"}, "destination": "@profiles", "target": "a"}
AUDIT = {"task": "country", "model": "country@1", "id": "1", "tagged": ["DE"]}


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("api")) as stack:
        stack.start("console", TAGWELL_TOKEN=TOKEN, TAGWELL_READ_TOKEN=READ_TOKEN)
        wait_for(lambda: listens(stack.ports["console"]))
        yield stack


def call(stack, path, body=None, method=None, headers=BEARER):
    connection = http.client.HTTPConnection("127.0.0.1", stack.ports["console"])
    if isinstance(body, dict):
        body = json.dumps(body)
    connection.request(method or ("GET" if body is None else "POST"), path, body, headers)
    response = connection.getresponse()
    response.body = response.read()
    connection.close()
    return response


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/api/visitors?limit=1001", None, 400, "`$.limit`"),
        ("/api/visitors?offset=x", None, 400, "`$.offset`"),
        ("/api/visitors?format=xml", None, 400, "`$.format`"),
        ("/api/visitors?wehre=a", None, 400, "wehre"),
        ("/api/visitors?where=nothing", None, 404, "saved segment"),
        ("/api/profile", None, 400, "visitor"),
        ("/api/profile?visitor=a&limit=1", None, 400, "limit"),
        ("/api/events?stream=profiles", None, 400, "`$.stream`"),
        ("/api/nothing", None, 404, "Not Found"),
        ("/static/nothing.js", None, 404, "404"),
        ("/static/../app.py", None, 404, "404"),
        ("/static/%00", None, 404, "404"),
        ("/api/try", None, 405, "Not Allowed"),
        ("/api/segments", b"", 400, "/api/docs"),
        ("/api/segments", b"{", 400, "/api/docs"),
        ("/api/segments", b'{"name": "\xff", "where": []}', 400, "/api/docs"),
        pytest.param(
            "/api/projection", b'{"source": [{"a":' + b"[" * 100_000, 400, "/api/docs", id="deep"
        ),
        ("/api/projection", DAMAGED_PROJECTION, 400, "The source is a damaged"),
        ("/api/segments", {"name": "a", "where": [], "other": 1}, 400, "other"),
        ("/api/models/promote", {"task": "topics", "version": "1"}, 400, "`$.version`"),
        ("/api/try", {"task": "topics", "texts": ["a"] * 51}, 400, "`$.texts`"),
        ("/api/try", {"task": "topics", "texts": ["a"], "limit": 1}, 503, "not running"),
        ("/api/audits?task=nothing", None, 400, "'nothing'"),
        ("/api/audits", AUDIT | {"labels": ["Blorp"]}, 400, "'Blorp'"),
        ("/api/audits", AUDIT | {"tagged": [], "labels": []}, 400, "`$.tagged`"),
        ("/login", {"token": "wrong"}, 401, "not the token"),
        ("/login", {"token": "a" * 5000}, 413, "413"),
    ],
)
def test_a_mistake_gets_a_json_error_that_names_it(stack, path, body, status, cause):
    response = call(stack, path, body)
    assert response.status == status
    assert response.headers["Content-Type"] == "application/json"
    assert cause in json.loads(response.body)["error"]
    assert response.headers["X-Content-Type-Options"] == "nosniff"


def test_a_body_may_have_32_mib(stack):
    padded = b'{"name": "padded", "where": []}'.ljust(32 * 2**20)
    assert call(stack, "/api/segments", padded).status == 200
    assert call(stack, "/api/segments", padded + b" ").status == 413
    assert call(stack, "/api/segments", iter([padded, b" "])).status == 413
    deleted = call(stack, "/api/segments?name=padded", method="DELETE")
    assert (deleted.status, json.loads(deleted.body)["name"]) == (200, "padded")


def test_only_the_pages_are_served_without_the_token_or_cached(stack):
    for path, kind in (
        ("/", "text/html"),
        ("/api/docs", "text/html"),
        ("/static/main.js", "text/javascript"),
    ):
        response = call(stack, path, headers={})
        assert (response.status, response.headers.get_content_type()) == (200, kind)
        assert response.headers["Cache-Control"] == "no-cache"
        assert "default-src 'self'" in response.headers["Content-Security-Policy"]
    for path in ("/api/tasks", "/api/openapi.json", "/metrics", "/nothing"):
        response = call(stack, path, headers={})
        assert (response.status, response.headers["WWW-Authenticate"]) == (401, "Bearer")
        assert call(stack, path).headers["Cache-Control"] == "no-store"
    assert call(stack, "/metrics").headers.get_all("Content-Type") == [
        "text/plain; version=0.0.4; charset=utf-8"
    ]
    assert call(stack, "/", method="HEAD").status == 200


def test_a_login_gives_a_cookie_that_only_this_site_can_use(stack):
    login = call(stack, "/login", {"token": TOKEN}, headers={"X-Forwarded-Proto": "https"})
    cookie, *attributes = login.headers["Set-Cookie"].split("; ")
    assert {x.lower() for x in attributes} == {"httponly", "path=/", "samesite=strict", "secure"}
    assert call(stack, "/api/tasks", headers={"Cookie": cookie}).status == 200
    cross_site = {"Cookie": cookie, "Sec-Fetch-Site": "cross-site"}
    assert call(stack, "/api/tasks", headers=cross_site).status == 403


def log_in(stack, token):
    login = call(stack, "/login", {"token": token}, headers={})
    return {"Cookie": login.headers["Set-Cookie"].split("; ")[0]}


def test_logging_out_ends_that_login_alone_even_after_a_restart(stack):
    first = log_in(stack, TOKEN)
    second = log_in(stack, TOKEN)
    assert "Max-Age=0" in call(stack, "/logout", b"", headers=first).headers["Set-Cookie"]
    assert [call(stack, "/api/tasks", headers=x).status for x in (first, second)] == [401, 200]
    restarted = Logins(TOKEN, None, stack.home.store)
    cookies = [x["Cookie"].partition("=")[2] for x in (first, second)]
    assert list(map(restarted.token_of, cookies)) == [None, TOKEN]


def test_the_read_only_token_is_refused_every_change(stack):
    paths = json.loads(call(stack, "/api/openapi.json").body)["paths"]
    writes = [(path, x.upper()) for path, methods in paths.items() for x in methods if x != "get"]
    for headers in (READER, log_in(stack, READ_TOKEN)):
        assert call(stack, "/api/tasks", headers=headers).status == 200
        assert json.loads(call(stack, "/session", headers=headers).body)["read_only"]
        allowed = {
            path
            for path, method in writes
            if call(stack, path.replace("{stream}", "pages"), {}, method, headers).status != 403
        }
        assert "/api/try" in allowed and len(allowed) < len(writes)
        assert all(path.startswith(STORES_NOTHING) for path in allowed)


@pytest.mark.parametrize("token", [None, READ_TOKEN])
def test_a_read_only_token_needs_another_full_one(token, tmp_path):
    with pytest.raises(TagwellError, match="differs"):
        Logins(token, READ_TOKEN, FolderStore(tmp_path))


def test_a_list_is_exported_whole_as_csv(stack):
    total = json.loads(call(stack, "/api/tasks?limit=0").body)["total"]
    response = call(stack, "/api/tasks?format=csv&limit=1")
    assert response.headers["Content-Type"] == "text/csv; charset=utf-8"
    assert response.headers["Content-Disposition"] == 'attachment; filename="tasks.csv"'
    assert len(response.body.splitlines()) == total + 1 > 2


def test_the_docs_list_each_parameter_and_load_nothing_from_elsewhere(stack):
    page = call(stack, "/api/docs").body.decode()
    assert "<script" not in page and "://" not in page
    assert "Only pages of this host." in page and "<code>dry_run</code>" in page
    responses = json.loads(call(stack, "/api/openapi.json").body)["paths"]["/api/visitors"]["get"][
        "responses"
    ]
    assert set(responses["200"]["content"]) == {"application/json", "text/csv"}
    assert responses["4XX"]["content"]["application/json"]["schema"]["required"] == ["error"]


def test_a_failed_change_answers_with_its_error_and_is_listed(stack):
    response = call(stack, "/api/models/rollback", {"task": "nothing"})
    error = json.loads(response.body)["error"]
    assert response.status == 400 and "'nothing'" in error
    [change] = json.loads(call(stack, "/api/changes").body)["items"]
    assert (change["command"], change["outcome"]) == ("models rollback nothing", "failed")
    assert change["message"] == error


def test_proposals_are_accepted_and_merged(run, home, tmp_path):
    with Stack(home) as stack:
        stack.start("console")
        (home / "taxonomies/topics.yaml").write_text("- {id: chess, name: Chess}\n")
        rows = articles("solar", "football", "baking")
        run("discover", rows, "--out", tmp_path / "out", "--no-llm", "--topics", 3)
        wait_for(lambda: listens(stack.ports["console"]))
        first, second, _ = json.loads(call(stack, "/api/proposals").body)["items"]

        chosen = {"task": "topics", "proposals": [first["id"], second["id"]]}
        chosen["state"] = first["state"]
        preview = call(stack, "/api/taxonomy/accept", chosen | {"dry_run": True})
        assert f"added as {first['name']!r}" in json.loads(preview.body)["message"]
        accepted = call(stack, "/api/taxonomy/accept", chosen)
        assert accepted.status == 200, accepted.body
        assert "is live" in json.loads(accepted.body)["message"]
        registry = stack.home.registry
        assert first["topic"] in registry.taxonomy(registry.live("topics"))

        merge = {"task": "topics", "label": first["topic"], "into": second["topic"]}
        assert call(stack, "/api/taxonomy/merge", merge | {"state": first["state"]}).status == 409
        merged = json.loads(call(stack, "/api/taxonomy/merge", merge).body)["message"]
        assert f"{first['name']!r} is merged into {second['name']!r}." in merged
        assert stack.home.taxonomy("topics")[first["topic"]].id == second["topic"]
        assert "Traceback" not in stack.logs()


def crash(home):
    os._exit(7)


async def test_a_change_whose_process_dies_is_a_failure(home):
    result = await run_in_process(crash, home)
    assert not result.succeeded and "status 7" in result.message


def test_other_commands_do_not_import_litestar():
    code = (
        "import sys, tagwell.cli.app, tagwell.audience.segments, tagwell.collector.role;"
        "sys.exit('litestar' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_second_console_is_refused_the_port(stack):
    second = stack.run("console", check=False)
    assert second.returncode == 2
    assert "Can't listen on port" in second.stderr and "Traceback" not in second.stderr


def test_a_signal_stops_the_console_while_a_connection_is_open(home):
    with Stack(home) as stack:
        console = stack.start("console")
        wait_for(lambda: listens(stack.ports["console"]))
        connection = http.client.HTTPConnection("127.0.0.1", stack.ports["console"])
        connection.request("GET", "/api/tasks")
        assert connection.getresponse().status == 200
        console.send_signal(signal.SIGTERM)
        assert console.wait() == 0
        connection.close()
