"""Says whether this process is ready for work, from the probes that its parts have registered."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

LIVE_PATH = "/healthz"
READY_PATH = "/readyz"
PATHS = (LIVE_PATH, READY_PATH)
TIMEOUT_SECONDS = 3
Probe = Callable[[], Awaitable[object]]
"""It fails by returning False, by raising, or by taking too long."""
_probes: list[tuple[str, Probe]] = []


@contextmanager
def probing(name: str, probe: Probe) -> Iterator[None]:
    """Make readiness depend on a probe, for as long as the block runs."""
    entry = (name, probe)
    _probes.append(entry)
    try:
        yield
    finally:
        _probes.remove(entry)


async def report(path: str) -> tuple[int, dict[str, object]]:
    """Return the status and the body of a health endpoint. A process with no probe is starting."""
    if path == LIVE_PATH:
        return 200, {"live": True}
    probes = list(_probes)
    passed = await asyncio.gather(*(_passes(probe) for _, probe in probes))
    failed = {name for (name, _), ok in zip(probes, passed, strict=True) if not ok}
    waiting_for = sorted(failed) if probes else ["start"]
    return 503 if waiting_for else 200, {"ready": not waiting_for, "waiting_for": waiting_for}


async def _passes(probe: Probe) -> bool:
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            return await probe() is not False
    except Exception:
        return False
