"""Matched pairs: each oracle position beside an ordinary one of the same bulk, so that bulk can't tell them apart."""

from collections import defaultdict, deque
from dataclasses import dataclass

import numpy as np

from drop7.arena.threads import in_threads, slices
from drop7.game.board import RISE, States
from drop7.game.seeded import Games
from drop7.game.state import canonical_states, public_hashes, tokens
from drop7.game.streams import fingerprint, hash32, hash64
from drop7.search.fair import search
from drop7.simd.arrays import Integers

_NEGATIVE_FOLD_DOMAIN = 0x4E454746
_POSITIVE_FOLD_DOMAIN = 0x504F5346
_GAMES_AT_ONCE = 256


@dataclass(frozen=True)
class MatchedPairs:
    folds: tuple[States, States]
    """Each is (pairs, 2, 6): canonical states, the positive first."""
    negative_states: int
    fingerprint: int


def _roll_in(seeds: range, max_moves: int) -> Integers:
    """The state before every move of fair D1's games, each followed by its game's seed."""
    games = Games(seeds)
    moves = games.played_by(lambda states: search(states)[0], max_moves)
    return np.concatenate([np.column_stack([states, games.seeds[live]]) for live, states in moves])


def _strata(states: States, folds: list[int]) -> list[tuple[int, ...]]:
    filled = tokens(states).reshape(-1, 7, 7) > 0
    columns = (states[:, RISE], filled.sum(axis=(1, 2)), filled.any(axis=2).sum(axis=1))
    return list(zip(folds, *(column.tolist() for column in columns), strict=True))


def match(positives: States, negative_seeds: range, max_moves: int, threads: int) -> MatchedPairs:
    batches = slices(negative_seeds, _GAMES_AT_ONCE)
    rolled = np.concatenate(list(in_threads(lambda seeds: _roll_in(seeds, max_moves), batches, threads)))
    negatives = canonical_states(np.ascontiguousarray(rolled[:, :6]))[0]
    seeds = rolled[:, 6]
    fold_of_seed = {seed: hash32(seed ^ _NEGATIVE_FOLD_DOMAIN) & 1 for seed in negative_seeds}
    strata = _strata(negatives, [fold_of_seed[seed] for seed in seeds.tolist()])
    queues: defaultdict[tuple[int, ...], deque[int]] = defaultdict(deque)
    for index in np.lexsort((seeds, public_hashes(negatives))).tolist():
        queues[strata[index]].append(index)

    positives = canonical_states(positives)[0]
    hashes = public_hashes(positives)
    strata = _strata(positives, [hash64(value ^ _POSITIVE_FOLD_DOMAIN) & 1 for value in hashes.view(np.int64).tolist()])
    folds: tuple[list[States], list[States]] = ([], [])
    for index in np.argsort(hashes, kind="stable").tolist():
        if queue := queues[strata[index]]:
            folds[strata[index][0]].append(np.array([positives[index], negatives[queue.popleft()]]))
    first, second = (np.array(fold, np.int64).reshape(-1, 2, 6) for fold in folds)
    ordered = public_hashes(np.concatenate([first, second]).reshape(-1, 6))
    return MatchedPairs((first, second), len(negatives), fingerprint(ordered.astype("<u8").tobytes()))
