"""Turns the trained network to integer arithmetic, which more than halves its time."""

import tempfile
from pathlib import Path

import onnx

from mien.core.arrays import Grey


def quantise(path: Path, patches: Grey) -> None:
    """The range of each layer is set on `patches`, of shape (n, 1, height, width)."""
    # Imported after mien, which turns the runtime's telemetry off.
    from onnxruntime.quantization import CalibrationDataReader, QuantType, quantize_static

    feeds = ({"image": patch[None]} for patch in patches)

    class Faces(CalibrationDataReader):
        def get_next(self) -> dict | None:
            return next(feeds, None)

    nodes = onnx.load(path).graph.node
    kinds = [node.op_type for node in nodes]
    # The standardisation at the start and the layers that give the outputs stay exact.
    exact = [*nodes[: kinds.index("Conv")], *nodes[len(kinds) - kinds[::-1].index("Relu") :]]
    with tempfile.TemporaryDirectory() as folder:
        quantize_static(
            path,
            draft := Path(folder, path.name),
            Faces(),
            per_channel=True,
            # Weights of seven bits cannot saturate the 16-bit sums of processors that lack VNNI.
            reduce_range=True,
            activation_type=QuantType.QUInt8,
            op_types_to_quantize=["Conv", "Relu", "Add", "Gemm"],
            nodes_to_exclude=[node.name for node in exact],
        )
        path.write_bytes(draft.read_bytes())
