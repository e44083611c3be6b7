"""The console in Chromium, on a whole running Tagwell."""

import json
import os
import re
import shutil

import pytest
from playwright.sync_api import expect

from tagwell_streams.events import DriftEvent, Signal
from tests.browser import Site, loaded, tab
from tests.stack import Stack, listens, wait_for
from tests.streams.fakes import NOW
from tests.trainers import tiny
from tests.trainers.projection.test_projection import people

VIEWS = ("live", "topics", "review", "audiences", "health")
MARKUP = "<img src=x onerror=alert(1)> wrangler"
STORY = """<title>Banks fight card fraud</title>
<script async src="{}/tagwell.js"></script>
<article><h1>Banks fight card fraud</h1><p>Visa and Mastercard say that card fraud has
doubled. Banks now check each online payment for signs of fraud before approving it.</p></article>
<form data-tagwell=newsletter onsubmit="return false"><input name=job_title><input name=country>
<input name=password value=hunter2><button>Join</button></form>"""
expect.set_options(timeout=90_000)


def url_of(stack, role="console"):
    wait_for(lambda: listens(stack.ports[role]))
    return f"http://127.0.0.1:{stack.ports[role]}"


@pytest.fixture(scope="module")
def site():
    with Site() as running:
        yield running


@pytest.fixture(scope="module")
def stack(served, site, tmp_path_factory):
    with Stack(tmp_path_factory.mktemp("up"), collector={"sites": [site.url]}) as stack:
        shutil.copytree(served.path / "models", stack.path / "models", copy_function=os.link)
        stack.start("up")
        stack.url = url_of(stack)
        site.pages["/story"] = STORY.format(url_of(stack, "collector"))
        url_of(stack, "model_server")
        yield stack


@pytest.fixture
def page(browser):
    with tab(browser) as opened:
        opened.on("dialog", lambda x: x.accept() if x.type == "confirm" else pytest.fail(x.message))
        yield opened


def test_with_no_data_every_view_says_what_to_do_and_fits_a_phone(stack, page):
    page.set_viewport_size({"width": 360, "height": 700})
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    for view in VIEWS:
        page.goto("about:blank")
        loaded(page, f"{stack.url}/#{view}")
        assert page.locator(".problem").all_inner_texts() == []
        assert page.locator(".empty").count()
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert all(url.startswith(stack.url) for url in asked)


def test_a_viewed_page_is_fetched_tagged_and_shown_and_its_visitor_exported(stack, site, page):
    page.goto(f"{site.url}/story?utm_source=x")
    page.wait_for_function("() => window.tagwell")
    page.fill("[name=job_title]", "Finance Director")
    page.fill("[name=country]", "Deutschland")
    with page.expect_response("**/v1/i"):
        page.click("button")
    visitor = page.evaluate("tagwell.visitor")

    page.goto(stack.url)
    arrivals = page.locator("tr", has_text="Banks fight card fraud")
    expect(arrivals).to_have_count(2)
    expect(arrivals.filter(has_text="Mastercard")).to_contain_text("Fraud prevention")
    assert "hunter2" not in json.dumps(stack.events("registrations"))

    page.get_by_role("link", name="Audiences").click()
    for field, relation, value in (
        ("seniority", "is at least", "manager"),
        ("topics", "is", "Fraud prevention"),
    ):
        page.get_by_label("Field").select_option(field)
        page.get_by_label("Relation").select_option(relation)
        page.get_by_label("Value").fill(value)
        page.keyboard.press("Enter")
        expect(page.get_by_label("Value")).to_have_value("")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    _, row = download.value.path().read_text().splitlines()
    assert row.startswith(visitor) and ",DE," in row


def test_a_correction_in_review_changes_the_next_event_and_can_be_undone(stack, page):
    def latest(key):
        stack.settle()
        return stack.events("registrations.enriched", key)[-1]["tags"]["job_title"]

    forms = [{"id": f"r{n}", "job_title": MARKUP} for n in range(3)] + [
        {"id": "other", "job_title": "Blorp"}
    ]
    stack.send("registrations", *forms)
    address = f"{stack.url}/api/unsure?task=job_title"
    wait_for(lambda: "Blorp" in page.request.get(address).text())
    loaded(page, f"{stack.url}/#review/job_title")
    expect(page.locator("tbody tr").first).to_contain_text(f"{MARKUP}3")

    page.keyboard.press("2")
    expect(page.get_by_role("status")).to_contain_text("on 3 records")
    stack.settle()
    stack.send("registrations", {"id": "next", "job_title": MARKUP})
    assert [latest(x)["decision"] for x in ("r0", "next")] == ["corrected"] * 2
    assert stack.events("training-examples")[-1]["text"] == MARKUP

    page.keyboard.press("u")
    expect(page.get_by_role("status")).to_contain_text("Withdrew 1")
    assert latest("next")["decision"] != "corrected"

    page.get_by_role("button", name="Select all").click()
    page.keyboard.press("e")
    page.keyboard.type("marketing\n")
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert [latest(x)["labels"][0]["id"] for x in ("r0", "other")] == ["marketing"] * 2


