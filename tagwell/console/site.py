"""The console's files, and who may use it."""

import hmac
import time
from pathlib import Path

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from tagwell.roles.lifecycle import metrics
from tagwell_models.serving.guards import RequestRefused, access, refusals, reply
from tagwell_streams.topics import MIB

STATIC = Path(__file__).parent / "static"
MAX_BODY = 32 * MIB
COOKIE, LOGIN_SECONDS = "tagwell", 7 * 24 * 3600
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Login(msgspec.Struct):
    token: str


def guarded_app(token: str | None) -> web.Application:
    async def index(_: web.Request) -> web.FileResponse:
        return web.FileResponse(STATIC / "index.html")

    async def login(request: web.Request) -> web.Response:
        try:
            given = msgspec.json.decode(
                await request.clone(client_max_size=4096).read(), type=_Login
            )
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise RequestRefused(400, 'Send {"token": "…"}.') from None
        if not token or not hmac.compare_digest(given.token.encode(), token.encode()):
            raise RequestRefused(401, "That is not the token.")
        (response := reply({})).set_cookie(
            COOKIE,
            _ticket(token, str(int(time.time()) + LOGIN_SECONDS)),
            httponly=True,
            samesite="Strict",
            secure=request.headers.get("X-Forwarded-Proto") == "https",
        )
        return response

    guards = [refusals, _same_origin, _logged_in(token)]
    app = web.Application(middlewares=guards, client_max_size=MAX_BODY)
    app.on_response_prepare.append(_add_headers)
    app.router.add_get("/", index)
    app.router.add_static("/static", STATIC)
    app.router.add_post("/login", login)
    app.router.add_get("/metrics", metrics)
    return app


def _logged_in(token: str | None) -> Middleware:
    by_header = access(token)

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if token:
            given = request.cookies.get(COOKIE, "").encode(errors="replace")
            until = given.partition(b".")[0].decode()
            right = hmac.compare_digest(given, _ticket(token, until).encode())
            if (
                _is_page(request)
                or request.path == "/login"
                or (right and int(until) > time.time())
            ):
                return await handler(request)
        return await by_header(request, handler)

    return check


@web.middleware
async def _same_origin(request: web.Request, handler: Handler) -> web.StreamResponse:
    """A page of another site can make the user's browser send requests here."""
    origin, site = request.headers.get("Origin"), request.headers.get("Sec-Fetch-Site")
    foreign = origin is not None and origin.partition("://")[2] != request.host
    if foreign or (site in ("cross-site", "same-site") and not _is_page(request)):
        raise RequestRefused(403, "This server answers only its own pages.")
    return await handler(request)


def _is_page(request: web.Request) -> bool:
    """These hold no data."""
    return request.path in ("/", "/api/docs") or request.path.startswith("/static/")


def _ticket(token: str, until: str) -> str:
    return f"{until}.{hmac.digest(token.encode(), until.encode(), 'sha256').hex()}"


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)
    response.headers["Cache-Control"] = "no-cache" if _is_page(request) else "no-store"
