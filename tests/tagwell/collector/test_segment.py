import msgspec
import pytest

from tagwell.collector import segment
from tagwell.collector.write_keys import Browser

SITE = "https://news.example"
ELSEWHERE = "https://wire.example/original"


def row(browser=None, **call):
    return segment.translate(msgspec.convert(call, segment.Call), ["Sent"], browser)[1]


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
