"""The endpoints of the Open Inference Protocol (KServe v2 REST), over a registry."""

import asyncio
import logging
import math
import os
from collections.abc import AsyncIterator, Iterable
from dataclasses import asdict
from typing import get_args

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from threadpoolctl import threadpool_limits

from tagwell_core import health
from tagwell_core.errors import TagwellError
from tagwell_core.memory import trim_heap
from tagwell_models.backends.device_placement import (
    BLAS_THREADS,
    choose_placement,
    is_gpu_lost,
    thread_count,
)
from tagwell_models.embedder import Embedder, EmbeddingPredictor
from tagwell_models.interface import RecognisedText, TextKind
from tagwell_models.predictors import ModelFault, Predictor
from tagwell_models.registry import Manifest, Registry
from tagwell_models.serving import metrics, protocol
from tagwell_models.serving.guards import RequestRefused, access, add_health_routes, refusals, reply
from tagwell_models.serving.identity import served_card
from tagwell_models.serving.model_cache import ModelCache
from tagwell_models.serving.process_pool import ProcessPool
from tagwell_models.serving.protocol import (
    INPUT,
    OUTPUT,
    RECOGNITION,
    InferRequest,
    InferResponse,
    Tensor,
)
from tagwell_models.serving.request_queue import (
    BATCH_TOKENS,
    GPU_BATCH_TOKENS,
    QueueFull,
    RequestQueue,
)
from tagwell_models.settings import ModelSettings

log = logging.getLogger(__name__)

FOLLOW_SECONDS = 1.0
TRIM_SECONDS = 10.0
MAX_CONCURRENT_BATCHES = 4
"""On a CPU each spreads its windows over all the threads. On a GPU they share forward passes."""
CORES_PER_PROCESS = 2
MAX_PROCESSES = 4
"""How many processes prepare a GPU's batches, besides the server's own."""
MODEL = "/v2/models/{name:[A-Za-z0-9][A-Za-z0-9_-]{0,63}}"


def create_app(
    registry: Registry, settings: ModelSettings, names: Iterable[str], token: str | None = None
) -> web.Application:
    """Build the server. It is ready once `names` are loaded, and loads other models on demand."""
    server = ModelServerApp(registry, settings, list(names))
    app = web.Application(
        middlewares=[refusals, access(token), server.catch_up],
        client_max_size=protocol.MAX_REQUEST_BYTES,
    )
    app.cleanup_ctx.append(server.background)
    app.router.add_get("/v2", server.metadata)
    app.router.add_get("/v2/health/live", server.live)
    app.router.add_get("/v2/health/ready", server.ready)
    add_health_routes(app)
    app.router.add_get("/metrics", server.metrics)
    app.router.add_post("/v2/embeddings/{kind:pages|phrases}", server.embed)
    for model in (MODEL, MODEL + "/versions/{version:[0-9]{1,9}}"):
        app.router.add_get(model, server.model_metadata)
        app.router.add_get(f"{model}/ready", server.model_ready)
        app.router.add_get(f"{model}/taxonomy", server.taxonomy)
        app.router.add_post(f"{model}/infer", server.infer)
    return app


