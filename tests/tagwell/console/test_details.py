"""Finding and opening things in Chromium, with both tokens. Every save takes 400 ms longer."""

import csv
import io
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from tests.browser import MARKUP, loaded, start_console_stack, url_of
from tests.stack import Stack, wait_for

TOKEN = "sesame"
READ_TOKEN = "barley"
COLLEAGUES = 12
GUIDES = [f"https://news.example/guide/{number}" for number in range(12)]
WEATHER = "https://news.example/weather"
REGISTERED_AT = datetime.now(UTC).replace(microsecond=0) - timedelta(days=70)
PEOPLE = [
    {
        "id": f"r{number}",
        "visitor": f"v{number}",
        "Name": f"Ada Quill{number}",
        "work_email": f"ada{number}@acme.example",
        "attendee_type": "Quill's guest",
        "job_title": "Finance Director",
        "at": REGISTERED_AT.isoformat(),
        "country": "Germany",
    }
    for number in range(COLLEAGUES)
]


def view(visitor, url, days_ago):
    at = datetime.now(UTC) - timedelta(days=days_ago)
    return {"visitor": visitor, "url": url, "at": at.isoformat()}


@pytest.fixture(scope="module")
def stack(served, tmp_path_factory):
    """Twelve people of Acme used to read about the weather, and now read guides to payments."""
    settings = {
        "audience": {"contact_fields": ["name", "email", "Attendee Type"]},
        "streams": {"registration_fields": ["Name", "work_email"]},
    }
    with Stack(tmp_path_factory.mktemp("details"), **settings) as stack:
        start_console_stack(stack, served, TAGWELL_TOKEN=TOKEN, TAGWELL_READ_TOKEN=READ_TOKEN)
        stack.url = url_of(stack)
        acme = {"id": "7", "name": "Acme Müller GmbH", "domain": "acme.example"}
        stack.send("companies", acme)
        text = "Visa and Mastercard say that fees for card payments have doubled. This is part {}."
        guides = (
            {"url": x, "title": f"Guide {n}", "text": text.format(n)} for n, x in enumerate(GUIDES)
        )
        stack.send("pages", *guides, {"url": WEATHER, "title": "Rain", "text": "It will rain."})
        stack.settle()
        stack.send(
            "labels",
            *({"task": "topics", "key": url, "label": "payments"} for url in GUIDES),
            {"task": "topics", "key": WEATHER, "labels": []},
            {"task": "sector", "key": "7", "label": "payments"},
        )
        refuser = {"id": "bo", "name": MARKUP, "email": "bo@other.example", "country": "Germany"}
        stack.send("registrations", *PEOPLE, refuser | {"consent": {"marketing": False}})
        visitors = [person["visitor"] for person in PEOPLE]
        stack.send(
            "page-views",
            *(view(visitor, WEATHER, 60) for visitor in visitors),
            *(view("stranger", GUIDES[0], days) for days in range(1, 100, 7)),
            *(
                view(visitor, url, n + 1)
                for visitor in visitors
                for n, url in enumerate(GUIDES[:3])
            ),
        )
        stack.send("interactions", {"type": "download", "visitor": "v1", "url": GUIDES[4]})
        stack.settle()
        yield stack


def api(stack, page, path, **parameters):
    return page.request.get(f"{stack.url}/api/{path}", params=parameters)


def log_in(stack, page, address, token=TOKEN):
    page.request.post(f"{stack.url}/login", data={"token": token})
    # The download is the last event that the read store gets.
    reads = {"who": "v1", "kind": "interactions"}
    wait_for(lambda: api(stack, page, "person/reads", **reads).json().get("total"))
    wait_for(lambda: api(stack, page, "pages/next", visitor="v1").json()["total"])
    loaded(page, f"{stack.url}/#{address}")


def card(page, title):
    return page.locator("section", has=page.get_by_role("heading", name=title, exact=True))


def search(page, text):
    page.get_by_role("searchbox").fill(text)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(text)
    loaded(page)


def follow(page, within, name):
    """Click a link, and wait for the view of that name."""
    within.get_by_role("link", name=name, exact=True).first.click()
    expect(page.locator("h1")).to_have_text(name)
    loaded(page)
    assert page.locator(".problem").all_inner_texts() == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def add_condition(page, field, value):
    page.get_by_label("Field").select_option(field)
    page.get_by_label("Value").fill(value)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Value")).to_have_value("")


