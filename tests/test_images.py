"""Pictures as people really save them, through every way in."""

import base64
import json
import struct
import textwrap
import zlib
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import cv2
import numpy as np
import pillow_heif
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data

from mien.errors import InvalidImageError, TooLargeError
from mien.media.images import decode_image
from mien.serving.api import messages
from tests.faces import CALM, OTHER, SMILING, encode, face, jpeg, scene
from tests.processes import exchange

pillow_heif.register_heif_opener()
PICTURE = Image.fromarray(scene(face(SMILING, 140, 130), size=(384, 288)))
STORED_AS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def oriented(orientation, kind="JPEG"):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encode(PICTURE.transpose(STORED_AS[orientation]), kind, exif=exif.tobytes())


def deep(bits):
    return encode(np.asarray(PICTURE.convert("L"), np.uint16) << (bits - 8), "PNG")


FORMS = {
    **{f"exif {number}": lambda number=number: oriented(number) for number in STORED_AS},
    **{
        f"exif in {kind}": lambda kind=kind: oriented(6, kind)
        for kind in ("PNG", "WEBP", "TIFF", "HEIF", "AVIF")
    },
    **{
        kind: lambda kind=kind: encode(PICTURE, kind)
        for kind in ("PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "HEIF")
    },
    **{f"{mode} png": lambda mode=mode: encode(PICTURE.convert(mode), "PNG") for mode in ("RGBA", "L", "LA")},
    **{f"{mode} jpeg": lambda mode=mode: encode(PICTURE.convert(mode)) for mode in ("L", "CMYK")},
    "palette png": lambda: encode(PICTURE.quantize(), "PNG"),
    "16-bit grey": lambda: deep(16),
    "12 bits of 16": lambda: deep(12),
    "16-bit colour": lambda: cv2.imencode(".png", np.asarray(PICTURE, np.uint16)[..., ::-1] * 257)[
        1
    ].tobytes(),
    "progressive": lambda: encode(PICTURE, progressive=True),
    "motion photo": lambda: encode(PICTURE) + b"\0\0\0\x18ftypmp42" + bytes(5000),
    "stereo jpeg": lambda: encode(PICTURE, "MPO", save_all=True, append_images=[PICTURE.rotate(180)]),
}


def still(server, image, **query):
    return server.http.post("/v1/images", content=image, params=query).json()


@pytest.fixture(scope="module")
def plain(server):
    return still(server, encode(PICTURE))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_plain_jpegs_answer(server, plain, form):
    raw = still(server, FORMS[form]())
    assert (raw["width"], raw["height"], raw["verdict"]["label"]) == (*PICTURE.size, "joy")
    assert raw["faces"][0]["box"] == pytest.approx(plain["faces"][0]["box"], abs=3)


@pytest.mark.parametrize("form", ["exif 6", "exif in PNG", "exif in HEIF", "16-bit grey", "motion photo"])
def test_every_way_in_gives_the_same_answer(server, form):
    raw = still(server, image := FORMS[form]())
    assert server.http.post("/v1/images", files={"anything": image}).json() == raw
    assert server.http.post("/v1/images", json={"image": base64.b64encode(image).decode()}).json() == raw
    with server.stream(server.session(baseline="off")) as stream:
        assert exchange(stream, image)["faces"][0]["likelihood"] == raw["faces"][0]["likelihood"]


@pytest.mark.parametrize(
    "spell",
    [
        lambda image: "data:image/jpeg;base64," + base64.b64encode(image).decode(),
        lambda image: base64.encodebytes(image).decode().replace("\n", "\r\n"),
        lambda image: base64.urlsafe_b64encode(image).decode().rstrip("="),
    ],
)
def test_base64_is_taken_however_it_is_spelled(server, spell):
    assert still(server, json.dumps({"image": spell(jpeg(CALM))})) == still(server, jpeg(CALM))


@given(
    st.binary(max_size=60), st.integers(1, 9), st.sampled_from([base64.b64encode, base64.urlsafe_b64encode])
)
def test_base64_is_the_same_wherever_its_lines_and_slices_end(content, length, spell):
    text = "\r\n".join(textwrap.wrap(spell(content).decode(), length))
    # As .NET and PHP write them.
    escaped = json.dumps({"image": f"data:,{text}", "seq": 3}).replace("+", r"\u002B").replace("/", r"\/")
    with mock.patch.object(messages, "_SLICE", 12 + length):
        assert messages.from_base64(text) == content
        image, message = messages.read_frame_json(escaped.encode())
    assert (image, message.seq) == (content, 3)


@pytest.mark.parametrize(
    "claim", ["application/json", "multipart/form-data", "application/x-www-form-urlencoded"]
)
def test_a_raw_body_is_read_whatever_it_claims_to_be(server, claim):
    response = server.http.post("/v1/images", content=jpeg(CALM), headers={"Content-Type": claim})
    assert response.json() == still(server, jpeg(CALM))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "BMP", "TIFF", "GIF", "AVIF", "HEIF"])
def test_half_a_picture_is_never_analysed(kind):
    whole = encode(PICTURE, kind)
    for part in (0.01, 0.5, 0.9):
        with pytest.raises(InvalidImageError, match="truncated"):
            decode_image(whole[: int(len(whole) * part)])


