"""What both runtimes promise, with a real worker, real models and a real broker."""

import asyncio
import base64
import json
import shutil
from datetime import UTC, datetime, timedelta

import jsonschema
import pytest

from tagwell_streams.intake.inputs import MAX_BYTES, SEGMENT
from tagwell_streams.log import Output
from tagwell_streams.topics import PUBLIC, TOPICS
from tests.stack import ROOT, Stack, distinct, json_lines, wait_for

SOLAR = (
    "Solar panels now cover the roofs of most new warehouses in Spain. Developers in Madrid say "
    "that photovoltaic modules and inverters pay for themselves in six years, and that large "
    "solar farms are being built across the south to sell power to the grid."
)
RANSOM = (
    "A ransomware gang encrypted the servers of a firm in London and demanded payment. The malware "
    "spread through a phishing message, and the attackers threatened to leak the stolen files "
    "unless the ransom was paid within a week."
)
PAYMENTS = "Card payment processing and checkout for online merchants in Germany."
FREIGHT = "We run a fleet of trucks and forward freight and parcels across Europe."


@pytest.fixture(scope="module")
def stack(runtime, served, tmp_path_factory):
    streams = {"page_wait_seconds": 8, "registration_fields": ["company_size"]}
    path = tmp_path_factory.mktemp("contract")
    with Stack(path, runtime, model_server_url=served.url, streams=streams) as stack:
        stack.start("worker")
        stack.send("companies", {"id": "first", "name": "First"})
        stack.settle()
        yield stack


def labels(event, task):
    return [label["id"] for label in event["tags"][task]["labels"]]


def texts_inferred(served):
    return served.metric(served.ports["model_server"], "tagwell_model_texts_total")


def test_a_page_leaves_with_its_main_text_topics_and_entities(stack):
    html = (
        "<html><head><title>Rooftop solar takes off</title></head><body>"
        f"<nav><a href='/'>Subscribe today</a></nav><article><p>{SOLAR}</p></article></body></html>"
    )
    stack.send("pages", {"url": "https://news.example/solar?utm_source=x#top", "html": html})
    stack.settle()

    [page] = stack.events("pages.enriched", "https://news.example/solar")
    assert page["record"]["text"] == SOLAR
    assert page["record"]["title"] == "Rooftop solar takes off"
    assert any("solar" in label for label in labels(page, "topics"))
    [madrid] = [entity for entity in page["entities"] if entity["name"] == "Madrid"]
    [mention] = madrid["mentions"]
    assert page["record"][mention["field"]][mention["start"] : mention["end"]] == "Madrid"


def test_only_a_change_to_the_models_input_is_inferred(stack, served):
    company = {"id": "acme", "name": "Acme Pay", "description": PAYMENTS, "staff": 10}
    stack.send("companies", company)
    stack.settle()
    before = texts_inferred(served)

    stack.send("companies", company, company | {"staff": 11})
    stack.settle()
    assert texts_inferred(served) == before
    stack.send("companies", company | {"description": FREIGHT})
    stack.settle()
    assert texts_inferred(served) > before

    events = stack.events("companies.enriched", "acme")
    assert [(e["rev"], e["inferred"]) for e in events] == [(1, True), (2, False), (3, True)]
    assert labels(events[0], "sector") == labels(events[1], "sector") == ["payments"]
    assert labels(events[2], "sector") != ["payments"]


def test_a_change_and_its_undoing_are_three_events(stack):
    a = {"id": "aba", "name": "Aba", "description": PAYMENTS}
    stack.send("companies", a, a | {"description": FREIGHT}, a)
    stack.settle()

    events = stack.events("companies.enriched", "aba")
    assert [event["record"]["description"] for event in events] == [PAYMENTS, FREIGHT, PAYMENTS]
    assert len({event["id"] for event in events}) == 3
    changes = [e for e in stack.events("events.topics", "aba") if e["label"]["id"] == "payments"]
    assert [change["change"] for change in changes] == ["gained", "lost", "gained"]


def test_an_older_update_replaces_neither_a_newer_one_nor_a_delete(stack):
    def version(name, day, **more):
        return {"id": "late", "name": name, "updated_at": f"2026-03-0{day}T00:00:00Z", **more}

    deleted = version("", 4, deleted=True)
    stack.send("companies", version("Two", 2), version("One", 1), deleted, version("Three", 3))
    stack.settle()

    first, last = stack.events("companies.enriched", "late")
    assert first["record"]["name"] == "Two"
    assert last == {"key": "late", "deleted": True}


