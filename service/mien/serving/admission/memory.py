"""Memory for decoding: a budget that work waits for, and getting freed memory back to the system."""

import asyncio
import ctypes
import platform
from dataclasses import dataclass
from itertools import takewhile
from typing import Self

from mien.errors import OverloadedError

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
"""Other systems' allocators give memory back by themselves."""
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8
"""From malloc.h."""


def keep_little_freed_memory() -> None:
    """By default each thread keeps what it has freed, in blocks of up to 32 MB, and no budget would hold."""
    if _GLIBC:
        _GLIBC.mallopt(_M_MMAP_THRESHOLD, 4 * 2**20)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, 16 * 2**20)
        _GLIBC.mallopt(_M_ARENA_MAX, 2)


def return_freed_memory() -> None:
    """Also what lies between blocks in use. A 4K decoder leaves over 100 MB of that."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


@dataclass(eq=False)
class _Wish:
    amount: int


class Budget:
    """Room that is coming free is kept for the work that has waited longest, so large work is not starved.

    But work that has to wait for a lasting share, such as a video's, holds up nothing that fits meanwhile.
    """

    def __init__(self, limit: int, max_waiting: int) -> None:
        self.limit = self.left = limit
        self._max_waiting, self._lasting = max_waiting, 0
        self._waiting: list[_Wish] = []
        self._change = asyncio.Event()

    def share(self, *, is_lasting: bool = False) -> Share:
        return Share(self, is_lasting)

    async def wait_for(self, amount: int, patience_s: float | None) -> None:
        self._waiting.append(wish := _Wish(amount))
        try:
            async with asyncio.timeout(patience_s if len(self._waiting) <= self._max_waiting else 0):
                while wish.amount + self._kept_from(wish) > self.left:
                    await self._change.wait()
        except TimeoutError:
            raise OverloadedError(
                "The server's memory is taken up by other large pictures and videos. Try again shortly."
            ) from None
        finally:
            self._waiting.remove(wish)
            self._wake_waiting()

    def take(self, amount: int, *, is_lasting: bool) -> None:
        """A negative amount gives back."""
        self.left -= amount
        self._lasting += amount * is_lasting
        self._wake_waiting()

    def _kept_from(self, wish: _Wish) -> int:
        earlier = takewhile(lambda other: other is not wish, self._waiting)
        return next((other.amount for other in earlier if other.amount <= self.limit - self._lasting), 0)

    def _wake_waiting(self) -> None:
        self._change.set()
        self._change.clear()


class Share:
    """A part of a budget, given back at the end of a `with` block."""

    def __init__(self, budget: Budget, is_lasting: bool) -> None:
        self._budget, self._is_lasting, self.amount = budget, is_lasting, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._resize(0)

    async def grow_to(self, amount: int, patience_s: float | None) -> None:
        if amount > self.amount:
            await self._budget.wait_for(amount - self.amount, patience_s)
            self._resize(amount)

    def _resize(self, amount: int) -> None:
        if amount != self.amount:
            self._budget.take(amount - self.amount, is_lasting=self._is_lasting)
            self.amount = amount
