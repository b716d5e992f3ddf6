"""Starting, logs, metrics, and workers that differ."""

import json
import re
import shutil
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from mien.core.manifest import SHIPPED
from mien.serving.api.describe import descriptions
from mien.serving.settings import Settings, SettingsError, load_settings, misspelt_settings
from tests.faces import CALM, jpeg
from tests.processes import PATIENCE_S, Process, Server, exchange, wait_until
from tests.test_sessions_api import closing, refusal

ROOT = Path(__file__).parents[1]


def one_line_refusal(*arguments, **settings):
    server = Server(*map(str, arguments), **settings)
    # It never gets as far as starting other workers.
    server.is_forked, server.is_up = Server.is_forked, lambda: False
    with pytest.raises(AssertionError) as stopped, server:
        pass
    assert server.process.poll() == 1
    (line,) = str(stopped.value).splitlines()
    return line


def copy_model(folder, **changes):
    shutil.copytree(SHIPPED / "lbp", folder)
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["settings"] |= changes
    (folder / "manifest.json").write_text(json.dumps(manifest))
    return folder


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name.upper(), "0") for name in Settings.model_fields if name.startswith("max_")),
        ("REDIS_URL", "http://:hush@127.0.0.1"),
        ("REDIS_URL", "redis://:hush#hush@127.0.0.1"),
        ("REDIS_URL", "redis://:1234/hush@127.0.0.1"),
        ("REDIS_URL", "redis://:hush@127.0.0.1?hush=1"),
        ("REDIS_URL", "rediss://:hush@127.0.0.1?ssl_ca_certs=missing.pem"),
        ("MODEL_DIR", "missing"),
        ("API_KEYS", " , "),
        ("API_KEYS", "hush hush"),
        ("ALLOWED_HOSTS", "*"),
        ("ALLOWED_ORIGINS", "app.example"),
        ("ALLOWED_ORIGINS", "https://app.example/page"),
        ("ROOT_PATH", "mien"),
        ("LOG_LEVEL", "loud"),
        ("MAX_IMAGE_BYTES", "lots"),
        ("STALL_TIMEOUT_S", "nan"),
        ("DRAIN_S", "-1"),
        ("THREADS", "0"),
    ],
)
def test_a_bad_setting_is_named_in_one_line_without_its_value(monkeypatch, name, value):
    monkeypatch.setenv(f"MIEN_{name}", value)
    with pytest.raises(SettingsError, match=rf"^MIEN_{name} is not valid: .+\.$") as refused:
        load_settings()
    assert "hush" not in str(refused.value)


def test_a_misspelt_setting_is_noticed_and_a_platforms_own_is_not(monkeypatch):
    for name in ("MIEN_API_KEY", "MIEN_SERVICE_HOST", "MIEN_PORT", "MIEN_THREADS"):
        monkeypatch.setenv(name, "1")
    assert misspelt_settings() == {"MIEN_API_KEY": "MIEN_API_KEYS"}


def test_the_start_stops_at_a_bad_setting():
    assert "MIEN_THREADS" in one_line_refusal(threads="many")


def test_the_start_stops_at_several_workers_without_redis():
    assert "need MIEN_REDIS_URL" in one_line_refusal("--workers", 2)


def test_the_start_stops_at_a_busy_port():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        assert f"Cannot listen on 127.0.0.1:{port}" in one_line_refusal("--port", port)


def test_the_start_stops_at_a_damaged_model_before_any_worker_is_begun(tmp_path, redis_server):
    (copy_model(tmp_path / "mine") / "arrays.npz").write_bytes(b"damaged")
    line = one_line_refusal("--workers", 2, model_dir=tmp_path, redis_url=redis_server.url)
    assert f"{tmp_path / 'mine'} cannot be used" in line


def test_the_start_stops_at_a_folder_with_a_shipped_models_name(tmp_path):
    copy_model(tmp_path / "lbp")
    assert "has a shipped model's name" in one_line_refusal(model_dir=tmp_path)


def test_a_session_is_served_only_by_workers_with_its_models_version(tmp_path, workers_redis, workers):
    copy_model(tmp_path / "old" / "mine")
    copy_model(tmp_path / "new" / "mine", k=3)
    with (
        Server(redis_url=workers_redis.url, model_dir=tmp_path / "old") as old,
        Server(redis_url=workers_redis.url, model_dir=tmp_path / "new") as new,
    ):
        session = old.session(model="mine")
        for other in (new, workers[0]):
            assert refusal(other.frame(session, jpeg(CALM))) == (409, "model_changed")
            with other.stream(session) as stream:
                assert closing(stream) == ("model_changed", 4409)
        assert old.frame(session, jpeg(CALM)).json()["seq"] == 0
        assert new.frame(old.session(), jpeg(CALM)).is_success
        assert new.http.delete(f"/v1/sessions/{session}").status_code == 204


