"""From inputs to the API, the commands and erasure, on both runtimes, with the real models."""

import gzip
import json
import os
import shutil
import urllib.error
import urllib.request
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import jsonschema
import pytest

from tagwell_streams.schemas import json_schema
from tagwell_trainers.data import example_store
from tagwell_trainers.data.examples import Example
from tests.stack import Stack, json_lines, listens, wait_for

MESSAGE = "This is Ada Quill, please ring me about a demo"
TOPICS = ("payments", "fraud-prevention")
NOW = datetime.now(UTC)


def views(visitor, topic, days):
    url = f"https://news.example/{topic}"
    return [{"url": url, "visitor": visitor, "at": str(NOW - timedelta(x))} for x in days]


def form(name, **more):
    fields = {"job_title": "VP Marketing", "country": "Deutschland", "company": "Acme GmbH"}
    return {"id": f"form-{name}", "visitor": name, "email": f"{name}@acme.example"} | fields | more


def call(stack, path, body=None, method=None, headers=None, **query):
    url = f"http://127.0.0.1:{stack.ports['console']}/api/{path}?{urlencode(query, doseq=True)}"
    data = body and json.dumps(body).encode()
    try:
        response = urllib.request.urlopen(
            urllib.request.Request(url, data, headers or {}, method=method)
        )
    except urllib.error.HTTPError as refusal:
        response = refusal
    with response:
        text = response.read().decode("utf-8-sig")
        return response.status, json.loads(text) if "json" in response.headers[
            "Content-Type"
        ] else text


@pytest.fixture(scope="module")
def live(runtime, served, tmp_path_factory):
    settings = {"model_server_url": served.url, "audience": {"contact_fields": ["email"]}}
    with Stack(tmp_path_factory.mktemp("live"), runtime, **settings) as stack:
        shutil.copytree(served.path / "models", stack.path / "models", copy_function=os.link)
        stack.start("worker"), stack.start("console")
        for topic in TOPICS:
            url = f"https://news.example/{topic}"
            text = f"An article on {topic} at Microsoft Corporation."
            stack.send("pages", {"url": url, "title": topic, "text": text})
            stack.send("labels", {"task": "topics", "key": url, "labels": [topic]})
        stack.settle()
        people = ["ada-q", "bo", "cy", "di"]
        steady = [x for n in [*people, *"efghij"] for x in views(n, TOPICS[0], range(0, 105, 7))]
        stack.send(
            "page-views", *steady, *(x for n in people for x in views(n, TOPICS[1], range(6)))
        )
        stack.send("page-views", views("spider", TOPICS[1], [0])[0] | {"user_agent": "bingbot/2.0"})
        stack.send("registrations", form("ada-q", message=MESSAGE), *map(form, people[1:]))
        stack.settle()
        wait_for(lambda: listens(stack.ports["console"]), 40)
        wait_for(lambda: call(stack, "visitors", where="country=DE")[1].get("total") == 4)
        yield stack


def test_a_registration_joins_earlier_views_and_a_surge_is_announced_once(live):
    _, profile = call(live, "profile", visitor="bo")
    jsonschema.validate(profile, json_schema("profiles"))
    assert (profile["account"]["id"], profile["tags"]["seniority"]) == ("name:acme", ["vp"])
    assert tuple(x["id"] for x in profile["topics"]) == TOPICS
    assert call(live, "profile", visitor="spider")[1]["bot"]
    [event] = wait_for(lambda: live.events("events.surges"))
    jsonschema.validate(event, json_schema("events.surges"))
    assert (event["topic"], event["account"]["id"]) == ("fraud-prevention", "name:acme")


def test_the_api_pages_exports_and_keeps_to_its_own_description(live):
    where = ["seniority=director+", "topics=fraud-prevention"]
    assert call(live, "segments", {"name": "leads", "where": where})[1]["visitors"] == 4
    _, first = call(live, "visitors", where="leads", limit=3)
    _, last = call(live, "visitors", where="leads", offset=first["next"])
    assert (first["total"], len(last["items"]), last["next"]) == (4, 1, None)
    exported = call(live, "visitors", where="leads", format="csv")[1].splitlines()
    assert exported == live.run("segments", "export", "leads", "--csv").stdout[1:].splitlines()
    assert len(exported) == 5

    wait_for(lambda: call(live, "pages/search", phrase="fraud")[1]["total"] == 2)
    _, document = call(live, "openapi.json")
    value = call(live, "values/search", text="marketing")[1]["items"][0]
    entity = call(live, "entities")[1]["items"][0]
    live.send("companies", b"{not JSON")
    [letter] = wait_for(lambda: call(live, "dead-letters")[1]["items"])
    asked = {
        "task": "topics",
        "stream": "events.surges",
        "visitor": "bo",
        "who": "bo",
        "topic": TOPICS[0],
        "account": "name:acme",
        "text": "acme",
        "name": "leads",
        "url": "https://news.example/payments",
        "phrase": "fraud",
        "field": value["field"],
        "value": value["id"],
    }
    for path, operation in ((x, y["get"]) for x, y in document["paths"].items() if "get" in y):
        own = {x["name"]: asked[x["name"]] for x in operation["parameters"] if x["name"] in asked}
        own |= {"by": "sector"} if path.endswith("breakdown") else {}
        own |= {"entity": entity["id"]} if path.startswith("/api/entity") else {}
        own |= {"id": letter["id"]} if path == "/api/dead-letters/message" else {}
        own |= {"stream": "pages", "key": asked["url"]} if path == "/api/record" else {}
        status, answer = call(live, path.removeprefix("/api/"), **own)
        assert status == 200, answer
        schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
        jsonschema.validate(answer, schema | {"components": document["components"]})
        assert f"GET {path}" in call(live, "docs")[1]


