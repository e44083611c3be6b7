import asyncio

from tagwell_core import health


async def test_a_process_is_ready_only_while_all_its_probes_pass(monkeypatch):
    monkeypatch.setattr(health, "_probes", [])
    monkeypatch.setattr(health, "TIMEOUT_SECONDS", 0.01)

    async def waiting_for():
        status, body = await health.report(health.READY_PATH)
        assert status == (503 if body["waiting_for"] else 200)
        return body["waiting_for"]

    assert await waiting_for() == ["start"]
    with health.probing("kafka", lambda: asyncio.sleep(0, {})):
        assert await waiting_for() == []
        with (
            health.probing("hung", asyncio.Event().wait),
            health.probing("state", lambda: asyncio.sleep(0, False)),
        ):
            assert await waiting_for() == ["hung", "state"]
            assert (await health.report(health.LIVE_PATH))[0] == 200
        assert await waiting_for() == []
