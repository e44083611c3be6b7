import asyncio
import signal

import pytest

from tagwell_streams import loss_log
from tagwell_streams.runtimes.kafka.admin import ensure_topics
from tests.stack import Stack, wait_for

STREAM = "internal.companies"


@pytest.mark.parametrize("while_running", [False, True])
def test_a_stage_reads_a_re_created_input_from_its_start(broker, served, home, while_running):
    async def re_create(log):
        await log._admin.delete_topics([log.cluster.topic(STREAM)])
        while log.cluster.topic(STREAM) in await log._admin.list_topics():  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        await ensure_topics(log._admin, log.cluster)

    with Stack(home, broker, model_server_url=served.url) as stack:
        stack.send("companies", *({"id": f"a{n}", "name": "Old"} for n in range(6)))
        worker = stack.start("worker")
        stack.settle()
        if not while_running:
            worker.terminate()
            worker.wait()
        # A running client would have the broker create the topic with its defaults.
        worker.send_signal(signal.SIGSTOP)
        stack.on_log(re_create)
        worker.send_signal(signal.SIGCONT)
        wait_for(lambda: worker.poll() is not None, what="the worker to end")

        # The new topic passes the old offsets before the stage has joined its group.
        new = [{"id": f"b{n}", "name": "New"} for n in range(30)]
        stack.send("companies", {"id": "a0", "deleted": True}, *new)
        stack.start("worker")
        stack.settle()

        events = stack.events("companies.enriched")
        assert {event["key"] for event in events} >= {row["id"] for row in new}
        assert [event["key"] for event in events if "deleted" in event] == ["a0"]
        assert {(loss.stream, loss.cause) for loss in stack.on_log(loss_log.recent)} == {
            (STREAM, "reset")
        }
