"""Serves the collector's HTTP endpoints, which answer 200 only once the log has the events."""

import asyncio
import logging
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import prometheus_client
from aiohttp import web
from aiohttp.typedefs import Handler

from tagwell.collector import segment
from tagwell.collector.refusals import CollectorRefusal, refusals
from tagwell.collector.settings import CollectorSettings
from tagwell.collector.write_keys import Hosts, WriteKeys, header_key
from tagwell.readers.objects import split_json
from tagwell_models.serving.guards import add_health_routes
from tagwell_streams.dead_letters import dead_letter
from tagwell_streams.intake.inputs import MAX_BYTES, PUBLIC_SEGMENT, SEGMENT
from tagwell_streams.log import Log, Message, Origin, Output
from tagwell_streams.stages.profiles.visits import MAX_USER_AGENT_LENGTH
from tagwell_streams.topics import INPUTS, MIB

logger = logging.getLogger(__name__)
MAX_SEGMENT_BYTES = MIB
MAX_HELD_BYTES = 256 * MIB
"""The limit on the bodies of all the requests that are being handled."""
MAX_ROWS = 10_000
MAX_CONTEXT_BYTES = 4 * MIB
"""The limit on a batch's context times its calls, since each call gets a copy."""
READ_SECONDS = 30
WRITE_SECONDS = 10
RETRY_SECONDS = 5
SCRIPT = Path(__file__).parent / "tagwell.js"
CORS_HEADERS = {
    "Access-Control-Allow-Origin": "*",
    "Access-Control-Allow-Headers": "Authorization, Content-Type, Content-Encoding, X-Retry-Count",
    "Access-Control-Expose-Headers": "Retry-After",
    "Access-Control-Max-Age": "86400",
    "X-Content-Type-Options": "nosniff",
}
EVENTS = prometheus_client.Counter(
    "tagwell_collected", "Events that reached the collector.", ["outcome"]
)
DECODING_ERRORS = (msgspec.DecodeError, ValueError, RecursionError)
_decode_envelope = msgspec.json.Decoder(segment.Envelope).decode
_decode_call = msgspec.json.Decoder(segment.Call).decode


def create_app(
    log: Log, keys: WriteKeys, settings: CollectorSettings, contact_fields: Sequence[str]
) -> web.Application:
    collector = Collector(log, keys, settings)
    app = web.Application(middlewares=[_cors, refusals])
    calls = "|".join([*segment.CALL_NAMES, *segment.CALL_NAMES.values()])
    app.router.add_post(f"/v1/{{call:{calls}}}", collector.segment_calls)
    app.router.add_post("/v1/streams/{stream}", collector.webhook)
    app.router.add_get("/v1/projects/{key}/settings", collector.library_settings)
    add_health_routes(app)
    app.router.add_get("/tagwell.js", _script_handler(contact_fields))
    return app


