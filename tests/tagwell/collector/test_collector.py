"""The collector as a process, with Segment's own libraries, on both runtimes."""

import base64
import gzip
import http.client
import json
import subprocess
import tarfile
from datetime import UTC, datetime, timedelta

import pytest
from segment.analytics import Client

from tagwell_streams.intake.consent import stated_consent
from tagwell_streams.intake.inputs import PUBLIC_SEGMENT, SEGMENT
from tests.browser import Site, tab
from tests.stack import Stack, listens, stopped, wait_for

SECRET = "a-secret-key"
NEWS = "news.example"


@pytest.fixture(scope="module")
def site():
    with Site() as running:
        yield running


@pytest.fixture(scope="module")
def stack(runtime, site, tmp_path_factory):
    sites = [NEWS, "busy.example", site.url]
    settings = {"sites": sites, "fetch": False, "client_events_a_minute": 50}
    audience = {"contact_fields": ["first_name"]}
    home = tmp_path_factory.mktemp("collector")
    with Stack(home, runtime, collector=settings, audience=audience) as stack:
        stack.start("collector", TAGWELL_WRITE_KEY=SECRET)
        stack.url = f"http://127.0.0.1:{stack.ports['collector']}"
        wait_for(lambda: listens(stack.ports["collector"]))
        yield stack


def post(stack, path, body, key=SECRET, method="POST", **headers):
    if key:
        headers["Authorization"] = "Basic " + base64.b64encode(f"{key}:".encode()).decode()
    connection = http.client.HTTPConnection("127.0.0.1", stack.ports["collector"])
    data = body if isinstance(body, bytes) else json.dumps(body)
    connection.request(method, path, data, {k.replace("_", "-"): v for k, v in headers.items()})
    with connection.getresponse() as response:
        return response.status, json.loads(response.read() or "{}"), response.headers


def rows(stack, stream, visitor):
    async def read(log):
        return [x.value async for x in log.read(stream)]

    return [json.loads(x) for x in stack.on_log(read) if f'"{visitor}"'.encode() in x]


def view(visitor, url=f"https://{NEWS}/a", **more):
    return {"type": "page", "anonymousId": visitor, "properties": {"url": url}} | more


def test_segments_python_library_fills_the_input_streams(stack):
    errors = []
    client = Client(SECRET, host=stack.url, gzip=True, on_error=lambda *x: errors.append(x))
    traits = {"title": "CFO", "company": {"name": "Acme"}, "address": {"country": "Peru"}}
    client.page("u1", properties={"url": f"https://{NEWS}/a"}, anonymous_id="py", message_id="m1")
    client.identify("u1", traits, anonymous_id="py")
    client.track("py", "Form Submitted", {"jobTitle": "CTO", "Form Name": "demo"})
    client.track("py", "Video Played")
    client.group("u1", "py", {"name": "Acme", "website": "https://acme.example"})
    client.shutdown()

    assert not errors
    assert [(x["id"], x["url"]) for x in rows(stack, "page-views", "py")] == [
        ("m1", f"https://{NEWS}/a")
    ]
    identified, tracked = sorted(rows(stack, "registrations", "py"), key=lambda x: x["job_title"])
    assert [identified[x] for x in ("job_title", "company", "country")] == ["CFO", "Acme", "Peru"]
    assert (tracked["job_title"], tracked["form"]) == ("CTO", "demo")

    async def keys(log):
        return [x.key async for x in log.read("companies") if b'"py"' in x.value]

    [key] = stack.on_log(keys)
    assert key.startswith(SEGMENT)
    assert [x["domain"] for x in rows(stack, "companies", "py")] == ["https://acme.example"]
    assert (
        stack.metric(stack.ports["collector_metrics"], "tagwell_collected_total", outcome="ignored")
        == 1
    )


@pytest.fixture(scope="session")
def analytics_js(needs, tmp_path_factory):
    needs("npm")
    folder = tmp_path_factory.mktemp("segment")
    subprocess.run(["npm", "pack", "--silent", "@segment/analytics-next@1"], cwd=folder, check=True)
    with tarfile.open(next(folder.glob("*.tgz"))) as package:
        return package.extractfile("package/dist/umd/index.js").read()


@pytest.mark.parametrize(
    "link",
    ["", "<link rel=canonical href=story>", "<link rel=canonical href=//wire.example/story>"],
)
def test_segments_browser_library_sends_with_the_public_key(
    stack, site, browser, analytics_js, link
):
    site.pages["/analytics.js"] = (200, {"Content-Type": "text/javascript"}, analytics_js)
    site.pages["/story"] = f"{link}<script src=/analytics.js></script>"
    script = """async ([writeKey, cdnURL]) => {
        const [analytics] = await AnalyticsNext.AnalyticsBrowser.load({writeKey, cdnURL});
        await analytics.page();
        await analytics.identify("u2", {title: "Editor"});
        return analytics.user().anonymousId();
    }"""
    with tab(browser) as page:
        page.goto(f"{site.url}/story")
        visitor = page.evaluate(script, [site.host, stack.url])
    [seen], [form] = (rows(stack, x, visitor) for x in ("page-views", "registrations"))
    assert (seen["url"], "Chrome" in seen["user_agent"]) == (f"{site.url}/story", True)
    assert form["job_title"] == "Editor"