def test_the_api_projects_onto_the_profiles(live):
    items = ["country=DE", "topics=payments", "topics=fraud-prevention", "buyer"]
    source = [{"user": n, "items": items if n % 3 else items[1:2]} for n in range(60)]
    asked = {"source": source, "destination": "@profiles", "target": "buyer"}
    probabilities = {
        x["user"]: x["probability"] for x in call(live, "projection/users", asked)[1]["items"]
    }
    assert probabilities["bo"] > 0.8 > 0.2 > probabilities["e"]
    assert "spider" not in probabilities


def test_people_are_joined_exported_and_announced_with_their_consent(live):
    def announced(kind):
        return [x for x in live.events("events.audience") if x["type"] == kind]

    def reads():
        return {x["topic"]: x["reads"] for x in call(live, "pages/demand")[1]["items"]}[TOPICS[0]]

    call(live, "segments", {"name": "Downloads (Q1)", "where": ["interaction=download"]})
    download = {"type": "download", "url": "https://news.example/payments"}
    refusal = {"email": "max@globex.example", "consent": {"marketing": False}}
    live.send("registrations", {"id": "7", "email": "eve@globex.example", "user_id": "u-7"})
    live.send("interactions", download | refusal, download | {"user_id": "u-7"})
    [entered] = wait_for(lambda: announced("segment.entered"))
    assert (entered["user_id"], entered["registrations"]) == ("u-7", ["7"])
    [row] = call(live, "visitors", where="Downloads (Q1)")[1]["items"]
    assert (row["visitor"], row["email"]) == (None, "eve@globex.example")
    assert call(live, "profile", visitor="u-7")[1]["person"] == row["person"] == entered["person"]

    before = reads()
    live.send("page-views", views("shy", TOPICS[0], [0])[0] | {"consent": {"analytics": False}})
    wait_for(lambda: reads() == before + 1)
    assert call(live, "profile", visitor="shy")[0] == 404

    page = {"url": "https://news.example/new", "title": "payments", "published_at": str(NOW)}
    live.send("pages", page | {"text": "Another article on payments."})
    wait_for(lambda: any(x["user_id"] == "u-7" for x in announced("next_page")))
    refuser = call(live, "person", who=refusal["email"])[1]["person"]
    assert refuser not in {x["person"] for x in live.events("events.audience")}


def test_the_api_refuses_mistakes_and_other_sites(live):
    assert call(live, "visitors", limit=1001)[0] == 400
    assert call(live, "visitors", wehre="country=DE")[0] == 400
    assert call(live, "profile", visitor="nobody")[0] == 404
    assert call(live, "visitors", headers={"Host": "other.example"})[0] == 403
    foreign = {"Origin": "http://other.example"}
    assert call(live, "segments", {"name": "x", "where": []}, headers=foreign)[0] == 403


def test_a_forgotten_person_is_gone_everywhere_and_a_replay_does_not_bring_them_back(live):
    label = live.home.taxonomy("intent").labels[0].id
    said = [{"key": "form-ada-q"}, {"text": MESSAGE}, {"text": "Send me the agenda"}]
    live.send("labels", *({"task": "intent", "label": label} | x for x in said))
    (workspace := live.home.training_folder("intent")).mkdir(parents=True)
    example_store.save(
        workspace, [Example(MESSAGE, (label,)), Example("Send me the agenda", (label,))]
    )
    live.settle()

    done = live.run("forget", "Ada-Q@acme.example")
    assert "profiles: 1, registrations: 1, training examples: 1" in done.stderr
    [kept] = workspace.glob("examples-*")
    assert [x["text"] for x in json.loads(gzip.decompress(kept.read_bytes()))["examples"]] == [
        "Send me the agenda"
    ]
    assert sum("deleted" in x for x in live.events("training-examples")) == 2
    assert call(live, "profile", visitor="ada-q")[0] == 404
    assert not any(b"ada-q" in x.read_bytes() for x in live.path.glob("audience/*/store.db"))

    live.run("export", "page-views", "--out", live.path / "views.csv")
    exported = (live.path / "views.csv").read_text()
    assert ",bo," in exported and "ada-q" not in exported

    outputs = "profiles", "page-views.enriched", "registrations.enriched"
    before = [len(live.events(x)) for x in outputs]
    live.send("page-views", *views("ada-q", TOPICS[1], range(9)))
    live.send("registrations", form("ada-q", message=MESSAGE), form("ada-q", id="another"))
    live.settle()
    assert [len(live.events(x)) for x in outputs] == before

    (console := live.processes[1]).terminate(), console.wait()
    shutil.rmtree(live.path / "audience")
    rebuilt = json_lines(live.run("segments", "export", "country=DE").stdout)
    assert sorted(x["visitor"] for x in rebuilt) == ["bo", "cy", "di"]
    assert len(live.events("events.surges")) == 1


def test_forget_says_so_when_no_worker_runs(tagwell):
    done = tagwell("forget", "someone", "--wait", "0.2", check=False)
    assert (done.returncode, "The request is stored" in done.stderr) == (1, True)
