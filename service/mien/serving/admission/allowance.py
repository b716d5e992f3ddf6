"""Limited amounts of things that requests share."""

from typing import Self

from mien.errors import OverloadedError


class Allowance:
    """Refuses at once when it has run out. Claims of up to `free` are not counted, and so never refused."""

    def __init__(self, limit: int, things: str, free: int = 0) -> None:
        self.left, self.things, self.free = limit, things, free

    def hold(self, amount: int = 1) -> Claim:
        claim = Claim(self)
        claim.resize(amount)
        return claim


class Claim:
    """A part of an allowance, given back at the end of a `with` block."""

    def __init__(self, allowance: Allowance) -> None:
        self._allowance, self._amount = allowance, 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.resize(0)

    def resize(self, amount: int) -> None:
        allowance = self._allowance
        amount = amount if amount > allowance.free else 0
        if amount == self._amount:
            return
        if amount - self._amount > allowance.left:
            raise OverloadedError(
                f"The server has as many {allowance.things} as it can take. Try again shortly."
            )
        allowance.left -= amount - self._amount
        self._amount = amount
