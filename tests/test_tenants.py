"""Tenants are kept apart, and neither a tenant nor a token can take what is another's."""

import contextlib
import json

import pytest

from mien.serving.settings import SettingsError, load_settings
from tests.backend import SECRET, write_tenants
from tests.faces import CALM, SMILING, jpeg, story, write_video
from tests.processes import Server, exchange, wait_until
from tests.test_sessions_api import closing, refusal

OVERLOADED = 503, "overloaded"


@pytest.fixture(scope="module")
def service(tmp_path_factory, redis_server):
    folder = tmp_path_factory.mktemp("tenants")
    small = {"max_sessions": 1, "max_streams": 1, "max_frames_per_s": 0.01, "max_videos": 1}
    tenants = write_tenants(folder / "tenants.toml", shop={}, rival={}, small=small)
    (folder / "storage/shop").mkdir(parents=True)
    write_video(folder / "storage/shop/call.mp4", story((CALM, 3)))
    settings = {"storage_url": (folder / "storage").as_uri(), "max_streams": 8, "max_videos": 2}
    with Server(
        tenants=tenants,
        api_keys="default-key",
        metrics_key="metrics-key",
        redis_url=redis_server.url,
        **settings,
    ) as running:
        yield running


def test_no_route_shows_or_changes_anything_of_another_tenants(service):
    shop, rival = service.as_caller("shop-key"), service.as_caller("rival-key")
    session = shop.session(record=True, metadata={"of": "shop"})
    shop.frame(session, jpeg(SMILING))
    same_key = {"Idempotency-Key": "one"}
    job = shop.http.post("/v1/jobs", json={"source": "call.mp4"}, headers=same_key).json()["id"]
    token = service.as_caller(rival.http.post("/v1/sessions").json()["token"])
    before = shop.summary(session) | {"expires_at": None}

    tried = 0
    for path, methods in service.http.get("/openapi.json").json()["paths"].items():
        for method in methods:
            address = path.format(id=job if path.startswith("/v1/jobs") else session, name="default")
            for accept in ("*/*", "text/csv", "text/event-stream"):
                by_key, by_token = (
                    each.http.request(method, address, content=jpeg(CALM), headers={"Accept": accept})
                    for each in (rival, token)
                )
                assert not any(
                    secret in each.text for secret in (session, job, "shop") for each in (by_key, by_token)
                )
                if "{id}" in path:
                    tried += 1
                    assert (by_key.status_code, by_token.status_code) == (404, 401), (method, path)
    assert tried >= 33
    for stranger, refused in ((rival, ("session_not_found", 4404)), (token, ("unauthorized", 4401))):
        with stranger.stream(session) as stream:
            assert closing(stream) == refused
    for source in (
        "call.mp4",
        "../shop/call.mp4",
        "/shop/call.mp4",
        "%2e%2e/shop/call.mp4",
        f"../.jobs/{job}",
        "file:///etc/hosts",
    ):
        assert refusal(rival.http.post("/v1/jobs", json={"source": source}, headers=same_key)) == (
            422,
            "invalid_request",
        )

    assert shop.summary(session) | {"expires_at": None} == before
    wait_until(lambda: shop.http.get(f"/v1/jobs/{job}").json()["status"] == "done")
    usage = [each.http.get("/v1/usage").json() for each in (shop, rival)]
    assert [(each["frames"], each["video_seconds"]) for each in usage] == [(1, 0.1), (0, 0)]


def test_logs_and_metrics_name_the_tenant_and_only_the_metrics_key_sees_them_all(service):
    created = service.as_caller("default-key").http.post("/v1/sessions").json()
    service.as_caller(created["token"]).frame(created["id"], b"no picture")
    operator = service.as_caller("metrics-key")
    assert operator.metric("mien_errors_total", tenant="default", code="invalid_image") == 1
    assert service.as_caller("rival-key").metric("mien_errors_total", tenant="default") == 0
    assert refusal(operator.http.get("/v1/sessions")) == (401, "unauthorized")
    lines = [json.loads(line) for line in service.log().splitlines()]
    assert any(line.get("tenant") == "default" and line.get("code") == "invalid_image" for line in lines)


def test_a_tenant_at_its_limits_is_the_only_one_refused(service):
    small, shop = service.as_caller("small-key"), service.as_caller("shop-key")
    session = small.session()
    assert refusal(small.http.post("/v1/sessions")) == OVERLOADED
    assert small.frame(session, jpeg(CALM)).status_code == 200
    assert (
        refusal(small.frame(session, jpeg(CALM)))
        == refusal(small.http.post("/v1/images", content=jpeg()))
        == OVERLOADED
    )
    with small.stream(session), small.stream(session) as second, shop.stream(shop.session()) as other:
        assert closing(second) == ("overloaded", 4503)
        assert exchange(other, jpeg(CALM))["faces"]


