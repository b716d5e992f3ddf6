"""Every ordinary container, orientation and depth is read whole, and nothing less than a whole file is."""

import functools
import gc
import io
import itertools
import signal
import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.errors import InvalidVideoError, TooLargeError
from mien.media.analysis import Bookmark
from mien.media.frames import FrameConverter
from mien.media.kinds import kind_of
from mien.media.timestamps import Timestamps
from mien.media.video import VideoLimits, open_video
from tests.faces import SMILING, add_track, encode, face, scene, write_video

COUNT, STEP_MS = 20, 40
PICTURES = [scene(face(SMILING, 100 + 2 * index, 90, 90), size=(256, 192)) for index in range(COUNT)]
GREYS = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in PICTURES]
FORMATS = {
    "MPEG-1": ("mpeg", "mpeg1video"),
    "DVD": ("vob", "mpeg2video"),
    "TS": ("mpegts", "libx264"),
    "AVCHD": ("mpegts", "libx264", "yuv420p", (("mpegts_m2ts_mode", "1"),)),
    "WMV": ("asf", "wmv2"),
    "FLV": ("flv", "flv"),
    "Ogg": ("ogg", "libvpx"),
    "MXF": ("mxf", "mpeg2video"),
    "AVI": ("avi", "mpeg4"),
    "MP4": ("mp4", "libx264", "yuv420p", (("movflags", "frag_keyframe+empty_moov"),)),
    "MKV": ("matroska", "libx264"),
    "WebM": ("webm", "libvpx"),
    "NUT": ("nut", "ffv1"),
    "raw H.264": ("h264", "libx264"),
    "Motion JPEG": ("mjpeg", "mjpeg", "yuvj420p"),
    "APNG": ("apng", "apng", "rgb24"),
}


class Pipe:
    """A muxer cannot go back in it to write sizes and durations."""

    def __init__(self, file):
        self.write = file.write


def record(
    container, codec, pixel_format="yuv420p", muxing=(), *, frames=None, ticks=None, piped=False, extra=None
):
    frames = frames or [av.VideoFrame.from_ndarray(picture, format="rgb24") for picture in PICTURES]
    file = io.BytesIO()
    with av.open(Pipe(file) if piped else file, "w", container, dict(muxing)) as output:
        track = add_track(output, codec, (frames[0].width, frames[0].height), pixel_format, g="8")
        if extra:
            extra(output, track)
        for tick, frame in zip(ticks or itertools.count(), frames, strict=False):
            frame.pts, frame.time_base = tick, Fraction(1, 25)
            output.mux(track.encode(frame))
        output.mux(track.encode())
    return file.getvalue()


@functools.cache
def recorded(name, **options):
    return record(*FORMATS[name], **options)


def read(video, limits=None):
    with open_video(video, limits) as opened:
        return [(when, opened.upright(frame)) for when, frame in opened.frames()]


def assert_plays(video, greys=GREYS, limits=None):
    times, pictures = zip(*read(video, limits), strict=True)
    assert np.diff(times) == pytest.approx([STEP_MS] * (len(greys) - 1), abs=1)
    for picture, grey in zip(pictures, greys, strict=True):
        assert np.abs(picture.astype(int) - grey).mean() < 3


@pytest.mark.parametrize("piped", [False, True], ids=["saved", "piped"])
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_is_a_video_and_is_read_whole(name, piped):
    video = recorded(name, piped=piped and name != "APNG")
    assert kind_of(io.BytesIO(video)) == "video"
    assert_plays(video, limits=VideoLimits(seconds=1, frames=COUNT))


def test_a_laboratorys_mpeg_is_analysed_and_timed_from_zero(server):
    result = server.http.post("/v1/videos", content=recorded("MPEG-1")).json()
    assert (result["frame_count"], result["verdict"]["label"]) == (COUNT, "joy")
    assert result["frames"][0]["timestamp_ms"] == 0


@pytest.mark.parametrize("name", ["WebM", "MKV", "MP4", "TS", "DVD", "WMV", "FLV", "Ogg", "AVI"])
def test_joined_recordings_are_read_one_after_the_other(name):
    assert_plays(recorded(name) * 2, GREYS * 2)


@pytest.mark.parametrize("rotations", [(90, 0), (0, 90), (180, 270, 0)])
def test_each_joined_recording_has_its_own_rotation(tmp_path, rotations):
    parts = [write_video(tmp_path / f"{each}.mp4", PICTURES[:3], rotation=each) for each in rotations]
    with open_video(b"".join(part.read_bytes() for part in parts)) as video:
        # Turned only once all have been decoded, as a reader that looks ahead would.
        pictures = [video.upright(frame) for _, frame in list(video.frames())]
    for picture, grey in zip(pictures, GREYS[:3] * len(parts), strict=True):
        assert np.abs(picture.astype(int) - grey).mean() < 3


