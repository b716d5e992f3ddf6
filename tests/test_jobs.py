"""Jobs give what /v1/videos gives, whatever becomes of their workers."""

import itertools
import json
import re
import shutil
from contextlib import ExitStack

import pytest
from obstore.store import from_url

import mien
from mien.errors import JobFailedError, JobNotFoundError, TooLargeError
from tests.backend import Receiver, write_tenants
from tests.faces import CALM, SMILING, face, jpeg, scene, write_video
from tests.processes import PATIENCE_S, RedisCluster, RedisServer, S3Server, Server, wait_until
from tests.test_sessions_api import refusal

FPS, SECONDS = 2, 60


def write_long_video(path, seconds=SECONDS, **container):
    calm, smiling = (scene(face(who, 160, 120, 110), size=(320, 240)) for who in (CALM, SMILING))
    # The first checkpoint, at 25 s, falls within a smile.
    frames = [smiling if index % 30 > 16 else calm for index in range(FPS * seconds)]
    times_ms = [index * 1000 // FPS for index in range(len(frames))]
    return write_video(path, frames, times_ms=times_ms, x264="keyint=17", **container)


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_long_video(tmp_path_factory.mktemp("video") / "long.mp4")


@pytest.fixture(scope="module")
def expected(server, video):
    return mien.VideoResult.from_json(
        server.http.post("/v1/videos?gestures=smile", content=video.read_bytes()).content
    )


class Rigged(Server):
    """Its job notes the time of each frame that it observes, and at those in `dies_at` kills the worker."""

    def __init__(self, *dies_at_s, pause_s=0, **settings):
        rigging = f"""if True:
            import os, time
            from mien.core.pipeline.foresight import Foresight
            plan, notes = Foresight.plan, open("observed", "a", buffering=1)
            def rigged(self, timing):
                print(timing.timestamp_ms / 1000, file=notes)
                time.sleep({pause_s})
                if timing.timestamp_ms / 1000 in {dies_at_s}:
                    os.kill(os.getpid(), 9)
                return plan(self, timing)
            Foresight.plan = rigged"""
        super().__init__(rigging=rigging, **settings)

    def observed_s(self):
        return [float(line) for line in (self.folder / "observed").read_text().split()]

    def run_until_killed(self):
        """It may die before it can be seen to be up."""
        self.process = self.launch()
        assert self.process.wait(PATIENCE_S) == -9, self.log()
        observed_s = self.observed_s()
        shutil.rmtree(self.folder)
        return observed_s


def files_in(storage):
    return sorted(re.sub("[0-9a-f]{32}", "ID", file["path"]) for file in storage.list().collect())


@pytest.mark.parametrize(("store", "storage"), [("redis", "folder"), ("cluster", "s3")])
def test_a_job_whose_worker_is_killed_twice_gives_the_same_results_and_repeats_little(
    store, storage, video, expected, tmp_path
):
    with ExitStack() as stack:
        receiver = stack.enter_context(Receiver())
        url, variables = (tmp_path / "storage").as_uri(), {}
        (tmp_path / "storage").mkdir()
        if storage == "s3":
            url, variables = "s3://videos/mien", stack.enter_context(S3Server()).variables
        settings = {
            "redis_url": stack.enter_context(
                RedisCluster(shards=2) if store == "cluster" else RedisServer()
            ).url,
            "tenants": write_tenants(tmp_path / "tenants.toml", shop=receiver.settings),
            "storage_url": url,
            "variables": variables,
            "lease_s": 1,
        }
        s3 = {
            "config": {name.lower(): value for name, value in variables.items() if "HTTP" not in name},
            "client_options": {"allow_http": True},
        }
        files = from_url(url, **s3 if variables else {})
        front = stack.enter_context(Server(jobs="off", **settings))
        client = stack.enter_context(mien.Client(front.url, api_key="shop-key"))
        job = client.submit_job(video, gestures=["smile"], metadata={"call": 1})
        assert (job.info().status, job.info().progress) == ("queued", 0)

        runs = [Rigged(at_s, jobs="only", **settings).run_until_killed() for at_s in (49.5, 56)]
        assert job.info().status == "running" and 0.5 < job.info().progress < 1
        last = stack.enter_context(Rigged(jobs="only", **settings))
        assert list(job.results()) == expected.frames
        assert job.wait().fields() | {"frames": expected.frames} == expected.fields()
        runs.append(last.observed_s())
        assert all(0 <= before[-1] - after[0] < 30 for before, after in itertools.pairwise(runs))
        assert last.http.post("/v1/sessions", headers={"Authorization": "Bearer shop-key"}).status_code == 404

        (message,) = wait_until(receiver.bodies)
        assert message == {
            "type": "job_done",
            "job_id": job.id,
            "status": "done",
            "metadata": {"call": 1},
            "error": None,
        }
        # A worker that is killed loses its latest counts, but what is repeated does not count twice.
        assert wait_until(lambda: client.usage().video_seconds) <= SECONDS
        wait_until(lambda: all(name.startswith(".jobs/ID/frames/") for name in files_in(files)))
        job.delete()
        assert files_in(files) == []
        with pytest.raises(JobNotFoundError):
            job.info()


def test_a_file_that_kills_workers_fails_after_a_few_tries(video, tmp_path):
    with RedisServer() as redis:
        settings = {"redis_url": redis.url, "storage_url": tmp_path.as_uri(), "lease_s": 1}
        with Server(jobs="off", **settings) as front, mien.Client(front.url) as client:
            job = client.submit_job(video)
            Rigged(0, jobs="only", **settings).run_until_killed()
            # Three earlier deaths, as the record would show them.
            key = f"mien:job:{job.id}"
            redis.client().hset(
                key, "record", json.dumps(json.loads(redis.client().hget(key, "record")) | {"deaths": 3})
            )
            with Rigged(0, **settings), pytest.raises(JobFailedError, match="4 workers"):
                job.wait()


def test_a_worker_that_stops_hands_its_job_back_and_tenants_take_turns(video, expected, tmp_path):
    short = write_long_video(tmp_path / "short.mp4", seconds=2)
    with RedisServer() as redis:
        tenants = write_tenants(tmp_path / "t.toml", many={}, one={})
        settings = {
            "redis_url": redis.url,
            "storage_url": (tmp_path / "storage").as_uri(),
            "tenants": tenants,
        }
        with (
            Server(jobs="off", **settings) as front,
            mien.Client(front.url, api_key="many-key") as many,
            mien.Client(front.url, api_key="one-key") as one,
        ):
            first = many.submit_job(video, gestures=["smile"])
            with Rigged(pause_s=0.1, **settings) as stopping:
                wait_until(lambda: first.info().progress)
                stopping.stop()
                stopped_s = stopping.observed_s()[-1]
            assert first.info().status == "queued"
            later, other = [many.submit_job(short) for _ in range(3)], one.submit_job(short)
            with Rigged(**settings) as worker:
                wait_until(lambda: later[-1].info().status == "done")
                assert worker.observed_s()[0] == stopped_s + 1 / FPS
            ended = sorted((first, *later, other), key=lambda job: job.info().expires_at)
            assert ended.index(other) <= 2 and [job for job in ended if job is not other] == [first, *later]
            assert many.usage().video_seconds == pytest.approx(SECONDS + 3 * 2)
            assert list(first.results()) == expected.frames


def test_a_server_with_no_setting_runs_jobs_and_keeps_nothing_once_they_expire(video, expected, tmp_path):
    with Server(max_video_seconds=SECONDS + 1) as server, mien.Client(server.url) as client:
        job = client.submit_job(video, gestures=["smile"], idempotency_key="same")
        assert client.submit_job(video, idempotency_key="same").id == job.id
        assert list(job.results()) == expected.frames and job.info().progress == 1
        table = server.http.get(f"/v1/jobs/{job.id}/frames?after=10", headers={"Accept": "text/csv"})
        assert (
            table.headers["content-encoding"] == "gzip"
            and len(table.text.splitlines()) == 1 + FPS * SECONDS - 10
        )
        assert client.usage().video_seconds == pytest.approx(SECONDS)

        short = write_long_video(tmp_path / "short.mp4", seconds=2)
        with_rest = client.submit_job(short, baseline_from=jpeg(CALM))
        assert list(with_rest.results()) == client.video(short, baseline_from=jpeg(CALM)).frames

        # A browser's WebM states no length, so the limit is met only on the way.
        endless = client.submit_job(
            write_long_video(tmp_path / "a.mkv", SECONDS + 5, live="1"), sample_fps=0.2
        )
        kept = []
        with pytest.raises(TooLargeError):
            kept += endless.results()
        assert endless.info().summary.frame_count == len(kept) >= SECONDS // 5 - 1

        cancelled = client.submit_job(video)
        wait_until(lambda: cancelled.info().status != "queued")
        brief = client.submit_job(short, ttl_s=0.2)
        for each in (cancelled, job, with_rest, endless):
            each.delete()
        wait_until(lambda: server.http.get(f"/v1/jobs/{brief.id}").status_code == 404)
        wait_until(
            lambda: (
                not list(server.folder.glob("mien-jobs-*/**/*.*st"))
                and not list(server.folder.glob("**/video"))
            )
        )
        server.stop()
        assert not list(server.folder.glob("mien-jobs-*")) and "Traceback" not in server.log()


def test_what_a_files_headers_rule_out_is_refused_at_once_as_for_a_video(video, tmp_path):
    (tmp_path / "default").mkdir()
    (tmp_path / "default/a.mp4").touch()
    with Server(max_video_seconds=SECONDS / 2, storage_url=tmp_path.as_uri()) as server:
        whole = video.read_bytes()
        for content in (b"", b"no video", jpeg(CALM), whole[: len(whole) // 2], whole):
            as_job, as_video = (
                server.http.post(route, content=content) for route in ("/v1/jobs", "/v1/videos")
            )
            assert as_job.is_client_error and as_job.json() == as_video.json()
        for source in ("b.mp4", "a.mp4/a.mp4", "a.mp4#1"):
            assert refusal(server.http.post("/v1/jobs", json={"source": source})) == (422, "invalid_request")
        assert not (tmp_path / ".jobs").exists()


def test_a_tenant_has_only_so_many_unfinished_jobs(redis_server, tmp_path):
    tenants, short = write_tenants(tmp_path / "t.toml", a={}, b={}), write_long_video(tmp_path / "a.mp4", 1)
    shared = {"redis_url": redis_server.url, "storage_url": tmp_path.as_uri()}
    with Server(jobs="off", max_jobs=1, tenants=tenants, **shared) as server:

        def submit(key, **headers):
            return server.as_caller(key).http.post("/v1/jobs", content=short.read_bytes(), headers=headers)

        job = submit("a-key", **{"Idempotency-Key": "same"}).json()["id"]
        assert refusal(submit("a-key")) == (503, "overloaded")
        assert submit("a-key", **{"Idempotency-Key": "same"}).json()["id"] == job
        assert submit("b-key").status_code == 202
        server.as_caller("a-key").http.delete(f"/v1/jobs/{job}")
        assert submit("a-key").status_code == 202


def test_a_server_without_redis_erases_its_jobs_files_from_the_storage_as_it_stops(tmp_path):
    (tmp_path / "default").mkdir()
    short = write_long_video(tmp_path / "default/a.mp4", seconds=1)
    with Server(storage_url=tmp_path.as_uri()) as server, mien.Client(server.url) as client:
        client.submit_job(short).wait()
        assert list(tmp_path.glob(".jobs/*/frames/*"))
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [short]


def test_results_that_cannot_be_read_are_refused_by_their_cause(tmp_path):
    short = write_long_video(tmp_path / "a.mp4", seconds=1)
    with Server(storage_url=tmp_path.as_uri()) as server, mien.Client(server.url) as client:
        (job := client.submit_job(short)).wait()
        (part,) = tmp_path.glob(".jobs/*/frames/*")
        part.unlink()
        assert refusal(server.http.get(f"/v1/jobs/{job.id}/frames")) == (404, "job_not_found")
        part.symlink_to(part)
        for accept in ("*/*", "text/csv"):
            answer = server.http.get(f"/v1/jobs/{job.id}/frames", headers={"Accept": accept})
            assert refusal(answer) == (503, "store_unavailable")


def test_a_job_whose_only_server_has_died_fails_and_says_why(video):
    with (
        RedisServer() as redis,
        Server(redis_url=redis.url) as other,
        Rigged(pause_s=1, redis_url=redis.url, lease_s=1) as lone,
    ):
        job = lone.http.post("/v1/jobs", content=video.read_bytes()).json()["id"]
        lone.kill()
        client = redis.client()

        def a_minute_later():
            """Only servers that are alive renew their entries."""
            client.zunionstore("mien:jobs:servers", {"mien:jobs:servers": 0})
            return other.http.get(f"/v1/jobs/{job}").json()

        assert "MIEN_STORAGE_URL" in wait_until(lambda: a_minute_later()["error"])["detail"]
        # If it was only cut off, it must still find that it has files to erase.
        wait_until(lambda: not client.exists("mien:jobs:unfinished"))
        assert client.keys("mien:jobs:files:*")
        other.http.delete(f"/v1/jobs/{job}")
        wait_until(lambda: a_minute_later() and client.keys("mien:jobs:*") == [b"mien:jobs:servers"])


def test_a_videos_answer_is_compressed_if_that_is_accepted_and_can_be_the_summary_alone(server, tmp_path):
    content = write_long_video(tmp_path / "a.mp4", seconds=5).read_bytes()
    packed, plain = (
        server.http.post("/v1/videos", content=content, headers={"Accept-Encoding": each})
        for each in ("gzip", "identity")
    )
    assert packed.json() == plain.json() and packed.num_bytes_downloaded < plain.num_bytes_downloaded / 3
    assert server.http.post("/v1/videos?frames=false", content=content).json() == plain.json() | {
        "frames": []
    }
