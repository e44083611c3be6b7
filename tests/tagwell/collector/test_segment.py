import msgspec
import pytest

from tagwell.collector import segment
from tagwell.collector.settings import CollectorSettings
from tagwell.collector.write_keys import Browser

SITE = "https://news.example"
ELSEWHERE = "https://wire.example/original"


def row(browser=None, **call):
    [(_, found)] = translate(browser, **call)
    return found


def translate(browser=None, categories=None, **call):
    settings = CollectorSettings(form_events=("Sent",), consent_categories=categories or {})
    return segment.translate(msgspec.convert(call, segment.Call), settings, browser)


@pytest.mark.parametrize(
    ("address", "properties", "url"),
    [
        (f"{SITE}/b", {"url": f"{SITE}/a"}, f"{SITE}/a"),
        (SITE, {"url": "/a?p=1"}, f"{SITE}/a?p=1"),
        (SITE, {"url": "//news.example/a"}, f"{SITE}/a"),
        (f"{SITE}/news/2026/b", {"url": "../a"}, f"{SITE}/news/a"),
        (f"{SITE}/copy", {"url": ELSEWHERE, "path": "/original"}, f"{SITE}/copy"),
        (SITE, {"url": ELSEWHERE, "path": "/original"}, f"{SITE}/original"),
        (SITE, {"url": ELSEWHERE}, ELSEWHERE),
    ],
)
def test_a_canonical_link_becomes_a_url_of_the_browsers_site(address, properties, url):
    browser = Browser(frozenset({"news.example"}), address)
    assert row(browser, type="page", properties=properties)["url"] == url


def test_the_contexts_url_completes_a_canonical_link():
    context = {"page": {"url": f"{SITE}/copy"}}
    assert row(type="page", properties={"url": "/a"}, context=context)["url"] == f"{SITE}/a"
    syndicated = {"type": "page", "properties": {"url": ELSEWHERE}, "context": context}
    assert row(**syndicated)["url"] == ELSEWHERE
    assert row(Browser(frozenset({"news.example"}), SITE), **syndicated)["url"] == f"{SITE}/copy"


def test_only_a_trait_called_title_is_a_job_title():
    call = {"type": "track", "event": "Sent", "properties": {"title": "Pricing page"}}
    assert "job_title" not in row(**call)
    assert row(**call, context={"traits": {"title": "CFO"}})["job_title"] == "CFO"


def test_a_group_without_a_website_says_nothing_of_the_domain():
    assert "domain" not in row(type="group", groupId="g", traits={"plan": "paid"})


@pytest.mark.parametrize("call", [{"type": "track", "event": "Sent"}, {"type": "page"}])
def test_a_calls_turns_reach_its_row(call):
    turns = [{"role": "customer", "text": "Where is my badge?"}]
    assert row(**call, properties={"url": SITE, "turns": turns})["turns"] == turns


@pytest.mark.parametrize(
    ("preferences", "categories", "consent"),
    [
        ({"Advertising": False, "Analytics": True}, None, {"analytics": True, "marketing": False}),
        (
            {"C0001": True, "C0002": False, "C0004": True},
            None,
            {"analytics": False, "marketing": True},
        ),
        ({"Marketing": True, "Targeting": False}, None, {"marketing": False}),
        (
            {"ad_storage": "denied", "analytics_storage": "granted", "region": "EU"},
            None,
            {"analytics": True, "marketing": False},
        ),
        ({"Offers": False, "Advertising": True}, {"marketing": ("offers",)}, {"marketing": False}),
    ],
)
@pytest.mark.parametrize("kind", ["page", "identify", "track"])
def test_any_call_carries_its_consent(kind, preferences, categories, consent):
    context = {"page": {"url": SITE}, "consent": {"categoryPreferences": preferences}}
    assert row(type=kind, context=context, categories=categories)["consent"] == consent


def test_categories_may_stand_directly_in_the_consent():
    found = row(type="identify", context={"consent": {"Advertising": False, "analytics": True}})
    assert found["consent"] == {"analytics": True, "marketing": False}


def test_a_box_on_a_form_wins_over_the_banner():
    context = {"consent": {"categoryPreferences": {"Advertising": False, "Analytics": False}}}
    found = row(type="track", event="Sent", properties={"marketingOptIn": True}, context=context)
    assert found["consent"] == {"analytics": False, "marketing": True}


@pytest.mark.parametrize(
    ("event", "properties", "kind"),
    [
        ("Email Link Clicked", {"linkUrl": f"{SITE}/a"}, "email_click"),
        ("Whitepaper Downloaded", {"title": "Card fraud"}, "download"),
        ("Webinar Attended", {"url": "session:2027/S12"}, "session"),
        ("Video Played", {"url": f"{SITE}/a"}, "video_played"),
    ],
)
def test_a_track_call_that_names_content_is_an_interaction(event, properties, kind):
    call = {"type": "track", "event": event, "userId": 7, "properties": properties}
    [(stream, found)] = translate(**call)
    assert (stream, found["type"], found["user_id"]) == ("interactions", kind, 7)
    is_on_site = SITE in str(properties)
    assert bool(translate(Browser(frozenset({"news.example"}), SITE), **call)) == is_on_site


@pytest.mark.parametrize(("event", "is_own"), [("Downloaded", True), ("Article Shared", False)])
def test_an_address_among_the_properties_may_be_a_recipients(event, is_own):
    properties = {"url": SITE, "email": "max@acme.example"}
    rows = translate(type="track", event=event, userId=7, properties=properties)
    assert any(found["email"] for _, found in rows) == is_own


def test_a_track_call_that_names_nothing_is_ignored():
    assert translate(type="track", event="Clicked", properties={"link": "footer"}) == []


def test_only_an_alias_call_makes_an_alias():
    assert (
        row(type="alias", previousId="a", userId="u").items()
        >= {"visitor": "a", "alias": True}.items()
    )
    assert "alias" not in row(type="identify", userId="u", traits={"alias": True})
