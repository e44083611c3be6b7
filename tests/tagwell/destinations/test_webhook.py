import json
import logging
import threading
import time
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from prometheus_client import REGISTRY, generate_latest
from standardwebhooks import Webhook, WebhookVerificationError

from tagwell.cli.status import _print_status
from tagwell.destinations import positions
from tagwell.services.status import gather_status
from tagwell_streams.log import Output
from tests.receiver import SECRET, STREAM, Receiver, registration
from tests.stack import free_port

OTHER_SECRET = "whsec_" + "A" * 32


async def test_events_and_deletes_arrive_signed_and_in_order(deploy, receiver, monkeypatch):
    monkeypatch.setenv("ROTATING", f"{SECRET} {OTHER_SECRET}")
    role = await deploy({"webhook": receiver.url, "secret_env": "ROTATING"})
    first = registration("a", job_title="Geschäftsführerin 社長")
    await role.log.append([first, registration("b"), Output(STREAM, b"a", None)])
    role.start()
    [state] = await role.drained()

    assert state.delivered == 3
    assert receiver.requests[0].body == first.value
    assert [(x["key"], x.get("deleted")) for x in receiver.events] == [
        ("a", None),
        ("b", None),
        ("a", True),
    ]
    for request in receiver.requests:
        for secret in (SECRET, OTHER_SECRET):
            event = Webhook(secret).verify(request.body, request.headers)
            assert request.headers["webhook-id"] == event["id"]
        with pytest.raises(WebhookVerificationError):
            Webhook("B" * 32).verify(request.body, request.headers)


async def test_without_a_secret_each_destination_gets_its_own(deploy, receiver, monkeypatch):
    monkeypatch.delenv("TAGWELL_WEBHOOK_SECRET")
    role = await deploy(*({"name": x, "webhook": f"{receiver.url}/{x}"} for x in "ab"))
    await role.log.append([registration("a")])
    role.start()
    await role.drained()

    secrets = {x: (role.home.path / "webhook-secrets" / x).read_text().strip() for x in "ab"}
    assert len(set(secrets.values())) == len(receiver.requests) == 2
    for request in receiver.requests:
        Webhook(secrets[request.path[-1]]).verify(request.body, request.headers)


async def test_a_new_destination_starts_from_now_unless_told_otherwise(deploy, receiver):
    await (await deploy()).log.append([registration("old")])
    with Receiver() as archive:
        role = await deploy(
            {"webhook": receiver.url}, {"name": "all", "webhook": archive.url, "start": "beginning"}
        )
        await role.log.append([registration("new")])
        role.start()
        await role.drained()
    assert (receiver.ids, archive.ids) == (["new"], ["old", "new"])


async def test_retry_after_holds_back_every_stream_and_outlasts_a_restart(deploy, receiver):
    receiver.answer = lambda _: 200 if receiver.requests else (429, {"Retry-After": "3"})
    role = await deploy({"webhook": receiver.url, "streams": [STREAM, "pages.enriched"]})
    await role.log.append([registration("a")])
    role.start()
    await role.until(lambda states: states[0].failure)
    await role.log.append([Output("pages.enriched", b"https://a.example/", None)])
    await role.until(lambda states: states[1].failure or states[1].delivered)
    await role.stop()
    role.start()
    await role.drained()

    refused, *accepted = receiver.requests
    assert len(accepted) == 2
    assert all(request.at - refused.at > 2.9 for request in accepted)


async def test_a_redirect_is_a_failure_and_is_not_followed(deploy, receiver):
    receiver.answer = lambda _: (307, {"Location": receiver.url + "/elsewhere"})
    role = await deploy({"webhook": receiver.url})
    await role.log.append([registration("a")])
    role.start()
    [state] = await role.until(lambda _: len(receiver.requests) > 5)

    assert "Redirects are not followed" in state.failure.error
    assert {request.path for request in receiver.requests} == {"/hook"}
    # The pauses grow: the fifth is at least 0.8 * 0.05 * 1.5 ** 4 seconds.
    assert receiver.requests[5].at - receiver.requests[4].at > 0.2


