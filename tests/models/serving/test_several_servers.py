"""A client spreads its requests over several model servers, and outlives the loss of one."""

import asyncio
from contextlib import AsyncExitStack

import msgspec
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tagwell_core.errors import TagwellError
from tagwell_models.interface import ModelRef
from tagwell_models.results import EntityResult
from tagwell_models.serving import http_client
from tagwell_models.serving.guards import reply
from tagwell_models.serving.http_client import RemoteModels
from tagwell_models.serving.protocol import OUTPUT, InferResponse, Tensor

CARD = ModelRef("entities", 1, "identity", "", calibrated=False)
ANSWER = EntityResult(())


class Server:
    def __init__(self):
        self.state = "up"
        self.answered = 0
        self.thawed = asyncio.Event()
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self.handle)
        self.http = TestServer(app)

    async def handle(self, request):
        if self.state == "frozen":
            await self.thawed.wait()
        if self.state == "dying":
            request.transport.abort()
        if self.state != "up":
            return reply({"error": "There is no model entities@1."}, 404)
        self.answered += 1
        output = Tensor.of(OUTPUT, [msgspec.json.encode(ANSWER).decode()])
        return reply(InferResponse("entities", "1", [output]))


@pytest.fixture
async def cluster(monkeypatch):
    monkeypatch.setattr(http_client, "PROBE_SECONDS", 0.05)
    monkeypatch.setattr(http_client, "QUICK_TIMEOUT", http_client.aiohttp.ClientTimeout(total=0.5))
    servers = [Server(), Server()]
    async with AsyncExitStack() as stack:
        for server in servers:
            await stack.enter_async_context(server.http)
            stack.callback(server.thawed.set)
        urls = ", ".join(str(server.http.make_url("")) for server in servers)
        yield await stack.enter_async_context(RemoteModels(urls)), servers


async def infer_many(client):
    answers = await asyncio.gather(*(client.infer(CARD, [str(n)]) for n in range(10)))
    assert answers == [[ANSWER]] * 10


async def test_requests_are_spread_over_the_servers(cluster):
    client, servers = cluster
    await infer_many(client)
    assert min(server.answered for server in servers) >= 4


@pytest.mark.parametrize("state", ["stopped", "dying", "frozen", "behind"])
async def test_the_other_server_answers_for_one_that_is_lost(cluster, state):
    client, (lost, other) = cluster
    lost.state = state
    if state == "stopped":
        await lost.http.close()
    await infer_many(client)
    assert other.answered >= 10


@pytest.mark.parametrize("state", ["stopped", "dying", "frozen"])
async def test_a_lost_server_is_named(cluster, state):
    client, (lost, _) = cluster
    url = str(lost.http.make_url(""))
    assert await client.servers_down() == []
    lost.state = state
    if state == "stopped":
        await lost.http.close()
    assert await client.servers_down() == [url]


async def test_a_version_that_no_server_has_is_an_error(cluster):
    client, servers = cluster
    for server in servers:
        server.state = "behind"
    with pytest.raises(TagwellError, match="no model entities@1"):
        await client.infer(CARD, ["text"])
