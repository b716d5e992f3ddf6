"""The server's webhooks: each event at least once and in order, whatever dies meanwhile."""

import json
from contextlib import ExitStack

import pytest

import mien
from mien.client.webhooks import Receiver as Address
from mien.commands.watch.events import WatchEvent
from mien.commands.watch.webhook import Webhook
from tests.backend import Receiver, assert_paired, write_tenants
from tests.faces import SMILING, jpeg
from tests.processes import RedisCluster, Server, wait_until
from tests.test_session_results import smiles


def as_events(bodies):
    return [
        {name: value for name, value in body.items() if name not in ("session_id", "metadata")}
        for body in bodies
    ]


@pytest.mark.parametrize("store", ["redis", "cluster"])
def test_no_event_is_lost_when_workers_are_killed_in_mid_stream_and_the_receiver_is_down(
    store, redis_server, tmp_path
):
    with ExitStack() as stack:
        receiver = stack.enter_context(Receiver())
        url = stack.enter_context(RedisCluster(shards=2)).url if store == "cluster" else redis_server.url
        tenants = write_tenants(tmp_path / "tenants.toml", shop=receiver.settings)
        server = stack.enter_context(Server(redis_url=url, tenants=tenants, lease_s=1))
        client = stack.enter_context(mien.Client(server.url, api_key="shop-key"))
        session = client.session(fps=10, gestures=["smile"], metadata={"order": 7}, idle_s=600)

        seen = []
        for result in session.frames(smiles()):
            seen += result.events
            if result.seq == 5:
                receiver.status = 503
            if result.seq == 26:
                wait_until(
                    lambda: server.as_caller("shop-key").metric("mien_webhooks_total", outcome="failed")
                )
                server.kill()
                server.start()
        seen += session.finish()
        assert session.events() == seen and session.summary().frame_count == len(smiles())
        assert len(receiver.bodies()) < 4

        server.kill()
        receiver.status = 200
        server.start()
        wait_until(lambda: len(receiver.bodies()) == len(seen))
        assert as_events(receiver.bodies(session_id=session.id, metadata={"order": 7})) == [
            each.to_dict() for each in seen
        ]


@pytest.fixture(scope="module", params=["memory", "redis"])
def service(request, tmp_path_factory):
    store = {"redis_url": request.getfixturevalue("redis_server").url} if request.param == "redis" else {}
    with Receiver() as quick, Receiver() as slow:
        tenants = write_tenants(
            tmp_path_factory.mktemp("tenants") / "t.toml", quick=quick.settings, slow=slow.settings
        )
        with Server(tenants=tenants, **store) as server:
            yield server, quick, slow


def smiling_session(server, **options):
    session = server.session(fps=2, **options)
    for _ in range(3):
        assert server.frame(session, jpeg(SMILING)).status_code == 200
    return session


def test_a_session_that_is_abandoned_expires_or_is_deleted_still_gets_its_ends(service):
    server, receiver = service[0].as_caller("quick-key"), service[1]
    idle, expiring, deleted = (
        smiling_session(server, **options) for options in ({"idle_s": 3}, {"ttl_s": 3}, {})
    )
    server.http.delete(f"/v1/sessions/{deleted}")
    for session in (idle, expiring, deleted):
        wait_until(lambda session=session: receiver.bodies(session_id=session, type="face_lost"))
        assert_paired(receiver.bodies(session_id=session))
        assert len(receiver.bodies(session_id=session)) == 4
    wait_until(lambda: server.http.get(f"/v1/sessions/{expiring}").status_code == 404)

    # A client that comes back hears of the ends that it missed, and its face is the same one.
    events = server.frame(idle, jpeg(SMILING)).json()["events"]
    assert [(each["type"], each["face_id"]) for each in events[:3]] == [
        ("expression_ended", 1),
        ("face_lost", 1),
        ("face_found", 1),
    ]
    assert server.http.get(f"/v1/sessions/{idle}/events?after=2").json()["events"] == events


def test_a_receiver_that_hangs_holds_up_no_frame_and_no_other_tenant(service):
    server, quick, slow = service
    slow.answering.clear()
    held = smiling_session(server.as_caller("slow-key"), idle_s=600)
    wait_until(lambda: slow.attempts)
    other = smiling_session(server.as_caller("quick-key"), idle_s=600)
    wait_until(lambda: len(quick.bodies(session_id=other)) == 2)
    assert not slow.bodies()
    slow.answering.set()
    wait_until(lambda: len(slow.bodies(session_id=held)) == 2)
    assert "whsec" not in server.log() and held not in server.log()


def test_watch_gives_up_on_a_receiver_that_refuses_everything_in_place_of_trying_each_event(capsys):
    with Receiver() as receiver:
        receiver.status = 422
        webhook = Webhook(Address(*receiver.settings.values()), limit=100)
        for number in range(20):
            webhook.send(
                WatchEvent(type="face_found", face_id=number, timestamp_ms=0, source="door", time="now")
            )
        webhook.finish(patience_s=2.5)
    assert webhook.has_lost_events and receiver.attempts < 10
    assert "missed" in json.dumps(capsys.readouterr().err)
