"""A cohort: one policy's games on a run of seeds. Its rows are the same at any batch width or thread count."""

import math
import threading
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from typing import NamedTuple

from drop7.arena.threads import in_threads, slices
from drop7.environments.interface import AbandonedError, Environment, Row
from drop7.policies.description import Player, Policy
from drop7.simd.arrays import Array, Integers


class Cohort(NamedTuple):
    environment: Environment
    policy: Policy
    seeds: range
    max_moves: int


def warm_up(environment: Environment, policy: Policy) -> None:
    """Load the kernels that playing this policy needs."""
    environment.warm_up()
    if not policy.is_code:
        with closing(environment.load_player(policy)) as player:
            player.choose(environment.openings(1)[:0])


def probe(environment: Environment, player: Player) -> str:
    """A short fingerprint of how a policy plays."""
    return "".join(map(str, player.choose(environment.probe_states())))


def probe_policy(environment: Environment, policy: Policy) -> str:
    with closing(environment.load_player(policy)) as player:
        return probe(environment, player)


def play_cohort(cohort: Cohort, threads: int) -> Iterator[list[Row]]:
    """Batches of rows, in seed order."""
    stop = threading.Event()

    def choose(states: Array, games: Integers, move: int) -> Array:
        if stop.is_set():
            raise AbandonedError
        return player.choose(states)

    with closing(cohort.environment.load_player(cohort.policy)) as player:
        threads = player.threads or threads
        width = max(1, min(player.batch, math.ceil(len(cohort.seeds) / threads)))
        play = partial(cohort.environment.play_out, max_moves=cohort.max_moves, choose=choose)
        try:
            yield from in_threads(play, slices(cohort.seeds, width), threads)
        finally:
            stop.set()