def test_a_token_opens_a_few_streams_and_a_tenant_that_takes_them_all_keeps_no_other_out(service):
    shop, rival = service.as_caller("shop-key"), service.as_caller("rival-key")
    created = shop.http.post("/v1/sessions").json()
    visitor = service.as_caller(created["token"])
    wait_until(lambda: not service.as_caller("metrics-key").metric("mien_open_streams"))
    with contextlib.ExitStack() as held:
        for caller in (visitor, shop):
            for _ in range(4):
                assert exchange(held.enter_context(caller.stream(created["id"])), jpeg())["faces"] == []
            assert closing(held.enter_context(caller.stream(created["id"]))) == ("overloaded", 4503)
        assert exchange(held.enter_context(rival.stream(rival.session())), jpeg(CALM))["faces"]


def test_slow_uploads_shut_out_only_their_own_caller(service):
    shop, rival = service.as_caller("shop-key"), service.as_caller("rival-key")
    with contextlib.ExitStack() as held:
        for _ in range(2):
            held.enter_context(
                service.begin_post("/v1/videos", "Content-Length: 99999", "Authorization: Bearer shop-key")
            )
        wait_until(lambda: shop.metric("mien_open_videos") == 2)
        assert refusal(shop.http.post("/v1/videos", content=b"x")) == OVERLOADED
        assert refusal(rival.http.post("/v1/videos", content=b"x")) == (400, "invalid_video")


def test_a_token_that_has_expired_loses_its_open_stream_and_the_key_still_reads(service):
    shop = service.as_caller("shop-key")
    created = shop.http.post("/v1/sessions", json={"token_ttl_s": 0.5}).json()
    visitor = service.as_caller(created["token"])
    with visitor.stream(created["id"]) as stream:
        assert closing(stream) == ("unauthorized", 4401)
    assert refusal(visitor.frame(created["id"], jpeg(CALM))) == (401, "unauthorized")
    assert shop.summary(created["id"])["frame_count"] == 0


def test_without_keys_sessions_are_listed_only_on_the_servers_own_machine():
    with Server(allowed_hosts="mien.example", allowed_origins="https://app.example") as server:
        assert server.http.get("/v1/sessions").status_code == 200
        for headers in (
            {"Host": "mien.example"},
            {"Origin": "https://app.example"},
            {"X-Forwarded-For": "192.0.2.1"},
        ):
            assert refusal(server.http.get("/v1/sessions", headers=headers)) == (403, "forbidden")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[a]\nkeys = ["hush"]\n[b]\nkeys = ["hush"]', "only one owner"),
        ('[a]\nkeys = ["hush"]\n[A]\nkeys = ["x"]', "differ only in case"),
        ('[a]\nkeys = "hush"', r"\[a\] keys"),
        ('[a]\nkey = ["hush"]', "key: there is no such setting"),
        ("[a]\nkeys = []", "at least one key"),
        ('keys = ["hush"]', "heading"),
        ("[a]\nkeys = [hush]", "line 2"),
        ('["../a"]\nkeys = ["hush"]', "name"),
        ('[a]\nkeys = ["x"]\nwebhook_url = "https://hush.example"', "both"),
        ('[a]\nkeys = ["x"]\nwebhook_url = "https://a.example"\nwebhook_secret = "hush!"', "whsec_"),
        (f'[a]\nkeys = ["x"]\nwebhook_url = "hush.example"\nwebhook_secret = "{SECRET}"', "http"),
        ("", "no tenant"),
    ],
)
def test_a_faulty_file_of_tenants_stops_the_start_by_its_cause_and_quotes_no_secret(
    text, cause, tmp_path, monkeypatch
):
    (tmp_path / "t.toml").write_text(text)
    monkeypatch.setenv("MIEN_TENANTS", str(tmp_path / "t.toml"))
    with pytest.raises(SettingsError, match=cause) as refused:
        load_settings()
    assert "hush" not in str(refused.value)


def test_a_file_of_tenants_as_notepad_saves_it_is_read(tmp_path, monkeypatch):
    (tmp_path / "t.toml").write_text('# Café\n[shop]\nkeys = ["k"]', "utf-8-sig", newline="\r\n")
    monkeypatch.setenv("MIEN_TENANTS", str(tmp_path / "t.toml"))
    assert [tenant.name for tenant in load_settings().all_tenants] == ["shop"]


def test_a_browser_hears_the_ends_when_its_backend_finishes_the_session(service):
    shop = service.as_caller("shop-key")
    created = shop.http.post("/v1/sessions").json()
    session, visitor = created["id"], service.as_caller(created["token"])
    for finisher, heard in ((shop, ["face_lost", "face_found"]), (visitor, ["face_found"])):
        visitor.frame(session, jpeg(CALM))
        assert [
            each["type"] for each in finisher.http.post(f"/v1/sessions/{session}/finish").json()["events"]
        ] == ["face_lost"]
        assert [each["type"] for each in visitor.frame(session, jpeg(CALM)).json()["events"]] == heard
