"""Runs docker-compose.yml on a real engine, and puts it through faults: `make check-compose`.

It has a project name, a port and settings of its own, so a deployment on the same engine is not touched,
and it removes what it made. It needs only the standard library: pictures and videos are made in the image.
"""

import json
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path

ROOT = Path(__file__).parents[1]
PORTRAITS = ROOT / "docs/images/page.png"
PATIENCE_S = 600
"""Enough for an emulated machine."""
JOB_S = 20
"""How long the job should take, going by the time of a frame. Its replica is killed well within that."""
UNANSWERED = (OSError, HTTPException)

MAKE_JPEG = """
import io, sys
from PIL import Image
picture = Image.open(io.BytesIO(sys.stdin.buffer.read())).convert("RGB")
picture.resize((480, 400)).save(sys.stdout.buffer, "JPEG", quality=90)
"""
MAKE_LARGE_PNG = """
import sys
from PIL import Image
Image.new("RGBA", (7000, 7000), "grey").save(sys.stdout.buffer, "PNG", compress_level=1)
"""
MAKE_VIDEO = """
import io, sys, av
from PIL import Image
frame = av.VideoFrame.from_image(Image.open(io.BytesIO(sys.stdin.buffer.read()))).reformat(format="yuv420p")
with av.open(file := io.BytesIO(), "w", "mp4") as video:
    track = video.add_stream("libx264", 5, {"preset": "ultrafast"}, width=frame.width, height=frame.height)
    for frame.pts in range(int(sys.argv[1])):
        video.mux(track.encode(frame))
    video.mux(track.encode())
sys.stdout.buffer.write(file.getvalue())
"""
STREAM = """
import sys
from websockets.sync.client import connect
picture = sys.stdin.buffer.read()
with connect(f"ws://proxy:8000/v1/sessions/{sys.argv[1]}/stream", open_timeout=60) as stream:
    for _ in range(5):
        stream.send(picture)
        print(stream.recv())
"""


def expect(found, wanted):
    if found != wanted:
        raise AssertionError(f"expected {wanted!r}, found {found!r}")


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.3)
    return value


class Deployment:
    def __init__(self, folder):
        self.folder, self.name = folder, f"mien-check-{secrets.token_hex(4)}"
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.key = None
        # The shell's settings could name a Redis or a bucket that is in use.
        others = ("MIEN_", "AWS_", "COMPOSE_", "API_MEMORY", "REDIS_MAXMEMORY")
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith(others)}
        self.configure()

    def configure(self, **settings):
        """Takes the place of `.env`."""
        settings["MIEN_PORT"] = self.port
        (self.folder / "env").write_text("".join(f"{name}={value}\n" for name, value in settings.items()))

    def share(self, name, content):
        """A file that the image's user can read."""
        (path := self.folder / name).write_bytes(content)
        path.chmod(0o644)
        return path

    def docker(self, *arguments, given=b""):
        command = ["docker", *map(str, arguments)]
        done = subprocess.run(command, input=given, env=self._environment, capture_output=True)
        if done.returncode:
            raise RuntimeError(
                f"{' '.join(command)}\n{(done.stdout + done.stderr)[-4000:].decode(errors='replace')}"
            )
        return done.stdout

    def compose(self, *arguments, given=b""):
        own = ("-p", self.name, "-f", ROOT / "docker-compose.yml", "--env-file", self.folder / "env")
        return self.docker("compose", *own, *arguments, given=given)

    def replicas(self):
        return self.compose("ps", "-q", "api").decode().split()

    def python(self, program, *arguments, given=b""):
        return self.docker(
            "exec", "-i", self.replicas()[0], "python3", "-c", program, *arguments, given=given
        )

    def connect(self):
        return closing(HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S))

    def ask(self, method, path, body=None, key=None, **headers):
        """The status and the body. A 503 is asked again, as by any client."""
        if key := self.key if key is None else key:
            headers["Authorization"] = f"Bearer {key}"

        def attempt():
            with suppress(*UNANSWERED), self.connect() as connection:
                connection.request(method, path, body, headers)
                reply = connection.getresponse()
                return reply.status != 503 and (reply.status, reply.read())

        return wait_until(attempt)

    def call(self, method, path, body=None, **headers):
        status, content = self.ask(method, path, body, **headers)
        if status >= 300:
            raise AssertionError(f"{method} {path}: {status} {content.decode()}")
        return json.loads(content)

    def session(self):
        options = b'{"fps": 5, "ttl_s": 3600}'
        return self.call("POST", "/v1/sessions", options, **{"Content-Type": "application/json"})["id"]


