"""Where frames are analysed: in this process, or on a server."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import ValidationError

from mien.client.urls import checked_url, origin_of
from mien.errors import InvalidRequestError, MienError, UnreachableError

if TYPE_CHECKING:
    from mien.analyzer import Session
    from mien.client import RemoteSession

NewSession = Callable[[], "Session | RemoteSession"]

_PATIENCE_S = 5
"""Long enough for a replica or a store to fail over without ending anyone's episode."""


def in_process(model: str, options: dict[str, Any]) -> NewSession:
    """Makes sessions that analyse in this process."""
    from mien.analyzer import Analyzer

    new_session = partial(Analyzer(model).session, **options)
    # Loading the networks would otherwise cost the first frames.
    new_session().frame(np.zeros((64, 64), np.uint8))
    return new_session


def on_server(address: str, api_key: str, model: str, options: dict[str, Any]) -> NewSession:
    """Makes sessions on a server. A wrong address, key or option is refused before any camera is opened."""
    from mien.client import Client

    url = checked_url(address, "--server", ("http", "https"))
    if url.username is not None or url.query or not (api_key.isascii() and api_key.isprintable()):
        raise InvalidRequestError(
            "--server takes a plain address, and MIEN_API_KEY one of the server's keys."
        )
    # It lasts as long as the process: closing it would pull it from under a thread that waits for an answer.
    client = Client(address, api_key=api_key, model=model, patience_s=_PATIENCE_S)

    def new_session() -> RemoteSession:
        try:
            return client.session(**options)
        except UnreachableError, ValidationError:
            raise UnreachableError(f"No mien server answers at {origin_of(url)}.") from None

    discard(new_session())
    return new_session


def discard(session: RemoteSession) -> None:
    """Deletes it on the server. If that cannot be reached, it expires there by itself."""
    with suppress(MienError):
        session.delete()
