"""The client against a server that hangs, is killed, or is killed by a text."""

import asyncio
import random

import msgspec
import pytest
from aiohttp import web

from tagwell_models.interface import ModelRef
from tagwell_models.results import EntityResult, Failure
from tagwell_models.serving import crash_isolation, http_client
from tagwell_models.serving.guards import reply
from tagwell_models.serving.http_client import RemoteModels
from tagwell_models.serving.protocol import OUTPUT, InferResponse, Tensor
from tests.stack import until

CARD = ModelRef("entities", 1, "identity", "taxonomy", calibrated=False)
ANSWER = EntityResult(())


class Server:
    """A crash drops every connection and closes the port, as the end of a process does."""

    def __init__(self):
        self.crashes, self.port, self.seconds = 0, 0, 0.005
        self.kills = lambda text: text.startswith("poison")
        self.asked = asyncio.Event()
        self._crashed = asyncio.Event()

    async def run(self, started):
        while True:
            handler = web.Server(self._infer, handler_cancellation=True)
            listener = await asyncio.get_running_loop().create_server(
                handler, "127.0.0.1", self.port
            )
            self.port = listener.sockets[0].getsockname()[1]
            self._crashed.clear()
            started.set()
            try:
                await self._crashed.wait()
            finally:
                listener.close()
                for connection in handler.connections:
                    if connection.transport:
                        connection.transport.abort()
            self.crashes += 1
            await asyncio.sleep(0.02)

    def crash(self):
        self._crashed.set()

    async def _infer(self, request):
        texts = (await request.json())["inputs"][0]["data"]
        self.asked.set()
        if any(map(self.kills, texts)):
            self.crash()
            await asyncio.Future()
        await asyncio.sleep(0 if texts[0].startswith("Acme") else self.seconds)
        results = [msgspec.json.encode(ANSWER).decode()] * len(texts)
        return reply(InferResponse(CARD.name, "1", [Tensor.of(OUTPUT, results)]))


@pytest.fixture
async def server(monkeypatch):
    monkeypatch.setattr(crash_isolation, "MIN_CONTROL_SECONDS", 0.1)
    monkeypatch.setattr(crash_isolation, "MAX_BACKOFF_SECONDS", 0.5)
    monkeypatch.setattr(crash_isolation, "PROBE_SECONDS", 0.01)
    monkeypatch.setattr(http_client, "MAX_PAUSE_SECONDS", 0.05)
    server, started = Server(), asyncio.Event()
    running = asyncio.create_task(server.run(started))
    await started.wait()
    server.url = f"http://127.0.0.1:{server.port}"
    yield server
    running.cancel()


@pytest.fixture
async def client(server):
    async with RemoteModels(server.url) as client:
        yield client


async def test_a_hung_server_counts_as_waiting_before_the_request_times_out(
    server, client, monkeypatch
):
    server.seconds = 3600
    call = asyncio.create_task(client.infer(CARD, ["a"]))
    await server.asked.wait()
    assert not client.waiting
    monkeypatch.setattr(http_client, "SLOW_SECONDS", 0.05)
    await until(lambda: client.waiting)
    call.cancel()
    await until(lambda: not client.waiting)


async def test_a_text_that_kills_the_server_fails_alone_and_is_not_sent_again(server, client):
    texts = [*map(str, range(20)), "poison", "last"]
    async with asyncio.timeout(120):
        *before, failure, last = await client.infer(CARD, texts)
    assert [*before, last] == [ANSWER] * 21
    assert "crashed on this text alone" in failure.error

    await client.infer(CARD, ["once it is back"])
    crashes = server.crashes
    assert await client.infer(CARD, ["poison", "a"]) == [failure, ANSWER]
    assert (server.crashes, client.waiting) == (crashes, False)


async def test_the_texts_of_other_workers_are_not_blamed_for_the_crashes(server):
    async def work(texts):
        async with RemoteModels(server.url) as client:
            return [type(result) for result in await client.infer(CARD, texts)]

    server.seconds = 0.05
    async with asyncio.timeout(120):
        found = await asyncio.gather(
            work(["poison 1", "a"]), work(["poison 2"]), *(work(list("abcdef")) for _ in range(4))
        )
    assert found == [[Failure, EntityResult], [Failure], *[[EntityResult] * 6] * 4]


async def test_a_text_that_is_in_hand_at_every_one_of_many_kills_is_not_blamed(server, client):
    server.seconds = 3600
    call = asyncio.create_task(client.infer(CARD, ["slow"]))
    await server.asked.wait()
    for _ in range(4 * crash_isolation.CRASHES_TO_BLAME):
        await asyncio.sleep(random.uniform(0.05, 0.3))
        server.crash()
    server.seconds = 0
    server.crash()
    assert await call == [ANSWER]


async def test_a_model_that_dies_on_any_text_blames_none(server, client):
    server.kills = lambda text: True
    call = asyncio.create_task(client.infer(CARD, ["a"]))
    await until(lambda: server.crashes > 4 * crash_isolation.CRASHES_TO_BLAME)
    assert client.waiting
    server.kills = lambda text: False
    assert await call == [ANSWER]
