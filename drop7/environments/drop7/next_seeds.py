"""The seeds of the games that nobody seeded, for environments side by side."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from drop7.simd.arrays import Flags, Integers
from drop7.simd.jit import kernel
from drop7.store import allowance
from drop7.store.lanes import PLAYGROUND_END

_DRAWN_AHEAD = 128


@kernel
def _take(drawn: NDArray[np.int32], used: Integers, wanted: Flags, seeds: Integers, first: int) -> int:
    """Give each wanted game from `first` on its next seed. Stops at one that has none drawn, and returns it, or −1."""
    for game in range(first, len(seeds)):
        if wanted[game]:
            if used[game] == _DRAWN_AHEAD:
                return game
            seeds[game] = drawn[game, used[game]]
            used[game] += 1
    return -1


class NextSeeds:
    """Each environment draws what a single one would, from the seed that it was last given."""

    def __init__(self, count: int) -> None:
        self._origins = np.full(count, -1)
        self._generators: dict[int, np.random.Generator] = {}
        self._drawn = np.empty((count, _DRAWN_AHEAD), np.int32)
        self._used = np.full(count, _DRAWN_AHEAD)

    def seed(self, games: Integers, seeds: Sequence[int]) -> None:
        self._origins[games] = seeds
        self._used[games] = _DRAWN_AHEAD
        for game in games.tolist():
            self._generators.pop(game, None)

    def _draw(self, game: int, entropy: np.random.Generator) -> None:
        if game not in self._generators:
            origin = self._origins[game] if self._origins[game] >= 0 else entropy.integers(2**63)
            self._generators[game] = np.random.default_rng(origin)
        self._drawn[game] = self._generators[game].integers(PLAYGROUND_END, size=_DRAWN_AHEAD, dtype=np.int32)
        self._used[game] = 0

    def advance(self, seeds: Integers, wanted: Flags, entropy: np.random.Generator) -> None:
        """Replace the `wanted` seeds by their successors."""
        allowed = allowance.current()
        game = 0
        if allowed and allowed.draws:
            seeds[wanted] = allowed.draw(int(wanted.sum()))
            return
        while (game := _take(self._drawn, self._used, wanted, seeds, game)) >= 0:
            self._draw(game, entropy)
        if allowed:
            allowed.check(seeds[wanted].tolist())
