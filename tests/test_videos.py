"""Video files as people really save them."""

import json
import socket

import av
import numpy as np
import pytest
from PIL import Image

import mien
from mien.errors import InvalidVideoError
from mien.media.analysis import resting_face_from
from mien.media.video import Video
from tests.faces import CALM, SMILING, jpeg, story, write_video
from tests.processes import run_mien

FRAMES = story((CALM, 12), (SMILING, 18))
NDJSON = {"Accept": "application/x-ndjson"}


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "clip.mp4", FRAMES, movflags="faststart")


def times(result):
    return [frame.timestamp_ms for frame in result.frames]


def test_one_clip_gives_the_same_results_every_way(analyzer, server, clip):
    expected = analyzer.video(clip).to_dict()
    assert (expected["frame_count"], expected["verdict"]["label"]) == (30, "joy")
    assert server.http.post("/v1/videos", content=clip.read_bytes()).json() == expected
    assert server.http.post("/v1/videos", files={"video": clip.read_bytes()}).json() == expected
    *frames, last = map(
        json.loads, server.http.post("/v1/videos", content=clip.read_bytes(), headers=NDJSON).iter_lines()
    )
    assert last["summary"] | {"frames": frames} == expected
    assert json.loads(run_mien("analyze", clip, "--json").stdout) == expected | {"file": str(clip)}
    with mien.Client(server.url, jpeg_quality=None) as client, clip.open("rb") as file, Video(file) as video:
        assert client.video(clip).to_dict() == expected
        session = client.session(max_faces=100)
        streamed = [session.frame(video.upright(frame), timestamp_ms=when) for when, frame in video.frames()]
    assert [result.to_dict() for result in streamed] == expected["frames"]


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("hevc.mov", {"codec": "libx265"}),
        ("hdr.mp4", {"codec": "libx265", "pixel_format": "yuv420p10le"}),
        ("fragments.mp4", {"movflags": "frag_keyframe+empty_moov"}),
        ("h264.mkv", {}),
        ("h264.avi", {}),
        ("mjpeg.avi", {"codec": "mjpeg", "pixel_format": "yuvj420p"}),
        ("browser.webm", {"codec": "libvpx", "live": "1"}),
    ],
)
def test_every_container_gives_the_same_story(analyzer, tmp_path, name, options):
    result = analyzer.video(write_video(tmp_path / name, FRAMES, **options))
    assert np.diff(times(result)) == pytest.approx([1000 / 30] * 29, abs=1)
    assert (len(result.faces), result.verdict.label) == (1, "joy")


def test_an_animated_gif_is_a_video(analyzer, tmp_path):
    first, *rest = map(Image.fromarray, FRAMES[::3])
    first.save(tmp_path / "clip.gif", save_all=True, append_images=rest, duration=100)
    result = analyzer.video(tmp_path / "clip.gif")
    assert (times(result), result.verdict.label) == (list(range(0, 1000, 100)), "joy")
    with pytest.raises(InvalidVideoError, match="cut short"):
        analyzer.video((tmp_path / "clip.gif").read_bytes()[:-20_000])


def test_a_clip_trimmed_without_encoding_again_is_no_damage(analyzer, tmp_path):
    """Its first frames refer to others that are gone."""
    whole = write_video(
        tmp_path / "whole.mp4", FRAMES * 3, x264="open-gop=1:keyint=24:scenecut=0:b-pyramid=2:bframes=3:ref=3"
    )
    with av.open(str(whole)) as source, av.open(str(tmp_path / "trimmed.mkv"), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets = [packet for packet in source.demux() if packet.size]
        for packet in packets[next(at for at, packet in enumerate(packets) if at and packet.is_keyframe) :]:
            packet.stream = stream
            target.mux(packet)
    assert analyzer.video(tmp_path / "trimmed.mkv").frame_count == 90 - 24


@pytest.mark.parametrize("rotation", [90, 180, 270])
def test_a_phones_rotation_is_applied(analyzer, clip, tmp_path, rotation):
    turned = analyzer.video(write_video(tmp_path / "phone.mp4", FRAMES, rotation=rotation)).frames[-1]
    upright = analyzer.video(clip).frames[-1]
    assert (turned.width, turned.height, turned.verdict.label) == (640, 480, "joy")
    assert turned.to_dict()["faces"][0]["box"] == pytest.approx(upright.to_dict()["faces"][0]["box"], abs=3)


@pytest.mark.parametrize(("name", "options"), [("a.mp4", {}), ("a.webm", {"codec": "libvpx", "live": "1"})])
def test_each_frame_keeps_its_own_time(analyzer, tmp_path, name, options):
    uneven = [0, 16, 100, 133, 600, 610, 900, 1500]
    assert (
        times(analyzer.video(write_video(tmp_path / name, FRAMES[:8], times_ms=uneven, **options))) == uneven
    )


def test_sample_fps_thins_the_frames(analyzer, clip):
    assert times(analyzer.video(clip, sample_fps=5)) == [0, 200, 400, 600, 800]


def test_sound_that_outlasts_the_picture_is_no_damage(analyzer, clip, tmp_path):
    with av.open(str(clip)) as source, av.open(str(tmp_path / "sound.mkv"), "w") as target:
        picture, sound = (
            target.add_stream_from_template(source.streams.video[0]),
            target.add_stream("aac", rate=8000),
        )
        for packet in source.demux():
            if packet.size:
                packet.stream = picture
                target.mux(packet)
        silence = av.AudioFrame.from_ndarray(np.zeros((2, 24_000), np.float32), "fltp", "stereo")
        silence.sample_rate, silence.pts = 8000, 0
        target.mux(sound.encode(silence) + sound.encode())
    assert analyzer.video(tmp_path / "sound.mkv").frame_count == 30


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", {}),
        ("a.mp4", {"movflags": "faststart"}),
        ("a.mkv", {}),
        ("a.avi", {}),
        ("a.webm", {"codec": "libvpx"}),
    ],
)
def test_a_cut_video_is_an_error_not_a_short_answer(analyzer, tmp_path, name, options):
    whole = write_video(tmp_path / name, FRAMES, **options).read_bytes()
    for part in (0, 0.02, 0.5, 0.8):
        with pytest.raises(InvalidVideoError):
            analyzer.video(whole[: int(len(whole) * part)])


