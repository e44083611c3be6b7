"""Copies what the embedded runtime holds to a Kafka cluster."""

from contextlib import closing

from tagwell.config.cluster_store import check_store
from tagwell.config.connections import embedded_file
from tagwell.config.home import Home
from tagwell.destinations import positions
from tagwell_core.errors import TagwellError
from tagwell_streams.runtimes import move_to_kafka
from tagwell_streams.runtimes.embedded.database import Database
from tagwell_streams.runtimes.embedded.worker import worker_lock
from tagwell_streams.runtimes.kafka.cluster import Cluster
from tagwell_streams.runtimes.kafka.log import KafkaLog


async def move_to_cluster(home: Home, cluster: Cluster) -> int:
    """Copy the records, labels and profiles, and return how many records there were."""
    path = embedded_file(home)
    if not path.exists():
        raise TagwellError(f"There is nothing to move: {path} does not exist.")
    with worker_lock(path), closing(Database(path)) as source:
        delivered = await positions.load(source, home.settings.destinations)
        for (name, stream), position in delivered.items():
            if position.waiting(await source.end_offsets(stream)):
                raise TagwellError(
                    f"{stream} has events that wait for the destination {name}. Run `tagwell "
                    "destinations` without --kafka until `tagwell status` shows none, and stop it."
                )
        async with KafkaLog.open(cluster) as target:
            await check_store(home, target)
            records = await move_to_kafka.move(source, target)
            # A destination goes on after the copies of what it already has.
            for position in delivered.values():
                position.offsets = await target.end_offsets(position.stream)
                position.renew_epoch()
                await positions.save(target, position)
            return records