class ModelServerApp:
    def __init__(self, registry: Registry, settings: ModelSettings, names: list[str]) -> None:
        self._placement = choose_placement(settings)
        if self._placement.unused_gpu:
            log.warning("This machine's GPU is not used: %s.", self._placement.unused_gpu)
        self._registry = registry
        self._names = names
        on_gpu = self._placement.device == "cuda"
        threads = thread_count(settings)
        processes = min(threads // CORES_PER_PROCESS, MAX_PROCESSES) if on_gpu else 0
        self._pool = ProcessPool(registry, settings, processes) if processes else None
        self._models = ModelCache(registry, settings, self._pool)
        embedder = Embedder(settings)
        self._embedders = {kind: EmbeddingPredictor(embedder, kind) for kind in get_args(TextKind)}
        self._embedding_space = settings.embedding_space
        batch_tokens = GPU_BATCH_TOKENS if on_gpu else BATCH_TOKENS
        self._queue = RequestQueue(settings.max_tokens, batch_tokens)
        # Each process has its next batch waiting when it finishes one.
        self._batches = max(min(threads, MAX_CONCURRENT_BATCHES), 2 * processes)

    async def background(self, _: web.Application) -> AsyncIterator[None]:
        # With one batch at a time, the other cores would idle through each one's Python.
        loops = [self._queue.run() for _ in range(self._batches)]
        tasks = [asyncio.create_task(loop) for loop in (*loops, self._follow(), _trim())]
        with threadpool_limits(BLAS_THREADS, "blas"), health.probing("models", self._are_ready):
            yield
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        if self._pool:
            self._pool.close()

    async def _follow(self) -> None:
        """Load each version as it goes live, before a request has to wait for it."""
        reported: dict[str, str] = {}
        while True:
            for name in self._names:
                try:
                    if manifest := self._registry.live(name):
                        self._models.keep(manifest, await self._models.get(manifest))
                    reported.pop(name, None)
                except (TagwellError, OSError) as error:
                    if reported.get(name) != str(error):
                        log.error("%s", error)
                    reported[name] = str(error)
            await asyncio.sleep(FOLLOW_SECONDS)

    @web.middleware
    async def catch_up(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Ask the store before denying a model, since the caller may have heard of it first."""
        name = request.match_info.get("name")
        number = request.match_info.get("version")
        if name and not self._has(name, number):
            is_current = await asyncio.to_thread(self._registry.refresh)
            if not is_current:
                raise RequestRefused(503, f"The store, which may have {name}, does not answer.")
        return await handler(request)

    def _has(self, name: str, number: str | None) -> bool:
        if number is None:
            return bool(self._registry.pointer(name).history)
        return int(number) in self._registry.versions(name)

    async def metadata(self, _: web.Request) -> web.Response:
        live = filter(None, map(self._registry.live, self._registry.names()))
        cards = [served_card(manifest, self._placement) for manifest in live]
        return reply(protocol.ServerMetadata(cards=cards, **asdict(self._placement)))

    async def live(self, _: web.Request) -> web.Response:
        return reply({"live": True})

    async def ready(self, _: web.Request) -> web.Response:
        ready = await self._are_ready()
        return reply({"ready": ready}, 200 if ready else 503)

    async def _are_ready(self) -> bool:
        return all(map(self._is_ready, self._names))

    def _is_ready(self, name: str) -> bool:
        # Readiness must not lapse while a promoted version loads: requests for it only wait.
        try:
            manifest = self._registry.live(name)
        except TagwellError:
            return False
        return manifest is not None and self._models.serves(manifest)

    async def metrics(self, _: web.Request) -> web.Response:
        body = await asyncio.to_thread(metrics.exposition)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    async def model_metadata(self, request: web.Request) -> web.Response:
        # Read first, so that an old version is never given with a new epoch.
        epoch = self._registry.pointer(request.match_info["name"]).epoch
        manifest = self._manifest(request)
        versions = [str(number) for number in self._registry.versions(manifest.name)]
        card = served_card(manifest, self._placement)
        card = msgspec.structs.replace(card, template=manifest.template)
        return reply(
            protocol.ModelMetadata(manifest.name, versions, card, epoch, self._placement.device)
        )

    async def model_ready(self, request: web.Request) -> web.Response:
        manifest = self._manifest(request)
        await self._models.get(manifest)
        return reply({"name": manifest.name, "ready": True})

    async def taxonomy(self, request: web.Request) -> web.Response:
        manifest = self._manifest(request)
        if not self._registry.has_taxonomy(manifest):
            raise RequestRefused(404, f"{manifest.card.model} has no taxonomy.")
        return reply((await asyncio.to_thread(self._registry.taxonomy, manifest)).labels)

    async def infer(self, request: web.Request) -> web.Response:
        manifest = self._manifest(request)
        name = manifest.name
        body, texts = await _read(request)
        card = served_card(manifest, self._placement)
        if (body.parameters or {}).get("identity", card.identity) != card.identity:
            raise RequestRefused(
                409,
                f"{card.model} is another model here, or runs in another precision. "
                "Give all servers one registry, and the same kind of device.",
            )
        with metrics.LATENCY.labels(name).time():
            predictor = await self._models.get(manifest)
            try:
                output = await self._run(request, name, predictor, texts)
            except ModelFault as fault:
                log.error("%s: %s", manifest.card.model, fault)
                self._models.discard(manifest, fault)
                raise
        return reply(InferResponse(name, str(manifest.version), [output], body.id))

    async def embed(self, request: web.Request) -> web.Response:
        kind = request.match_info["kind"]
        name = f"embeddings/{kind}"
        body, texts = await _read(request)
        space = self._embedding_space
        if (body.parameters or {}).get("identity", space) != space:
            raise RequestRefused(
                409,
                "This server has other encoders. Give every role the same models.encoder "
                "and models.multilingual_encoder, and restart them.",
            )
        with metrics.LATENCY.labels(name).time():
            output = await self._run(request, name, self._embedders[kind], texts)
        return reply(InferResponse(name, space, [output], body.id))

    async def _run(
        self, request: web.Request, name: str, predictor: Predictor, texts: list[str]
    ) -> Tensor:
        """Run the texts through the named queue, and return the output that holds their results."""
        try:
            results = await self._queue.infer(
                name, predictor, texts, caller_left=lambda: request.transport is None
            )
        except QueueFull:
            raise RequestRefused(429, f"The queue of {name} is full. Try again shortly.") from None
        except ModelFault as fault:
            if await asyncio.to_thread(is_gpu_lost, self._placement):
                log.critical("The GPU has failed, and only a new process can use it: %s", fault)
                os._exit(1)
            raise
        return Tensor.of(OUTPUT, [msgspec.json.encode(result).decode() for result in results])

    def _manifest(self, request: web.Request) -> Manifest:
        name = request.match_info["name"]
        number = request.match_info.get("version")
        if number is not None:
            if int(number) not in self._registry.versions(name):
                raise RequestRefused(404, f"There is no model {name}@{number}.")
            return self._registry.manifest(name, int(number))
        if manifest := self._registry.live(name):
            return manifest
        if name in self._names:
            raise RequestRefused(503, f"{name} has no live version yet.")
        known = ", ".join(self._registry.names()) or "none"
        raise RequestRefused(
            404,
            f"There is no live model {name!r}. The models are: {known}.",
        )


async def _trim() -> None:
    """Give freed memory back, or the heap of each thread would stay at its highest mark."""
    while True:
        await asyncio.to_thread(trim_heap)
        await asyncio.sleep(TRIM_SECONDS)


async def _read(request: web.Request) -> tuple[InferRequest, list[str]]:
    if (request.content_length or 0) > protocol.MAX_REQUEST_BYTES:
        raise RequestRefused(
            413, f"A request may have {protocol.MAX_REQUEST_BYTES:,} bytes. Split it."
        )
    try:
        header_length = request.headers.get("Inference-Header-Content-Length")
        body = protocol.decode_request(await request.read(), header_length)
    except (msgspec.DecodeError, ValueError, OverflowError, RecursionError) as error:
        raise RequestRefused(400, f"The body is not a valid inference request: {error}.") from error
    if [tensor.name for tensor in body.inputs] not in ([INPUT], [INPUT, RECOGNITION]):
        raise RequestRefused(
            400, f"A request has one input, named {INPUT!r}, and then {RECOGNITION!r} at most."
        )
    if any(output.name != OUTPUT for output in body.outputs or ()):
        raise RequestRefused(400, f"The only output is {OUTPUT!r}.")
    texts = body.inputs[0].strings
    shape = body.inputs[0].shape
    if len(shape) > 2 or math.prod(shape) != len(texts):
        raise RequestRefused(
            400, f"The input has {len(texts)} texts, so its shape is [{len(texts)}]."
        )
    if len(texts) > protocol.MAX_TEXTS:
        raise RequestRefused(413, f"A request may have {protocol.MAX_TEXTS:,} texts. Split it.")
    if any(len(text) > protocol.MAX_TEXT_CHARACTERS for text in texts):
        raise RequestRefused(413, f"A text may have {protocol.MAX_TEXT_CHARACTERS:,} characters.")
    if body.inputs[1:]:
        earlier = body.inputs[1].strings
        if len(earlier) != len(texts):
            raise RequestRefused(400, f"{RECOGNITION!r} needs a string for each text.")
        texts = list(map(RecognisedText.of, texts, earlier))
    return body, texts