class Collector:
    """Handles the requests that send events."""

    def __init__(self, log: Log, keys: WriteKeys, settings: CollectorSettings) -> None:
        self._log = log
        self._keys = keys
        self._settings = settings
        self._held_bytes = 0

    async def segment_calls(self, request: web.Request) -> web.Response:
        """Take one call of Segment's tracking API, or a batch of them."""
        name = request.match_info["call"]
        kind = segment.CALL_NAMES.get(name, name)
        with self._reserve_memory(MAX_SEGMENT_BYTES, request):
            body = await _read_body(request, MAX_SEGMENT_BYTES)
            try:
                envelope = _decode_envelope(body)
            except DECODING_ERRORS as error:
                raise CollectorRefusal(
                    400, f"The body is not a JSON object of Segment's: {error}"
                ) from None
            hosts = self._keys.allowed_hosts(header_key(request) or envelope.write_key)
            if kind == "batch" and envelope.batch is None:
                raise CollectorRefusal(400, "The body has no `batch`.")
            calls = _check_count(envelope.batch or []) if kind == "batch" else [msgspec.Raw(body)]
            if hosts:
                self._keys.admit(request, hosts, len(calls))
            outputs, outcomes = self._translate(request, kind, calls, envelope, hosts)
            return await self._write(outputs, outcomes)

    async def webhook(self, request: web.Request) -> web.Response:
        """Take rows for an input stream, as JSON or JSON Lines."""
        if self._keys.allowed_hosts(header_key(request)):
            raise CollectorRefusal(403, "This needs the secret write key.")
        stream = request.match_info["stream"]
        if stream not in INPUTS:
            raise CollectorRefusal(404, f"The streams are {', '.join(INPUTS)}.")
        with self._reserve_memory(MAX_BYTES, request):
            try:
                rows = _check_count(split_json(await _read_body(request, MAX_BYTES)))
            except ValueError as error:
                raise CollectorRefusal(
                    400, f"The body is neither JSON nor JSON Lines: {error}"
                ) from None
            # With one key they share a partition, so of two rows of a record the later wins.
            key = uuid.uuid4().bytes
            outputs = [Output(stream, key, bytes(row)) for row in rows]
            return await self._write(outputs, Counter(accepted=len(rows)))

    async def library_settings(self, request: web.Request) -> web.Response:
        """Tell Segment's browser library where to send its calls."""
        key = request.match_info["key"]
        if not self._keys.allowed_hosts(key):
            raise CollectorRefusal(
                403, "Never give a browser the secret key. Its key is the site's host."
            )
        secure = request.secure or request.headers.get("X-Forwarded-Proto") == "https"
        protocol = "https" if secure else "http"
        destination = {"apiKey": key, "apiHost": f"{request.host}/v1", "protocol": protocol}
        metrics = {"sampleRate": 0}
        return web.json_response({"integrations": {"Segment.io": destination}, "metrics": metrics})

    def _translate(
        self,
        request: web.Request,
        kind: str,
        calls: Sequence[msgspec.Raw],
        envelope: segment.Envelope,
        hosts: Hosts | None,
    ) -> tuple[list[Output], Counter[str]]:
        """Turn calls into messages, and count the outcomes. A bad call becomes a dead letter."""
        outputs = []
        outcomes: Counter[str] = Counter()
        now = datetime.now(UTC)
        request_id = uuid.uuid4().bytes
        key = (PUBLIC_SEGMENT if hosts else SEGMENT) + request_id
        shared = _shared_context(envelope, len(calls)) if kind == "batch" else None
        browser = self._keys.browser(request, hosts) if hosts else None
        user_agent = request.headers.get("User-Agent", "")[:MAX_USER_AGENT_LENGTH]
        for number, raw in enumerate(calls):
            try:
                call = _decode_call(raw)
                if kind != "batch":
                    call.type = kind
                if shared:
                    call.context = segment.merge_context(call.context, shared)
                rows = segment.translate(call, self._settings, browser)
                sent_at = call.sent_at or envelope.sent_at
                accepted = []
                for stream, row in rows:
                    if hosts:
                        if stream == "page-views":
                            row["user_agent"] = user_agent
                        row = segment.restrict_to_public(stream, row, hosts, sent_at, now)
                    accepted.append(Output(stream, key, msgspec.json.encode(row)))
                outputs += accepted
                outcomes["accepted" if accepted else "ignored"] += 1
            except segment.Forbidden as reason:
                if kind != "batch":
                    EVENTS.labels("forbidden").inc()
                    raise CollectorRefusal(403, str(reason)) from None
                outcomes["forbidden"] += 1
            except DECODING_ERRORS as error:
                origin = Origin(f"collector:{request_id.hex()}", 0, number)
                message = Message(origin, now, None, _without_key(bytes(raw), envelope.write_key))
                outputs.append(dead_letter("page-views", message, f"bad Segment call: {error}"))
                outcomes["unreadable"] += 1
        return outputs, outcomes

    async def _write(self, outputs: Sequence[Output], outcomes: Counter[str]) -> web.Response:
        try:
            async with asyncio.timeout(WRITE_SECONDS):
                await self._log.append(outputs)
        except Exception as error:
            # Whatever went wrong, the sender must keep the events and try again.
            logger.warning("The log took no events: %r", error)
            raise CollectorRefusal(503, "The log is not taking events.", RETRY_SECONDS) from error
        for outcome, count in outcomes.items():
            EVENTS.labels(outcome).inc(count)
        return web.json_response({"success": True, **outcomes})

    @contextmanager
    def _reserve_memory(self, limit: int, request: web.Request) -> Iterator[None]:
        """Count a request's body against MAX_HELD_BYTES while the block runs."""
        compressed = "Content-Encoding" in request.headers
        size = limit if compressed else min(limit, request.content_length or limit)
        if self._held_bytes + size > MAX_HELD_BYTES:
            raise CollectorRefusal(503, "The collector is overloaded.", RETRY_SECONDS)
        self._held_bytes += size
        try:
            yield
        finally:
            self._held_bytes -= size


async def _read_body(request: web.Request, limit: int) -> bytes:
    """Read the body. aiohttp decompresses as it reads, so the limit is on the unpacked size."""
    try:
        async with asyncio.timeout(READ_SECONDS):
            return await request.clone(client_max_size=limit + 1).read()
    except web.HTTPRequestEntityTooLarge:
        raise CollectorRefusal(413, f"A body may have {limit:,} bytes, unpacked.") from None
    except TimeoutError:
        raise CollectorRefusal(503, "The body took too long to arrive.", RETRY_SECONDS) from None


def _shared_context(envelope: segment.Envelope, calls: int) -> segment.CallContext | None:
    """Return the parts of a batch's context that Tagwell reads, or None if it is invalid."""
    try:
        shared = msgspec.convert(envelope.context, segment.CallContext)
    except msgspec.ValidationError:
        return None
    if len(msgspec.json.encode(shared)) * calls > MAX_CONTEXT_BYTES:
        raise CollectorRefusal(
            413, f"A batch's context times its calls may be {MAX_CONTEXT_BYTES:,} bytes."
        )
    return shared


def _check_count(rows: Sequence[msgspec.Raw]) -> Sequence[msgspec.Raw]:
    if len(rows) > MAX_ROWS:
        raise CollectorRefusal(413, f"A request may have {MAX_ROWS:,} events.")
    return rows


def _without_key(call: bytes, key: str | None) -> bytes:
    """Blank out the write key, which must not be stored in a dead letter."""
    return call.replace(msgspec.json.encode(key), b'""') if key else call


def _script_handler(contact_fields: Sequence[str]) -> Handler:
    """Return the handler that serves the script tag, which also sends these fields of a form."""
    listed = msgspec.json.encode(contact_fields).decode()
    script = SCRIPT.read_text().replace("CONTACT_FIELDS = []", f"CONTACT_FIELDS = {listed}")

    async def serve(_: web.Request) -> web.Response:
        headers = {"Cache-Control": "max-age=3600"}
        return web.Response(text=script, content_type="text/javascript", headers=headers)

    return serve


@web.middleware
async def _cors(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Allow every origin. That is safe, since no cookie is read and the write key decides."""
    response = web.Response() if request.method == "OPTIONS" else await handler(request)
    response.headers.update(CORS_HEADERS)
    return response
