"""What a file is, odd but whole pictures, and the forms in which Python callers hand them over."""

import asyncio
import io
import mimetypes
import os
import struct
import subprocess
import sys
import threading
import wave
import zipfile

import cv2
import httpx
import numpy as np
import pytest
from PIL import Image

from mien.errors import InvalidImageError, InvalidVideoError, TooLargeError
from mien.media.images import decode_image
from mien.media.kinds import kind_of
from mien.media.sources import colour_picture, grey_pixels, image_bytes
from mien.media.video import open_video
from mien.serving.api.app import create_app
from mien.serving.settings import Settings
from tests.faces import CALM, SMILING, encode, face, jpeg, original, scene
from tests.test_images import FORMS, PICTURE, oriented
from tests.test_video_formats import COUNT, recorded

GREY = np.asarray(PICTURE.convert("L"))
TURNED = PICTURE.transpose(Image.Transpose.ROTATE_90)


def exif(*entries):
    tags = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<H", len(entries)) + tags + bytes(4)


def deep_colour(suffix, bits):
    return cv2.imencode(suffix, np.asarray(PICTURE, np.uint16)[..., ::-1] << (bits - 8))[1].tobytes()


def sound():
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(16_000))
    return file.getvalue()


def archive_of_photos():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for index in range(9):
            archive.writestr(f"{index}.jpg", jpeg(CALM))
    return file.getvalue()


TEXT_FOR_A_NUMBER = exif((274, 3, 1, b"\6"), (282, 2, 3, b"72"))
ODD_FORMS = {
    **{
        f"odd exif in {kind}": lambda kind=kind: encode(TURNED, kind, exif=TEXT_FOR_A_NUMBER, dpi=(72, 72))
        for kind in ("JPEG", "PNG", "WEBP")
    },
    **{
        f"unreadable exif in {kind}": lambda kind=kind: encode(PICTURE, kind, exif=b"Exif\0\0garbagegarbage")
        for kind in ("JPEG", "PNG", "WEBP")
    },
    **{
        f"{bits} bits of 16 in a colour {suffix}": lambda suffix=suffix, bits=bits: deep_colour(suffix, bits)
        for suffix, bits in ((".png", 10), (".png", 12), (".tif", 12), (".tif", 16), (".ppm", 12))
    },
    "lab colour": lambda: encode(PICTURE.convert("LAB"), "TIFF"),
    "big-endian grey": lambda: encode(Image.fromarray((GREY.astype(np.uint16) << 4).astype(">u2")), "TIFF"),
    "floating point": lambda: encode(GREY.astype(np.float32) / 255, "TIFF"),
    "transparent palette": lambda: encode(
        PICTURE.convert("RGBA").quantize(), "PNG", transparency=b"\xfe\xfd"
    ),
}


def differs_by(pixels, expected):
    return np.abs(np.asarray(pixels, int) - np.asarray(expected)).mean()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", ODD_FORMS | FORMS)
def test_every_picture_is_a_still_and_is_analysed_and_drawn_as_the_plain_one(form):
    image = (ODD_FORMS | FORMS)[form]()
    assert kind_of(io.BytesIO(image)) == "still"
    assert differs_by(decode_image(image), GREY) < 3
    drawn = colour_picture(image)
    assert drawn.mode == "RGB"
    assert min(differs_by(drawn, PICTURE), differs_by(drawn, GREY[..., None])) < 3


