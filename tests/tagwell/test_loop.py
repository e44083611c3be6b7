"""The whole loop under `tagwell up`, with a real broker, real models and a real Prometheus."""

import json
import subprocess
from itertools import count

import pytest

from tagwell.services import run_log
from tagwell.writers.taxonomies import write_taxonomy
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tests.prometheus import RULES, prometheus
from tests.stack import ROOT, Stack, distinct, json_lines, wait_for
from tests.subjects import articles

DESKS = {"solar": "north", "football": "south", "baking": "west"}
"""No model could guess these from their names."""
WALL = "We use cookies. Accept them to go on."


@pytest.fixture
def stack(needs, broker, tmp_path):
    needs("prometheus")
    settings = {
        "tasks": {"desk": {"stream": "pages", "taxonomy": "desks.yaml"}},
        "refresh": {
            "schedule": "*/10 * * * * *",
            "method": "fast",
            "fewest_labels": 75,
            "on_drift": False,
        },
    }
    with Stack(tmp_path / "home", broker, **settings) as stack:
        write_taxonomy(stack.path / "desks.yaml", Taxonomy([Label(x, x) for x in DESKS.values()]))
        with prometheus(tmp_path / "prometheus", stack.ports["console"]) as stack.query:
            up = stack.start("up")
            yield stack
            up.terminate()
            up.wait()


def labels(rows):
    return [{"task": "desk", "text": x["text"], "label": desk_of(x["id"])} for x in rows]


def desk_of(name):
    return DESKS[name.rpartition("/")[2].partition("-")[0]]


def tags(stack):
    """Each page's last tag, having checked that folding events.topics gives its labels."""
    stack.settle()
    latest = {event["key"]: event for event in stack.events("pages.enriched")}
    found = {key: x["tags"]["desk"] for key, x in latest.items() if not x.get("deleted")}
    held = set()
    for event in distinct(stack.events("events.topics")):
        change = held.add if event["change"] == "gained" else held.remove
        change((event["key"], event["label"]["id"]))
    assert held == {(key, label["id"]) for key, tag in found.items() for label in tag["labels"]}
    return found


def test_labels_are_learnt_swept_and_rolled_back_and_a_wall_raises_an_alert(stack):
    texts = {f"https://a.example/{x['id']}": x["text"] for x in articles(*DESKS, each=30)}
    urls, edits = sorted(texts, key=lambda url: url[::-1]), count()
    stack.send("pages", *({"url": url, "text": f"{texts[url]} ({url})"} for url in urls))
    untrained = tags(stack)

    def is_swept(model):
        """Meanwhile pages are updated, deleted and brought back."""
        url, gone = urls[(n := next(edits)) % 9], {"deleted": True}
        stack.send("pages", {"url": url, **(gone if n % 2 else {"text": f"{texts[url]} {n}"})})
        latest = {event["key"]: event for event in stack.events("pages.enriched")}
        return {x["tags"]["desk"]["model"] for x in latest.values() if "tags" in x} == {model}

    def runs():
        return run_log.read(stack.home)

    wait_for(runs, what="the first scheduled run")
    stack.send("labels", *labels(articles(*DESKS, each=25, skip=30)))
    wait_for(lambda: is_swept("desk@2"), 240, "training and its sweep")
    trained = tags(stack)
    right = [[x["id"] for x in tag["labels"]] == [desk_of(url)] for url, tag in trained.items()]
    assert sum(right) > 0.9 * len(right)

    stack.run("models", "rollback", "desk")
    wait_for(lambda: is_swept("desk@1"), what="the rollback's sweep")
    restored = tags(stack)
    assert [restored[url] for url in urls[9:]] == [untrained[url] for url in urls[9:]]
    wait_for(lambda: "since desk@2" in runs()[-1].reason, what="a run that respects the rollback")

    assert "would change label" in stack.run("models", "promote", "desk@2").stderr
    stack.send("labels", *labels(articles("solar", each=1, skip=55)))
    wait_for(lambda: runs()[-1].model == "desk@3" and is_swept("desk@3"), 240, "a continued model")
    [status] = json_lines(stack.run("status", "--json").stdout)
    done = [(x["decision"], x["outcome"], x["model"]) for x in status["runs"]]
    assert done[0] == ("nothing", "unchanged", "desk@1")
    assert [x for x in done if x[0] != "nothing"] == [
        ("retrain", "promoted", "desk@2"),
        ("continue", "promoted", "desk@3"),
    ]
    assert not stack.events("dead-letters")

    stack.send("pages", *({"url": f"https://a.example/w{n}", "text": WALL} for n in range(200)))
    [event] = wait_for(lambda: stack.events("events.drift"), what="a drift event")
    assert (event["cause"], event["site"]) == ("broken_template", "a.example")
    [alert] = wait_for(lambda: stack.query('ALERTS{alertstate="firing"}'), what="an alert")
    assert alert["metric"]["alertname"] == "TagwellDrift"
    for panel in json.loads((ROOT / "deploy/grafana/tagwell.json").read_text())["panels"]:
        [target] = panel["targets"]
        assert stack.query(target["expr"].replace("$__rate_interval", "5m")), panel["title"]


def test_the_alert_rules_fire_when_they_should(needs):
    needs("promtool")
    subprocess.run(["promtool", "test", "rules", RULES.with_suffix(".test.yml")], check=True)
