"""An iteration's self-play, on this machine's threads or on a cluster's. A stream depends on nothing but its seed."""

from functools import partial
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from drop7.arena.executor import Executor
from drop7.arena.threads import Team
from drop7.game.board import States
from drop7.kinds.value.evaluator import AnyWeights
from drop7.kinds.value.self_play import play_streams
from drop7.kinds.value.settings import STREAM_MOVES, SelfPlay
from drop7.search.recent import Memory
from drop7.simd.arrays import Array, Integers, Singles, aligned


class Played(NamedTuple):
    boards: States
    targets: Singles
    totals: Integers
    """For each stream."""


def play_here(settings: SelfPlay, weights: AnyWeights, seeds: range, team: Team) -> Played:
    moves = len(seeds) * STREAM_MOVES
    totals = np.zeros((len(seeds), 8), np.int64)  # a cache line each
    out = Played(np.empty((moves, 6), np.int64), np.empty(moves, np.float32), totals)

    def play(counter: Integers) -> None:
        play_streams(
            Memory.empty(), weights, settings.gamma, settings.trace, settings.blocks, seeds.start, *out, counter
        )

    team.run(play)
    return out


def _realigned(array: Array) -> Array:
    copy = aligned(array.shape, array.dtype)
    copy[:] = array
    return copy


def _play_share(settings: SelfPlay, form: type[AnyWeights], sent: bytes, seeds: range) -> Played:
    weights = form(**{name: _realigned(array) for name, array in safetensors.numpy.load(sent).items()})
    return play_here(settings, weights, seeds, Team(1))


def play_on_cluster(settings: SelfPlay, weights: AnyWeights, seeds: range, cluster: Executor) -> Played:
    share = partial(_play_share, settings, type(weights))
    parts = cluster.spread(share, safetensors.numpy.save(weights._asdict()), seeds)
    return Played(*map(np.concatenate, zip(*parts, strict=True)))
