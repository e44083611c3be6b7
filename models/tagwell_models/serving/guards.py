"""Who may call the model server, and the JSON form of each refusal."""

import hmac
import re

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from tagwell_core import health
from tagwell_core.errors import TagwellError
from tagwell_models.serving import metrics
from tagwell_models.serving.protocol import Refusal

LOOPBACK = re.compile(r"(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?", re.IGNORECASE)
HEALTH = ("/v2/health/live", "/v2/health/ready")
HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}


class RequestRefused(Exception):
    def __init__(self, status: int, cause: str) -> None:
        super().__init__(cause)
        self.status = status


def reply(value: object, status: int = 200) -> web.Response:
    return web.Response(
        body=msgspec.json.encode(value),
        status=status,
        content_type="application/json",
        headers=HEADERS.get(status),
    )


def add_health_routes(app: web.Application) -> None:
    async def report(request: web.Request) -> web.Response:
        status, body = await health.report(request.path)
        return reply(body, status)

    for path in health.PATHS:
        app.router.add_get(path, report)


@web.middleware
async def refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except RequestRefused as refused:
        status, cause = refused.status, str(refused)
    except web.HTTPClientError as error:
        status, cause = error.status, error.text or error.reason
    except TagwellError as error:
        # A damaged registry or a faulty model, which the caller should wait out.
        status, cause = 503, str(error)
    metrics.REFUSALS.labels(status).inc()
    return reply(Refusal(cause), status)


def check_access(token: str | None, host: str, authorization: str) -> None:
    """Refuse a request without the token or, where there is no token, one for another host."""
    if not token:
        # A web page can point its own host name at 127.0.0.1, but can't hide that name.
        if not LOOPBACK.fullmatch(host):
            raise RequestRefused(403, "With no token, this server answers only as localhost.")
        return
    scheme, _, given = authorization.partition(" ")
    matches = hmac.compare_digest(given.encode(errors="replace"), token.encode())
    if scheme.lower() != "bearer" or not matches:
        raise RequestRefused(401, "The token is missing or wrong. Use the server's own.")


def access(token: str | None) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if request.path not in health.PATHS and not (token and request.path in HEALTH):
            check_access(token, request.host, request.headers.get("Authorization", ""))
        return await handler(request)

    return check
