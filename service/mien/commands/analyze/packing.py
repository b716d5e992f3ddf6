"""Pictures as one video, without loss."""

from collections.abc import Iterable
from fractions import Fraction
from typing import IO

import cv2

from mien.core.arrays import Grey


def pack(frames: Iterable[Grey], fps: float, file: IO[bytes]) -> None:
    """As PNG, each frame keeps its own size."""
    import av  # Stills do not need FFmpeg loaded.

    rate = Fraction(fps).limit_denominator(1001)
    with av.open(file, "w", format="mov") as container:
        stream = container.add_stream("png", rate=rate)
        for number, grey in enumerate(frames):
            if number == 0:
                encoder = stream.codec_context
                (encoder.height, encoder.width), encoder.pix_fmt = grey.shape, "gray"
            packet = av.Packet(cv2.imencode(".png", grey)[1].tobytes())
            packet.stream, packet.time_base, packet.is_keyframe = stream, 1 / rate, True
            packet.pts, packet.dts, packet.duration = number, number, 1
            container.mux(packet)
