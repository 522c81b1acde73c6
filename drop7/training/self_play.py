"""What the learners that play whole games of their own share: the games, their rewards and the features' scales."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from drop7.arena.threads import in_threads, slices
from drop7.game.board import States
from drop7.game.seeded import CLEARS, MOVES, OVER, REVEALS, SCORE, Games
from drop7.game.state import legal_mask
from drop7.protocol.self_play import Reward, SelfPlayProtocol
from drop7.search.fair import search
from drop7.search.features import column_features
from drop7.simd.arrays import Arrays, Flags, Floats, Integers, Singles
from drop7.training.interface import Context, CurvePoint, Learner
from drop7.training.rewards import game_rewards

Act = Callable[[States, Integers, np.random.Generator], tuple[Integers, Arrays]]
"""From states, and which games of the group they are, to columns and any arrays to keep with each move."""

SelfPlay = TypeVar("SelfPlay", bound=SelfPlayProtocol, covariant=True)

_GROUP = 256
_LEAST_SPREAD = 0.1


class Episodes(NamedTuple):
    """A row for each move, game after game."""

    states: States
    columns: Integers
    rewards: Floats
    last: Flags
    over: Flags
    points: Integers
    kept: Arrays

    def figures(self) -> CurvePoint:
        return {"meanScore": self.points.sum() / self.last.sum(), "moves": len(self.last)}


def play_group(seeds: Sequence[int], max_moves: int, act: Act, reward: Reward, random: np.random.Generator) -> Episodes:
    games = Games(seeds)
    steps = []
    while len(live := games.unfinished(max_moves)):
        states = games.states[live]
        before = games.totals[live]
        columns, kept = act(states, live, random)
        games.advance(live, columns)
        steps.append((live, states, columns, games.totals[live] - before, *kept.values()))
    order = np.argsort(np.concatenate([step[0] for step in steps]), kind="stable")
    _, states, columns, gains, *rest = (np.concatenate(parts)[order] for parts in zip(*steps, strict=True))
    last = np.zeros(len(order), bool)
    over = gains[:, OVER] > 0
    last[games.totals[:, MOVES].cumsum() - 1] = True
    rewards = game_rewards(gains[:, SCORE], gains[:, CLEARS], gains[:, REVEALS], over, reward)
    return Episodes(states, columns, rewards, last, over, gains[:, SCORE], dict(zip(kept, rest, strict=True)))


def standard_scales(features: Singles) -> Singles:
    """Each feature's mean, and one over its spread."""
    mean = features.mean(axis=0, dtype=np.float64)
    spread = features.std(axis=0, dtype=np.float64)
    return np.array([mean, 1 / np.maximum(spread, _LEAST_SPREAD)], np.float32)


def column_spreads(states: States) -> Floats:
    """How far each feature typically lies from its mean over a state's legal columns."""
    features = column_features(states).astype(np.float64)
    legal = legal_mask(states)
    gaps = features - features.sum(axis=1, keepdims=True) / legal.sum(axis=1)[:, None, None]
    return np.maximum(gaps[legal].std(axis=0), _LEAST_SPREAD)


class SelfPlayLearner(Learner[SelfPlay]):
    def __init__(self, context: Context[SelfPlay]) -> None:
        super().__init__(context)
        self.seed = self.protocol.training.seed

    @classmethod
    def warm_up(cls, context: Context[SelfPlay], training: bool) -> None:
        column_features(Games([]).states)

    def pace(self, iteration: int) -> float:
        return 1 - iteration / self.protocol.training.iterations

    def play(self, seeds: range, act: Act) -> Episodes:
        """Groups have a fixed size and their own random streams, so the number of threads changes nothing."""

        def play(group: range) -> Episodes:
            random = self.random(group.start, 0)
            return play_group(group, self.protocol.training.max_moves, act, self.protocol.reward, random)

        groups = list(in_threads(play, slices(seeds, _GROUP), self.context.threads))
        kept = {name: np.concatenate([group.kept[name] for group in groups]) for name in groups[0].kept}
        *arrays, _ = zip(*groups, strict=True)
        return Episodes._make([*map(np.concatenate, arrays), kept])

    def typical_states(self, seeds: range) -> States:
        """Fair D1's positions on the first iteration's seeds, from which features take their scales."""
        return self.play(seeds[:_GROUP], lambda states, *_: (search(states)[0], {})).states
