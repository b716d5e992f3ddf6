"""Runs an ONNX network on the calling thread alone."""

import numpy as np
import onnxruntime

from mien.arrays import Floats, Grey


class Network:
    """A network whose one input, `image`, is uint8 of shape (1, 1, height, width)."""

    def __init__(self, onnx: bytes, *, any_size: bool = False) -> None:
        options = onnxruntime.SessionOptions()
        # Parallelism comes from workers. The runtime's own pool would ignore CPU quotas and spin when idle.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # An arena never shrinks, and a pattern is kept for each size, so one huge photo would cost for ever.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = not any_size
        self._session = onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])
        self._outputs = [output.name for output in self._session.get_outputs()]

    def __call__(self, image: Grey) -> list[Floats]:
        outputs: list[Floats] = self._session.run(self._outputs, {"image": image[np.newaxis, np.newaxis]})
        return outputs
