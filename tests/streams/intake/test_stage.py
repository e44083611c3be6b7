import asyncio
import json
import os
import signal

import anyio.to_process
import pytest

from tagwell_models.tasks import Task
from tagwell_streams import messages
from tagwell_streams.intake import parser_process
from tagwell_streams.intake.parser_process import MAX_TEXT
from tagwell_streams.intake.stage import Intake
from tagwell_streams.log import Message, Origin, Route
from tagwell_streams.settings import StreamSettings
from tagwell_streams.topics import VIEW_HTML
from tests.streams.fakes import NOW, WordModels

URL = "https://news.example/a"
TASKS = {
    "topics": Task("", "pages", multi_label=True),
    "role": Task("", "registrations", "{role}"),
    "offline": Task(""),
}


@pytest.fixture
def accept():
    intake = Intake(TASKS, StreamSettings(), WordModels())

    def run(stream, value):
        raw = json.dumps(value).encode() if isinstance(value, dict) else value
        return intake.accept(stream, Message(Origin(stream, 2, 7), NOW, None, raw))

    return run


@pytest.mark.parametrize(
    ("stream", "value", "cause"),
    [
        ("pages", b"", "not valid JSON"),
        ("pages", b"[" * 100_000, "not valid JSON"),
        ("pages", b'{"url": "\\ud800"}', "not valid JSON"),
        ("pages", b"3", "not an object"),
        ("pages", None, "keyed by its URL or id"),
        ("pages", {"url": URL}, "needs `html` or `text`"),
        ("pages", {"url": "/a", "text": ""}, "bad `url`"),
        ("pages", {"url": URL, "text": "", "updated_at": "01/02/2026"}, "bad `updated_at`"),
        ("page-views", {"url": URL}, "`visitor`"),
        ("page-views", {"url": URL, "visitor": "v", "at": "2999-01-01"}, "in the future"),
        ("registrations", {"job_title": ["CEO"]}, "`$.job_title`"),
        ("registrations", {"message": "x" * 300_000}, "too large"),
        ("registrations", {"id": 1, "deleted": True}, "only a page or a company"),
        ("page-views", {"url": URL, "visitor": "v", "deleted": True}, "only a page or a company"),
        ("companies", {"id": "", "name": "X"}, "`$.id`"),
        ("companies", b'{"id": 1, "name": "X", "x": %s}' % (b"[" * 40 + b"]" * 40), "nested"),
        ("labels", {"task": "nope", "text": "x", "label": "a"}, "unknown task 'nope'"),
        ("labels", {"task": "role", "text": "x", "label": "z"}, "unknown label 'z'"),
        ("labels", {"task": "role", "text": "x"}, "needs `label` or `labels`"),
        ("labels", {"task": "role", "label": "a"}, "needs `text` or `key`"),
        ("labels", {"task": "role", "text": "x", "labels": ["a", "b"]}, "takes one"),
        ("labels", {"task": "offline", "key": "x", "label": "a"}, "has no stream"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_a_dead_letter_names_its_cause(accept, stream, value, cause):
    [output] = await accept(stream, value)
    assert output.stream == "dead-letters"
    assert cause in json.loads(output.value)["cause"]


async def test_a_registration_keeps_only_the_fields_that_are_asked_for(accept):
    [output] = await accept("registrations", {"role": "buyer", "phone": "555", "country": "NA"})
    update = messages.decode(output.value)
    assert update.record == {"role": "buyer", "country": "NA"}
    assert update.key == "registrations/2/7"


async def test_a_text_past_the_limit_is_cut_and_says_so(accept):
    [output] = await accept("pages", {"url": URL, "text": "x" * (MAX_TEXT + 1)})
    record = messages.decode(output.value).record
    assert (len(record["text"]), record["truncated"]) == (MAX_TEXT, True)


async def test_the_content_of_views_is_passed_on_once_in_a_while(accept):
    view = {"url": URL, "visitor": "v", "text": "Some text."}
    first, second = await accept("page-views", view), await accept("page-views", view)
    assert [output.stream for output in first] == ["internal.page-views", "internal.pages"]
    assert [output.stream for output in second] == ["internal.page-views"]


async def test_a_correction_goes_where_its_records_are(accept):
    [own] = await accept(
        "labels", {"task": "topics", "key": URL + "#x", "labels": ["first", "Beta"]}
    )
    _, for_text = await accept("labels", {"task": "topics", "text": "x", "label": "a"})
    assert own.key == URL.encode()
    assert [label.id for label in messages.decode(own.value).correction.labels] == ["a", "b"]
    assert for_text.route is Route.EVERY_PARTITION


def attributes(count):
    return "<p " + " ".join(f"a{n}=1" for n in range(count)) + ">Text</p>"


@pytest.mark.parametrize(
    ("html", "cause"),
    [
        (attributes(450_000), "450,000 attributes"),
        ("<br>" * 1_000_000, "250,000 elements"),
    ],
    ids=["attributes", "elements"],
)
async def test_hostile_html_is_a_dead_letter_and_the_next_page_is_read(accept, html, cause):
    [letter] = await accept("pages", {"url": URL, "html": html})
    [update] = await accept("pages", {"url": URL, "html": attributes(1_000) + " " * 100_000})
    assert cause in json.loads(letter.value)["cause"]
    assert messages.decode(update.value).record["text"] == "Text"


async def test_html_that_is_slow_in_any_other_way_runs_out_of_cpu_time(accept, monkeypatch):
    monkeypatch.setattr(parser_process, "MAX_CPU_SECONDS", 0.3)
    [letter] = await accept("pages", {"url": URL, "html": attributes(1_000) * 2_000})
    assert "0.3 seconds of CPU time" in json.loads(letter.value)["cause"]


async def test_time_spent_waiting_for_a_core_does_not_count_against_a_page(accept, monkeypatch):
    monkeypatch.setattr(parser_process, "MAX_CPU_SECONDS", 1)
    parser = await anyio.to_process.run_sync(os.getpid)
    os.kill(parser, signal.SIGSTOP)
    asyncio.get_running_loop().call_later(1.5, os.kill, parser, signal.SIGCONT)
    [update] = await accept("pages", {"url": URL, "html": "<p>Text</p>"})
    assert messages.decode(update.value).record["text"] == "Text"


async def test_a_view_leaves_intake_before_its_html_is_parsed(accept, monkeypatch):
    carrying = {"url": URL, "visitor": "v", "html": "<p>Some text.</p>", "title": "Title"}
    with monkeypatch.context() as patched:
        patched.delattr(parser_process, "_extract_in_subprocess")
        view, html = await accept("page-views", carrying)
    assert (view.stream, html.stream) == ("internal.page-views", VIEW_HTML)

    [output] = await accept(VIEW_HTML, html.value)
    update = messages.decode(output.value)
    assert update.filler
    assert update.record == {"url": URL, "title": "Title", "text": "Some text."}


async def test_a_views_hostile_html_is_dropped(accept):
    _, html = await accept("page-views", {"url": URL, "visitor": "v", "html": attributes(20_000)})
    assert await accept(VIEW_HTML, html.value) == []