def test_damage_in_the_middle_ends_the_lines_with_an_error(server, clip):
    damaged = bytearray(clip.read_bytes())
    damaged[len(damaged) // 2 : len(damaged) // 2 + 8000] = bytes(8000)
    response = server.http.post("/v1/videos", content=bytes(damaged))
    assert (response.status_code, response.json()["code"]) == (400, "invalid_video")
    last = server.http.post("/v1/videos", content=bytes(damaged), headers=NDJSON).text.splitlines()[-1]
    assert json.loads(last)["error"]["code"] == "invalid_video"


def test_a_playlist_opens_no_other_file_or_address(analyzer, clip, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/clip.mp4"
        (tmp_path / "clip.mp4").write_bytes(clip.read_bytes())
        for name, text in {
            "list.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n",
            "list.mp4": "ffconcat version 1.0\nfile clip.mp4\n",
        }.items():
            (tmp_path / name).write_text(text)
            with pytest.raises(InvalidVideoError, match="not a video"):
                analyzer.video(tmp_path / name)
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize("rest_is_video", [False, True], ids=["picture", "video"])
def test_a_forms_baseline_gives_what_it_gives_in_python(analyzer, server, clip, tmp_path, rest_is_video):
    rest = write_video(tmp_path / "rest.mp4", FRAMES[:10]).read_bytes() if rest_is_video else jpeg(CALM)
    given = resting_face_from(analyzer.model, rest)
    video = server.http.post("/v1/videos", files={"baseline": rest, "file": clip.read_bytes()}).json()
    assert video == analyzer.video(clip, baseline_from=given).to_dict()
    assert video["frames"][0]["faces"][0]["baseline"] == "given"
    still = server.http.post("/v1/images", files={"file": jpeg(SMILING), "baseline": rest}).json()
    assert still == analyzer.image(jpeg(SMILING), baseline_from=given).to_dict()


def test_a_given_baseline_reads_a_video_as_it_reads_a_session(analyzer, clip):
    rest, session = jpeg(CALM), analyzer.session(max_faces=1)
    session.set_baseline(rest)
    with clip.open("rb") as file, Video(file) as video:
        live = [session.frame(video.upright(frame), timestamp_ms=when) for when, frame in video.frames()]
    assert analyzer.video(clip, baseline_from=rest, max_faces=1).frames == live


def test_a_baseline_from_a_video_has_the_heads_pose(analyzer, tmp_path):
    filmed = analyzer.resting_face(write_video(tmp_path / "rest.mp4", FRAMES[:10]))
    assert filmed.turn == pytest.approx(analyzer.resting_face(jpeg(CALM)).turn, abs=3)


def test_a_baseline_that_cannot_be_used_is_named(server, clip):
    for form, code in (
        ({"files": {"file": clip.read_bytes(), "baseline": b"text"}}, "invalid_image"),
        ({"files": {"file": clip.read_bytes(), "baseline": clip.read_bytes()[:9000]}}, "invalid_video"),
        ({"files": {"file": clip.read_bytes(), "baseline": jpeg()}}, "no_face"),
        ({"files": {"file": clip.read_bytes(), "rest": jpeg(CALM)}}, "invalid_request"),
        ({"files": {"file": clip.read_bytes()}, "data": {"baseline": "off"}}, "invalid_request"),
    ):
        refusal = server.http.post("/v1/videos", **form).json()
        assert (refusal["code"], "baseline" in refusal["detail"]) == (code, True)
