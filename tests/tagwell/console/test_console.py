"""The console in Chromium, on a whole running Tagwell."""

import json
import os
import re

import openpyxl
from playwright.sync_api import expect

from tagwell_streams.dead_letters import dead_letter
from tagwell_streams.events import DriftEvent, Signal
from tagwell_streams.log import Message, Origin
from tests.browser import MARKUP, loaded, url_of
from tests.stack import Stack, wait_for
from tests.streams.fakes import NOW
from tests.subjects import articles
from tests.trainers import tiny
from tests.trainers.projection.test_projection import people

VIEWS = (
    "live",
    "topics",
    "review",
    "history",
    "audiences",
    "segment",
    "search",
    "upload",
    "health",
)
STORY = """<title>Banks fight card fraud</title>
<script async src="{}/tagwell.js"></script>
<article><h1>Banks fight card fraud</h1><p>Visa and Mastercard say that card fraud has
doubled. Banks now check each online payment for signs of fraud before approving it.</p></article>
<form data-tagwell=newsletter onsubmit="return false"><input name=job_title><input name=country>
<input name=password value=hunter2><button>Join</button></form>"""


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
    site.pages["/story"] = STORY.format(url_of(stack, "collector"))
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


def test_a_change_is_previewed_and_a_stale_one_is_refused(stack, page):
    def confirm(verb, *previewed):
        dialog = page.get_by_role("dialog").filter(has=page.get_by_role("listitem"))
        expect(dialog.get_by_role("listitem")).to_contain_text(list(previewed))
        dialog.get_by_role("button", name=verb, exact=True).click()

    stack.send("pages", {"url": "https://a.example/", "title": MARKUP, "text": "x"})
    stack.send("labels", {"task": "topics", "key": "https://a.example/", "label": "payments"})
    search = f"{stack.url}/api/pages/search?topic=payments"
    wait_for(lambda: "a.example" in page.request.get(search).text())
    loaded(page, f"{stack.url}/#topics")
    page.get_by_role("link", name="Payments", exact=True).first.click()
    expect(page.get_by_role("link", name=MARKUP)).to_be_visible()
    page.get_by_role("button", name="Rename…").click()
    page.get_by_label("New name").fill("--Paying")
    page.keyboard.press("Enter")
    confirm("Rename", "renamed from 'Payments' to '--Paying'")
    result = page.get_by_role("status")
    expect(result).to_contain_text("Making the change")
    page.goto(f"{stack.url}/#live")
    page.get_by_label("A headline").fill("begun meanwhile")
    expect(result).to_contain_text("topics@2 is live")
    expect(page.get_by_label("A headline")).to_have_value("begun meanwhile")
    assert not re.search("/|tagwell", result.inner_text())

    page.get_by_role("link", name="Health").click()
    page.get_by_role("button", name="Roll back…").click()
    expect(page.get_by_role("dialog")).to_contain_text("topics@1 goes live in place of topics@2")
    registry = stack.home.registry
    registry.rollback("topics")
    registry.promote("topics", 2)
    confirm("Roll back", "topics@1")
    expect(result).to_contain_text("Nothing was changed")
    assert registry.live("topics").version == 2

    page.get_by_role("button", name="Roll back…").click()
    confirm("Roll back", "topics@1", "to 'Payments'")
    expect(result).to_contain_text("topics@1 is live")
    assert stack.home.taxonomy("topics")["payments"].name == "Payments"


def test_health_follows_dead_letters_and_replays_and_dismisses_them(stack, page):
    loaded(page, f"{stack.url}/#health")
    stack.send("pages", {"url": "nowhere"})
    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_role("status")).to_contain_text("1 of 1 dead letter failed again")
    page.get_by_role("button", name="Dismiss…").click()
    page.get_by_role("button", name="Dismiss", exact=True).click()
    expect(page.get_by_text("None is open")).to_be_visible()

    good = Message(Origin("companies", -1, 10**6), NOW, None, b'{"id": 1, "name": "Replayed"}')
    stack.on_log(lambda log: log.append([dead_letter("companies", good, "an outage")]))
    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_role("status")).to_contain_text("Replayed 1 dead letter.")
    wait_for(lambda: stack.events("companies.enriched", "1"))

    stall = {"stream": "pages", "waiting": 4, "seconds": 31}
    page.route(
        "**/api/stalls?*", lambda route: route.fulfill(json={"items": [stall], "next": None})
    )
    expect(page.get_by_text("A worker is hung or stopped")).to_be_visible()


