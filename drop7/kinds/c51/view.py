"""A C51 candidate's predicted distributions, against the returns that followed in its held-out games."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from drop7.environments.interface import Row
from drop7.game.state import canonical_states, mirror_columns
from drop7.kinds.c51.player import C51Player
from drop7.kinds.c51.settings import C51Protocol
from drop7.policies.load import stored_policy
from drop7.protocol.gates import CANDIDATE
from drop7.protocol.self_play import Reward
from drop7.report.drawing import NEUTRAL
from drop7.report.view import Chart, View
from drop7.simd.arrays import Floats
from drop7.training.returns import estimate_advantages
from drop7.training.self_play import play_group

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_MOVES = 30_000
_BINS = 26


def _predictions(player: C51Player, reward: Reward, gamma: float, rows: Sequence[Row]) -> tuple[Floats, Floats]:
    """For each move of these finished games, its column's distribution and the discounted return from there."""
    turns = [iter(row["columns"]) for row in rows]
    episodes = play_group(
        [row["seed"] for row in rows],
        max(row["moves"] for row in rows),
        lambda _, games, __: (np.array([int(next(turns[game], -1)) for game in games]), {}),
        reward,
        np.random.default_rng(0),
    )
    states, mirrored = canonical_states(episodes.states)
    columns = mirror_columns(episodes.columns, mirrored)
    nothing = np.zeros(len(states))
    returns = estimate_advantages(episodes.rewards, nothing, nothing, episodes.last, gamma, 1)
    return player.distributions(states)[np.arange(len(states)), columns].astype(np.float64), returns


def _plot(support: Floats, predicted: Floats, returns: Floats, axes: "Axes") -> None:
    half = (support[1] - support[0]) / 2
    edges = np.append(support[:: math.ceil(len(support) / _BINS)] - half, support[-1] + half)
    followed = np.histogram(returns.clip(support[0], support[-1]), edges)[0] / len(returns)
    axes.stairs(followed, edges, fill=True, color=NEUTRAL, alpha=0.45, label=f"followed, mean {returns.mean():.3g}")
    expected = np.histogram(support, edges, weights=predicted)[0]
    axes.stairs(expected, edges, color="C3", linewidth=1.5, label=f"predicted, mean {predicted @ support:.3g}")


class C51View(View[C51Protocol]):
    def charts(self, candidate_games: Sequence[Row]) -> Iterator[Chart]:
        finished = [row for row in candidate_games if not row["capped"]]
        rows = finished[: np.searchsorted(np.cumsum([row["moves"] for row in finished]), _MOST_MOVES) + 1]
        if not rows:
            return
        protocol = self.protocol.at(self.result.trials[self.result.chosen or 0].settings)
        player = C51Player(stored_policy(CANDIDATE, self.result.policies[CANDIDATE], self.folder.read))
        support = player.network.support.astype(np.float64)
        predicted, returns = _predictions(player, protocol.reward, protocol.c51.gamma, rows)
        fifths = np.array_split(np.argsort(predicted @ support), 5)
        for name, moves in (("worst", fifths[0]), ("best", fifths[-1])):
            if len(moves):
                plot = partial(_plot, support, predicted[moves].mean(axis=0), returns[moves])
                yield Chart(f"Returns from the fifth of held-out moves that it rated {name}", "Return", "Share", plot)