def test_a_tombstone_beats_a_time_in_the_future_and_a_re_creation_follows_it(stack):
    ahead = (datetime.now(UTC) + timedelta(hours=2)).isoformat()
    rows = {"id": "ahead", "name": "One", "updated_at": ahead}, None, {"id": "ahead", "name": "Two"}
    stack.send("companies", *rows, key="ahead")
    stack.settle()
    events = stack.events("companies.enriched", "ahead")
    assert [event.get("record", {}).get("name") for event in events] == ["One", None, "Two"]


def test_a_company_from_segment_needs_no_name(stack):
    rows = {"id": "group", "plan": "free"}, {"id": "group", "staff": 3}
    outputs = [Output("companies", SEGMENT, json.dumps(row).encode()) for row in rows]
    stack.on_log(lambda log: log.append(outputs))
    stack.settle()
    assert stack.events("companies.enriched", "group")[-1]["record"] == rows[0] | rows[1]
    assert stack.run("segments", "count", "country=AQ").stdout.strip() == "0"


def test_hostile_html_is_refused_and_the_view_that_carries_it_counts(stack):
    url = "https://news.example/hostile"
    page = {"url": url, "html": "<p " + " ".join(f"a{n}=1" for n in range(450_000)) + ">"}
    stack.send("pages", page, page, page)
    stack.send("page-views", page | {"visitor": "v", "id": "hostile"})
    stack.settle()
    assert sum("450,000 attributes" in x["cause"] for x in stack.events("dead-letters")) == 3
    assert wait_for(lambda: stack.events("page-views.enriched", "hostile"))[0]["page"] is None


def test_a_tombstone_publishes_what_the_page_loses(stack):
    url = "https://news.example/ransom"
    stack.send("pages", {"url": url, "text": RANSOM}, None, key=url + "?utm_medium=mail")
    stack.settle()

    page, tombstone = stack.events("pages.enriched", url)
    assert tombstone["deleted"]
    for stream, field, had in [
        ("events.topics", "label", labels(page, "topics")),
        ("events.entities", "entity", [entity["id"] for entity in page["entities"]]),
    ]:
        changes = [(event["change"], event[field]["id"]) for event in stack.events(stream, url)]
        assert had
        assert changes == [(change, one) for change in ("gained", "lost") for one in had]


def test_a_registration_is_mapped_once_and_keeps_its_personal_fields_out(stack):
    form = {
        "id": "r1",
        "job_title": "VP Marketing",
        "country": "Deutschland",
        "company": "Acme Widgets Ltd.",
        "company_size": "50-200",
        "name": "Ada Private",
        "email": "ada@example.com",
    }
    stack.send("registrations", form, form)
    stack.settle()

    [event] = stack.events("registrations.enriched", "r1")
    assert labels(event, "country") == ["DE"]
    assert labels(event, "job_title") == ["marketing"]
    assert labels(event, "seniority") == ["vp"]
    assert [entity["type"] for entity in event["entities"]] == ["ORG"]
    assert event["record"]["company_size"] == "50-200"
    assert "Private" not in json.dumps(event) + stack.logs()
    assert "ada@" not in json.dumps(event) + stack.logs()


def test_views_wait_for_their_page_and_count_once(stack):
    url = "https://news.example/awaited"
    view = {"url": url + "?utm_campaign=a", "visitor": "v", "id": "view-1"}
    stack.send("page-views", view, view, {"url": "https://news.example/never", "visitor": 7})
    stack.settle()
    stack.send("pages", {"url": url, "text": SOLAR})
    stack.send("page-views", view)

    def unknown():
        return [e for e in stack.events("page-views.enriched") if e["record"]["visitor"] == "7"]

    assert wait_for(unknown, 60)[0]["page"] is None
    [joined] = stack.events("page-views.enriched", "view-1")
    assert joined["page"]["tags"] == stack.events("pages.enriched", url)[0]["tags"]


def test_a_hash_route_is_a_page_and_an_unknown_one_is_viewed_as_its_document(stack):
    document = "https://app.example/"
    known, unknown = f"{document}#/security", f"{document}#/other"
    stack.send("pages", {"url": document, "text": SOLAR}, {"url": known, "text": RANSOM})
    stack.settle()
    stack.send("page-views", *({"url": url, "visitor": "v", "id": url} for url in (known, unknown)))
    wait_for(lambda: stack.events("page-views.enriched", unknown), 60)
    for url, key in {known: known, unknown: document}.items():
        [view] = stack.events("page-views.enriched", url)
        assert (view["record"]["url"], view["page"]["key"]) == (url, key)