async def test_dead_endpoints_delay_no_other_and_show_without_their_secrets(
    deploy, receiver, monkeypatch, caplog, capsys
):
    caplog.set_level(logging.DEBUG)
    monkeypatch.setattr("tagwell.destinations.feed.QUICK_RETRY_SECONDS", 0)
    port = free_port()
    monkeypatch.setenv("DEAD_URL", f"http://user:hunter2@127.0.0.1:{port}/hunter2?key=hunter2")
    monkeypatch.setenv("BAD_URL", "hunter2")
    monkeypatch.setenv("BAD_SECRET", "hunter2")
    release = threading.Event()
    with Receiver(lambda _: release.wait(120) and 200) as hanging:
        role = await deploy(
            {"name": "dead", "webhook": "${DEAD_URL}"},
            {"name": "bad-url", "webhook": "${BAD_URL}"},
            {"name": "bad-secret", "webhook": receiver.url, "secret_env": "BAD_SECRET"},
            {"name": "unset", "webhook": "${UNSET_URL}"},
            {"name": "hanging", "webhook": hanging.url},
            {"name": "well", "webhook": receiver.url},
        )
        await role.log.append([registration("a"), registration("b")])
        role.start()
        await role.until(
            lambda states: all(x.failure for x in states[:4]) and not states[5].waiting
        )
        assert (receiver.ids, hanging.ids) == (["a", "b"], [])
        status = await gather_status(role.home, None)
        release.set()

    _print_status(status)
    shown = capsys.readouterr().out
    assert "Can't connect to the receiver. Event a waits." in shown
    for advice in ("not a valid http", "BAD_SECRET must hold", "Set UNSET_URL"):
        assert advice in shown
        assert advice in caplog.text
    for name, failing, lag in (("dead", 1, 2), ("well", 0, 0)):
        labels = {"destination": name, "stream": STREAM}
        assert REGISTRY.get_sample_value("tagwell_destination_failing", labels) == failing
        assert REGISTRY.get_sample_value("tagwell_destination_lag", labels) == lag
    exposed = shown + caplog.text + (msgspec.json.encode(status) + generate_latest()).decode()
    for secret in ("hunter2", f"127.0.0.1:{port}", SECRET.removeprefix("whsec_")):
        assert secret not in exposed


async def test_an_event_that_is_refused_holds_up_its_stream_until_it_is_skipped(deploy, receiver):
    receiver.answer = lambda event: 422 if event["id"] == "a" else 200
    role = await deploy({"webhook": receiver.url})
    await role.log.append([registration("a"), registration("b")])
    role.start()
    [state] = await role.until(lambda _: len(receiver.requests) > 2)
    await role.stop()
    assert receiver.ids == []

    role = await deploy({"webhook": receiver.url, "skip": [state.failure.event]})
    role.start()
    [state] = await role.drained()
    assert (receiver.ids, state.withheld) == (["b"], 1)


async def test_what_the_log_removed_before_delivery_is_reported(deploy, receiver):
    role = await deploy({"webhook": receiver.url, "streams": [STREAM, "pages.enriched"]})
    _, compacted = await role.positions()
    compacted.caught_up_at = datetime.now(UTC) - timedelta(days=15)
    await positions.save(role.log, compacted)
    await role.log.append([registration("a"), registration("b")])
    await role.log.append([Output("pages.enriched", b"https://a.example/", None)])
    role.log.expire(time.time() + 15 * 24 * 3600)
    await role.log.append([registration("c")])
    role.start()
    forms, pages = await role.drained()

    assert receiver.ids == ["c"]
    assert [(x.cause, x.start, x.count) for x in forms.missed] == [("retention", 0, 2)]
    assert [x.cause for x in pages.missed] == ["compaction"]
    labels = {"destination": "one", "stream": STREAM}
    assert REGISTRY.get_sample_value("tagwell_destination_last_loss_timestamp_seconds", labels)


async def test_a_stream_that_starts_again_is_delivered_from_its_start(deploy, receiver):
    role = await deploy({"webhook": receiver.url})
    [position] = await role.positions()
    position.offsets = {0: 50}
    position.active_at = datetime.now(UTC) - timedelta(hours=1)
    await positions.save(role.log, position)
    await role.log.append([registration("a")])
    assert (await role.states())[0].state == "stopped"
    role.start()
    [state] = await role.until(lambda states: states[0].delivered)
    assert (receiver.ids, [x.cause for x in state.missed]) == (["a"], ["reset"])


async def test_in_slack_a_users_text_stays_text(deploy, receiver):
    role = await deploy({"webhook": receiver.url, "format": "slack"})
    text = "<!channel> *hi* <https://a.example|pay> &lt;\nTags: x"
    await role.log.append([registration("a", key="<@U1>", message=text, company="&" * 9000)])
    role.start()
    await role.drained()

    [message] = receiver.events
    texts = [block["text"] for block in message["blocks"]]
    assert {(text["type"], text["emoji"]) for text in texts} == {("plain_text", False)}
    assert (message["mrkdwn"], message["unfurl_links"]) == (False, False)
    assert not {"<", ">"} & set(json.dumps(message))
    assert max(len(text["text"]) for text in texts) <= 3000
    assert [text["text"] for text in texts[-2:]] == [
        "message: &lt;!channel&gt; *hi* &lt;https://a.example|pay&gt; &amp;lt; Tags: x",
        "Tags: job_title = Marketing",
    ]
