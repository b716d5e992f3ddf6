"""The sockets that workers accept connections on."""

import socket
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from mien.serving.settings import SettingsError

Listen = Callable[[], list[socket.socket]]
"""Called in a worker's own process, for its sockets."""

_ACCEPTS_AT_ONCE = 32
"""uvloop accepts one connection for each descriptor in each turn. Under load, turns are too few for that."""


def claim_port(host: str, port: int) -> socket.socket:
    try:
        return _bind(socket.AF_INET6 if ":" in host else socket.AF_INET, (host, port))
    except OSError as error:
        raise SettingsError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Give another --host or --port."
        ) from None


def for_one_worker(listener: socket.socket) -> list[socket.socket]:
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    copies = 0 if sys.platform == "win32" else _ACCEPTS_AT_ONCE - 1
    return [listener, *(listener.dup() for _ in range(copies))]


def for_several_workers(listener: socket.socket) -> Listen:
    """On a shared socket, the first worker to wake takes a whole burst of streams, and keeps them.

    Linux deals connections out evenly if each worker has a socket of its own.
    """
    if sys.platform != "linux":
        return partial(for_one_worker, listener)
    with listener:
        return partial(_bind_beside_others, listener.family, listener.getsockname())


def _bind_beside_others(family: socket.AddressFamily, address: Any) -> list[socket.socket]:
    return for_one_worker(_bind(family, address, socket.SO_REUSEPORT))


def _bind(family: socket.AddressFamily, address: Any, *options: int) -> socket.socket:
    """uvicorn listens only once it is ready, so no connection waits on a worker that is starting."""
    listener = socket.socket(family)
    # On Windows this option would let two servers take one port.
    reuse = () if sys.platform == "win32" else (socket.SO_REUSEADDR,)
    for option in (*reuse, *options):
        listener.setsockopt(socket.SOL_SOCKET, option, True)
    listener.bind(address)
    return listener
