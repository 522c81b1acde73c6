"""What the runner, the arena and `verify` ask of an environment. Only `play_out` has to be written."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, ClassVar

import numpy as np

from drop7.policies.description import Player, Policy
from drop7.policies.load import load_player
from drop7.protocol.specs import EnvironmentSpec
from drop7.protocol.terms import SealTerms
from drop7.simd.arrays import Array, Flags, Integers
from drop7.statistics import Figures
from drop7.usercode.code import UserCode

Row = dict[str, Any]
"""A played game, as JSON: its `seed`, `score`, `moves`, whether it was `capped`, and the actions that replay it."""
Choose = Callable[[Array, Integers, int], Array]
"""From states, the games that they are of, and the move's number, to an action for each."""


class AbandonedError(Exception):
    """What a `Choose` raises to end the games where they are."""


@dataclass(frozen=True)
class Environment:
    spec: EnvironmentSpec
    code: UserCode | None = None
    """The terms to run on, if it is code itself."""
    terms: SealTerms = field(default_factory=SealTerms)

    action_name: ClassVar[str] = "action"
    totals_type: ClassVar[np.dtype[np.void]] = np.dtype(
        [("seed", "u4"), ("score", "f8"), ("moves", "i4"), ("capped", "?")]
    )
    """The figures of a row that statistics keep."""
    decimals: ClassVar[int] = 3
    """Of a score, in a sentence."""
    line_metrics: ClassVar[tuple[str, ...]] = ()
    """Those of its metrics that a result line gives."""
    viewer: ClassVar[str | None] = None
    """If the page can step through its games, what prepares them, as `module:function`."""
    reference_policy: ClassVar[str]
    """The built-in policy that the self-test uses where a protocol trains none."""

    def play_out(self, seeds: Sequence[int], max_moves: int, choose: Choose) -> list[Row]:
        """A game on each seed, side by side, until it ends or is capped. An illegal action is a ValueError."""
        raise NotImplementedError

    def load_player(self, policy: Policy) -> Player:
        """One that takes its states and gives its actions. A policy that is for another environment is refused."""
        return load_player(policy)

    def survey(self) -> dict[str, Any]:
        """For one that isn't drop7's own: refuse it unless it repeats from its seed, and say what it is like."""
        return {}

    def preflight(self) -> dict[str, Any]:
        """Its survey, if it is also fit for a protocol."""
        return {}

    @property
    def depends_on_seed(self) -> bool:
        return True

    def sample_rewards(self) -> Array:
        """Return the rewards of some random episodes, if it is one of Gymnasium's."""
        raise NotImplementedError

    def add_seed_guard(self, code: UserCode) -> UserCode:
        """Return `code` such that its own copies of this environment refuse its `guarded_seeds`."""
        return code

    def packages(self) -> dict[str, str]:
        """The version of each package that it comes from, besides drop7."""
        return {}

    def agree(self, actions: Array, stored: Array) -> Flags:
        return actions == stored

    def play(self, player: Player, seeds: Sequence[int], max_moves: int) -> list[Row]:
        return self.play_out(seeds, max_moves, lambda states, *_: player.choose(states))

    def actions(self, row: Row) -> Array:
        return np.array(row["actions"])

    def metrics(self, totals: Array) -> Figures:
        """Those that its spec lists."""
        return {}

    def replayed_metrics(self, rows: Iterable[Row]) -> Figures:
        """Figures that no row holds, found from the actions. They are shown, and never on record."""
        return {}

    def openings(self, count: int) -> Array:
        """The first state of each of the first playground games."""
        seen: list[Array] = []

        def look(states: Array, games: Integers, move: int) -> Array:
            seen.append(states)
            raise AbandonedError

        with suppress(AbandonedError):
            self.play_out(range(count), 1, look)
        return seen[0]

    def probe_states(self) -> Array:
        """Fixed states, the answers to which tell one policy from another. Seals hold such answers."""
        return self.openings(8)

    def golden(self, player: Player, stored: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """The player's answers for a golden file. When one is being checked, `stored` is what it holds."""
        states = self.probe_states()
        answers = zip(states.tolist(), player.choose(states).tolist(), strict=True)
        return [{"state": state, "action": action} for state, action in answers]

    def self_checks(self) -> dict[str, Callable[[], bool]]:
        """What it adds to the self-test."""
        return {}

    def warm_up(self) -> None:
        """Load what playing needs, so that it counts toward the memory baseline."""


def load_environment(
    spec: EnvironmentSpec, code: UserCode | None = None, terms: SealTerms | None = None
) -> Environment:
    """Making it runs none of its code."""
    return resolve_name(spec.implementation)(spec, code if spec.is_code else None, terms or SealTerms())


def in_batches(rows: Iterable[Row], size: int) -> Iterator[list[Row]]:
    remaining = iter(rows)
    while batch := list(itertools.islice(remaining, size)):
        yield batch