def test_joined_browser_recordings_are_read_one_after_the_other():
    assert_plays(recorded("WebM", piped=True) * 3, GREYS * 3)


@pytest.mark.parametrize("name", ["MKV", "MP4", "FLV", "TS"])
def test_a_recording_that_starts_late_is_as_long_as_it_lasts(name):
    late = record(*FORMATS[name], ticks=range(100_000, 100_000 + COUNT))
    assert_plays(late, limits=VideoLimits(seconds=1))
    with pytest.raises(TooLargeError):
        read(late, VideoLimits(seconds=0.5))
    with pytest.raises(InvalidVideoError, match="cut short"):
        read(late[: len(late) * 7 // 10 | 1])


@pytest.mark.parametrize(
    "name", sorted(FORMATS.keys() - {"MPEG-1", "DVD", "NUT", "raw H.264", "Motion JPEG"})
)
def test_a_cut_file_is_still_a_video_and_is_refused(name):
    for share in (0.3, 0.6, 0.9):
        cut = recorded(name)[: int(len(recorded(name)) * share) | 1]
        assert kind_of(io.BytesIO(cut)) == "video"
        with pytest.raises(InvalidVideoError, match="cut short"):
            read(cut)


def test_an_avi_that_ends_in_dropped_frames_is_whole():
    def drop_frames_at_the_end(video):
        with av.open(io.BytesIO(video)) as source, av.open(file := io.BytesIO(), "w", "avi") as output:
            track = output.add_stream_from_template(source.streams.video[0])
            track.time_base = Fraction(1, 25)
            packets = [packet for packet in source.demux() if packet.size] + [av.Packet(0) for _ in range(25)]
            for tick, packet in enumerate(packets):
                packet.stream, packet.time_base, packet.pts, packet.dts = track, track.time_base, tick, tick
                output.mux(packet)
        return file.getvalue()

    video = drop_frames_at_the_end(recorded("AVI"))
    assert av.open(io.BytesIO(video)).streams.video[0].frames == COUNT + 25
    assert_plays(video)


def test_a_broadcast_captured_from_the_middle_is_read_from_its_next_key_frame():
    whole = record("mpegts", "mpeg2video")
    assert_plays(whole[188 * 10 :], GREYS[8:])


def test_a_long_subtitle_neither_hides_a_cut_nor_makes_a_whole_file_look_cut():
    def add_subtitle(output, _):
        with av.open(io.BytesIO(b"1\n00:00:00,000 --> 00:00:09,000\nHello\n"), format="srt") as cues:
            cue = next(cues.demux())
            cue.stream = output.add_stream_from_template(cues.streams[0])
            output.mux(cue)

    video = record("matroska", "mjpeg", "yuvj420p", extra=add_subtitle)
    assert_plays(video)
    with pytest.raises(InvalidVideoError, match="cut short"):
        read(video[: len(video) // 2])


def test_a_songs_cover_is_no_video():
    def add_sound(output, cover):
        cover.disposition = av.stream.Disposition.attached_pic
        sound = output.add_stream("aac", rate=8000)
        silence = av.AudioFrame.from_ndarray(np.zeros((2, 8000), np.float32), "fltp", "stereo")
        silence.sample_rate, silence.pts = 8000, 0
        output.mux(sound.encode(silence) + sound.encode())

    with pytest.raises(InvalidVideoError, match="no video track"):
        read(record("mp4", "mjpeg", "yuvj420p", ticks=[0], extra=add_sound))


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "AVIF"])
def test_the_wrong_route_names_the_right_one(server, kind):
    refusal = server.http.post("/v1/videos", content=encode(PICTURES[0], kind)).json()
    assert (refusal["code"], "/v1/images" in refusal["detail"]) == ("invalid_video", True)
    refusal = server.http.post("/v1/images", content=recorded("TS")).json()
    assert (refusal["code"], "/v1/videos" in refusal["detail"]) == ("invalid_image", True)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("quarter_turns", range(4))
def test_the_whole_display_matrix_is_applied(quarter_turns, mirrored):
    stored = [np.rot90(picture[:, ::-1] if mirrored else picture, quarter_turns) for picture in PICTURES[:2]]
    frames = [av.VideoFrame.from_ndarray(picture.copy(), format="rgb24") for picture in stored]
    video = record("mp4", "libx264", frames=frames)
    # A player multiplies each position, as a row, by the matrix: clockwise, then from left to right.
    matrix = np.linalg.matrix_power([[0, 1], [-1, 0]], quarter_turns) @ np.diag([-1 if mirrored else 1, 1])
    (a, b), (c, d), at = *(matrix << 16), video.index(b"tkhd") + 44
    assert_plays(video[:at] + struct.pack(">5i", a, b, 0, c, d) + video[at + 20 :], GREYS[:2])


@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv420p10le", "yuv444p"])
@pytest.mark.parametrize(
    "colour_space", [0, 3, 8, 10, 14], ids=["RGB", "reserved", "YCgCo", "BT.2020 CL", "ICtCp"]
)
def test_every_colour_space_gives_its_brightness(pixel_format, colour_space):
    frame = av.VideoFrame.from_ndarray(PICTURES[0], format="rgb24").reformat(format=pixel_format)
    frame.colorspace = colour_space
    assert np.abs(FrameConverter().upright(frame).astype(int) - GREYS[0]).mean() < 3
    assert FrameConverter().in_colour(frame).size == (256, 192)


@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize(("given_as", "stored_as"), [("gray16le", "gray16le"), ("rgb48le", "gbrp16le")])
def test_deep_video_is_read_however_many_of_its_bits_are_filled(given_as, stored_as, bits):
    pictures = [
        p.astype(np.uint16) << (bits - 8) for p in (GREYS if given_as == "gray16le" else PICTURES)[:2]
    ]
    frames = [av.VideoFrame.from_ndarray(picture, format=given_as) for picture in pictures]
    video = record("matroska", "ffv1", stored_as, frames=frames)
    assert_plays(video, GREYS[:2])
    with open_video(video) as opened:
        shown = opened.in_colour(next(opened.frames())[1])
    assert np.abs(np.asarray(shown.convert("L"), int) - GREYS[0]).mean() < 3


def test_a_video_that_changes_size_keeps_each_frames_own():
    upright = [np.ascontiguousarray(picture[:, :160]) for picture in PICTURES]
    second = record(*FORMATS["TS"], frames=[av.VideoFrame.from_ndarray(p, format="rgb24") for p in upright])
    assert_plays(recorded("TS") + second, GREYS + [grey[:, :160] for grey in GREYS])


def test_a_video_is_refused_only_if_its_decoder_really_outgrows_the_memory():
    def with_references(count):
        def choose(_, track):
            track.codec_context.options = {"preset": "ultrafast", "refs": str(count)}

        return record("mp4", "libx264", extra=choose)

    with open_video(with_references(16)) as video:
        limits = VideoLimits(memory_bytes=video.memory_bytes * 0.7)
    assert len(read(with_references(1), limits)) == COUNT
    with pytest.raises(TooLargeError, match="MB"):
        read(with_references(16), limits)


@given(st.lists(st.none() | st.floats(-1e6, 1e8), max_size=30), st.booleans())
def test_time_never_runs_backwards_whatever_the_stamps(stamps, is_arbitrary):
    stamped = Timestamps(is_arbitrary=is_arbitrary)
    times = [0, *map(stamped.advance, stamps)]
    assert times == sorted(times)


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="It needs a timer that sends a signal")
def test_an_interrupt_is_never_swallowed_inside_ffmpeg():
    # Long enough that the end is not reached: PyAV raises there, and can lose a signal while it does.
    video = record("avi", "rawvideo", frames=[av.VideoFrame(16, 16, "yuv420p") for _ in range(5000)])
    previous = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    # Python drops what is raised in a finalizer, and earlier tests may have left some to run.
    gc.disable()
    try:
        for _ in range(50):
            with open_video(video) as opened, pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.001)
                for _, frame in opened.frames():
                    opened.upright(frame)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
        gc.enable()


