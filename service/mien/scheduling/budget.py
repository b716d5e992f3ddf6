"""Memory that work waits for."""

import asyncio
from typing import Self

from mien.errors import OverloadedError


class Budget:
    """Whatever fits goes ahead, so small work never waits for room that only large work needs."""

    def __init__(self, limit: int, max_waiting: int) -> None:
        self.limit = self.left = limit
        self._max_waiting, self._waiting = max_waiting, 0
        self._has_grown = asyncio.Event()

    def share(self) -> "Share":
        return Share(self)

    async def take(self, amount: int, patience_s: float | None) -> None:
        if amount > self.left:
            await self._wait_for(amount, patience_s)
        self.left -= amount

    def give_back(self, amount: int) -> None:
        self.left += amount
        self._has_grown.set()
        self._has_grown.clear()

    async def _wait_for(self, amount: int, patience_s: float | None) -> None:
        self._waiting += 1
        try:
            async with asyncio.timeout(patience_s if self._waiting <= self._max_waiting else 0):
                while amount > self.left:
                    await self._has_grown.wait()
        except TimeoutError:
            raise OverloadedError(
                "The server's memory is taken up by other large pictures and videos. Try again shortly."
            ) from None
        finally:
            self._waiting -= 1


class Share:
    """A part of a budget, given back at the end of a `with` block."""

    def __init__(self, budget: Budget) -> None:
        self._budget, self.amount = budget, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._budget.give_back(self.amount)
        self.amount = 0

    async def grow_to(self, amount: int, patience_s: float | None) -> None:
        if amount > self.amount:
            await self._budget.take(amount - self.amount, patience_s)
            self.amount = amount
