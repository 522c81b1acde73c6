"""The policies that need no weights."""

import numpy as np

from drop7.game.board import States
from drop7.game.state import legal_mask, public_hashes
from drop7.policies.description import Player, Policy
from drop7.policies.valuing import Values, ValuingPlayer, best_columns
from drop7.protocol.policy_names import builtin_policy
from drop7.search.fair import search
from drop7.simd.arrays import Integers


class RandomPlayer(Player):
    """A uniform legal column, drawn from the state's hash so that a game repeats."""

    batch = 1024

    def __init__(self, policy: Policy) -> None:
        pass

    def choose(self, states: States) -> Integers:
        counted = legal_mask(states).cumsum(axis=1)
        picked = (public_hashes(states) >> np.uint64(32)).astype(np.int64) * counted[:, -1] >> 32
        return (counted > picked[:, None]).argmax(axis=1)


class CentrePlayer(RandomPlayer):
    """The legal column nearest the centre."""

    def choose(self, states: States) -> Integers:
        return best_columns(legal_mask(states).astype(np.float64))


class FairPlayer(ValuingPlayer):
    def __init__(self, policy: Policy) -> None:
        self.depth = policy.settings["depth"]
        self.samples = policy.settings["samples"]
        if builtin_policy(f"fair:d{self.depth}s{self.samples}") is None:
            raise ValueError(f"no fair search has {policy.settings}")
        self.batch = {1: 256, 2: 8}.get(self.depth, 1)

    def canonical_values(self, states: States) -> Values:
        return search(states, self.depth, self.samples)[1]
