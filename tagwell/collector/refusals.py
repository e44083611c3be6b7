"""Sends the collector's errors in the form that Segment's libraries read."""

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

ERROR_CODES = {
    400: "invalid_request",
    401: "unauthorized",
    403: "forbidden",
    404: "not_found",
    413: "too_large",
    429: "too_many_requests",
    503: "unavailable",
}


class CollectorRefusal(Exception):
    """Ends a request with this status, and with `Retry-After` if the sender should try again."""

    def __init__(self, status: int, message: str, retry_after: int | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after


@web.middleware
async def refusals(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Turn a refusal or a client error into a JSON response."""
    try:
        return await handler(request)
    except web.HTTPClientError as error:
        refused = CollectorRefusal(error.status, error.reason)
    except web.RequestPayloadError:
        refused = CollectorRefusal(400, "The body can't be unpacked as its Content-Encoding says.")
    except CollectorRefusal as error:
        refused = error
    body = {"code": ERROR_CODES.get(refused.status, ERROR_CODES[400]), "message": str(refused)}
    response = web.json_response(body=msgspec.json.encode(body), status=refused.status)
    if refused.retry_after:
        response.headers["Retry-After"] = str(refused.retry_after)
    return response
