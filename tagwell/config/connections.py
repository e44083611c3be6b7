"""Opens the log and the model server that the settings, options and environment name."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing
from pathlib import Path

from tagwell.config.cluster_store import WrongStore, check_store
from tagwell.config.home import Home
from tagwell_core.errors import TagwellError
from tagwell_core.store.base import LockLost, StoreUnavailable
from tagwell_models.serving.http_client import RemoteModels
from tagwell_streams.log import Log
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.runtimes.kafka.cluster import Cluster

logger = logging.getLogger(__name__)
STORE_CHECK_SECONDS = 20
RESTART_SECONDS = 1


def token() -> str | None:
    """Return the bearer token that the roles ask of their clients and give to each other."""
    return os.environ.get("TAGWELL_TOKEN") or None


def read_token() -> str | None:
    """Return the token with which the console and its API can be read, but not changed."""
    return os.environ.get("TAGWELL_READ_TOKEN") or None


def find_cluster(home: Home, kafka: str | None) -> Cluster | None:
    """Return the Kafka cluster to use, or None for the embedded runtime."""
    servers = kafka or home.settings.kafka.servers
    if servers:
        return Cluster(servers, home.settings.kafka, os.environ.get("TAGWELL_KAFKA_PASSWORD"))
    return None


def embedded_file(home: Home) -> Path:
    return home.path / "streams.db"


@asynccontextmanager
async def open_log(home: Home, kafka: str | None) -> AsyncIterator[Log]:
    """Open the streams: on Kafka if a cluster is named, and else in the embedded database."""
    cluster = find_cluster(home, kafka)
    if cluster:
        from tagwell_streams.runtimes.kafka.log import KafkaLog

        async with KafkaLog.open(cluster) as log:
            await check_store(home, log)
            yield log
    else:
        with closing(Database(embedded_file(home))) as database, database.probing():
            yield database


async def check_store_if_reachable(home: Home, kafka: str | None) -> None:
    """Raise `WrongStore` if the cluster has another store. It is for work that needs no broker."""
    if not (kafka or home.settings.kafka.servers):
        return
    try:
        async with asyncio.timeout(STORE_CHECK_SECONDS), open_log(home, kafka):
            pass
    except (WrongStore, StoreUnavailable):
        raise
    except (TagwellError, OSError) as error:
        cause = str(error) or "Kafka does not answer."
        logger.warning("Going on without checking that this store is the cluster's: %s", cause)


async def when_store_answers(role: Callable[[], Awaitable[None]]) -> None:
    """Run a role. If it ends for an outage of the store, start it again."""
    while True:
        try:
            return await role()
        except* (StoreUnavailable, LockLost):
            await asyncio.sleep(RESTART_SECONDS)


def remote_models(home: Home) -> RemoteModels:
    """Return a client for the model server."""
    settings = home.settings
    url = os.environ.get("TAGWELL_MODEL_SERVER_URL") or settings.model_server_url
    if isinstance(url, list):
        url = ",".join(url)
    return RemoteModels(url or local_url(settings.host, settings.ports.model_server), token())


def local_url(host: str, port: int) -> str:
    """Return the URL at which this machine reaches a role that listens on `host`."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
