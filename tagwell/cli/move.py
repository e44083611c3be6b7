"""tagwell move"""

import asyncio

from tagwell.cli.options import Kafka
from tagwell.cli.terminal import say
from tagwell_core.errors import TagwellError


def move(kafka: Kafka = None) -> None:
    """Copy the embedded runtime's records, labels and profiles to Kafka. It keeps its own."""
    from tagwell.config.connections import find_cluster
    from tagwell.config.home import Home
    from tagwell.services.move import move_to_cluster

    home = Home.open()
    cluster = find_cluster(home, kafka)
    if cluster is None:
        raise TagwellError("Name the cluster to move to: tagwell move --kafka HOST:PORT")
    moved = asyncio.run(move_to_cluster(home, cluster))
    say(f"Moved {moved:,} records. Now run: tagwell up --kafka {cluster.servers}")
