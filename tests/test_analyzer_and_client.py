"""The same calls work on `Analyzer` and on `Client`."""

import inspect

import pytest

import mien
from mien.analyzer import Session
from mien.client.asynchronous import AsyncSession
from tests.faces import CALM, SMILING, encode, jpeg, pair
from tests.studies import write_recording


def parameters(method):
    return [(each.name, each.kind, each.default) for each in inspect.signature(method).parameters.values()]


@pytest.mark.parametrize(
    ("local", "remote", "name"),
    [
        *(
            (mien.Analyzer, mien.AsyncClient, name)
            for name in ("image", "video", "open_video", "session", "teach_gesture")
        ),
        *(
            (Session, AsyncSession, name)
            for name in ("frame", "set_baseline", "forget_baseline", "summary", "finish")
        ),
    ],
)
def test_a_method_has_the_same_parameters_and_defaults(local, remote, name):
    assert parameters(getattr(local, name)) == parameters(getattr(remote, name))


@pytest.fixture(scope="module")
def both(analyzer, server):
    with mien.Client(server.url, jpeg_quality=None) as client:
        yield analyzer, client


def outcome(call, *arguments, **options):
    try:
        return call(*arguments, **options)
    except mien.MienError as error:
        return type(error)


@pytest.mark.parametrize(
    "name", ["max_faces", "area", "actions", "points", "cropped", "color", "baseline_from"]
)
def test_a_stills_argument_has_the_same_effect_or_the_same_refusal(both, name):
    picture = encode(pair())
    for value in (None, 0, 1, "left", ""):
        if name != "baseline_from" or not isinstance(value, str):
            local, remote = (outcome(each.image, picture, **{name: value}) for each in both)
            assert local == remote, value
    assert len(both[0].image(picture, **{name: None}).faces) == 2


@pytest.mark.parametrize(
    "options",
    [
        {"max_faces": None},
        {"sample_fps": None, "area": None},
        {"gestures": ("smile",)},
        {"baseline_from": jpeg(CALM)},
        {"colour": "rgb"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_a_videos_options_have_the_same_effect_or_the_same_refusal(both, tmp_path, options):
    video = write_recording(tmp_path / "a.mp4", (SMILING, 2))
    local, remote = (outcome(lambda each: each.video(video, **options).frames, each) for each in both)
    assert local == remote