def test_each_request_logs_a_json_line_with_its_id(server):
    chosen = server.http.get("/v1/sessions/none", headers={"X-Request-ID": "chosen-1"})
    made = server.http.get("/v1/models", headers={"X-Request-ID": 'not "safe"'}).headers["x-request-id"]
    assert chosen.headers["x-request-id"] == "chosen-1" and re.fullmatch("[0-9a-f]{16}", made)
    wait_until(lambda: made in server.log())
    (line,) = [json.loads(line) for line in server.log().splitlines() if "chosen-1" in line]
    expected = {"method": "GET", "route": "/v1/sessions/{id}", "status": 404, "code": "session_not_found"}
    assert expected.items() <= line.items()


@pytest.mark.parametrize("path", ["/healthz", "/nothing", "/static/base.css", "/docs/assets/favicon.png"])
def test_a_stream_to_anywhere_else_is_turned_away(server, path):
    with pytest.raises(InvalidStatus) as refused:
        connect(f"ws://127.0.0.1:{server.port}{path}")
    assert refused.value.response.status_code == 403


def connections(server, worker, status):
    return sum((held.laddr.port, held.status) == (server.port, status) for held in worker.net_connections())


def both_workers(server):
    """Waits until two listen, and from then on lets each request go to either."""
    server.http.close()
    server.http = server.client(Connection="close")

    def listening():
        with suppress(psutil.NoSuchProcess):
            children = psutil.Process(server.process.pid).children()
            workers = [child for child in children if connections(server, child, "LISTEN")]
            return len(workers) == 2 and workers

    return wait_until(listening)


def test_a_worker_that_is_replaced_serves_the_models_that_the_others_do(tmp_path, redis_server):
    for name in ("replaced", "damaged"):
        copy_model(tmp_path / name)
    with Server("--workers", "2", redis_url=redis_server.url, model_dir=tmp_path) as server:
        doomed, _ = both_workers(server)
        models, session = server.http.get("/v1/models").text, server.session(model="replaced")
        shutil.rmtree(tmp_path / "replaced")
        copy_model(tmp_path / "replaced", k=3)
        (tmp_path / "damaged" / "arrays.npz").write_bytes(b"damaged")
        doomed.kill()
        wait_until(lambda: not doomed.is_running())
        doomed, _ = both_workers(server)
        assert {server.http.get("/v1/models").text for _ in range(20)} == {models}
        assert {server.frame(session, jpeg(CALM)).status_code for _ in range(20)} == {200}

        # If even the server's own copy is spoilt, it stops rather than look ready at half strength.
        next(server.folder.rglob("arrays.npz")).write_bytes(b"damaged")
        doomed.kill()
        assert server.process.wait(PATIENCE_S) == 1
        assert "could not start" in server.log()


def test_metrics_add_up_over_workers_also_when_one_is_killed(redis_server):
    with Server("--workers", "2", redis_url=redis_server.url) as server, ExitStack() as streams:
        first, second = both_workers(server)
        session = server.session()
        for _ in range(40):
            stream = streams.enter_context(server.stream(session))
            exchange(stream, jpeg(CALM))
            exchange(stream, b"no image")
        survivors = connections(server, second, "ESTABLISHED")
        assert 0 < survivors < 40

        def figures():
            return [
                server.metric("mien_frames_total", source="session"),
                server.metric("mien_stage_seconds_count", stage="observe"),
                server.metric("mien_errors_total", code="invalid_image"),
                server.metric("mien_open_streams"),
            ]

        assert figures() == [40, 40, 40, 40]
        first.kill()
        wait_until(lambda: not first.is_running())
        assert figures() == [40, 40, 40, survivors]
        streams.close()
        server.kill()
        wait_until(lambda: not Process.is_up(server))


def test_the_committed_descriptions_are_current():
    committed = {path.name: path.read_text("utf-8") for path in (ROOT / "openapi").glob("*.json")}
    assert committed == descriptions(), "Run: python -m mien.serving.api.describe openapi"


def test_every_setting_and_metric_is_documented(server):
    documented = set(re.findall(r"`(MIEN_\w+|mien_\w+)`", (ROOT / "docs" / "settings.md").read_text("utf-8")))
    metrics = re.findall(r"# TYPE (mien_\w+(?<!_created)) ", server.http.get("/metrics").text)
    assert documented == {f"MIEN_{name.upper()}" for name in Settings.model_fields} | set(metrics)