@pytest.mark.parametrize(
    ("name", "codec", "x264", "skips"),
    [
        ("closed.mp4", "libx264", "keyint=10:bframes=3", True),
        ("open.mkv", "libx264", "keyint=10:bframes=3:open-gop=1", True),
        ("refreshing.mp4", "libx264", "keyint=10:intra-refresh=1", None),
        ("vp8.webm", "libvpx", "", None),
        ("broadcast.ts", "libx264", "keyint=10", False),
    ],
)
def test_reading_on_from_a_bookmark_gives_the_very_frames_that_follow(tmp_path, name, codec, x264, skips):
    noise = np.random.default_rng(0).integers(0, 255, (48, 200, 3), np.uint8)
    path = write_video(tmp_path / name, [noise[:, at : at + 64] for at in range(45)], codec, x264=x264)
    with open_video(path) as video:
        whole = [(timestamp_ms, video.checksum(frame)) for timestamp_ms, frame in video.frames()]
    for count in (1, 10, 11, 29, 33, 45):
        last = Bookmark(count, whole[0][0], whole[count - 1][0], checksum=whole[count - 1][1])
        with open_video(path) as video:
            steps = [each and (each[0], video.checksum(each[1])) for each in video.frames_after(last)]
        assert list(filter(None, steps)) == whole[count:]
        if count > 20 and skips is not None:
            assert (steps.count(None) < 15) == skips
