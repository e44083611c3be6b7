"""An OpenAI-compatible endpoint that refuses parameters, limits its rate or fails."""

import asyncio
import traceback

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from tagwell_core.errors import TagwellError
from tagwell_trainers.discovery.remote_llm import MAX_ATTEMPTS, RemoteLlm

KEY = "sk-1234567890abcdef"
CHAT = [{"role": "user", "content": "Name this."}]


def error(status, message, **headers):
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)


async def ask(refusal, bodies, calls=1):
    """Ask an endpoint that replies unless `refusal(body)` returns a response."""

    async def complete(request):
        bodies.append(await request.json())
        refused = refusal(bodies[-1])
        reply = {"choices": [{"message": {"content": "Solar"}}]}
        return web.json_response(reply) if refused is None else refused

    app = web.Application()
    app.router.add_post("/v1/chat/completions", complete)
    async with TestServer(app) as server:
        llm = RemoteLlm(str(server.make_url("/v1")), "big", KEY)
        return [await asyncio.to_thread(llm, [CHAT], "", 48) for _ in range(calls)]


@pytest.fixture
def waits(monkeypatch):
    """Records each pause between attempts, and skips it."""
    seconds = []

    async def sleep(pause):
        seconds.append(pause)

    monkeypatch.setattr(RemoteLlm._post.retry, "sleep", sleep)
    return seconds


@pytest.mark.parametrize(
    ("refused", "sent"),
    [
        ([], {"temperature": 0, "max_tokens": 48}),
        (["temperature"], {"max_tokens": 48}),
        (["max_tokens"], {"temperature": 0, "max_completion_tokens": 4048}),
        (["max_tokens", "temperature"], {"max_completion_tokens": 4048}),
        (["max_tokens", "max_completion_tokens", "temperature"], {}),
    ],
)
async def test_a_refused_parameter_is_not_sent_again(refused, sent):
    def refusal(body):
        for name in (x for x in refused if x in body):
            hint = " Use max_completion_tokens." if name == "max_tokens" else ""
            return error(400, f"This model does not take '{name}'.{hint}")

    bodies = []

    assert await ask(refusal, bodies, calls=2) == [["Solar"], ["Solar"]]
    assert bodies[len(refused) :] == [{"model": "big", "messages": CHAT, **sent}] * 2


async def test_a_rate_limit_is_waited_out_as_the_endpoint_asks(waits):
    pauses = ["7", "Wed, 21 Oct 2015 07:28:00 GMT", "soon"]
    responses = (error(429, "Slow down.", **{"Retry-After": x}) for x in pauses)

    assert await ask(lambda _: next(responses, None), []) == [["Solar"]]
    assert waits[:2] == [7, 0]
    assert 4 <= waits[2] <= 5


@pytest.mark.parametrize(("pause", "attempts"), [("1", MAX_ATTEMPTS), ("3600", 1)])
async def test_a_rate_limit_that_lasts_is_an_error(pause, attempts, waits):
    bodies = []
    with pytest.raises(TagwellError, match="HTTP 429: No credit"):
        await ask(lambda _: error(429, "No credit.", **{"Retry-After": pause}), bodies)
    assert len(bodies) == attempts


@pytest.mark.parametrize(
    ("response", "shown"),
    [
        (lambda: error(400, "There is no model 'big'."), "HTTP 400: There is no model 'big'."),
        (lambda: error(401, f"{KEY} has expired."), "HTTP 401: [key] has expired."),
        (lambda: error(401, "Wrong key: sk-123****cdef"), "HTTP 401: Wrong key: [key]"),
        (lambda: web.Response(status=502, text="No\n\x1bupstream"), "HTTP 502: No upstream"),
        (lambda: web.Response(status=404), "HTTP 404: Not Found"),
    ],
)
async def test_an_error_shows_the_endpoints_reason_and_never_the_key(response, shown):
    with pytest.raises(TagwellError) as raised:
        await ask(lambda _: response(), [])
    assert str(raised.value).endswith(shown)
    assert KEY not in "".join(traceback.format_exception(raised.value))
