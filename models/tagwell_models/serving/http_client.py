"""The client of the model server. It waits out an outage, so that no event fails for one."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Self, TypeVar
from urllib.parse import quote

import aiohttp
import msgspec
import tenacity
from cachetools import LRUCache, TTLCache
from more_itertools import constrained_batches

from tagwell_core.errors import TagwellError
from tagwell_core.hashing import digest
from tagwell_models.interface import ModelRef, RecognisedText, TextKind
from tagwell_models.results import Failure, Result
from tagwell_models.serving.crash_isolation import Disconnected, Outage, ServerBusy, isolate
from tagwell_models.serving.protocol import (
    INPUT,
    MAX_TEXT_CHARACTERS,
    RECOGNITION,
    InferRequest,
    InferResponse,
    ModelMetadata,
    Refusal,
    ServerMetadata,
    Tensor,
)
from tagwell_models.serving.server_pool import ServerPool
from tagwell_models.taxonomy.tree import Label, Taxonomy

log = logging.getLogger(__name__)
T = TypeVar("T")

REQUEST_TEXTS = 256
REQUEST_CHARACTERS = 200_000
LIVE_SECONDS = 1.0
EPOCH_SECONDS = 60
"""A lower epoch is a server that lags. If it lasts this long, the registry has been restored."""
MAX_PAUSE_SECONDS = 2.0
FIRST_PAUSE_SECONDS = 0.05
QUICK_TIMEOUT = aiohttp.ClientTimeout(total=3)
PHRASE_TIMEOUT = aiohttp.ClientTimeout(total=30, sock_connect=3)
"""A person waits for a search, but the first one may have to load an encoder."""
LONG_TIMEOUT = aiohttp.ClientTimeout(total=600, sock_connect=5)
"""Far longer than a full queue takes. It ends the wait for a host that vanished mid-request."""
PROBE_SECONDS = 3.0
MAX_MISSED_PROBES = 2
SLOW_SECONDS = 30
"""A request that takes longer counts as waiting for the server, which may hang."""
CRASH_MEMORY_SECONDS = 600
"""For this long a text that killed the server fails without another try."""
RESULT: msgspec.json.Decoder[Result] = msgspec.json.Decoder(Result)


class _NotFound(TagwellError):
    """A server lacks a model or a version, which another may have loaded already."""


class RemoteModels:
    def __init__(self, url: str, token: str | None = None) -> None:
        """Take the address of a model server, or several with commas."""
        self._servers = ServerPool(url)
        self.url = ", ".join(self._servers.urls)
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._cards: dict[str, ModelRef] = {}
        self._fresh: TTLCache[str, ModelRef] = TTLCache(1024, LIVE_SECONDS)
        self._epochs: TTLCache[str, int] = TTLCache(1024, EPOCH_SECONDS)
        self._asking: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._taxonomies: LRUCache[ModelRef, Taxonomy] = LRUCache(64)
        self.on_gpu = False
        """Whether the server ran on a GPU when it last named a live version."""
        self._waiters = 0
        self._started: list[float] = []
        """When each call that has no answer yet began, the oldest first."""
        self._crashes: TTLCache[tuple[ModelRef, str], Failure] = TTLCache(
            1024, CRASH_MEMORY_SECONDS
        )

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(headers=self._headers)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    @property
    def waiting(self) -> bool:
        """Whether some call is waiting for the server to come back, or to answer at last."""
        slow = bool(self._started) and time.monotonic() - self._started[0] > SLOW_SECONDS
        return self._waiters > 0 or slow

    async def describe(self) -> ServerMetadata | None:
        """Return the server's device and live versions, or None at once if it is down."""
        try:
            return await self._ask("/v2", ServerMetadata, None, QUICK_TIMEOUT)
        except Outage:
            return None

    async def servers_down(self) -> list[str]:
        """Ask every listed server at once, and return those that don't answer as one.

        A lone server is not asked, since `describe` says whether it is up.
        """
        urls = self._servers.urls
        if len(urls) == 1:
            return []

        async def is_up(url: str) -> bool:
            with suppress(Outage, TagwellError):
                await self._probe(url)
                return True
            return False

        answers = await asyncio.gather(*map(is_up, urls))
        return [url for url, answered in zip(urls, answers, strict=True) if not answered]

    async def live(self, name: str) -> ModelRef:
        """Return the live version, or in an outage the last known, so that cached tags flow."""
        async with self._asking[name]:
            if card := self._fresh.get(name):
                return card
            path = f"/v2/models/{quote(name, safe='')}"
            with suppress(Outage):
                if name in self._cards:
                    found = await self._ask(path, ModelMetadata, None, QUICK_TIMEOUT)
                else:
                    found = await self._get(path, ModelMetadata)
                if found.epoch >= self._epochs.get(name, 0):
                    self._cards[name] = found.card
                    self._epochs[name] = found.epoch
                    self.on_gpu = found.device == "cuda"
            self._fresh[name] = self._cards[name]
            return self._cards[name]

    async def taxonomy(self, card: ModelRef) -> Taxonomy:
        if card not in self._taxonomies:
            labels = await self._get(f"{_path(card)}/taxonomy", list[Label])
            self._taxonomies[card] = Taxonomy(labels)
        return self._taxonomies[card]

    async def infer(self, card: ModelRef, texts: Sequence[str]) -> list[Result]:
        failures = [_unsendable(text) or self._known_crash(card, text) for text in texts]
        answers: list[Result] = []
        sendable = (text for text, failure in zip(texts, failures, strict=True) if not failure)
        for batch in constrained_batches(sendable, REQUEST_CHARACTERS, REQUEST_TEXTS, strict=False):
            try:
                answers += await self._retry(partial(self._post, card, batch), unless=Disconnected)
            except Disconnected as outage:
                with self._waiting_out(outage):
                    answers += [await self._infer_alone(card, text) for text in batch]
        answered = iter(answers)
        return [failure or next(answered) for failure in failures]

    async def embed(self, space: str, texts: Sequence[str], kind: TextKind) -> list[Result]:
        """Embed texts in the given `embedding_space`. An outage is raised, and not waited out."""
        limit = LONG_TIMEOUT if kind == "pages" else PHRASE_TIMEOUT
        return await self._post_texts(f"/v2/embeddings/{kind}", space, texts, limit)

    def _known_crash(self, card: ModelRef, text: str) -> Failure | None:
        return self._crashes.get((card, digest(text))) if self._crashes else None

    async def _infer_alone(self, card: ModelRef, text: str) -> Result:
        """Infer one text of a request during which the server went away: it may be the cause."""

        async def attempt(text: str) -> Result:
            [result] = await self._post(card, [text])
            return result

        with suppress(Disconnected):
            return await self._retry(partial(attempt, text), unless=Disconnected)
        result = await isolate(text, attempt)
        if isinstance(result, Failure):
            self._crashes[card, digest(text)] = result
        return result

    async def _post(self, card: ModelRef, texts: Sequence[str]) -> list[Result]:
        return await self._post_texts(f"{_path(card)}/infer", card.identity, texts, LONG_TIMEOUT)

    async def _post_texts(
        self, path: str, identity: str, texts: Sequence[str], limit: aiohttp.ClientTimeout
    ) -> list[Result]:
        body = msgspec.json.encode(InferRequest(_inputs(texts), parameters={"identity": identity}))
        response = await self._ask(path, InferResponse, body, limit)
        return list(map(RESULT.decode, response.outputs[0].strings))

    async def _get(self, path: str, kind: type[T]) -> T:
        return await self._retry(partial(self._ask, path, kind, None, LONG_TIMEOUT))

    async def _retry(
        self, attempt: Callable[[], Awaitable[T]], unless: type[Outage] | tuple[()] = ()
    ) -> T:
        """Repeat the attempt until the server answers. An outage of the kind `unless` is raised."""
        started = time.monotonic()
        self._started.append(started)
        try:
            return await attempt()
        except unless:
            raise
        except Outage as outage:
            with self._waiting_out(outage):
                await asyncio.sleep(FIRST_PAUSE_SECONDS)
                retrying = tenacity.AsyncRetrying(
                    retry=tenacity.retry_if_exception_type(Outage)
                    & tenacity.retry_if_not_exception_type(unless),
                    wait=tenacity.wait_random_exponential(
                        2 * FIRST_PAUSE_SECONDS, max=MAX_PAUSE_SECONDS, min=FIRST_PAUSE_SECONDS
                    ),
                )
                return await retrying(attempt)
        finally:
            self._started.remove(started)

    @contextmanager
    def _waiting_out(self, outage: Outage) -> Iterator[None]:
        """Count a call as waiting. An outage is logged once, however many calls it holds up."""
        if not self._waiters:
            log.warning("Waiting for the model server at %s: %s", self.url, outage)
        self._waiters += 1
        try:
            yield
        finally:
            self._waiters -= 1
        if not self._waiters:
            log.info("The model server answers again.")

    async def _ask(
        self, path: str, kind: type[T], body: bytes | None, limit: aiohttp.ClientTimeout
    ) -> T:
        """Ask the best server, and the next one if it is down, busy or lacks the version."""
        failures: list[Exception] = []
        for url in self._servers.in_order():
            try:
                with self._servers.using(url):
                    return await self._while_alive(url, self._ask_one(url, path, kind, body, limit))
            except (Outage, _NotFound) as error:
                self._servers.avoid(url)
                # A text that kills one server must not be passed on to the others at once.
                if isinstance(error, Disconnected):
                    raise
                failures.append(error)
        raise max(failures, key=lambda error: isinstance(error, Outage))

    async def _while_alive(self, url: str, request: Coroutine[object, object, T]) -> T:
        """Await a request. If another server could take it, stop waiting for one that has hung."""
        if len(self._servers.urls) == 1:
            return await request
        task = asyncio.create_task(request)
        try:
            missed = 0
            while missed < MAX_MISSED_PROBES:
                if (await asyncio.wait([task], timeout=PROBE_SECONDS))[0]:
                    return task.result()
                try:
                    await self._probe(url)
                    missed = 0
                except Outage:
                    missed += 1
            raise Outage(f"{url} does not answer")
        finally:
            task.cancel()

    async def _probe(self, url: str) -> None:
        """Raise an error unless a server says that it is alive."""
        await self._ask_one(url, "/v2/health/live", dict, None, QUICK_TIMEOUT)

    async def _ask_one(
        self, url: str, path: str, kind: type[T], body: bytes | None, limit: aiohttp.ClientTimeout
    ) -> T:
        method = "GET" if body is None else "POST"
        try:
            async with self._session.request(
                method, url + path, data=body, timeout=limit, allow_redirects=False
            ) as response:
                status = response.status
                data = await response.read()
        except (aiohttp.InvalidURL, aiohttp.NonHttpUrlClientError) as error:
            raise TagwellError(
                f"{url!r} is no address of a model server. Write it as http://HOST:PORT."
            ) from error
        except (aiohttp.ClientConnectorError, TimeoutError) as error:
            raise Outage(str(error) or "it does not answer") from error
        except aiohttp.ClientError as error:
            raise Disconnected(str(error)) from error
        if status in (408, 429) or status >= 500:
            # A proxy answers 502 when the server behind it drops the connection.
            raise {429: ServerBusy, 502: Disconnected}.get(status, Outage)(_cause(status, data))
        if status != 200:
            refusal = _NotFound if status == 404 else TagwellError
            raise refusal(f"The model server at {url} refused: {_cause(status, data)}")
        try:
            return msgspec.json.decode(data, type=kind)
        except msgspec.DecodeError as error:
            raise TagwellError(
                f"{url} does not answer as Tagwell's model server does ({error}). "
                "Check the address."
            ) from error


def _path(card: ModelRef) -> str:
    return f"/v2/models/{quote(card.name, safe='')}/versions/{card.version}"


def _inputs(texts: Sequence[str]) -> list[Tensor]:
    earlier = [text.recognition if isinstance(text, RecognisedText) else "" for text in texts]
    inputs = [Tensor.of(INPUT, list(map(str, texts)))]
    return [*inputs, Tensor.of(RECOGNITION, earlier)] if any(earlier) else inputs


def _cause(status: int, data: bytes) -> str:
    try:
        return msgspec.json.decode(data, type=Refusal).error
    except msgspec.DecodeError:
        return f"HTTP status {status}."


def _unsendable(text: str) -> Failure | None:
    """A text that would have its whole request refused fails alone."""
    if len(text) > MAX_TEXT_CHARACTERS:
        return Failure(f"The text has more than {MAX_TEXT_CHARACTERS:,} characters.")
    try:
        text.encode()
    except UnicodeEncodeError:
        return Failure("The text is not valid Unicode.")
    return None
