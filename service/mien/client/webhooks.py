"""One attempt to post to a webhook, signed as Standard Webhooks specifies."""

import base64
import hmac
import time
from contextlib import suppress
from dataclasses import dataclass

import httpx

from mien.client.urls import checked_url, origin_of
from mien.errors import InvalidRequestError

_TIMEOUT = httpx.Timeout(15, connect=5)
_LONGEST_BODY = 2**16
"""An answer must be read for its connection to be used again. A longer one is not worth that."""
_LONGEST_RETRY_AFTER_S = 300


@dataclass(slots=True)
class Answer:
    words: str
    """Safe to show."""
    status: int = 0
    """0 if there was no answer."""
    retry_after_s: float = 0


class Receiver:
    def __init__(self, address: str, secrets: str) -> None:
        """`secrets` holds none, one, or while one replaces another, two with a space between."""
        self.name = origin_of(checked_url(address, "--webhook", ("http", "https")))
        try:
            self._url = httpx.URL(address)
        except httpx.InvalidURL, ValueError:
            raise InvalidRequestError("--webhook is not a valid URL.") from None
        self._keys = [_key_of(secret) for secret in secrets.split()]
        self._http = httpx.Client(timeout=_TIMEOUT, headers={"Content-Type": "application/json"})

    def post(self, message_id: str, body: bytes) -> Answer:
        now = str(int(time.time()))
        headers = {"webhook-id": message_id, "webhook-timestamp": now}
        if self._keys:
            signed = f"{message_id}.{now}.".encode() + body
            digests = (base64.b64encode(hmac.digest(key, signed, "sha256")).decode() for key in self._keys)
            headers["webhook-signature"] = " ".join(f"v1,{digest}" for digest in digests)
        try:
            with self._http.stream("POST", self._url, content=body, headers=headers) as response:
                _read_if_short(response)
        # An error's own text may quote the URL, or an answer that echoes it.
        except (httpx.HTTPError, httpx.InvalidURL, OSError, UnicodeError) as error:
            is_untrusted = "CERTIFICATE_VERIFY_FAILED" in str(error)
            return Answer("its certificate is not trusted" if is_untrusted else type(error).__name__)
        wait_s = min(_number(response, "retry-after") or 0, _LONGEST_RETRY_AFTER_S)
        return Answer(f"status {response.status_code}", response.status_code, wait_s)


def _key_of(secret: str) -> bytes:
    text = secret.removeprefix("whsec_").rstrip("=")
    with suppress(ValueError):
        if key := base64.b64decode(text + "=" * (-len(text) % 4), validate=True):
            return key
    raise InvalidRequestError(
        'MIEN_WEBHOOK_SECRET must be whsec_ and base64, as from: echo "whsec_$(openssl rand -base64 32)"'
    )


def _read_if_short(response: httpx.Response) -> None:
    length = 0 if response.status_code == httpx.codes.NO_CONTENT else _number(response, "content-length")
    if length is not None and length <= _LONGEST_BODY:
        with suppress(httpx.HTTPError):
            list(response.iter_raw())


def _number(response: httpx.Response, header: str) -> float | None:
    text = response.headers.get(header, "")
    return float(text) if text.isdecimal() else None
