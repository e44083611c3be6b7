"""Decides who may use the console: the host and origin checks, the login, and security headers.

The read-only token may use GET and HEAD, and the handlers that are marked with `CHANGES_NOTHING`.
A handler that returns personal data asks `is_read_only`, and leaves that data out.
"""

import hmac
from typing import Any

import msgspec
from litestar import Litestar, Request, Response, get, post
from litestar.connection import ASGIConnection
from litestar.datastructures import Cookie, MutableScopeHeaders
from litestar.handlers import BaseRouteHandler, HTTPRouteHandler
from litestar.status_codes import HTTP_200_OK
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from tagwell.console.errors import error_response
from tagwell.console.logins import Logins
from tagwell_core import health
from tagwell_models.serving.guards import RequestRefused, check_access

COOKIE = "tagwell"
MAX_LOGIN_BYTES = 4096
SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
CHANGES_NOTHING = {"changes_nothing": True}
"""The `opt` of a POST handler that the read-only token may call."""
Connection = ASGIConnection[Any, Any, Any, Any]


class _Login(msgspec.Struct):
    token: str


class Session(msgspec.Struct, frozen=True):
    """What the caller may do. `needs_login` is false on a console that has no token."""

    needs_login: bool
    read_only: bool


def is_read_only(request: Connection) -> bool:
    """Return whether the request was made with the read-only token, or with a login by it."""
    return bool(request.scope["state"]["read_only"])


async def refuse_change_if_read_only(request: Connection, handler: BaseRouteHandler) -> None:
    """Guard the API, so that a new handler is closed to the read-only token until it is marked."""
    only_reads = request.scope.get("method") in ("GET", "HEAD") or "changes_nothing" in handler.opt
    if is_read_only(request) and not only_reads:
        raise RequestRefused(403, "This token is read-only, so it can't change anything.")


def guarded(app: Litestar, logins: Logins) -> ASGIApp:
    """Wrap the app so that every request is checked, and every response has the security headers.

    Litestar's own middleware would not see a request that matches no route.
    """

    async def handle(scope: Scope, receive: Receive, send: Send) -> None:
        request = Request[Any, Any, Any](scope)
        cache_control = "no-cache" if _is_public(request) else "no-store"

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableScopeHeaders.from_message(message)
                headers.update(SECURITY_HEADERS)
                headers["Cache-Control"] = cache_control
            await send(message)

        responder: ASGIApp = app
        try:
            if scope["path"] in health.PATHS:
                status, body = await health.report(scope["path"])
                reported = Response(body, status_code=status, media_type="application/json")
                responder = reported.to_asgi_response(None, request)
            else:
                _check_origin(request)
                scope["state"]["read_only"] = _authenticate(request, logins)
        except RequestRefused as refused:
            responder = error_response(request, refused).to_asgi_response(None, request)
        await responder(scope, receive, send_with_headers)

    return handle


def login_handlers(logins: Logins) -> list[HTTPRouteHandler]:
    """Return the handlers that start a login, describe it and end it."""

    @post(
        "/login",
        status_code=HTTP_200_OK,
        request_max_body_size=MAX_LOGIN_BYTES,
        include_in_schema=False,
    )
    async def login(request: Request[Any, Any, Any]) -> Response[dict[str, str]]:
        try:
            given = msgspec.json.decode(await request.body(), type=_Login)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise RequestRefused(400, 'Send {"token": "…"}.') from None
        if not any(_matches(given.token, token) for token in logins.tokens):
            raise RequestRefused(401, "That is not the token.")
        return Response({}, cookies=[_cookie(request, logins.start(given.token))])

    @get("/session", include_in_schema=False)
    async def session(request: Request[Any, Any, Any]) -> Session:
        return Session(needs_login=bool(logins.token), read_only=is_read_only(request))

    @post("/logout", status_code=HTTP_200_OK, include_in_schema=False)
    async def logout(request: Request[Any, Any, Any]) -> Response[dict[str, str]]:
        logins.end(request.cookies.get(COOKIE, ""))
        return Response({}, cookies=[_cookie(request, "", max_age=0)])

    return [login, session, logout]


def _cookie(request: Request[Any, Any, Any], value: str, max_age: int | None = None) -> Cookie:
    return Cookie(
        key=COOKIE,
        value=value,
        max_age=max_age,
        httponly=True,
        samesite="strict",
        secure=request.headers.get("X-Forwarded-Proto") == "https",
    )


def _check_origin(request: Request[Any, Any, Any]) -> None:
    """Refuse a request that a page of another site made the user's browser send."""
    origin = request.headers.get("Origin")
    foreign = origin is not None and origin.partition("://")[2] != request.headers.get("Host")
    cross_site = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if foreign or (cross_site and not _is_public(request)):
        raise RequestRefused(403, "This server answers only its own pages.")


def _authenticate(request: Request[Any, Any, Any], logins: Logins) -> bool:
    """Refuse a request that lacks a token that it needs. Returns whether it may only read."""
    if logins.token and (_is_public(request) or request.scope["path"] in ("/login", "/logout")):
        return True
    login_token = logins.token_of(request.cookies.get(COOKIE, ""))
    if login_token:
        return login_token != logins.token
    authorization = request.headers.get("Authorization", "")
    is_reader = _matches(authorization.partition(" ")[2], logins.read_token)
    expected = logins.read_token if is_reader else logins.token
    check_access(expected, request.headers.get("Host", ""), authorization)
    return is_reader


def _matches(given: str, token: str | None) -> bool:
    if token is None:
        return False
    return hmac.compare_digest(given.encode(errors="replace"), token.encode())


def _is_public(request: Request[Any, Any, Any]) -> bool:
    """Return whether the request is for one of the files that hold no data."""
    path = request.scope["path"]
    return path in ("/", "/api/docs") or path.startswith("/static/")
