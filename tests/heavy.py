"""Uploads that are within the limits of size, and costly to decode or to analyse."""

import io
import struct
import zlib

import av
import cv2
import numpy as np
from PIL import Image

from tests.faces import CALM, encode, face, head, scene


def photo(size, kind="JPEG", **options):
    return encode(cv2.resize(scene(face(CALM)), size), kind, **options)


def crowd(rows=15, columns=20):
    return encode(np.tile(cv2.resize(head(CALM)[20:320], (160, 160)), (rows, columns, 1)), quality=85)


def plain_webp(width, height):
    """One colour takes no bits for a pixel, so only the header differs from a small one's."""
    small = encode(Image.new("RGB", (16, 16), (9, 9, 9)), "WEBP", lossless=True, method=0)
    return small[:21] + struct.pack("<I", (width - 1) | (height - 1) << 14) + small[25:]


def thin_png(height):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", 1, height, 8, 0, 0, 0, 0)
    chunks = header, b"IDAT" + zlib.compress(bytes(2 * height), 1), b"IEND"
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def still_video(size, count, references=3, codec="libx264", pixel_format="yuv420p"):
    """A face that does not move, from an encoder that has the decoder keep `references` frames."""
    frame = av.VideoFrame.from_ndarray(scene(face(CALM)), format="rgb24").reformat(*size, pixel_format)
    options = {"preset": "ultrafast", "refs": str(references)}
    options |= {"x265-params": "log-level=none"} if codec == "libx265" else {}
    with av.open(file := io.BytesIO(), "w", "mp4") as output:
        track = output.add_stream(codec, rate=25, options=options)
        encoder = track.codec_context
        encoder.width, encoder.height, encoder.pix_fmt = *size, pixel_format
        for frame.pts in range(count):
            output.mux(track.encode(frame))
        output.mux(track.encode())
    return file.getvalue()
