"""A chat model behind an OpenAI-compatible endpoint that the user has set."""

import asyncio
import re
from collections.abc import Sequence
from typing import Annotated

import aiohttp
import msgspec
from tenacity import (
    RetryCallState,
    retry,
    retry_if_exception,
    stop_after_attempt,
    stop_before_delay,
    wait_exponential_jitter,
)

from tagwell_core.errors import TagwellError
from tagwell_core.retry_after import retry_after

TIMEOUT = aiohttp.ClientTimeout(total=120, sock_connect=10)
MAX_ATTEMPTS = 6
MAX_RETRY_SECONDS = 300
MAX_REASON_LENGTH = 400
REASONING_TOKENS = 4000
"""Models that refuse `max_tokens` reason before they reply, and count that against the limit."""
MASKED_KEY = re.compile(r"\S*\*{3}\S*")
"""Some endpoints quote a wrong key with only its middle hidden."""


class _Message(msgspec.Struct):
    content: str | None = None


class _Choice(msgspec.Struct):
    message: _Message


class _Completion(msgspec.Struct):
    choices: Annotated[list[_Choice], msgspec.Meta(min_length=1)]


class _StatusError(Exception):
    """The endpoint answered with another status than 200."""

    def __init__(self, response: aiohttp.ClientResponse, body: str) -> None:
        self.status = response.status
        self.retry_after = retry_after(response.headers)
        self.reason = _reason(body) or response.reason or ""
        super().__init__(f"HTTP {self.status}: {self.reason}")


def _reason(body: str) -> str:
    """Return the message of an error in OpenAI's shape, or else the whole body."""
    try:
        return str(msgspec.json.decode(body)["error"]["message"])
    except (msgspec.DecodeError, LookupError, TypeError):
        return body.strip()


def _is_rate_limit(error: BaseException) -> bool:
    return isinstance(error, _StatusError) and error.status == 429


def _wait(state: RetryCallState) -> float:
    """Return as many seconds as the endpoint asked for, or else back off exponentially."""
    error = state.outcome.exception() if state.outcome else None
    if isinstance(error, _StatusError) and error.retry_after is not None:
        return error.retry_after
    return wait_exponential_jitter()(state)


class RemoteLlm:
    def __init__(self, url: str, model: str, key: str | None) -> None:
        self._url = url.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        self._model = model
        self._key = (key or "").strip()
        self._refused_parameters: set[str] = set()

    def __call__(
        self, chats: Sequence[list[dict[str, str]]], opening: str, max_tokens: int
    ) -> list[str]:
        try:
            return asyncio.run(self._ask_all(chats, max_tokens))
        except (_StatusError, aiohttp.ClientError, TimeoutError, ValueError) as error:
            cause = self._safe_to_print(str(error)) or "no answer in time"
            # The original error is left out of tracebacks, since it may quote the key.
            raise TagwellError(f"The endpoint in discovery.llm.url failed: {cause}") from None

    async def _ask_all(self, chats: Sequence[object], max_tokens: int) -> list[str]:
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        async with aiohttp.ClientSession(headers=headers, timeout=TIMEOUT) as session:
            return await asyncio.gather(*(self._ask(session, turns, max_tokens) for turns in chats))

    async def _ask(self, session: aiohttp.ClientSession, turns: object, max_tokens: int) -> str:
        """Ask for one reply. A parameter that the endpoint refuses is not sent again."""
        while True:
            parameters = self._parameters(max_tokens)
            body = {"model": self._model, "messages": turns, **parameters}
            try:
                return await self._post(session, body)
            except _StatusError as error:
                refused = {name for name in parameters if name in error.reason.lower()}
                if error.status not in (400, 422) or not refused:
                    raise
                self._refused_parameters |= refused

    def _parameters(self, max_tokens: int) -> dict[str, int]:
        n_topics = {"temperature": 0, "max_tokens": max_tokens}
        if "max_tokens" in self._refused_parameters:
            n_topics["max_completion_tokens"] = max_tokens + REASONING_TOKENS
        return {
            name: value for name, value in n_topics.items() if name not in self._refused_parameters
        }

    @retry(
        retry=retry_if_exception(_is_rate_limit),
        wait=_wait,
        stop=stop_after_attempt(MAX_ATTEMPTS) | stop_before_delay(MAX_RETRY_SECONDS),
        reraise=True,
    )
    async def _post(self, session: aiohttp.ClientSession, body: object) -> str:
        # A redirect would send the texts to a host that the user did not name.
        async with session.post(self._url, json=body, allow_redirects=False) as response:
            if response.status != 200:
                raise _StatusError(response, await response.text(errors="replace"))
            completion = msgspec.json.decode(await response.read(), type=_Completion)
        return completion.choices[0].message.content or ""

    def _safe_to_print(self, text: str) -> str:
        """Return the text as one short line, without the key or any control character."""
        if self._key:
            text = text.replace(self._key, "[key]")
        line = " ".join(text.split())[:MAX_REASON_LENGTH]
        return "".join(filter(str.isprintable, MASKED_KEY.sub("[key]", line)))
