import asyncio

from mien.errors import StoreUnavailableError
from mien.serving.sessions import write_locks


def outcomes(monkeypatch, *writes):
    """Of writes that all line up at once, and of one more that comes when they are through."""
    monkeypatch.setattr(write_locks, "_TURN_S", 0.5)
    line = write_locks.WriteLocks()

    async def take_turn(write):
        try:
            async with line.on("session"):
                await write()
        except StoreUnavailableError:
            return "refused"
        return "written"

    async def run():
        return [*await asyncio.gather(*map(take_turn, writes)), await take_turn(answered)]

    return asyncio.run(run())


async def answered():
    await asyncio.sleep(0.001)


async def unanswered():
    await asyncio.Event().wait()


def test_a_line_that_moves_may_last_longer_than_a_turn(monkeypatch):
    assert set(outcomes(monkeypatch, *[answered] * 600)) == {"written"}


def test_an_outage_ends_the_wait_of_the_whole_line_and_of_nobody_later(monkeypatch):
    got = outcomes(monkeypatch, answered, unanswered, answered, answered)
    assert got == ["written", "refused", "refused", "refused", "written"]
