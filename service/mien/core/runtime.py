"""Runs an ONNX network on the calling thread alone."""

import os
import threading
from collections.abc import Callable

import numpy as np

from mien.core.arrays import Floats, Grey

# Unless it finds this as it loads, onnxruntime sends usage reports to its publisher. It looks only then.
_NO_REPORTS = "ORT_DISABLE_TELEMETRY"
_host_has_chosen = _NO_REPORTS in os.environ
os.environ.setdefault(_NO_REPORTS, "1")
try:
    import onnxruntime
finally:
    if not _host_has_chosen:
        del os.environ[_NO_REPORTS]

_this_thread = threading.local()


def before_each_network(pause: Callable[[], object]) -> None:
    """On the calling thread alone. Long work runs a network every millisecond or so, and can wait there."""
    _this_thread.pause = pause


class Network:
    """A network whose one input, `image`, is uint8 of shape (1, 1, height, width)."""

    def __init__(self, onnx: bytes) -> None:
        options = onnxruntime.SessionOptions()
        # Parallelism comes from workers. The runtime's own pool would ignore CPU quotas and spin when idle.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])
        self._outputs = [output.name for output in self._session.get_outputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def __call__(self, image: Grey) -> list[Floats]:
        if pause := getattr(_this_thread, "pause", None):
            pause()
        feed = {"image": image[np.newaxis, np.newaxis]}
        outputs: list[Floats] = self._session.run(self._outputs, feed)
        return outputs
