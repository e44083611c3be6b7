"""tagwell status"""

import asyncio

from tagwell.cli.options import Json, Kafka


def status(json: Json = False, kafka: Kafka = None) -> None:
    """Show the model server, the live models, and what each stream holds and has waiting."""
    import msgspec

    from tagwell.cli.terminal import emit
    from tagwell.config.home import Home
    from tagwell.services.status import gather_status, print_status

    found = asyncio.run(gather_status(Home.open(), kafka))
    if json:
        emit(msgspec.json.encode(found))
    else:
        print_status(found)