def test_one_search_finds_every_kind_and_says_when_nothing_is_close(stack, page):
    log_in(stack, page, "live")
    search(page, "acme")
    expect(card(page, "People")).to_contain_text("1–8 of 12 people")
    expect(card(page, "Accounts")).to_contain_text("Acme Müller GmbH12")
    search(page, "muller")
    follow(page, card(page, "Companies"), "Acme Müller GmbH")
    search(page, "finance dir")
    follow(page, card(page, "Form values"), "Finance Director")
    expect(card(page, "Registrations")).to_contain_text("12 registrations")
    shown_at = card(page, "Registrations").locator("time").first.get_attribute("datetime")
    assert datetime.fromisoformat(shown_at) == REGISTERED_AT
    page.get_by_role("link", name="r0", exact=True).click()
    page.get_by_role("link", name="Open this person").click()
    expect(page.locator("h1")).to_have_text("Ada Quill0")
    search(page, "Gebühren für Kartenzahlungen")
    expect(card(page, "Pages close in meaning")).to_contain_text("Guide")
    expect(card(page, "Pages close in meaning")).not_to_contain_text("Rain")
    search(page, f"{WEATHER}?utm_source=x")
    follow(page, card(page, "Pages"), "Rain")
    search(page, "medieval harpsichord tuning")
    expect(page.locator("main")).to_contain_text("Nothing matches this")
    expect(page.locator("main table")).to_have_count(0)


def test_names_lead_from_a_surge_to_a_reader_and_back_on_a_phone(stack, page):
    page.set_viewport_size({"width": 360, "height": 700})
    log_in(stack, page, "audiences")
    follow(page, card(page, "Surges"), "Acme Müller GmbH")
    expect(card(page, "Surges")).to_contain_text("by 12 people")
    expect(card(page, "Surges")).to_contain_text("Guide 0")
    expect(card(page, "Trend")).to_contain_text("Reads49")
    people = card(page, "People")
    expect(people.locator("tbody tr").first).to_contain_text("Guide 4")
    people.get_by_role("button", name="Next").click()
    expect(people).to_contain_text("11–12 of 12 people")
    follow(page, people, people.get_by_role("link").first.inner_text())
    page.go_back()
    page.reload()
    expect(people).to_contain_text("11–12 of 12 people")

    follow(page, card(page, "Topics"), "Payments")
    expect(card(page, "Over time")).to_contain_text("Reads52")
    page.get_by_label("Period").select_option("1 year")
    page.reload()
    expect(page.locator(".chart .week")).to_have_count(26 + 52)
    expect(card(page, "Pages")).to_contain_text("1–10 of 12 pages")
    expect(card(page, "Readers")).to_contain_text("of 13 people")
    parent = page.locator(".heading small")
    follow(page, parent, parent.get_by_role("link").last.text_content())
    follow(page, card(page, "Topics below it"), "Payments")
    follow(page, card(page, "Entities in its newest pages"), "Mastercard")
    readers = card(page, "Readers")
    follow(page, readers, readers.get_by_role("link", name="Ada Quill").first.inner_text())


def test_a_segment_is_named_freely_edited_exported_and_projected(stack, page):
    name = f"Q3 / 50% & more? #1 {MARKUP}"
    log_in(stack, page, "audiences")
    add_condition(page, "country", "Germany")
    page.reload()
    page.get_by_label("Name of this segment").fill("draft")
    page.get_by_role("button", name="Save").dblclick()
    expect(page.locator("h1")).to_have_text("draft")
    for task, label in (
        ("seniority", "Director or head"),
        ("country", "Germany"),
        ("sector", "Payments"),
    ):
        expect(card(page, f"By {task}").locator("tbody tr")).to_have_text([f"{label}12 100%"])

    add_condition(page, "interaction", "download")
    expect(card(page, "People").locator(".total")).to_have_text("1 person")
    page.reload()
    expect(page.get_by_text("Not saved", exact=True)).to_be_visible()
    page.get_by_label("Name of this segment").fill(name)
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(name)
    [saved] = api(stack, page, "segments").json()["items"]
    assert (saved["name"], saved["where"]) == (name, ["country=DE", "interaction=download"])

    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert download.value.suggested_filename.startswith("Q3 _ 50% & more_ #1")

    page.get_by_role("button", name="Project").click()
    expect(page.locator(".problem")).to_contain_text("The target has 1 of the source's 14 users")
    page.get_by_role("button", name="interaction is download ×").click()
    expect(card(page, "People").locator(".total")).to_have_text("1–10 of 12 people")
    with page.expect_download() as download:
        page.get_by_role("button", name="Export for a mailing").click()
    expect(page.get_by_role("status")).to_contain_text("12 addresses")
    assert download.value.suggested_filename == "mailing_list.csv"
    rows = list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert {(x["email"], x["name"]) for x in rows} == {(x["work_email"], x["Name"]) for x in PEOPLE}
    assert {x["tagwell_country"] for x in rows} == {"Germany"}

    page.get_by_role("button", name="Delete…").click()
    page.get_by_role("button", name="Delete", exact=True).click()
    expect(card(page, "Saved segments")).to_contain_text("None yet")