def test_a_views_content_fills_in_an_unknown_page_and_never_overrides_one(stack):
    known, unknown = "https://news.example/known", "https://news.example/unknown"
    stack.send("pages", {"url": known, "text": SOLAR})
    stack.settle()
    carrying = {"visitor": "v", "html": f"<p>{RANSOM}</p>"}
    views = [carrying | {"url": url, "id": url} for url in (known, unknown)]
    stack.send("page-views", *views)
    stack.settle()
    stack.send("pages", {"url": unknown, "text": SOLAR, "updated_at": "2020-01-01"})
    stack.settle()

    def texts(url):
        return [event["record"]["text"] for event in stack.events("pages.enriched", url)]

    assert texts(known) == [SOLAR]
    assert texts(unknown) == [RANSOM, SOLAR]
    assert stack.events("page-views.enriched", unknown)[0]["page"]["rev"] == 1


def test_corrections_win_in_order_and_need_no_model(stack, served):
    keys = [f"wizard-{n}" for n in range(12)]
    stack.send("registrations", *({"id": key, "job_title": "Pipeline Wizard"} for key in keys))
    stack.settle()
    before = texts_inferred(served)

    def tags():
        latest = {event["key"]: event for event in stack.events("registrations.enriched")}
        return [latest[key]["tags"]["job_title"] for key in keys]

    def corrected():
        return [
            tag["labels"][0]["id"] if tag["decision"] == "corrected" else None for tag in tags()
        ]

    from_model = tags()
    own, text = (
        {"task": "job_title", "key": keys[0]},
        {"task": "job_title", "text": "pipeline  WIZARD"},
    )
    stack.send("labels", own | {"label": "marketing"}, text | {"label": "Sales"})
    stack.settle()
    assert corrected() == ["marketing"] + ["sales"] * 11
    stack.send("labels", own | {"label": None})
    stack.settle()
    assert corrected() == ["sales"] * 12
    stack.send("labels", text | {"label": None})
    stack.settle()
    assert tags() == from_model
    assert texts_inferred(served) == before
    examples = [(e["text"], e["labels"]) for e in stack.events("training-examples")]
    assert ("Pipeline Wizard", ["marketing"]) in examples
    assert ("pipeline WIZARD", ["sales"]) in examples


def test_bad_input_becomes_a_dead_letter_and_the_stream_goes_on(stack):
    causes = {
        b'{"id": "cut off': "not valid JSON",
        b"\xff\xfe": "not valid JSON",
        b'{"id": "x", "name": 5}': "`$.name`",
        b'{"name": "No id"}': "missing required field `id`",
        b'{"id": "x", "name": "X", "updated_at": "2999-01-01"}': "in the future",
        b'{"id": "x", "name": "%s"}' % (b"x" * MAX_BYTES): "too large",
    }
    stack.send("companies", *causes, {"id": "after", "name": "After"})
    stack.settle()

    letters = {base64.b64decode(e["value"]): e for e in stack.events("dead-letters")}
    for value, cause in causes.items():
        assert cause in letters[value]["cause"]
        assert letters[value]["origin"]["topic"] == stack.prefix + "companies"
    assert len(stack.events("companies.enriched", "after")) == 1


def test_five_megabytes_of_html_are_read(stack):
    script = "<script>" + "var é = 1;\n" * 480_000 + "</script>"
    html = f"<html><head>{script}</head><body><article><p>{SOLAR}</p></article></body></html>"
    stack.send("pages", {"url": "https://news.example/heavy", "html": html})
    stack.settle()
    assert (
        stack.events("pages.enriched", "https://news.example/heavy")[0]["record"]["text"] == SOLAR
    )


def test_a_replayed_dead_letter_is_tried_again_and_listed_once(stack):
    stack.send("labels", {"task": "sector", "text": "x", "label": "no such sector"})
    stack.settle()

    def listed():
        return json_lines(stack.run("dead-letters", "list", "--stream", "labels", "--json").stdout)

    [first] = listed()
    stack.run("dead-letters", "replay", first["id"])
    stack.settle()
    [second] = listed()
    assert second["id"] != first["id"]
    assert second | {"id": first["id"]} == first


def test_send_tail_and_status_work_on_a_spreadsheets_file(stack, tmp_path):
    file = tmp_path / "companies.csv"
    file.write_text(
        "Companies\n\nID;Name;Tags;Deleted\n007;Bond Cargo;freight, ships;FALSE\n8;;;\n"
    )
    assert "line 5: missing field" in stack.run("send", "companies", file).stderr
    stack.settle()

    [event] = json_lines(stack.run("tail", "companies.enriched", "-n", "1").stdout)
    assert event["record"] == {"id": "007", "name": "Bond Cargo", "tags": ["freight", "ships"]}
    status = json.loads(stack.run("status", "--json").stdout)
    assert status["model_server"]["up"]
    assert status["streams"]["companies"]["waiting"] == 0
    assert status["streams"]["companies.enriched"]["written"] > 0
    assert status["dead_letters"] > 0


