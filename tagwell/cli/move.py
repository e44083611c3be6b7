"""tagwell move"""

import asyncio
from typing import Annotated

import typer

from tagwell.cli.options import Kafka
from tagwell.cli.terminal import say
from tagwell_core.errors import TagwellError
from tagwell_core.store.locations import normalize_url

NewStore = Annotated[
    str | None,
    typer.Option(
        metavar="URL",
        help="Move the models, tasks and all else that roles share to this s3:// or file:// URL.",
    ),
]


def move(kafka: Kafka = None, store: NewStore = None) -> None:
    """Copy the embedded runtime's records to Kafka, or the home's models and tasks to a store."""
    from tagwell.config.connections import find_cluster
    from tagwell.config.home import Home
    from tagwell.services.move import move_to_cluster
    from tagwell.services.move_store import move_to_store

    home = Home.open(is_moving=bool(store))
    cluster = find_cluster(home, kafka)
    if store:
        copied = asyncio.run(move_to_store(home, store, kafka))
        say(f"Copied {copied:,} files to {store}." if copied else "No file had to be copied.")
        if cluster:
            say(f"The cluster at {cluster.servers} now has this store.")
        if Home.open().store.url != normalize_url(store):
            say(f"Change `store` or TAGWELL_STORE here, which still names {home.store.url}.")
        say(f"Give every other machine TAGWELL_STORE={store}, and start the roles.")
        return
    if cluster is None:
        raise TagwellError("Say where to: tagwell move --kafka HOST:PORT, or --store URL.")
    moved = asyncio.run(move_to_cluster(home, cluster))
    say(f"Moved {moved:,} records. Now run: tagwell up --kafka {cluster.servers}")
