"""Gives every long-running role its listening socket, its metrics and its shutdown."""

import asyncio
import ipaddress
import logging
import os
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import NoReturn

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from tagwell.config.connections import local_url, token
from tagwell_core.errors import TagwellError
from tagwell_models.serving.guards import access, add_health_routes, refusals
from tagwell_models.serving.metrics import exposition

logger = logging.getLogger(__name__)
SUPERVISED = "TAGWELL_SUPERVISED"
"""Set for a role that `tagwell up` started. Its standard input closes when `up` is gone."""
STOP_SECONDS = 20
SPARE_PORTS = 32
REFUSED = 2
"""The exit status of a role that can't run as it is set up."""


def run_role(role: Callable[[], Awaitable[None]]) -> NoReturn:
    """Run until SIGTERM, Ctrl-C or a failure, then end the process: threads must not keep it."""
    status = asyncio.new_event_loop().run_until_complete(_until_stopped(role))
    sys.stdout.flush()
    os._exit(status)


async def _until_stopped(role: Callable[[], Awaitable[None]]) -> int:
    """Run the role and return the exit status. Once asked to stop, it has `STOP_SECONDS`."""
    loop = asyncio.get_running_loop()
    running = asyncio.ensure_future(role())
    stopping = False

    def stop() -> None:
        nonlocal stopping
        if not stopping:
            stopping = True
            running.cancel()
            loop.call_later(STOP_SECONDS, os._exit, 1)

    def stop_when_orphaned() -> None:
        loop.remove_reader(sys.stdin)
        stop()

    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop)
    if os.environ.get(SUPERVISED):
        loop.add_reader(sys.stdin, stop_when_orphaned)
    try:
        await running
    except asyncio.CancelledError:
        return 0 if stopping else 1
    except Exception as error:
        cause: BaseException = error
        while isinstance(cause, BaseExceptionGroup):
            cause = cause.exceptions[0]
        if isinstance(cause, TagwellError):
            logger.error("%s", cause)
            return REFUSED
        logger.error("Stopping after a failure.", exc_info=cause)
        return 1
    return 0


def check_host(host: str, secret: str = "TAGWELL_TOKEN") -> None:
    """Refuse a host that other machines can reach, unless there is a token.

    `secret` names an environment variable that will do in place of the token.
    """
    try:
        loopback = ipaddress.ip_address(host).is_loopback
    except ValueError:
        loopback = host == "localhost"
    if not loopback and not token() and not os.environ.get(secret):
        raise TagwellError(
            f"Other machines can reach {host!r}, so it needs a token. "
            f"Set {secret}, or leave the host at 127.0.0.1."
        )


def port_error(port: int, cause: str | None) -> TagwellError:
    return TagwellError(
        f"Can't listen on port {port}: {cause}. Is Tagwell already running? "
        "The ports are settings in tagwell.yaml."
    )


@asynccontextmanager
async def listening(
    app: web.Application, host: str, ports: Iterable[int], secret: str = "TAGWELL_TOKEN"
) -> AsyncIterator[str]:
    """Serve the app on the first of the ports that is free, and yield its URL."""
    check_host(host, secret)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=5)
    await runner.setup()
    try:
        for port in ports:
            try:
                await web.TCPSite(runner, host, port).start()
                break
            except OSError as error:
                cause = error.strerror
        else:
            raise port_error(port, cause)
        yield local_url(host, port)
    finally:
        await runner.cleanup()


async def metrics(_: web.Request) -> web.Response:
    body = await asyncio.to_thread(exposition)
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


def metrics_app() -> web.Application:
    app = web.Application(middlewares=[refusals, access(token())])
    app.router.add_get("/metrics", metrics)
    add_health_routes(app)
    return app


@asynccontextmanager
async def own_metrics(host: str, port: int) -> AsyncIterator[None]:
    """Serve this role's metrics and health, unless `tagwell up` does.

    A further role of the same kind on a machine takes the next free port.
    """
    if os.environ.get(SUPERVISED):
        yield
        return
    async with listening(metrics_app(), host, range(port, port + SPARE_PORTS)) as url:
        logger.info("Metrics are at %s/metrics.", url)
        yield
