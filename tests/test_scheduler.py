"""Who goes next, who is refused, and which frame a long wait ends with."""

import asyncio
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mien.core.options import Stamp
from mien.errors import OverloadedError
from mien.serving.admission.callers import Lane
from mien.serving.admission.limits import Backlog, Quota
from mien.serving.admission.memory import Budget
from mien.serving.admission.observer import Observer
from mien.serving.admission.scheduler import Scheduler
from mien.serving.metrics import Metrics
from mien.serving.sessions.session import Frame
from mien.serving.settings import Settings
from tests.faces import jpeg


def served(lanes, max_queue, leaving=()):
    """The order in which work that arrives all at once gets the one thread."""
    scheduler, order = Scheduler(1, max_queue, Metrics()), []

    async def wait(lane):
        with suppress(OverloadedError):
            async with scheduler.turn(Lane("upper" if lane.isupper() else "lower", lane)):
                order.append(lane)

    async def run():
        tasks = [asyncio.create_task(wait(lane)) for lane in lanes]
        await asyncio.sleep(0)
        for index in leaving:
            tasks[index].cancel()
        await asyncio.wait(tasks, timeout=10)

    asyncio.run(run())
    return "".join(order)


def test_lanes_take_turns():
    assert served("aaaabbc", max_queue=10) == "aabcaba"


def test_tenants_take_turns_however_many_lanes_each_has():
    assert served("abcdeXXX", max_queue=10) == "abXcXdXe"
    assert served("abcdeXY", max_queue=4) == "abXcY"


def test_a_full_backlog_has_room_for_another_tenant_but_not_for_one_more_session_of_the_same():
    backlog = Backlog(3)
    for session in "abc":
        backlog.enter(Lane("busy", session))
    assert backlog.has_room_for(Lane("quiet", "x")) and not backlog.has_room_for(Lane("busy", "d"))


@given(st.integers(2, 9), st.lists(st.sampled_from("abc"), max_size=30))
def test_one_owner_can_fill_a_quota_but_never_keeps_a_second_out(limit, owners):
    quota, granted = Quota(limit, "things"), []
    for owner in ["a"] * (limit + 3) + ["b", *owners]:
        with suppress(OverloadedError):
            quota.hold(1, owner)
            granted.append(owner)
    assert granted[: limit + 1] == ["a"] * limit + ["b"]
    assert len(granted) <= 1.5 * limit


def test_a_full_queue_makes_room_at_the_expense_of_the_longest_lane():
    assert served("aaaaabc", max_queue=4) == "aabca"
    assert served("abcde", max_queue=2) == "abc"


@pytest.mark.parametrize(("leaving", "expected"), [([0], "bcd"), ([1], "acd"), ([0, 1, 2], "d")])
def test_a_caller_that_leaves_takes_no_thread_with_it(leaving, expected):
    assert served("abcd", max_queue=10, leaving=leaving) == expected


@pytest.mark.parametrize(
    ("seq", "newer_seq", "is_final", "gives_way"),
    [
        (None, None, False, True),
        (1, 2, False, True),
        (1, 2, True, False),
        (2, 2, False, False),
        (2, 1, False, False),
    ],
)
def test_a_waiting_frame_gives_its_place_only_to_a_later_one(seq, newer_seq, is_final, gives_way):
    waiting = Frame(b"old", Stamp(seq=seq), 0.0, is_final=is_final)
    assert waiting.give_way_to(Frame(b"new", Stamp(seq=newer_seq), 1.0)) == gives_way
    expected = (b"new", newer_seq, 1) if gives_way else (b"old", seq, 0)
    assert (waiting.image, waiting.stamp.seq, waiting.dropped) == expected


@given(st.lists(st.tuples(st.integers(1, 10), st.integers(0, 3), st.booleans()), max_size=12))
def test_a_budget_is_never_overdrawn_and_comes_back_whole(claims):
    budget, lowest = Budget(10, max_waiting=12), []

    async def work(amount, pauses):
        with budget.share() as share:
            await share.grow_to(amount, patience_s=None)
            lowest.append(budget.left)
            for _ in range(pauses):
                await asyncio.sleep(0)

    async def run():
        tasks = [asyncio.create_task(work(amount, pauses)) for amount, pauses, _ in claims]
        await asyncio.sleep(0)
        staying = [
            task for task, (*_, leaves) in zip(tasks, claims, strict=True) if not (leaves and task.cancel())
        ]
        await asyncio.wait_for(asyncio.gather(*staying), 10)

    asyncio.run(run())
    assert (min(lowest, default=0) >= 0, budget.left) == (True, 10)


@pytest.mark.parametrize(("is_lasting", "small_passes"), [(True, True), (False, False)])
def test_small_work_passes_large_only_if_that_has_a_long_wait_ahead(is_lasting, small_passes):
    async def run():
        budget = Budget(10, max_waiting=2)
        await budget.share(is_lasting=is_lasting).grow_to(6, patience_s=None)
        large = asyncio.create_task(budget.share().grow_to(6, patience_s=0.01))
        small = asyncio.create_task(budget.share().grow_to(4, patience_s=None))
        await asyncio.sleep(0)
        assert small.done() == small_passes
        with pytest.raises(OverloadedError, match="memory"):
            await large
        await asyncio.wait_for(small, 10)

    asyncio.run(run())


@pytest.mark.parametrize(("is_hurried", "most"), [(False, 6), (True, 1)])
def test_frames_share_a_pass_of_the_event_loop_unless_it_has_requests_to_accept(is_hurried, most):
    async def frames_in_each_pass():
        observer, passes = Observer(Settings(), Budget(2**30, 10), Backlog(10), Metrics()), [[]]
        if is_hurried:
            observer.keep_passes_short()
        frame = Frame(jpeg(), Stamp(), 0.0)

        def note(_):
            passes[-1].append(1)

        looks = asyncio.gather(
            *(
                observer.look_at_frame(Lane("", name), frame, lambda: note, max_faces=1, followed=0)
                for name in "abcdef"
            )
        )
        while not looks.done():
            passes.append([])
            await asyncio.sleep(0)
        observer.close()
        return list(map(len, passes))

    counts = asyncio.run(frames_in_each_pass())
    assert (sum(counts), max(counts)) == (6, most)
