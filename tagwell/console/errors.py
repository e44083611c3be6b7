"""Turns each failure of a request into a status and a body of the form `{"error": …}`."""

import logging
from typing import Any

from litestar import Request, Response
from litestar.exceptions import HTTPException, ValidationException

from tagwell.audience.reader import NotFound
from tagwell.console.changes import StalePage
from tagwell.console.wording import plain_words
from tagwell_core.errors import TagwellError
from tagwell_models.serving.crash_isolation import Outage
from tagwell_models.serving.guards import HEADERS, RequestRefused
from tagwell_models.serving.metrics import REFUSALS
from tagwell_models.serving.protocol import Refusal

logger = logging.getLogger(__name__)


def error_response(request: Request[Any, Any, Any], error: Exception) -> Response[Refusal]:
    """Return the response for an exception. An unexpected one is logged, and not disclosed."""
    match error:
        case RequestRefused():
            return _refusal(error.status, str(error))
        case NotFound():
            return _refusal(404, str(error))
        case StalePage():
            return _refusal(409, str(error))
        case TagwellError():
            return _refusal(400, plain_words(str(error), request.app.state.home))
        case Outage():
            return _refusal(503, f"This needs the model server, which does not answer: {error}")
        case ValidationException():
            return _refusal(400, f"{_describe_invalid(error)}. The parameters are at /api/docs.")
        case HTTPException():
            return _refusal(error.status_code, f"{error.status_code}: {error.detail}")
    logger.error("%s %r failed.", request.method, request.scope["path"], exc_info=error)
    return Response(Refusal("Tagwell failed (500)."), status_code=500)


def _refusal(status: int, cause: str) -> Response[Refusal]:
    REFUSALS.labels(status).inc()
    return Response(
        Refusal(cause),
        status_code=status,
        media_type="application/json",
        headers=HEADERS.get(status),
    )


def _describe_invalid(error: ValidationException) -> str:
    if isinstance(error.extra, list):
        return "; ".join(f"{fault['message']} - at `$.{fault['key']}`" for fault in error.extra)
    return error.detail