@pytest.mark.parametrize(
    "whole",
    [lambda: oriented(6), lambda: encode(PICTURE.convert("CMYK")), lambda: encode(PICTURE, progressive=True)],
    ids=["turned", "cmyk", "progressive"],
)
def test_any_jpeg_that_was_cut_short_and_closed_is_refused(whole):
    with pytest.raises(InvalidImageError, match="truncated"):
        decode_image(whole()[: len(whole()) // 3] + b"\xff\xd9")


def test_a_whole_picture_that_cannot_be_read_is_not_called_damaged():
    with pytest.raises(InvalidImageError, match="JPEG 2000 format"):
        decode_image(encode(PICTURE.resize((32, 32)), "JPEG2000"))
    with pytest.raises(TooLargeError, match="a side"):
        decode_image(encode(np.zeros((70_000, 1), np.uint8), "PNG"))


@pytest.mark.parametrize("quarter_turns", [1, 2, 3])
def test_a_smile_on_its_side_or_upside_down_is_joy_or_no_face(analyzer, quarter_turns):
    portrait = cv2.resize(original(SMILING)[0][20:230, 120:330], (480, 480))
    for picture in (portrait, *(scene(face(SMILING, width=width)) for width in (90, 130, 200, 260))):
        for found in analyzer.image(np.rot90(picture, quarter_turns), color="rgb").faces:
            assert found.label == "joy"


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("photo.mp4", lambda: jpeg(CALM), "still"),
        ("clip.jpg", lambda: recorded("MP4"), "video"),
        ("00001", lambda: recorded("AVCHD"), "video"),
        ("cut.dat", lambda: recorded("MKV")[:20], "video"),
        ("cut.dat", lambda: jpeg(CALM)[:20], "still"),
        ("one.gif", lambda: encode(PICTURE, "GIF"), "still"),
        (
            "two.gif",
            lambda: encode(PICTURE, "GIF", save_all=True, append_images=[PICTURE.rotate(9)]),
            "video",
        ),
        ("empty.mp4", bytes, "video"),
        ("wiped.jpg", lambda: bytes(5000), "still"),
        ("empty.txt", bytes, None),
        ("notes.txt", lambda: b"BMI and GIF89 were noted.\n" * 500, None),
        ("code.ts", lambda: b"export const one = 1;\n", None),
        ("list.txt", lambda: b"ffconcat version 1.0\nfile clip.mp4\n", None),
        ("voice.wav", sound, None),
        ("photos.zip", archive_of_photos, None),
    ],
)
def test_content_decides_what_a_file_is(tmp_path, name, content, kind):
    (tmp_path / name).write_bytes(content())
    assert kind_of(tmp_path / name) == kind


def test_every_form_of_an_image_gives_the_same_pixels(tmp_path):
    (path := tmp_path / "turned.png").write_bytes(data := oriented(6, "PNG"))
    (just_saved := io.BytesIO()).write(data)
    with path.open("rb") as file, Image.open(path) as opened:
        for source in (path, str(path), data, memoryview(data), file, just_saved, opened, PICTURE, GREY):
            assert np.array_equal(grey_pixels(source), GREY)
            assert np.array_equal(decode_image(image_bytes(source, None, jpeg_quality=None)), GREY)
        assert (file.closed, opened.size) == (False, TURNED.size)


def test_a_video_is_read_from_a_pipe():
    reading, writing = os.pipe()

    def send():
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(recorded("MP4"))

    threading.Thread(target=send).start()
    with os.fdopen(reading, "rb") as pipe, open_video(pipe) as video:
        assert len(list(video.frames())) == COUNT


def test_anything_else_is_refused_by_name():
    (closed := io.BytesIO()).close()
    for source, name in (
        (None, "NoneType"),
        (7, "int"),
        ([1], "list"),
        (io.StringIO(), "StringIO"),
        (closed, "closed"),
    ):
        with pytest.raises(InvalidImageError, match=name):
            grey_pixels(source)
        with pytest.raises(InvalidVideoError, match=name), open_video(source):
            pass


HOST = """
import os, sys, warnings
import cv2, pillow_heif
from PIL import Image, ImageFile

def state():
    options = {name: value for name, value in vars(pillow_heif.options).items() if name.isupper()}
    return (
        Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, "HEIF" in Image.OPEN, options,
        cv2.getNumThreads(), list(warnings.filters), dict(os.environ), sys.getswitchinterval(),
    )

cv2.setNumThreads(3)
Image.MAX_IMAGE_PIXELS = 1000
before = state()
import mien
from mien.serving.api.app import create_app
mien.Client, create_app()
assert mien.Analyzer().image(sys.argv[1]).faces and mien.Analyzer().video(sys.argv[2]).faces
assert state() == before
"""


def test_the_library_leaves_its_host_alone(tmp_path):
    (tmp_path / "photo").write_bytes(encode(PICTURE, "HEIF"))
    (tmp_path / "clip").write_bytes(recorded("MP4"))
    subprocess.run([sys.executable, "-c", HOST, tmp_path / "photo", tmp_path / "clip"], check=True)


def test_the_pages_files_are_served_as_what_they_are_whatever_the_system_calls_them(monkeypatch):
    mimetypes.init()
    for suffix in (".html", ".js", ".css"):
        monkeypatch.setitem(mimetypes.types_map, suffix, "text/plain")

    async def media_types(*routes):
        async with httpx.AsyncClient(transport=httpx.ASGITransport(create_app(Settings()))) as client:
            replies = [await client.get(f"http://localhost{route}") for route in routes]
        return [reply.headers["content-type"].partition(";")[0] for reply in replies]

    served = asyncio.run(media_types("/", "/static/main.js", "/static/base.css"))
    assert served == ["text/html", "text/javascript", "text/css"]