def test_a_dead_letter_is_edited_until_it_can_be_used(stack, page):
    def replay_with(old, new):
        box = page.get_by_label("Message", exact=True)
        box.fill(box.input_value().replace(old, new))
        page.get_by_role("button", name="Replay with this message").click()

    long_id = 2**63 - 1
    stack.send("registrations", {"id": long_id, "message": "Hi. " * 200, "opt_in": "perhaps"})
    loaded(page, f"{stack.url}/#health")
    page.get_by_role("button", name="Edit…").click()
    replay_with('"perhaps"', "maybe")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was sent: not valid JSON")
    replay_with("maybe", '"maybe"')
    expect(page.get_by_role("status")).to_contain_text("failed again")
    page.get_by_role("button", name="Edit…").click()
    replay_with("maybe", "no")
    expect(page.get_by_role("status")).to_contain_text("Replayed the edited dead letter.")
    expect(page.get_by_text("None is open")).to_be_visible()
    wait_for(lambda: stack.events("registrations.enriched", str(long_id)))


def test_of_two_edits_of_a_dead_letter_at_once_only_one_is_sent(stack, page):
    stack.send("companies", b"{not JSON")
    loaded(page, f"{stack.url}/#health")
    [letter] = wait_for(lambda: page.request.get(f"{stack.url}/api/dead-letters").json()["items"])
    edits = [{"id": letter["id"], "message": f'{{"id": "{x}", "name": "Acme"}}'} for x in "yz"]

    statuses = page.evaluate(
        """edits => Promise.all(edits.map(async (edit) => {
            const request = {method: "POST", body: JSON.stringify(edit)};
            return (await fetch("api/dead-letters/edit", request)).ok;
        }))""",
        edits,
    )

    assert sorted(statuses) == [False, True]
    stack.settle()
    assert sum(bool(stack.events("companies.enriched", key)) for key in "yz") == 1


