"""Decides who may use the console: the host and origin checks, the login, and security headers."""

import hmac
import time
from typing import Any

import msgspec
from litestar import Litestar, Request, Response, post
from litestar.datastructures import Cookie, MutableScopeHeaders
from litestar.handlers import HTTPRouteHandler
from litestar.status_codes import HTTP_200_OK
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from tagwell.console.errors import error_response
from tagwell_models.serving.guards import RequestRefused, check_access

COOKIE = "tagwell"
LOGIN_SECONDS = 7 * 24 * 3600
MAX_LOGIN_BYTES = 4096
SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Login(msgspec.Struct):
    token: str


def guarded(app: Litestar, token: str | None) -> ASGIApp:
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
            _check_origin(request)
            _check_login(request, token)
        except RequestRefused as refused:
            responder = error_response(request, refused).to_asgi_response(None, request)
        await responder(scope, receive, send_with_headers)

    return handle


def login_handler(token: str | None) -> HTTPRouteHandler:
    """Return the handler that exchanges the token for a session cookie."""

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
        if not token or not hmac.compare_digest(given.token.encode(), token.encode()):
            raise RequestRefused(401, "That is not the token.")
        cookie = Cookie(
            key=COOKIE,
            value=_sign_session(token, expires=str(int(time.time()) + LOGIN_SECONDS)),
            httponly=True,
            samesite="strict",
            secure=request.headers.get("X-Forwarded-Proto") == "https",
        )
        return Response({}, cookies=[cookie])

    return login


def _check_origin(request: Request[Any, Any, Any]) -> None:
    """Refuse a request that a page of another site made the user's browser send."""
    origin = request.headers.get("Origin")
    foreign = origin is not None and origin.partition("://")[2] != request.headers.get("Host")
    cross_site = request.headers.get("Sec-Fetch-Site") in ("cross-site", "same-site")
    if foreign or (cross_site and not _is_public(request)):
        raise RequestRefused(403, "This server answers only its own pages.")


def _check_login(request: Request[Any, Any, Any], token: str | None) -> None:
    needs_no_login = _is_public(request) or request.scope["path"] == "/login"
    if token and (needs_no_login or _has_session(request, token)):
        return
    check_access(token, request.headers.get("Host", ""), request.headers.get("Authorization", ""))


def _has_session(request: Request[Any, Any, Any], token: str) -> bool:
    cookie = request.cookies.get(COOKIE, "").encode(errors="replace")
    expires = cookie.partition(b".")[0].decode()
    is_signed = hmac.compare_digest(cookie, _sign_session(token, expires).encode())
    return is_signed and int(expires) > time.time()


def _sign_session(token: str, expires: str) -> str:
    signature = hmac.digest(token.encode(), expires.encode(), "sha256").hex()
    return f"{expires}.{signature}"


def _is_public(request: Request[Any, Any, Any]) -> bool:
    """Return whether the request is for one of the files that hold no data."""
    path = request.scope["path"]
    return path in ("/", "/api/docs") or path.startswith("/static/")