def test_a_mailing_with_no_address_says_so(stack, page):
    log_in(stack, page, "segment?where=country!%3DDE")
    page.get_by_role("button", name="Export for a mailing").click()
    expect(page.get_by_role("status")).to_contain_text("Nothing was exported")


def test_the_read_only_token_learns_no_contact_field_and_erases_nobody(stack, page):
    log_in(stack, page, "live")
    [value] = api(stack, page, "values/search", text="quill3").json()["items"]
    log_in(stack, page, "live", READ_TOKEN)
    page.reload()
    bodies = []
    page.on("requestfinished", lambda request: bodies.append(request.response()))
    for address in (
        "person/v3",
        "live",
        "account/7",
        "topic/payments",
        "segment",
        "record/registrations/r3",
    ):
        page.evaluate("document.querySelector('main').replaceChildren()")
        loaded(page, f"{stack.url}/#{address}")
        assert page.locator(".problem").all_inner_texts() == []
        expect(page.get_by_role("button", name="Erase…")).to_have_count(0)
    assert not [x.url for x in bodies if "Quill" in x.text() or "@acme" in x.text()]

    for text in ("quill3", "ada3@acme.example", "ADA3@acme.example"):
        for path in ("people/search", "values/search"):
            assert api(stack, page, path, text=text).json()["total"] == 0
    for path in ("value", "value/registrations"):
        assert api(stack, page, path, field="Name", value=value["id"]).status == 404
    paths = dict.fromkeys(["person", "person/reads", "person/interests"], "who")
    for path, parameter in (paths | {"profile": "visitor", "pages/next": "visitor"}).items():
        known = api(stack, page, path, **{parameter: "ada3@acme.example"})
        unknown = api(stack, page, path, **{parameter: "eve3@acme.example"})
        assert (known.status, known.text().replace("ada", "eve")) == (404, unknown.text())
    assert api(stack, page, "segment/mailing").status == 403
    assert page.request.get(f"{stack.url}/api/dead-letters/message?id=1").status == 403
    for path in ("unsure", "audits", "corrections", "proposals", "proposals/coverage"):
        assert api(stack, page, path, task="attendee_type").status == 403
        assert api(stack, page, path, task="country").ok
    assert page.request.post(f"{stack.url}/api/person/erase", data={"who": "v3"}).status == 403


def test_a_person_opens_and_is_erased_only_after_confirming(stack, page):
    log_in(stack, page, "live")
    search(page, "ada1@acme.example")
    follow(page, card(page, "People"), "Ada Quill1")
    top = page.locator("section").first
    for text in ("ada1@acme.example", "Director", "Acme Müller GmbH", "marketingNot stated"):
        expect(top).to_contain_text(text)
    expect(card(page, "Topics")).to_contain_text("Payments")
    expect(card(page, "Interactions")).to_contain_text("Guide 4download")
    expect(card(page, "Next pages")).to_contain_text("8 pages")

    page.get_by_role("button", name="Erase…").click()
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert api(stack, page, "person", who="v1").ok
    page.get_by_role("button", name="Erase…").click()
    page.get_by_role("button", name="Erase", exact=True).click()
    expect(page.get_by_role("status")).to_contain_text("Erased 1 profile, 1 registration")
    page.reload()
    expect(page.locator("main")).to_contain_text("There is no profile")
    search(page, "quill1")
    assert page.locator("main").get_by_text("Ada Quill1", exact=True).count() == 0
    expect(card(page, "People").locator(".total")).to_have_text("2 people")
