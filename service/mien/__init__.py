"""Facial expression recognition in video."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mien.analyzer import Analyzer
    from mien.client import AsyncClient, Client
    from mien.core.gestures.definitions import Gesture
    from mien.core.results import FaceResult, FrameResult, Summary, VideoResult
    from mien.errors import MienError

__all__ = [
    "Analyzer",
    "AsyncClient",
    "Client",
    "FaceResult",
    "FrameResult",
    "Gesture",
    "MienError",
    "Summary",
    "VideoResult",
]
_MODULES = {
    "Analyzer": "analyzer",
    "AsyncClient": "client",
    "Client": "client",
    "Gesture": "core.gestures.definitions",
    "MienError": "errors",
}


def __getattr__(name: str) -> Any:
    # On demand, so that a client does not load the networks and `mien --help` loads nothing.
    if name not in __all__:
        raise AttributeError(f"module 'mien' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mien.{_MODULES.get(name, 'core.results')}"), name)