def test_the_worker_reports_its_metrics(stack):
    row = {"id": "measured", "name": "Measured", "description": PAYMENTS}
    stack.send("companies", row, row, b"{")
    stack.settle()

    for name, matching in [
        ("tagwell_events_in_total", {"stream": "companies"}),
        ("tagwell_events_out_total", {"stream": "companies.enriched"}),
        ("tagwell_inferences_total", {"task": "sector", "outcome": "run"}),
        ("tagwell_inferences_total", {"task": "sector", "outcome": "skipped"}),
        ("tagwell_decisions_total", {"task": "sector", "decision": "accepted"}),
        ("tagwell_dead_letters_total", {"stream": "companies"}),
        ("tagwell_latency_seconds_count", {"stream": "internal.companies"}),
        ("tagwell_batch_size_count", {"stream": "internal.companies"}),
    ]:
        assert stack.metric(stack.ports["worker"], name, **matching) > 0, name


def test_every_event_matches_its_published_schema(stack):
    url = "https://news.example/schema"
    stack.send("pages", {"url": url, "text": SOLAR}, b"[]")
    stack.send("page-views", {"url": url, "visitor": "v"})
    stack.send("interactions", {"type": "download", "url": url, "user_id": "u-1"})
    stack.send("registrations", {"country": "France"})
    stack.send("labels", {"task": "topics", "key": url, "labels": []})
    stack.settle()

    # These take weeks of traffic, so their own tests check them.
    rare = "events.drift", "events.surges", "events.audience"
    for stream in (name for name in PUBLIC if TOPICS[name].role == "output" and name not in rare):
        schema = json.loads((ROOT / "docs" / "schemas" / f"{stream}.json").read_text())
        events = distinct(event for event in stack.events(stream) if "deleted" not in event)
        assert events, stream
        validator = jsonschema.Draft202012Validator(schema)
        for event in events:
            assert event["schema"] == TOPICS[stream].schema
            validator.validate(event)


def test_a_re_created_input_topic_reuses_no_key_and_no_id(broker, served, tmp_path):
    inputs = "registrations", "page-views"
    streams = {"page_wait_seconds": 0}
    with Stack(tmp_path, broker, model_server_url=served.url, streams=streams) as stack:

        async def delete_inputs(log):
            await log._admin.delete_topics([stack.prefix + x for x in inputs])
            while stack.prefix + inputs[0] in await log._admin.list_topics():  # noqa: ASYNC110
                await asyncio.sleep(0.2)

        for country in ("Peru", "Japan"):
            stack.send("registrations", {"country": country}, b"{")
            stack.send("page-views", {"url": "https://news.example/a", "visitor": "v"})
            worker = stack.start("worker")
            stack.settle()
            worker.terminate()
            worker.wait()
            stack.on_log(delete_inputs)

        assert [x["rev"] for x in stack.events("registrations.enriched")] == [1, 1]
        for stream in ("registrations.enriched", "page-views.enriched", "dead-letters"):
            assert len({x["id"] for x in stack.events(stream)}) == 2, stream


def test_companies_and_colleagues_claim_and_release_registrants_in_every_partition(stack):
    def accounts():
        events = stack.events("registrations.enriched")
        latest = {event["key"]: event.get("account") for event in events}
        return {latest[row["id"]]["id"] for row in rows}

    rows = [{"id": f"wick{n}", "visitor": f"wick{n}"} for n in range(6)]
    for n, row in enumerate(rows):
        row["email"] = f"p{n}@{'tarnwick.com' if n < 4 else 'gmail.com'}"
        row["company"] = "Tarnwick Marine" if n > 2 else None
    stack.send("registrations", *rows)
    stack.settle()
    wait_for(lambda: accounts() == {"name:tarnwickmarine"})

    stack.send("companies", {"id": "wick", "name": "Tarnwick Marine Ltd", "industry": "Insurance"})
    wait_for(lambda: accounts() == {"company:wick"})
    wait_for(lambda: stack.events("profiles", "wick0")[-1]["account"]["company"] == "wick")
    assert "insurance" in labels(stack.events("companies.enriched", "wick")[-1], "sector")[0]

    # A worker that has lost its files rebuilds them, and releases nobody meanwhile.
    stack.settle()
    published = len(stack.events("registrations.enriched"))
    stack.processes[-1].terminate()
    stack.processes[-1].wait(60)
    [index] = stack.path.rglob("accounts/companies.db")
    shutil.rmtree(stack.path / index.relative_to(stack.path).parts[0])
    rows.append({"id": "wick6", "email": "p6@tarnwick.com"})
    stack.send("registrations", rows[-1])
    stack.start("worker")
    stack.settle()
    assert accounts() == {"company:wick"}
    assert len(stack.events("registrations.enriched")) == published + 1

    stack.send("companies", None, key="wick")
    wait_for(lambda: accounts() == {"name:tarnwickmarine"})