def test_health_shows_drift_a_failing_destination_and_a_curve_and_promotes(stack, site, page):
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
    delivery = page.get_by_role("row", name="crm webhook")
    expect(delivery).to_contain_text(re.compile("failing.*501"))
    assert site.host not in delivery.inner_text()
    page.get_by_role("button", name="Curve").click()
    expect(page.get_by_role("dialog").locator("polyline")).to_have_attribute(
        "points", re.compile(" ")
    )
    page.keyboard.press("Escape")
    page.get_by_role("button", name="Promote…").click()
    expect(page.get_by_role("dialog")).to_contain_text("would change label")
    page.get_by_role("button", name="Promote", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("topics@2 is live")


def test_discovery_is_started_and_a_proposal_accepted_under_another_name(stack, page):
    rows = enumerate(articles("football", "baking"))
    stack.send("pages", *({"url": f"https://b.example/{n}", "text": x["text"]} for n, x in rows))
    stack.settle()
    loaded(page, f"{stack.url}/#topics")
    page.get_by_role("button", name="Start discovery…").click()
    page.get_by_role("button", name="Start", exact=True).click()
    expect(page.get_by_text("running", exact=True)).to_be_visible()
    expect(page.get_by_text("% have a label").first).to_be_visible(timeout=300_000)

    page.route("**/api/proposals/coverage?*", lambda route: route.fulfill(body="not JSON"))
    page.reload()
    expect(page.get_by_text("could not be read")).to_be_visible()
    expect(page.get_by_role("button", name="Accept…").first).to_be_visible()
    page.unroute("**/api/proposals/coverage?*")

    # Once an existing label is on their pages, the proposals say so.
    keys = (f"https://b.example/{n}" for n in range(len(articles("football", "baking"))))
    stack.send("labels", *({"task": "topics", "key": key, "label": "insurance"} for key in keys))
    stack.settle()
    coverage = f"{stack.url}/api/proposals/coverage"
    wait_for(
        lambda: all(
            x["labelled"] == x["sampled"] for x in page.request.get(coverage).json()["items"]
        )
    )
    page.reload()
    page.get_by_role("button", name="Accept…").first.click()
    expect(page.get_by_role("dialog")).to_contain_text("have one already: Insurance")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("button", name="new topics")).to_have_count(0)

    page.get_by_role("button", name="Rename…").first.click()
    page.get_by_label("New name").fill("Insurance")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("has that name already")
    expect(page.locator("#notice")).to_be_empty()
    page.get_by_label("New name").fill("Pastimes")
    page.keyboard.press("Enter")
    expect(page.get_by_role("listitem").first).to_contain_text("added as 'Pastimes'")
    assert not stack.home.taxonomy("topics").find("Pastimes")
    page.get_by_role("button", name="Accept", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("added as 'Pastimes'", timeout=300_000)
    registry = stack.home.registry
    assert registry.taxonomy(registry.live("topics")).find("Pastimes")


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


def choose_sheet(page, stack, name, text):
    wait_for(lambda: page.request.get(f"{stack.url}/api/status").json()["model_server"]["up"])
    loaded(page, f"{stack.url}/#upload")
    file = {"name": name, "mimeType": "text/csv", "buffer": text.encode()}
    page.get_by_label("Spreadsheet").set_input_files(file)


def test_a_spreadsheet_is_checked_and_comes_back_tagged(stack, page, tmp_path):
    rows = ["Leads of March", "Nr;Was machen Sie?;Land", "1;Finanzdirektorin;Österreich"]
    choose_sheet(page, stack, "Leads.csv", "\n".join([*rows, f"2;{MARKUP};=1+1", "3;a;b;c"]))
    expect(page.get_by_role("row", name="country")).to_contain_text("Österreich · =1+1")
    expect(page.get_by_label("Column for job_title")).to_have_value("")
    page.get_by_label("Column for job_title").select_option(label="Was machen Sie?")
    expect(page.get_by_role("row", name="for job_title")).to_contain_text(MARKUP)
    page.get_by_role("button", name="Tag the file").click()
    expect(page.get_by_text("1 row could not be tagged")).to_be_visible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download Leads-tagged.xlsx").click()
    download.value.save_as(tmp_path / "tagged.xlsx")
    header, *cells = openpyxl.load_workbook(tmp_path / "tagged.xlsx").active.values
    first, second, third = (dict(zip(header, row, strict=True)) for row in cells)
    assert (first["tagwell_job_title_id"], first["tagwell_country"]) == ("finance", "Austria")
    assert (second["Land"], third["Nr"]) == ("=1+1", "3")
    assert "4 cells" in third["tagwell_error"]

    page.get_by_label("Column for country").select_option(label="None")
    expect(page.get_by_role("link", name="Download")).to_have_count(0)


def test_a_spreadsheet_with_no_known_column_offers_its_columns(stack, page):
    choose_sheet(page, stack, "x.csv", "Q1,Q2\nPeru,yes")
    expect(page.locator(".problem")).to_contain_text("The file has none of the expected columns")
    assert "--map" not in page.locator(".problem").inner_text()
    page.get_by_label("Column for country").select_option(label="Q1")
    page.get_by_role("button", name="Tag the file").click()
    expect(page.get_by_role("row", name=re.compile("^country.*100%"))).to_be_visible()


def test_a_spreadsheet_that_was_edited_since_it_was_chosen_is_asked_for(stack, page, tmp_path):
    file = tmp_path / "leads.csv"
    file.write_text("country\nPeru")
    loaded(page, f"{stack.url}/#upload")
    page.get_by_label("Spreadsheet").set_input_files(file)
    expect(page.get_by_role("row", name="country")).to_contain_text("Peru")
    file.write_text("country\nPeru\nChile")
    os.utime(file, (0, 0))
    page.get_by_role("button", name="Tag the file").click()
    expect(page.locator(".problem")).to_contain_text("Choose it again")


def test_a_share_is_not_rounded_to_none_or_all(stack, page):
    page.goto(stack.url)
    shown = "async (shares) => shares.map((await import('/static/dom.js')).percent)"
    assert page.evaluate(shown, [0, 0.001, 0.5, 0.997, 1]) == ["0%", "<1%", "50%", "99%", "100%"]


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
