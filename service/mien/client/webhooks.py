"""Posts to a webhook until it takes the message, signed as Standard Webhooks specifies."""

import asyncio
import base64
import hmac
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import httpx

from mien.client.backoff import Backoff
from mien.client.urls import checked_url, origin_of
from mien.errors import InvalidRequestError

CONNECTIONS = 32
_CONNECT_S, _ANSWER_S = 5, 15
_LONGEST_BODY = 2**16
"""An answer must be read for its connection to be used again. A longer one is not worth that."""
_LONGEST_RETRY_AFTER_S = 300
_BAD_MESSAGE = (400, 413, 422)
_ATTEMPTS_AT_A_BAD_MESSAGE = 5
"""These statuses blame the message itself, and one such must not hold up all the others for ever."""


@dataclass(slots=True)
class Answer:
    words: str
    """Safe to show."""
    status: int = 0
    """0 if there was no answer."""
    retry_after_s: float = 0

    @property
    def is_taken(self) -> bool:
        return httpx.codes.is_success(self.status)

    @property
    def is_gone(self) -> bool:
        return self.status == httpx.codes.GONE


class Receiver:
    def __init__(
        self, address: str, secrets: str, called: tuple[str, str] = ("--webhook", "MIEN_WEBHOOK_SECRET")
    ) -> None:
        """`secrets` holds none, one, or while one replaces another, two with a space between.

        A refusal names the two arguments as they are `called`.
        """
        self.name = origin_of(checked_url(address, called[0], ("http", "https")))
        try:
            self._url = httpx.URL(address)
        except httpx.InvalidURL, ValueError:
            raise InvalidRequestError(f"{called[0]} is not a valid URL.") from None
        self._keys = [_key_of(secret, called[1]) for secret in secrets.split()]

    @cached_property
    def _http(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(
            timeout=httpx.Timeout(None, connect=_CONNECT_S),
            limits=httpx.Limits(max_connections=CONNECTIONS, max_keepalive_connections=CONNECTIONS),
            headers={"Content-Type": "application/json"},
        )

    async def deliver(
        self, message_id: str, body: bytes, pause: Callable[[Answer, float], Awaitable[None]]
    ) -> Answer:
        """The last answer: it was taken, the receiver is gone, or it keeps refusing this very message.

        After each other answer, `pause` is given that and the seconds to wait.
        """
        backoff, refusals = Backoff(), 0
        while True:
            answer = await self._post(message_id, body)
            refusals += answer.status in _BAD_MESSAGE
            if answer.is_taken or answer.is_gone or refusals == _ATTEMPTS_AT_A_BAD_MESSAGE:
                return answer
            await pause(answer, max(answer.retry_after_s, backoff.next_s()))

    async def _post(self, message_id: str, body: bytes) -> Answer:
        now = str(int(time.time()))
        headers = {"webhook-id": message_id, "webhook-timestamp": now}
        if self._keys:
            signed = f"{message_id}.{now}.".encode() + body
            digests = (base64.b64encode(hmac.digest(key, signed, "sha256")).decode() for key in self._keys)
            headers["webhook-signature"] = " ".join(f"v1,{digest}" for digest in digests)
        try:
            async with (
                asyncio.timeout(_ANSWER_S),
                self._http.stream("POST", self._url, content=body, headers=headers) as response,
            ):
                await _read_if_short(response)
        # An error's own text may quote the URL, or an answer that echoes it.
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            is_untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            return Answer("its certificate is not trusted" if is_untrusted else type(error).__name__)
        wait_s = min(_number(response, "retry-after") or 0, _LONGEST_RETRY_AFTER_S)
        return Answer(f"status {response.status_code}", response.status_code, wait_s)


def _key_of(secret: str, called: str) -> bytes:
    text = secret.removeprefix("whsec_").rstrip("=")
    with suppress(ValueError):
        if key := base64.b64decode(text + "=" * (-len(text) % 4), validate=True):
            return key
    raise InvalidRequestError(
        f'{called} must be whsec_ and base64, as from: echo "whsec_$(openssl rand -base64 32)"'
    )


async def _read_if_short(response: httpx.Response) -> None:
    length = 0 if response.status_code == httpx.codes.NO_CONTENT else _number(response, "content-length")
    if length is not None and length <= _LONGEST_BODY:
        with suppress(httpx.HTTPError, TimeoutError):
            async with asyncio.timeout(_CONNECT_S):
                async for _ in response.aiter_raw():
                    pass


def _number(response: httpx.Response, header: str) -> float | None:
    text = response.headers.get(header, "")
    return float(text) if text.isdecimal() else None
