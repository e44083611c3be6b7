"""Ties a Kafka cluster to one store, so that nothing works with models that the roles never see."""

import asyncio
import secrets
import socket

import msgspec

from tagwell.config.home import Home
from tagwell_core.errors import TagwellError, check_format
from tagwell_core.store.base import Store, StoreUnavailable
from tagwell_streams.log import Log, Output

STREAM = "internal.store"
FORMAT = 1
ID_FILES = ("models/.store-id", "store-id")
"""Homes that share a mounted `models/` are one store, and so is a home that has lost `models/`."""


class WrongStore(TagwellError):
    """The store of this process is not the one that the cluster's workers use."""


class Claim(msgspec.Struct, frozen=True):
    store: str
    """The store's id, which a restored backup keeps."""
    location: str
    generation: int
    """It rises with each move. Of the claims of the highest generation, the first holds."""
    format: int = FORMAT


async def check_store(home: Home, log: Log) -> None:
    """Raise `WrongStore` if the cluster has a store, and it is not the home's."""
    claim = await _current_claim(log)
    if claim and not await asyncio.to_thread(_has_id, home.store, claim.store):
        own = home.store.url
        raise WrongStore(
            f"This cluster's store is {claim.location}, but this process uses another, {own}. "
            "It would work with other models and tasks than the roles do. Set TAGWELL_STORE to the "
            "cluster's store. If that is a folder on another machine, move it there with `tagwell "
            f"move --store s3://BUCKET`. If it is lost, `tagwell move --store {own}` gives the "
            "cluster this one."
        )


async def claim_if_free(home: Home, log: Log) -> None:
    """Make the home's store the cluster's if it has none, and check it."""
    if await _current_claim(log) is None:
        await _append_claim(home, log, generation=1)
    await check_store(home, log)


async def replace_claim(home: Home, log: Log) -> None:
    """Make the home's store the cluster's, whichever it had."""
    before = await _current_claim(log)
    await _append_claim(home, log, generation=before.generation + 1 if before else 1)


async def _append_claim(home: Home, log: Log, generation: int) -> None:
    store = home.store
    location = store.url
    if location.startswith("file:"):
        location += f" on {socket.gethostname()}"
    claim = Claim(await asyncio.to_thread(ensure_id, store), location, generation)
    # With a key of its own, compaction never changes which claim came first.
    await log.append([Output(STREAM, secrets.token_hex(8).encode(), msgspec.json.encode(claim))])


def _has_id(store: Store, wanted: str) -> bool:
    if stored_id(store) == wanted:
        return True
    # The first worker may have given the store its id only a moment ago.
    if not store.refresh():
        raise StoreUnavailable(f"The store {store.url} does not answer. Try again shortly.")
    return stored_id(store) == wanted


def stored_id(store: Store) -> str | None:
    found = next(filter(None, map(store.read, ID_FILES)), None)
    return found.decode().strip() if found else None


def ensure_id(store: Store) -> str:
    """Return the store's id, after giving it one if it has none."""
    first, second = ID_FILES
    found = store.setdefault(first, lambda: stored_id(store) or secrets.token_hex(16))
    store.setdefault(second, lambda: found)
    return found


async def _current_claim(log: Log) -> Claim | None:
    claims = []
    async for message in log.read(STREAM):
        written = msgspec.json.decode(message.value or b"", type=dict[str, object])
        check_format(written.get("format"), FORMAT, "The cluster's record of its store")
        claims.append(msgspec.convert(written, Claim))
    return max(claims, key=lambda claim: claim.generation, default=None)