FORMS = """<script>tagwellConsent = {analytics: true, marketing: false}</script>
<script src="%s/tagwell.js"></script>
<form id=empty data-tagwell=empty onsubmit="return false"><input name=Email></form>
<form id=filled data-tagwell=news onsubmit="return false"><input name=password value=hunter2>
<input name=Email value=ada@acme.example><input name=jobTitle value=CFO>
<input name="First Name" value=Ada>
<input name=marketing-opt-in type=checkbox value=ok checked></form>"""


def test_the_script_tag_follows_routes_reads_forms_loosely_and_carries_consent(
    stack, site, browser
):
    site.pages["/app"] = FORMS % stack.url
    steps = [
        "history.replaceState(null, '', '/app/pricing')",
        "empty.requestSubmit(); filled.requestSubmit()",
        "tagwell.consent({analytics: false})",
        "location.hash = '/plans'",
    ]
    with tab(browser) as page:
        with page.expect_response("**/v1/p"):
            page.goto(f"{site.url}/app")
        for step in steps:
            with page.expect_response("**/v1/*"):
                page.evaluate(step)
        visitor = page.evaluate("tagwell.visitor")
    views = {
        x["url"].removeprefix(site.url): x["consent"] for x in rows(stack, "page-views", visitor)
    }
    assert views == {
        "/app": {"analytics": True, "marketing": False},
        "/app/pricing": {"marketing": False},
        "/app/pricing#/plans": {"analytics": False},
    }
    form, withdrawal = sorted(rows(stack, "registrations", visitor), key=len, reverse=True)
    assert withdrawal["consent"] == {"analytics": False}
    assert {x: y for x, y in form.items() if x not in ("id", "visitor", "at")} == {
        "form": "news",
        "email": "ada@acme.example",
        "job_title": "CFO",
        "first_name": "Ada",
        "marketing_consent": True,
    }


OPT_OUT_FORM = """<script src="%s/tagwell.js"></script>
<form id=signup data-tagwell=news onsubmit="return false">
<input name=your-email value=bo@acme.example><input name="user[companyName]" value=Acme>
<input name=optOut type=checkbox value=please checked></form>"""


def test_the_script_tag_sends_an_opt_out_and_a_refusal_from_another_tab(stack, site, browser):
    site.pages["/news"] = OPT_OUT_FORM % stack.url
    with tab(browser) as page:
        other = page.context.new_page()
        for each in (page, other):
            with each.expect_response("**/v1/p"):
                each.goto(f"{site.url}/news")
        with page.expect_response("**/v1/i"):
            page.evaluate("signup.requestSubmit()")
        with other.expect_response("**/v1/i"):
            other.evaluate("tagwell.consent({analytics: false})")
        page.wait_for_function("() => localStorage.tagwellConsent")
        with page.expect_response("**/v1/p"):
            page.evaluate("location.hash = 'comments'; history.pushState(null, '', '/next')")
        visitor = page.evaluate("tagwell.visitor")
    views = [
        (x["url"].removeprefix(site.url), x.get("consent"))
        for x in rows(stack, "page-views", visitor)
    ]
    assert sorted(views) == [("/news", None), ("/news", None), ("/next", {"analytics": False})]
    [form] = [x for x in rows(stack, "registrations", visitor) if "form" in x]
    assert (form["email"], form["company"]) == ("bo@acme.example", "Acme")
    assert stated_consent(form) == {"marketing": False}


def test_one_bad_call_is_a_dead_letter_and_a_large_batch_passes(stack):
    batch = [view("batch", padding="x" * 1000) for _ in range(600)] + [7, view("batch", context=3)]
    status, answer, _ = post(stack, "/v1/batch", {"batch": batch, "writeKey": SECRET}, key=None)
    assert (status, answer) == (200, {"success": True, "accepted": 600, "unreadable": 2})
    assert len(rows(stack, "page-views", "batch")) == 600
    assert post(stack, "/v1/page", view("x", writeKey=SECRET, context=3), key=None)[0] == 200
    letters = stack.events("dead-letters")
    assert len(letters) == 3
    assert not any(SECRET.encode() in base64.b64decode(x["value"]) for x in letters)


