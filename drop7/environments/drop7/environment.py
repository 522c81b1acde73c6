"""Drop7, as the runner sees it."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from drop7.environments.drop7 import positions
from drop7.environments.drop7.observed import SPACES, ObservedPlayer
from drop7.environments.interface import Choose, Environment, Row, in_batches
from drop7.game.public import State
from drop7.game.seeded import CLEARS, LONGEST_CHAIN, MOVES, OVER, REVEALS, SCORE, Games
from drop7.game.state import unpack
from drop7.game.stored import stored_moves
from drop7.policies.description import Player, Policy
from drop7.policies.load import load_player, pinned_policy
from drop7.policies.observing import ObservingPlayer
from drop7.simd.arrays import Array
from drop7.statistics import Figures
from drop7.store.errors import Drop7Error

_REPLAYED_AT_ONCE = 512
_FAIR_D1_SIGNATURE = (2_552_346, 799)
"""Total score and moves of fair D1 on the first 16 playground seeds. No speed-up may change them."""


def _row(seed: int, totals: list[int], digits: Array) -> Row:
    return {
        "seed": seed,
        "score": totals[SCORE],
        "moves": totals[MOVES],
        "clears": totals[CLEARS],
        "reveals": totals[REVEALS],
        "maximumChain": totals[LONGEST_CHAIN],
        "capped": not totals[OVER],
        "columns": digits[: totals[MOVES]].tobytes().decode(),
    }


class Drop7(Environment):
    action_name = "column"
    totals_type = np.dtype(
        [("seed", "u4"), ("score", "i8"), ("moves", "i4"), ("clears", "i4"), ("reveals", "i4"), ("maximumChain", "i2"),
         ("capped", "?")]
    )  # fmt: skip
    decimals = 0
    line_metrics = ("clearsPerMove", "revealsPerMove")
    viewer = "drop7.review.marks:glanced_games"
    reference_policy = "fair:d1s5"

    def play_out(self, seeds: Sequence[int], max_moves: int, choose: Choose) -> list[Row]:
        games = Games(seeds)
        played: list[Array] = []
        while len(live := games.unfinished(max_moves)):
            columns = choose(games.states[live], live, len(played))
            games.advance(live, columns)
            played.append(np.zeros(len(seeds), np.uint8))
            played[-1][live] = columns + ord("0")
        return list(map(_row, seeds, games.totals.tolist(), np.array(played).T))

    def load_player(self, policy: Policy) -> Player:
        player = load_player(policy)
        if isinstance(player, ObservingPlayer) and player.spaces == SPACES:
            return ObservedPlayer(player)
        if player.spaces:
            player.close()
            raise Drop7Error("this policy is for a Gymnasium environment, not for Drop7; name that one, as with --env")
        return player

    def actions(self, row: Row) -> Array:
        return np.frombuffer(row["columns"].encode(), np.uint8) - ord("0")

    def metrics(self, totals: Array) -> Figures:
        moves = totals["moves"].sum()
        return {
            "clearsPerMove": float(totals["clears"].sum() / moves),
            "revealsPerMove": float(totals["reveals"].sum() / moves),
            "maximumChain": int(totals["maximumChain"].max()),
        }

    def replayed_metrics(self, rows: Iterable[Row]) -> Figures:
        waves = 0
        moves = 0
        for batch in in_batches(rows, _REPLAYED_AT_ONCE):
            chains = stored_moves(batch).chains
            waves += int(chains.sum())
            moves += len(chains)
        return {"meanChainDepth": waves / moves}

    probe_states = staticmethod(positions.probe_states)
    golden = staticmethod(positions.golden_answers)

    def self_checks(self) -> dict[str, Callable[[], bool]]:
        return {"publicOnly": self._shows_only_public_states, "gameSignature": self._keeps_its_signature}

    def _shows_only_public_states(self) -> bool:
        """Games on two seeds that look alike are the same bytes to a policy."""
        distinct = np.unique(self.openings(32), axis=0)
        return len(distinct) <= 7 and State.__slots__ == ("board", "next_disc", "moves_remaining")

    def _keeps_its_signature(self) -> bool:
        rows = self.play(load_player(pinned_policy(self.reference_policy, {})), range(16), 1000)
        return (sum(row["score"] for row in rows), sum(row["moves"] for row in rows)) == _FAIR_D1_SIGNATURE

    def warm_up(self) -> None:
        self.play_out([0], 1, lambda *_: np.array([3]))
        unpack(self.openings(1))
