"""The requests to S3. A failure is either an outage, or a fault that waiting won't mend."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeVar

from obstore import exceptions
from obstore.store import S3Store

from tagwell_core.errors import TagwellError
from tagwell_core.store.base import StoreUnavailable

if TYPE_CHECKING:
    from obstore import PutMode

logger = logging.getLogger(__name__)
T = TypeVar("T")
RANGE_BYTES = 8 * 2**20
"""A request has one time limit for its whole body, so a large object is read in parts."""
RETRY_SECONDS = 0.5
MAX_CAUSE_CHARACTERS = 300


class Conflict(Exception):
    """Another writer came first."""


class Bucket:
    """A prefix on S3. It is reached as the `AWS_` variables say, unless it has its own."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.is_down = False
        """Whether the latest request got no answer."""
        try:
            self._client = S3Store.from_url(
                url,
                **_own_options(),
                retry_config={"max_retries": 1, "retry_timeout": timedelta(seconds=10)},
            )
        except (exceptions.BaseError, ValueError) as error:
            raise TagwellError(f"The store {url} can't be opened: {_cause(error)}") from None

    def patiently(self, work: Callable[[], T]) -> T:
        """Run `work` until the store answers.

        An event loop has other things to do, so on its thread an outage is raised instead.
        """
        if _is_event_loop():
            if self.is_down:
                raise StoreUnavailable(f"The store {self.url} does not answer. Try again shortly.")
            return work()
        while True:
            with suppress(StoreUnavailable):
                return work()
            time.sleep(RETRY_SECONDS)

    def get(self, name: str, unless_etag: str | None = None) -> tuple[bytes, str] | None:
        """Return an object and its ETag, or None if that is `unless_etag`."""
        with self._request(), suppress(exceptions.NotModifiedError):
            options = {"if_none_match": unless_etag} if unless_etag else {}
            found = self._client.get(name, options=options)  # type: ignore[arg-type]
            etag = found.meta["e_tag"] or ""
            return bytes(found.bytes()), etag
        return None

    def download(self, name: str, size: int, into: BinaryIO) -> None:
        def read(start: int) -> memoryview:
            end = min(size, start + RANGE_BYTES)
            with self._request():
                return memoryview(self._client.get_range(name, start=start, end=end))

        for start in range(0, size, RANGE_BYTES):
            into.write(self.patiently(partial(read, start)))

    def put(self, name: str, content: bytes | Path) -> None:
        with self._request():
            self._client.put(name, content)

    def replace(self, name: str, content: bytes, etag: str | None) -> str:
        """Write an object if its ETag is still this one, or with None if there is no object."""
        mode: PutMode = {"e_tag": etag} if etag else "create"
        with self._request():
            try:
                return self._client.put(name, content, mode=mode)["e_tag"] or ""
            except (exceptions.PreconditionError, exceptions.AlreadyExistsError):
                raise Conflict from None
            except FileNotFoundError:
                raise TagwellError(f"The bucket of {self.url} does not exist. Create it.") from None

    def written_at(self, name: str) -> datetime | None:
        """Return when an object was written by the server's clock, or None if there is none."""
        with suppress(FileNotFoundError), self._request():
            return self._client.head(name)["last_modified"]
        return None

    def names(self, folder: str) -> list[str]:
        with self._request():
            return [found["path"] for found in self._client.list(folder).collect()]

    def delete(self, name: str) -> None:
        with suppress(FileNotFoundError), self._request():
            self._client.delete(name)

    @contextmanager
    def _request(self) -> Iterator[None]:
        try:
            yield
        except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError) as error:
            self.is_down = False
            raise TagwellError(
                f"The store {self.url} refuses access ({_cause(error)}). "
                "Check the access key, its secret and the bucket's policy. See docs/store.md."
            ) from None
        except exceptions.GenericError as error:
            outage = StoreUnavailable(
                f"The store {self.url} does not answer ({_cause(error)}). "
                "Is it running, and are its endpoint and region right? See docs/store.md."
            )
            if not self.is_down:
                logger.warning("Waiting: %s", outage)
            self.is_down = True
            raise outage from None
        except FileNotFoundError:
            self.is_down = False
            raise
        if self.is_down:
            logger.info("The store %s answers again.", self.url)
        self.is_down = False


def _own_options() -> dict[str, Any]:
    """Return the options for a store on another server than the `AWS_` variables are for."""
    options: dict[str, Any] = {}
    for name in ("endpoint", "access_key_id", "secret_access_key"):
        value = os.environ.get(f"TAGWELL_STORE_{name.upper()}")
        if value:
            options[name] = value
    if options.get("endpoint", "").startswith("http://"):
        options["client_options"] = {"allow_http": True}
    return options


def _cause(error: Exception) -> str:
    return str(error).partition("\n")[0][:MAX_CAUSE_CHARACTERS]


def _is_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
