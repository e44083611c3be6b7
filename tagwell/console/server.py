"""Serves the console's app with uvicorn, on the role's own event loop."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager

import uvicorn
from litestar.types import ASGIApp

from tagwell.roles.lifecycle import port_error

SHUTDOWN_SECONDS = 5


class _EmbeddedServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Leave the signals to the role, which stops the server by cancelling its own task."""
        yield


@asynccontextmanager
async def serving(app: ASGIApp, host: str, port: int) -> AsyncIterator[None]:
    """Serve the app for as long as the block runs."""
    config = uvicorn.Config(
        app,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        log_config=None,
        log_level="error",
        access_log=False,
        timeout_graceful_shutdown=SHUTDOWN_SECONDS,
    )
    server = _EmbeddedServer(config)
    with ExitStack() as stack:
        try:
            sockets = [stack.enter_context(listener) for listener in _listen(host, port)]
        except OSError as error:
            raise port_error(port, error.strerror) from error
        running = asyncio.create_task(server.serve(sockets))
        try:
            yield
        finally:
            server.should_exit = True
            await running


def _listen(host: str, port: int) -> Iterator[socket.socket]:
    """Open a socket on each address of the host. uvicorn would exit if the port were busy."""
    addresses = socket.getaddrinfo(
        host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
    )
    for family, *_, address in set(addresses):
        listener = socket.create_server(address, family=family)
        # Connections inherit this. Without it, a response's body waits for its headers' ACK.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield listener
