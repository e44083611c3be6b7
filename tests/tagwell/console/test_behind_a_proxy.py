"""The console on Kafka, behind a TLS proxy on loopback."""

from playwright.sync_api import expect

from tests.browser import console_tab, loaded, start_console_stack
from tests.stack import Stack, wait_for
from tests.tls_proxy import tls_proxy

TOKENS = {"TAGWELL_TOKEN": "sesame", "TAGWELL_READ_TOKEN": "barley"}


def log_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def test_logging_in_correcting_and_replaying(needs, served, broker, browser, home):
    needs("openssl")
    settings = {
        "kafka": {"partitions": 2},
        "streams": {"registration_fields": ["phone"]},
        "audience": {"contact_fields": ["phone"]},
    }
    with (
        Stack(home, broker, **settings) as stack,
        tls_proxy(stack.ports["console"], home) as url,
        console_tab(browser, ignore_https_errors=True) as page,
    ):
        start_console_stack(stack, served, **TOKENS)
        stack.send("registrations", {"id": "r1", "country": "Narnia", "phone": "555-0142"})
        stack.send("labels", {"task": "country", "text": "Oz", "label": "secret-label"})
        page.goto(f"{url}/#record/registrations/r1")
        log_in(page, "wrong")
        expect(page.get_by_role("status")).to_contain_text("not the token")
        log_in(page, "sesame")
        expect(page.get_by_text("555-0142")).to_be_visible()
        assert [cookie["secure"] for cookie in page.context.cookies()] == [True]

        wait_for(lambda: "Narnia" in page.request.get(f"{url}/api/unsure?task=country").text())
        loaded(page, f"{url}/#review/country")
        page.get_by_label("Another label").fill("Norway")
        page.keyboard.press("Enter")
        expect(page.get_by_role("link", name="country 0")).to_be_visible()
        assert (
            stack.events("registrations.enriched")[-1]["tags"]["country"]["labels"][0]["id"] == "NO"
        )

        page.get_by_role("link", name="Health").click()
        page.get_by_role("button", name="Replay").click()
        expect(page.get_by_role("status")).to_contain_text("1 of 1 dead letter failed again")
        expect(page.locator("summary", has_text="secret-label")).to_have_count(1)

        page.get_by_role("button", name="Log out").click()
        expect(page.get_by_label("Token")).to_be_visible()
        page.reload()
        log_in(page, "barley")
        expect(page.get_by_role("cell", name="unknown label")).to_be_visible()
        expect(page.get_by_role("button", name="Replay")).to_have_count(0)
        for path in ("dead-letters", "changes", "live", "record?stream=registrations&key=r1"):
            answer = page.request.get(f"{url}/api/{path}")
            assert answer.ok and "secret" not in answer.text() and "555-0142" not in answer.text()
        assert "Traceback" not in stack.logs()