def test_a_jpeg_cut_short_and_closed_is_refused_but_stray_bytes_are_forgiven():
    whole = encode(PICTURE)
    with pytest.raises(InvalidImageError, match="truncated"):
        decode_image(whole[: len(whole) // 2] + whole[-2:])
    stray = whole.replace(b"\xff\xda", b"\0\0\0\xff\xda", 1)
    assert np.array_equal(decode_image(stray), decode_image(whole))


@pytest.mark.parametrize("side", [12_000, 60_000])
def test_a_small_file_that_declares_a_huge_picture_is_refused(side):
    png = bytearray(encode(PICTURE, "PNG"))
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    with pytest.raises(TooLargeError):
        decode_image(bytes(png))


@pytest.mark.parametrize(
    "pixels",
    [
        scene(),
        data.coffee(),
        np.zeros((1, 4000), np.uint8),
        np.zeros((4000, 1), np.uint8),
        np.zeros((1, 1), np.uint8),
    ],
)
def test_no_face_is_an_ordinary_answer(server, pixels):
    result = still(server, encode(pixels))
    assert (result["faces"], result["verdict"]) == ([], None)


@pytest.mark.parametrize(
    ("placed", "size"),
    [
        (face(OTHER, 2000, 1500, 900), (4000, 3000)),
        (face(OTHER, 3000, 700, 40), (4000, 3000)),
        (face(OTHER, 500, 100, 40), (640, 480)),
        (face(OTHER, 150, 160, 280), (300, 320)),
        (face(OTHER, 600, 240, 150), (640, 480)),
        (face(OTHER, roll=35), (640, 480)),
    ],
)
def test_a_face_is_found_at_any_size_and_its_box_is_inside_the_image(analyzer, placed, size):
    (found,) = analyzer.image(scene(placed, size=size), color="rgb").faces
    box = found.box
    assert 0 <= box.x < placed[1] < box.x + box.width <= size[0]
    assert 0 <= box.y < placed[2] < box.y + box.height <= size[1]


def test_a_group_photo_gives_every_face_largest_first(analyzer):
    crowd = [
        face((CALM, SMILING)[index % 2], 150 + 170 * (index % 10), 150 + 170 * (index // 10), 44)
        for index in range(20)
    ]
    faces = analyzer.image(scene(*crowd, face(CALM, 900, 800, 300), size=(1920, 1080)), color="rgb").faces
    areas = [found.box.width * found.box.height for found in faces]
    assert len(faces) == 21
    assert areas == sorted(areas, reverse=True)


def test_a_small_picture_of_many_faces_gives_them_all(analyzer, server):
    image = encode(scene(*(face(SMILING, x, y, 90) for x in (110, 320, 530) for y in (120, 360))))
    assert len(still(server, image)["faces"]) == 6
    assert still(server, image) == analyzer.image(image).to_dict()


def test_a_crop_is_read_without_searching(server):
    crop = cv2.resize(scene(face(SMILING))[160:320, 240:400], (48, 48), interpolation=cv2.INTER_AREA)
    assert still(server, encode(crop, "PNG"), cropped=True)["verdict"]["label"] == "joy"


@pytest.mark.parametrize(
    ("pixels", "flaws"),
    [
        (scene(face(SMILING)), []),
        (scene(face(SMILING)) // 7, ["dark"]),
        (cv2.GaussianBlur(scene(face(SMILING)), (0, 0), 5), ["blurred"]),
        (scene(face(SMILING, 600, 240, 150)), ["cut_off"]),
        (scene(face(SMILING, 100, 100, 30), size=(200, 200)), ["too_small"]),
    ],
)
def test_flaws_are_named(analyzer, pixels, flaws):
    assert analyzer.image(pixels, color="rgb").faces[0].quality == flaws


def test_roll_is_clockwise_and_yaw_is_towards_the_pictures_right(analyzer):
    # When a head turns, the middle of its face moves further than the sides.
    columns = np.arange(640)
    to_the_right = scene(face(CALM))[
        :, np.rint(columns - 18 * np.exp(-(((columns - 335) / 45) ** 2))).astype(int)
    ]
    level, leaning, right, left = (
        analyzer.image(pixels, color="rgb").faces[0].pose
        for pixels in (scene(face(CALM)), scene(face(CALM, roll=20)), to_the_right, to_the_right[:, ::-1])
    )
    assert leaning.roll - level.roll == pytest.approx(20, abs=3)
    assert right.yaw > 8 and left.yaw == pytest.approx(-right.yaw, abs=4)


def test_parallel_requests_get_the_answers_of_running_alone(server):
    images = [encode(scene(face((CALM, SMILING)[index % 2], 150 + 30 * index))) for index in range(12)]
    with ThreadPoolExecutor(12) as pool:
        together = list(pool.map(lambda image: still(server, image), images * 2))
    assert together == [still(server, image) for image in images] * 2


@given(st.integers(1, 300), st.integers(1, 300), st.booleans())
def test_any_size_of_noise_is_answered(analyzer, height, width, cropped):
    noise = np.random.default_rng(height * width).integers(0, 256, (height, width), np.uint8)
    result = analyzer.image(noise, cropped=cropped)
    assert len(result.faces) == cropped
    assert all(sum(found.posterior.values()) == pytest.approx(1) for found in result.faces)


def test_an_array_needs_its_colour_order(analyzer):
    pixels = scene(face(SMILING))
    assert analyzer.image(pixels, color="rgb") == analyzer.image(pixels[..., ::-1], color="bgr")
    with pytest.raises(InvalidImageError, match="colour order"):
        analyzer.image(pixels)
    with pytest.raises(InvalidImageError, match="uint8"):
        analyzer.image(pixels / 255, color="rgb")
