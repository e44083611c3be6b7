"""tagwell move"""

import asyncio
from contextlib import closing

from models.errors import TagwellError
from tagwell.commands.options import Kafka


def move(kafka: Kafka = None) -> None:
    """Copy the embedded runtime's records, labels and profiles to Kafka. It keeps its own."""
    from streams import moving
    from streams.embedded.database import Database
    from streams.embedded.worker import worker_lock
    from streams.kafka.log import KafkaLog
    from tagwell.connections import embedded_file, find_cluster
    from tagwell.home import Home
    from tagwell.terminal import say

    home = Home.open()
    if (cluster := find_cluster(home, kafka)) is None:
        raise TagwellError("Name the cluster to move to: tagwell move --kafka HOST:PORT")
    if not (path := embedded_file(home)).exists():
        raise TagwellError(f"There is nothing to move: {path} does not exist.")

    async def run() -> int:
        with worker_lock(path), closing(Database(path)) as source:
            async with KafkaLog.open(cluster) as target:
                return await moving.move(source, target)

    say(f"Moved {asyncio.run(run()):,} records. Now run: tagwell up --kafka {cluster.servers}")