def test_audits_in_review_give_the_live_precision(stack, page):
    def decisions():
        stack.settle()
        events = (stack.events("registrations.enriched", f"a{n}")[-1] for n in range(4))
        return [event["tags"]["attendee_type"]["decision"] for event in events]

    forms = [{"id": f"a{n}", "attendee_type": "Speaker"} for n in range(4)]
    forms += [{"id": f"u{n}", "attendee_type": "n/a" + "!" * n} for n in range(6)]
    stack.send("registrations", *forms)
    stack.settle()
    address = f"{stack.url}/api/unsure?task=attendee_type"
    wait_for(lambda: page.request.get(address).json()["total"] == 6)
    loaded(page, f"{stack.url}/#review/attendee_type")
    expect(page.locator("tbody tr")).to_have_count(7)
    expect(page.locator("tbody tr").nth(5)).to_contain_text("auditSpeaker")

    page.get_by_role("button", name="Audit only").click()
    expect(page.locator("tbody tr")).to_have_count(4)
    page.keyboard.press("Enter")
    expect(page.get_by_text("Live precision 100% (95% interval: 21% to 100%)")).to_be_visible()
    assert decisions().count("corrected") == 1
    page.keyboard.press("0")
    expect(page.get_by_text("Live precision 50%")).to_be_visible()
    assert decisions().count("corrected") == 4
    assert "0.50 (0.09 to 0.91) of 2" in stack.run("status").stdout

    page.keyboard.press("u")
    expect(page.get_by_text("Live precision 100%")).to_be_visible()
    assert decisions().count("corrected") == 1


def test_a_topic_is_renamed_and_rolled_back_and_a_dead_letter_replayed(stack, page):
    stack.send(
        "pages", {"url": "https://a.example/", "title": MARKUP, "text": "x"}, {"url": "nowhere"}
    )
    stack.send("labels", {"task": "topics", "key": "https://a.example/", "label": "payments"})
    wait_for(
        lambda: (
            "a.example" in page.request.get(f"{stack.url}/api/pages/search?topic=payments").text()
        )
    )
    loaded(page, f"{stack.url}/#topics")
    page.get_by_role("button", name="Payments", exact=True).click()
    expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
    page.get_by_label("New name").fill("--Paying")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="--Paying")).to_be_visible()

    page.get_by_role("link", name="Health").click()
    page.get_by_role("button", name="Roll back").click()
    expect(page.get_by_role("status")).to_contain_text("topics@1 is live")
    assert stack.home.taxonomy("topics")["payments"].name == "Payments"
    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_role("status")).to_contain_text("Replayed 1")


def test_health_shows_drift_and_a_trained_models_curve_and_promotes_a_version(stack, page):
    signal, wall = Signal("alike", 0, 0.9), "https://a.example/wall"
    drift = DriftEvent(
        "1",
        NOW,
        "topics",
        "a.example",
        "topics@1",
        "broken_template",
        "A wall?",
        50,
        (signal,),
        (wall,),
    )
    stack.on_log(lambda log: log.append([drift.to("events.drift", "topics")]))
    rows = "".join(
        json.dumps({"text": x.text, "label": x.labels[0]}) + "\n" for x in tiny.examples(each=12)
    )
    stack.run("train", "asks", "-", "--method", "fast", input=rows)

    loaded(page, f"{stack.url}/#health")
    page.get_by_text("A wall?").click()
    expect(page.get_by_role("link", name=wall)).to_be_visible()
    page.get_by_role("button", name="Curve").click()
    expect(page.get_by_role("dialog").locator("polyline")).to_have_attribute(
        "points", re.compile(" ")
    )
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Promote…").click()
    expect(page.get_by_role("dialog")).to_contain_text("would change label")
    page.get_by_role("button", name="Promote", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("topics@2 is live")


def test_a_projection_runs_on_uploaded_panels(stack, page):
    loaded(page, f"{stack.url}/#audiences")
    for seed, (side, own) in enumerate(
        (("Source", ["fan", "x"]), ("Destination", ["item:1", "item:2"]))
    ):
        lines = (f"{n};{'|'.join(items)}" for n, items in enumerate(people(seed, 200, own)[0]))
        content = "\n".join(["user;items", *lines]).encode()
        page.get_by_label(side).set_input_files(
            {"name": "panel.csv", "mimeType": "text/csv", "buffer": content}
        )
    page.get_by_label("Target").fill("fan")
    page.keyboard.press("Enter")
    expect(
        page.locator("section", has_text="Projected size").locator("tbody tr").first
    ).to_contain_text("item:1")


def test_another_site_can_neither_read_nor_change_anything(stack, site, page):
    site.pages["/"] = "Another site"
    page.goto(site.url)
    attempt = """async (url) => {
        const body = JSON.stringify({name: "planted", where: []});
        await fetch(`${url}/api/segments`, {method: "POST", body, mode: "no-cors"}).catch(() => {});
        return fetch(`${url}/api/visitors`).then(() => "read", () => "refused");
    }"""
    assert page.evaluate(attempt, stack.url) == "refused"
    assert not stack.home.segments_file.exists()


def test_with_a_token_it_asks_for_a_login(home, page):
    with Stack(home) as stack:
        stack.start("console", TAGWELL_TOKEN="sesame")
        page.goto(url := url_of(stack))
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text("not the token")
        forged = {"Cookie": f"tagwell=9999999999.{'0' * 64}"}
        for path in ("api/visitors", "metrics", "static/../api/visitors"):
            assert page.request.get(f"{url}/{path}", headers=forged).status == 401
        page.get_by_label("Token").fill("sesame")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Nothing has arrived yet")).to_be_visible()
