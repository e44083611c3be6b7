"""Review, the record view and the Try box in Chromium. Every save takes 400 ms longer."""

import re

from playwright.sync_api import expect

from tagwell.readers.taxonomies import read_taxonomy
from tagwell.writers.taxonomies import write_taxonomy
from tagwell_models.taxonomy.tree import Label, Taxonomy
from tests.browser import MARKUP, loaded
from tests.stack import wait_for

JUNK = ["n/a" + "!" * n for n in range(23)]


def open_queue(stack, page, task, values):
    """Send a registration for each value, and open Review once the task's queue has them all."""
    stack.send("registrations", *({"id": f"{task}{n}", task: x} for n, x in enumerate(values)))
    address = f"{stack.url}/api/unsure?task={task}"
    wait_for(lambda: {x["text"] for x in page.request.get(address).json()["items"]} >= {*values})
    loaded(page, f"{stack.url}/#review/{task}")
    return page.locator(".review tbody tr")


def history(stack, page, task):
    stack.settle()
    return page.request.get(f"{stack.url}/api/corrections?task={task}").json()["items"]


def tag_of(stack, key, task):
    stack.settle()
    return stack.events("registrations.enriched", key)[-1]["tags"][task]


def figure(page, name):
    return page.locator(".figures > div", has=page.get_by_text(name, exact=True)).locator("dd")


def test_a_correction_changes_the_next_event_and_is_undone_from_the_history(stack, page):
    rows = open_queue(stack, page, "job_title", [MARKUP] * 3 + ["Blorp"])
    expect(rows.first).to_contain_text(f"{MARKUP}3")
    task_tab = page.get_by_role("link", name="job_title")
    expect(task_tab).to_have_text("job_title 2")

    page.keyboard.press("2")
    expect(page.get_by_role("status")).to_contain_text("on 3 records")
    expect(task_tab).to_have_text("job_title 1")
    expect(figure(page, "Records corrected")).to_have_text(re.compile(r"^3\D"))
    stack.send("registrations", {"id": "next", "job_title": MARKUP})
    first = tag_of(stack, "next", "job_title")
    assert first["decision"] == "corrected"

    stack.send("labels", {"task": "job_title", "text": MARKUP.upper(), "label": "marketing"})
    _, replaced = history(stack, page, "job_title")
    undo = f"{stack.url}/api/corrections/undo"
    assert page.request.post(undo, data={"id": replaced["id"]}).status == 409
    page.get_by_role("link", name="See the history").click()
    page.reload()
    page.locator("tr", has_text=MARKUP.upper()).get_by_role("button", name="Undo").click()
    expect(page.get_by_role("status")).to_contain_text("Undid")
    assert tag_of(stack, "next", "job_title")["labels"] == first["labels"]
    expect(page.get_by_text("3 entries")).to_be_visible()


def test_no_click_or_key_slips_onto_another_row(stack, page):
    rows = open_queue(stack, page, "country", JUNK)
    saved = page.locator(".review tr.saved")
    box = page.get_by_label("Another label")
    page.get_by_role("button", name="Next").click()
    expect(rows).to_have_count(3)
    page.reload()
    expect(page.get_by_text("21–23 of 23 values")).to_be_visible()
    page.get_by_role("button", name="Previous").click()
    expect(page.get_by_text("1–20 of 23 values")).to_be_visible()

    page.get_by_role("button", name="No label").dblclick()
    expect(saved).to_have_count(1)
    # Junk has no candidate, so Enter could only answer a row by pressing the button again.
    page.keyboard.press("Enter")

    page.keyboard.press("e")
    page.keyboard.type("Germany\nuruguay", delay=80)
    expect(saved).to_have_count(2)
    expect(box).to_have_value("uruguay")
    box.fill("")
    page.keyboard.press("Escape")
    assert [x["labels"] for x in history(stack, page, "country")] == [["DE"], []]

    page.keyboard.type("xx0")
    expect(saved).to_have_count(4)
    expect(rows.nth(4)).to_have_attribute("aria-current", "true")
    page.keyboard.press("u")
    expect(saved).to_have_count(2)
    expect(rows.nth(2)).to_have_attribute("aria-current", "true")
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(0)

    page.keyboard.type("0u")
    expect(page.get_by_role("status")).to_contain_text("Withdrew the answer for “")
    expect(figure(page, "Corrections")).to_have_text(re.compile(r"^2\D"))


