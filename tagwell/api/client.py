"""The Python client of a running Tagwell's HTTP API."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, overload

from tagwell.api.types import Event, Frame, Prediction, Rows
from tagwell_core.errors import TagwellError

REQUEST_ROWS = 1000
REQUEST_BYTES = 4 * 2**20
"""Rows are sent in requests of about this size. A larger row goes alone."""
REQUEST_TEXTS = 50


class Client:
    """Tags rows and texts on a running Tagwell, which stores none of them. It loads no model.

    Args:
        url: The console's address, such as `http://127.0.0.1:8080`.
        token: The value of the server's `TAGWELL_TOKEN` or `TAGWELL_READ_TOKEN`, if it has one.
        timeout: How many seconds to wait for each response.
    """

    def __init__(self, url: str, token: str | None = None, *, timeout: float = 330) -> None:
        import urllib3

        self._url = url.rstrip("/")
        headers = {"Content-Type": "application/json"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        self._http = urllib3.PoolManager(headers=headers, timeout=timeout, retries=False)

    @overload
    def enrich(
        self,
        stream: str,
        rows: Frame,
        *,
        map: Mapping[str, str] | None = None,
        id_source: str | None = None,
    ) -> Frame: ...

    @overload
    def enrich(
        self,
        stream: str,
        rows: Rows,
        *,
        map: Mapping[str, str] | None = None,
        id_source: str | None = None,
    ) -> list[Event]: ...

    def enrich(
        self,
        stream: str,
        rows: Any,
        *,
        map: Mapping[str, str] | None = None,
        id_source: str | None = None,
    ) -> Any:
        """Tag rows. The arguments and the result are those of `tagwell.enrich`."""
        from urllib.parse import quote, urlencode

        from tagwell.api import values

        is_frame = values.is_frame(rows)
        query = [("map", f"{field}={column}") for field, column in (map or {}).items()]
        query += [("id_source", id_source)] if id_source else []
        query += [("format", "columns" if is_frame else "events")]
        path = f"/api/enrich/{quote(stream, safe='')}?{urlencode(query)}"
        if not is_frame:
            return self._post_rows(path, values.plain_rows(rows))
        # With no rows, an empty one still gets the names of the columns.
        given = values.frame_rows(rows)
        found = self._post_rows(path, given or [dict.fromkeys(rows.columns)])
        return values.with_columns(
            rows, {name: [row[name] for row in found[: len(given)]] for name in found[0]}
        )

    def predict(self, task: str, texts: Iterable[str | None]) -> list[Prediction]:
        """Return a task's answer for each text, as `tagwell.predict` does."""
        from more_itertools import chunked

        from tagwell.api.values import plain_texts

        predictions: list[Prediction] = []
        for batch in chunked(plain_texts(texts), REQUEST_TEXTS):
            answer = self._post("/api/try", json.dumps({"task": task, "texts": batch}))
            for item in answer["items"]:
                found = item["prediction"]
                if found is None:
                    raise TagwellError(f"The model failed on text {len(predictions) + 1}.")
                predictions.append(found["tag"] | {"candidates": found["candidates"]})
        return predictions

    def _post_rows(self, path: str, rows: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
        from more_itertools import constrained_batches

        items = []
        sent = 0
        encoded = (json.dumps(row, ensure_ascii=False) for row in rows)
        for batch in constrained_batches(encoded, REQUEST_BYTES, REQUEST_ROWS, strict=False):
            for item in self._post(path, f"[{','.join(batch)}]"):
                items.append(item | {"row": item["row"] + sent} if "error" in item else item)
            sent += len(batch)
        return items

    def _post(self, path: str, body: str) -> Any:
        import urllib3

        try:
            response = self._http.request("POST", self._url + path, body=body.encode())
        except urllib3.exceptions.HTTPError as error:
            raise TagwellError(
                f"Tagwell's console at {self._url} can't be reached: {error}"
            ) from None
        try:
            answer = response.json()
        except ValueError:
            raise TagwellError(
                f"{self._url} answered {response.status} with no JSON. Is it Tagwell's console?"
            ) from None
        if response.status != 200:
            cause = answer.get("error", answer) if isinstance(answer, dict) else answer
            raise TagwellError(f"{self._url} answered {response.status}: {cause}")
        return answer
