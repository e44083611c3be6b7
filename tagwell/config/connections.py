"""From the settings, the options and the environment to a log and a model server."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from pathlib import Path

from tagwell.config.home import Home
from tagwell_models.serving.http_client import RemoteModels
from tagwell_streams.log import Log
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.runtimes.kafka.cluster import Cluster


def token() -> str | None:
    return os.environ.get("TAGWELL_TOKEN") or None


def find_cluster(home: Home, kafka: str | None) -> Cluster | None:
    """None means the embedded runtime."""
    if servers := kafka or home.settings.kafka.servers:
        return Cluster(servers, home.settings.kafka, os.environ.get("TAGWELL_KAFKA_PASSWORD"))
    return None


def embedded_file(home: Home) -> Path:
    return home.path / "streams.db"


@asynccontextmanager
async def open_log(home: Home, kafka: str | None) -> AsyncIterator[Log]:
    if cluster := find_cluster(home, kafka):
        from tagwell_streams.runtimes.kafka.log import KafkaLog

        async with KafkaLog.open(cluster) as log:
            yield log
    else:
        with closing(Database(embedded_file(home))) as database:
            yield database


def remote_models(home: Home) -> RemoteModels:
    settings = home.settings
    url = os.environ.get("TAGWELL_MODEL_SERVER_URL") or settings.model_server_url
    return RemoteModels(url or local_url(settings.host, settings.ports.model_server), token())


def local_url(host: str, port: int) -> str:
    """Where this machine reaches a role that listens on `host`."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
