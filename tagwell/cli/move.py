"""tagwell move"""

import asyncio
from contextlib import closing

from tagwell.cli.options import Kafka
from tagwell_core.errors import TagwellError


def move(kafka: Kafka = None) -> None:
    """Copy the embedded runtime's records, labels and profiles to Kafka. It keeps its own."""
    from tagwell.cli.terminal import say
    from tagwell.config.connections import embedded_file, find_cluster
    from tagwell.config.home import Home
    from tagwell_streams.runtimes import move_to_kafka
    from tagwell_streams.runtimes.embedded.database import Database
    from tagwell_streams.runtimes.embedded.worker import worker_lock
    from tagwell_streams.runtimes.kafka.log import KafkaLog

    home = Home.open()
    if (cluster := find_cluster(home, kafka)) is None:
        raise TagwellError("Name the cluster to move to: tagwell move --kafka HOST:PORT")
    if not (path := embedded_file(home)).exists():
        raise TagwellError(f"There is nothing to move: {path} does not exist.")

    async def run() -> int:
        with worker_lock(path), closing(Database(path)) as source:
            async with KafkaLog.open(cluster) as target:
                return await move_to_kafka.move(source, target)

    say(f"Moved {asyncio.run(run()):,} records. Now run: tagwell up --kafka {cluster.servers}")