class Checks:
    """Each `check_` method starts with two healthy replicas."""

    def __init__(self, deployment):
        self.site = deployment
        self.picture = deployment.python(MAKE_JPEG, given=PORTRAITS.read_bytes())

    def send(self, session, seq):
        return self.site.call("POST", f"/v1/sessions/{session}/frames?seq={seq}", self.picture)

    def check_the_stream(self):
        lines = self.site.python(STREAM, self.site.session(), given=self.picture).splitlines()
        results = [json.loads(line) for line in lines]
        expect([result.get("seq") for result in results], [0, 1, 2, 3, 4])
        expect(bool(results[-1]["faces"]), True)

    def check_live_events(self):
        site, session = self.site, self.site.session()
        with site.connect() as follower:
            follower.request("GET", f"/v1/sessions/{session}/events", headers={"Accept": "text/event-stream"})
            lines = follower.getresponse()
            for seq in range(5):
                self.send(session, seq)
            # The answer has no end, so a proxy that held it back would let this time out.
            event = next(json.loads(line[5:]) for line in lines if line.startswith(b"data:"))
        expect(event, site.call("GET", f"/v1/sessions/{session}/events")["events"][0])

    def check_a_job_through_a_killed_replica(self):
        site, session, times_s = self.site, self.site.session(), []
        for seq in range(8):
            began = time.monotonic()
            self.send(session, seq)
            times_s.append(time.monotonic() - began)
        frames = min(max(round(JOB_S / min(times_s)), 150), 15_000)
        video = site.python(MAKE_VIDEO, frames, given=self.picture)

        first, second = site.replicas()
        site.docker("stop", second)
        job = "/v1/jobs/" + site.call("POST", "/v1/jobs", video, **{"Idempotency-Key": "check"})["id"]
        wait_until(lambda: (info := site.call("GET", job))["progress"] > 0 or info["error"])
        site.docker("kill", first)
        site.docker("start", second)
        wait_until(lambda: site.call("GET", job)["status"] in ("done", "failed"))
        expect(site.call("GET", job)["error"], None)
        results = [json.loads(line) for line in site.ask("GET", f"{job}/frames")[1].splitlines()]
        expect([result["seq"] for result in results], list(range(frames)))
        expect(bool(results[-1]["faces"]), True)
        # The one replica that is up must be the one that ended it.
        expect(
            b'mien_jobs_ended_total{status="done",tenant="default"} 1.0' in site.ask("GET", "/metrics")[1],
            True,
        )

    def check_one_session_through_faults(self):
        site, session, results = self.site, self.site.session(), []

        def go_on():
            results.extend([self.send(session, len(results) + step) for step in range(4)])

        def replicas_reached():
            site.call("GET", "/v1/usage", **{"X-Request-ID": "find-the-replica"})
            log = site.compose("logs", "api").splitlines()
            return {line.split()[0] for line in log if b"find-the-replica" in line}

        go_on()
        site.docker("kill", site.replicas()[0])
        go_on()
        site.compose("restart", "redis")
        go_on()
        site.compose("up", "--wait", "--scale", "api=3")
        wait_until(lambda: len(replicas_reached()) == 3)
        go_on()
        site.compose("down")
        site.compose("up", "--wait")
        go_on()

        expect(site.call("GET", f"/v1/sessions/{session}")["frame_count"], len(results))
        undisturbed = site.session()
        expect(results, [self.send(undisturbed, seq) for seq in range(len(results))])

    def check_the_memory_limit(self):
        """Each picture takes nearly all of a worker's budget for decoding, so they have to take turns."""
        site, picture = self.site, self.site.python(MAKE_LARGE_PNG)
        replica, other = site.replicas()
        site.docker("stop", other)
        with ThreadPoolExecutor() as pool:
            replies = [*pool.map(lambda _: site.call("POST", "/v1/images?cropped=true", picture), range(4))]
        expect([reply["width"] for reply in replies], [7000] * 4)
        (container,) = json.loads(site.docker("inspect", replica))
        expect((container["State"]["OOMKilled"], container["RestartCount"]), (False, 0))
        expect(int(site.docker("exec", replica, "cat", "/sys/fs/cgroup/memory.max")), 2**30)

    def check_keys_and_tenants(self):
        site, (key, shop_key, metrics_key) = self.site, (secrets.token_hex(24) for _ in range(3))
        expect(site.ask("GET", "/v1/models", Host="mien.example")[0], 403)
        tenants = site.share("tenants.toml", f'[shop]\nkeys = ["{shop_key}"]\n'.encode())
        site.configure(
            MIEN_API_KEYS=key, MIEN_API_KEY=key, MIEN_TENANTS=tenants, MIEN_METRICS_KEY=metrics_key
        )
        site.key = key
        site.compose("up", "--wait")
        session = f"/v1/sessions/{site.session()}"
        statuses = [
            site.ask("GET", session, key=each, Host="mien.example")[0] for each in (key, shop_key, "")
        ]
        expect(statuses, [200, 404, 401])
        for each, sees_shop in ((metrics_key, True), (key, False)):
            expect(b'tenant="shop"' in site.ask("GET", "/metrics", key=each)[1], sees_shop)

    def check_the_watch_profile(self):
        """It comes after the check of keys, and so needs one."""
        site = self.site
        clip = site.share("clip.mp4", site.python(MAKE_VIDEO, 150, given=self.picture))
        before = site.call("GET", "/v1/usage")["frames"]
        camera = ("-v", f"{clip}:/clip.mp4:ro", "-e", "MIEN_WATCH_SOURCES=door=/clip.mp4")
        lines = site.compose("--profile", "watch", "run", "--rm", "-T", *camera, "watch").splitlines()
        expect("face_found" in [json.loads(line)["type"] for line in lines if line.startswith(b"{")], True)
        wait_until(lambda: site.call("GET", "/v1/usage")["frames"] > before)


def run_checks(site, wanted):
    """Runs those whose names hold a `wanted` word, or all of them. Returns how many failed."""
    names = [name for name in vars(Checks) if name.startswith("check_")]
    if not (names := [name for name in names if any(word in name for word in wanted or [""])]):
        sys.exit("No check has such a name.")
    print("Building and starting", site.name, flush=True)
    site.compose("up", "--build", "--wait")
    checks, failures = Checks(site), 0
    for name in names:
        words, began = name.removeprefix("check_").replace("_", " "), time.monotonic()
        try:
            site.compose("up", "--wait")
            getattr(checks, name)()
            print(f"ok      {words} ({time.monotonic() - began:.0f} s)", flush=True)
        except Exception:
            failures += 1
            logs = site.compose("logs", "--tail", 15).decode()
            print(f"FAILED  {words}\n{traceback.format_exc()}{logs}", flush=True)
    return failures


def main():
    with tempfile.TemporaryDirectory(prefix="mien-check-") as folder:
        site = Deployment(Path(folder))
        try:
            return run_checks(site, sys.argv[1:])
        finally:
            site.compose("--profile", "watch", "down", "--volumes", "--rmi", "local")


if __name__ == "__main__":
    sys.exit(main())