def test_a_correction_that_intake_would_reject_is_refused(stack, page):
    rows = open_queue(stack, page, "attendee_type", JUNK[:6])
    page.keyboard.press("e")
    for typed, cause in (("Speaker | Exhibitor", "takes one label"), ("Blorp", "not one label")):
        page.keyboard.type(f"{typed}\n")
        expect(page.get_by_role("status")).to_contain_text(cause)
        expect(rows.first).to_contain_text("Not saved")
        expect(page.get_by_label("Another label")).to_have_value(typed)
        expect(rows.first).to_have_attribute("aria-current", "true")
    assert not history(stack, page, "attendee_type")
    assert not stack.events("dead-letters")

    too_long = {"task": "attendee_type", "text": "x" * 500_000, "label": "Speaker"}
    answer = page.request.post(f"{stack.url}/api/labels", data={"labels": [too_long], "wait": True})
    assert answer.status == 400 and "too large" in answer.text()


def test_audits_give_the_live_precision(stack, page):
    def corrected():
        tags = (tag_of(stack, f"a{n}", "attendee_type") for n in range(4))
        return sum(tag["decision"] == "corrected" for tag in tags)

    stack.send("registrations", *({"id": f"a{n}", "attendee_type": "Speaker"} for n in range(4)))
    address = f"{stack.url}/api/audits?task=attendee_type"
    wait_for(lambda: page.request.get(address).json()["total"] == 4)
    rows = open_queue(stack, page, "attendee_type", JUNK[:6])
    expect(rows).to_have_count(7)
    expect(rows.nth(5)).to_contain_text("auditSpeaker")

    precision = figure(page, "Live precision")
    page.get_by_role("button", name="Audit only").click()
    expect(rows).to_have_count(4)
    page.keyboard.press("Enter")
    expect(precision).to_contain_text("100%95% interval: 21% to 100%")
    assert corrected() == 1
    page.keyboard.press("0")
    expect(precision).to_contain_text("50%")
    assert corrected() == 4
    assert "0.50 (0.09 to 0.91) of 2" in stack.run("status").stdout

    page.get_by_role("link", name="See the history").click()
    page.locator("tr", has_text="every record").get_by_role("button", name="Undo").click()
    expect(precision).to_contain_text("from 1 audit of")
    assert corrected() == 1


def test_a_live_row_opens_its_record_whose_confident_tag_can_be_corrected(stack, page):
    url = "https://a.example/fraud?page=2"
    text = f"🙂 {MARKUP}. Visa and Mastercard say that card fraud has doubled. Banks now check "
    text += "each online payment for signs of fraud before approving it."
    stack.send("pages", {"url": url, "title": "Banks fight card fraud", "text": text})
    page.goto(stack.url)
    page.get_by_role("link", name="Banks fight card fraud").click()
    page.reload()
    expect(page.locator(".prose")).to_have_text(text)
    expect(page.locator("mark", has_text="Mastercard")).to_have_text("Mastercard")
    tag = page.get_by_role("article", name="topics")
    expect(tag).to_contain_text(re.compile(r"Fraud prevention\d+%.*Model topics@1"))

    tag.get_by_role("button", name="Correct…").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("checkbox", name="Fraud prevention").uncheck()
    dialog.get_by_label("Other labels").fill("Insurance")
    dialog.get_by_role("button", name="Save").dblclick()
    expect(tag).to_contain_text("A person corrected this record")
    [correction] = history(stack, page, "topics")
    assert "Insurance" in correction["names"] and "Fraud prevention" not in correction["names"]
    tag.get_by_role("button", name="Withdraw").click()
    expect(tag).to_contain_text("Fraud prevention")

    page.go_back()
    expect(page.get_by_text("Latest events")).to_be_visible()
    stack.send("registrations", {"id": "a/b?c", "country": "n/a n/a"})
    page.goto(f"{stack.url}/#record/registrations/a%2Fb%3Fc")
    expect(page.get_by_role("article", name="country")).to_contain_text("It abstained, because")


def test_the_try_box_says_why_it_abstained_and_shows_a_correction(stack, page):
    loaded(page, stack.url)
    page.get_by_label("Task").select_option("seniority")
    page.get_by_label("A headline").fill("asdfasdf")
    page.keyboard.press("Enter")
    tag = page.get_by_role("article", name="seniority")
    expect(tag).to_contain_text("It abstained, because")
    tag.get_by_role("button", name="Correct…").click()
    page.get_by_label("Another label").fill("Manager")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("Corrected seniority: Manager")
    page.reload()
    expect(tag).to_contain_text("ManagerA person corrected every record with this text")


def test_a_label_that_was_just_added_to_the_file_can_be_given(stack, page):
    rows = open_queue(stack, page, "attendee_type", ["n/a?"])
    file = stack.path / stack.home.task("attendee_type").taxonomy
    write_taxonomy(file, Taxonomy([*read_taxonomy(file).labels, Label("juror", "Juror")]))
    page.get_by_label("Another label").fill("Juror")
    page.keyboard.press("Enter")
    expect(rows.first).to_have_class("saved")
    wait_for(lambda: history(stack, page, "attendee_type")[0]["labels"] == ["juror"])
