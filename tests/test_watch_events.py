"""Every start gets its end, and a webhook gets each event or is told that it did not."""

import asyncio
import base64
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from standardwebhooks import Webhook as Verifier

from mien.client import backoff
from mien.client.webhooks import Receiver as Poster
from mien.commands.watch.clocks import SourceClock
from mien.commands.watch.events import WatchEvent
from mien.commands.watch.outbox import Dropped, Outbox
from mien.commands.watch.reporter import Reporter
from mien.commands.watch.webhook import Webhook
from mien.core.results import Event
from mien.errors import InvalidRequestError
from tests.processes import wait_until
from tests.scripts import Script
from tests.watching import Receiver, check_pairs

LOOKS = st.tuples(st.sampled_from([None, "neutral", "joy", "surprise"]), st.sampled_from([0.2, 0.8, 1.4]))
SESSIONS = st.lists(st.lists(LOOKS, min_size=1, max_size=4), min_size=1, max_size=3)


def reported(sessions, *, with_last_events=False):
    events = []
    reporter = Reporter("door", SourceClock(), events.append)
    for parts in sessions:
        script = Script(*parts, fps=5)
        for result in script.results:
            reporter.frame(result)
        reporter.end_session(script.sequence.finish() if with_last_events else [])
        reporter.lost("gone")
    return events


def some_events():
    return reported([[("joy", 1)]])


@pytest.fixture
def receiver(monkeypatch):
    monkeypatch.setattr(backoff.Backoff.__init__, "__defaults__", (0.005, 10))
    with Receiver() as running:
        yield running


def sent(receiver, events):
    webhook = Webhook(Poster(receiver.url, ""), limit=100)
    for event in events:
        webhook.send(event)
    return webhook


@given(SESSIONS)
def test_a_lost_session_ends_as_a_finished_one_would(sessions):
    lost, finished = (
        [event.to_dict() for event in reported(sessions, with_last_events=flag) if event.face_id]
        for flag in (False, True)
    )
    check_pairs(lost)
    for name in ("type", "face_id", "label"):
        assert [event[name] for event in lost] == [event[name] for event in finished]
    for early, late in zip(lost, finished, strict=True):
        # Only the session knows that an episode of one frame needed that frame's own time.
        is_end = early["type"] in ("expression_ended", "face_lost")
        assert late["timestamp_ms"] - early["timestamp_ms"] in ((0, 200) if is_end else (0,))


def test_gestures_end_too_and_repeats_are_left_out():
    events = []
    reporter = Reporter("door", SourceClock(), events.append)
    start, stray = Event("gesture_started", 1, "nod", 5, 0.9), Event("expression_ended", 1, "joy", 5)
    reporter.end_session([Event("face_found", 1, None, 0), start, start, stray])
    assert [event.type for event in events] == ["face_found", "gesture_started", "gesture_ended", "face_lost"]


@given(SESSIONS, st.integers(1, 8), st.randoms())
def test_a_full_queue_drops_whole_pairs_and_counts_them(sessions, limit, random):
    outbox, events, taken = Outbox(limit), reported(sessions), []
    for event in events:
        outbox.add(event)
        # Unpaired: the ends of what has been sent, and the starts of what is under way.
        assert len(outbox.events) <= max(limit, 4)
        if outbox and random.random() < 0.3:
            taken.append(outbox.take())
    while outbox:
        taken.append(outbox.take())
    kept = [each for each in taken if isinstance(each, WatchEvent)]
    assert kept == [event for event in events if any(event is each for each in kept)]
    assert len(kept) + sum(each.count for each in taken if isinstance(each, Dropped)) == len(events)
    check_pairs([event.to_dict() for event in kept])


@pytest.mark.parametrize("status", [302, 401, 500])
def test_an_event_is_retried_under_one_id_before_the_next_is_sent(receiver, status, capsys):
    receiver.order(status=status, headers={"Location": "/elsewhere"})
    webhook = sent(receiver, events := some_events())
    wait_until(lambda: len(receiver.requests()) > 6)
    receiver.order(status=200)
    webhook.finish(30)
    ids = [request["headers"]["webhook-id"] for request in receiver.requests()]
    assert len(set(ids[:7])) == 1 and len(set(ids)) == len(events)
    assert receiver.events() == [event.to_dict() for event in events]
    assert not webhook.has_lost_events and "hunter2" not in capsys.readouterr().err


def test_retry_after_is_obeyed(receiver):
    receiver.order(status=429, headers={"Retry-After": "1"})
    webhook = sent(receiver, some_events())
    first, second = wait_until(lambda: len(both := receiver.requests()) > 1 and both[:2])
    webhook.finish(0)
    assert second["at"] - first["at"] >= 1


def test_an_event_that_the_receiver_cannot_take_does_not_block_the_rest(receiver):
    receiver.order(statuses={"face_lost": 422})
    webhook = sent(receiver, some_events())
    wait_until(lambda: len(receiver.events()) == 5)
    webhook.finish(30)
    *_, dropped, last = receiver.events()
    assert (dropped["types"], last["type"], webhook.has_lost_events) == (
        {"face_lost": 1},
        "source_lost",
        True,
    )


@pytest.mark.parametrize(("status", "patience_s"), [(410, 30), (500, 0.1)])
def test_what_is_never_delivered_is_named_and_not_tried_again(receiver, status, patience_s, capsys):
    receiver.order(status=status)
    earlier = set(threading.enumerate())
    webhook = sent(receiver, some_events())
    webhook.finish(patience_s)
    wait_until(lambda: "mien-webhook" not in [each.name for each in set(threading.enumerate()) - earlier])
    assert webhook.has_lost_events and "missed 5 events of door from 2" in capsys.readouterr().err


def test_while_a_secret_is_replaced_both_sign(receiver):
    old, new = ("whsec_" + base64.b64encode(bytes([each] * 32)).decode() for each in (1, 255))
    poster = Poster(receiver.url, f"{old} {new.rstrip('=')}")
    asyncio.run(poster.deliver("msg_1", '{"type": "é"}'.encode(), pause=None))
    (request,) = receiver.requests()
    for secret in (old, new):
        assert Verifier(secret).verify(request["body"], request["headers"]) == {"type": "é"}


@pytest.mark.parametrize(
    ("url", "secret"),
    [("127.0.0.1/hunter2", ""), ("http://a:hunter2/@127.0.0.1", ""), ("http://127.0.0.1", "hunter2!é")],
)
def test_a_bad_webhook_is_refused_without_being_quoted(url, secret):
    with pytest.raises(InvalidRequestError) as refusal:
        Poster(url, secret)
    assert "hunter2" not in str(refusal.value)