def test_a_batchs_context_is_merged_into_each_call(stack):
    shared = {"userAgent": "Shared/1", "page": {"url": f"https://{NEWS}/a"}}
    shared["traits"] = {"title": "CFO", "country": "Peru"}
    own = {"anonymousId": "merged", "context": {"page": {"title": "A"}, "traits": {"title": "CTO"}}}
    batch = [own | {"type": "page"}, own | {"type": "identify"}]
    assert post(stack, "/v1/batch", {"batch": batch, "context": shared})[1]["accepted"] == 2
    [seen], [form] = (rows(stack, x, "merged") for x in ("page-views", "registrations"))
    assert (seen["url"], seen["user_agent"]) == (f"https://{NEWS}/a", "Shared/1")
    assert (form["job_title"], form["country"]) == ("CTO", "Peru")

    huge = {"batch": batch * 50, "context": {"traits": {"bio": "x" * 100_000}}}
    assert post(stack, "/v1/batch", huge)[0] == 413


def test_a_public_key_sends_only_views_and_registrations_of_its_site(stack):
    now = datetime.now(UTC)
    wrong_clock = {"timestamp": "2001-01-01T00:00:00Z", "sentAt": "2001-01-01T01:00:00Z"}
    batch = [
        view("public", properties={"url": f"https://{NEWS}/a", "html": "<p>Forged"}, **wrong_clock),
        view("public", "https://busy.example/a"),
        {"type": "identify", "anonymousId": "public", "messageId": "1001"},
        {"type": "group", "groupId": "public", "traits": {"name": "Forged"}},
    ]
    assert post(stack, "/v1/b", {"batch": batch}, NEWS)[1]["forbidden"] == 2
    [seen] = rows(stack, "page-views", "public")
    assert "html" not in seen
    assert abs(now - timedelta(hours=1) - datetime.fromisoformat(seen["at"])).seconds < 60
    assert [x["id"] for x in rows(stack, "registrations", "public")] == [f"{NEWS}:1001"]
    assert not rows(stack, "companies", "public")

    async def keys(log):
        return [x.key async for x in log.read("registrations") if b'"public"' in x.value]

    assert [key.startswith(PUBLIC_SEGMENT) for key in stack.on_log(keys)] == [True]
    assert post(stack, "/v1/p", view("email:" + "0" * 32), NEWS)[0] == 403
    assert post(stack, "/v1/g", batch[3], NEWS)[0] == 403
    assert post(stack, "/v1/p", batch[0], NEWS, Origin="https://busy.example")[0] == 403
    assert post(stack, "/v1/streams/pages", {"url": "x"}, NEWS)[0] == 403
    assert post(stack, f"/v1/projects/{SECRET}/settings", b"", None, "GET")[0] == 403


def test_a_public_key_has_a_limited_rate_for_each_client(stack):
    batch = {"batch": [view("flood", "https://busy.example/")] * 30}
    # A minute may end between two of them.
    answers = [post(stack, "/v1/b", batch, "busy.example") for _ in range(3)]
    _, answer, headers = next(x for x in answers if x[0] == 429)
    assert (answer["code"], int(headers["Retry-After"]) > 0) == ("too_many_requests", True)
    assert post(stack, "/v1/b", batch, "busy.example", X_Forwarded_For="203.0.113.9")[0] == 200


@pytest.mark.parametrize(
    ("body", "options", "status"),
    [
        (view("x"), {"key": "wrong"}, 401),
        (view("x"), {"key": None}, 401),
        (b"{", {}, 400),
        (b"[" * 100_000, {}, 400),
        (b"not gzip", {"Content_Encoding": "gzip"}, 400),
        (gzip.compress(b" " * 50_000_000), {"Content_Encoding": "gzip"}, 413),
    ],
    ids=range(6),
)
def test_a_refusal_has_a_code_and_a_message(stack, body, options, status):
    found, answer, headers = post(stack, "/v1/page", body, **options)
    assert (found, set(answer), headers["Access-Control-Allow-Origin"]) == (
        status,
        {"code", "message"},
        "*",
    )


def test_a_plain_endpoint_takes_an_object_an_array_or_lines(stack):
    row = json.dumps({"id": "plain", "name": "Acme"}, indent=1).encode()
    line = row.replace(b"\n", b"")
    for body, count in (
        (row, 1),
        (b"[%s,%s]" % (row, row), 2),
        (b"%s\r\n\r\n{oops\n%s" % (line, line), 3),
    ):
        assert post(stack, "/v1/streams/companies", body)[1]["accepted"] == count
    assert len(rows(stack, "companies", "plain")) == 5
    assert post(stack, "/v1/streams/companies", b"id=1&name=Acme")[0] == 400
    assert post(stack, "/v1/streams/profiles", row)[0] == 404


def test_there_is_no_200_while_the_broker_does_not_answer(stack, runtime):
    if runtime:
        with stopped(runtime.process):
            status, _, headers = post(stack, "/v1/page", view("outage"))
        assert (status, headers["Retry-After"]) == (503, "5")
        # This returns once the broker answers again.
        stack.events("page-views")
    assert post(stack, "/v1/page", view("after"))[0] == 200
    assert len(rows(stack, "page-views", "after")) == 1
