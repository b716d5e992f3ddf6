"""The sources on the command line: what each is, and the name that its events carry."""

import os.path
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from mien.client.urls import checked_url, without_secrets
from mien.core.text import as_typed
from mien.errors import InvalidRequestError

SourceKind = Literal["webcam", "stream", "file"]

_SCHEMES = ("rtsp", "rtsps", "http", "https")
_NAMED = re.compile(r"(?:([\w-]+)=)?(.*)", re.DOTALL)
_WEBCAM = re.compile(r"(?:/dev/video)?([0-9]{1,3})")
_MAY_BE_A_URL = re.compile(r"[:@?=]")


@dataclass
class Source:
    name: str
    kind: SourceKind
    address: str = field(repr=False)
    """A number, a path, or a URL with its password. Only the name may be shown."""


def parse_sources(texts: list[str]) -> list[Source]:
    sources = [_parse(text, f"Source {place}") for place, text in enumerate(texts, start=1)]
    counts = Counter[str]()
    for source in sources:
        counts[source.name] += 1
        if counts[source.name] > 1:
            source.name += f"#{counts[source.name]}"
    return sources


def _parse(text: str, what: str) -> Source:
    name, address = ("", text) if _exists(text) else _NAMED.findall(text)[0]
    if webcam := _WEBCAM.fullmatch(address):
        return Source(name or address, "webcam", webcam[1])
    if _exists(address):
        return Source(name or as_typed(address), "file", address)
    if "://" in address:
        url = checked_url(address, what, _SCHEMES)
        # FFmpeg knows schemes only in lower case.
        return Source(name or without_secrets(url), "stream", url.scheme + address[len(url.scheme) :])
    shown = what if _MAY_BE_A_URL.search(text) else address
    raise InvalidRequestError(
        f"{shown} is not a file, a camera's number, or a URL that begins with rtsp:// or http://."
    )


def _exists(path: str) -> bool:
    # Path.exists would raise on a long URL, and quote it.
    return os.path.exists(path)  # noqa: PTH110
