"""What is found in one policy's judged games."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from drop7.game.board import MOVES_PER_RISE, RISE
from drop7.game.state import tokens, unpack
from drop7.review.critic import JudgedMoves
from drop7.review.sources import Played
from drop7.simd.arrays import Floats, Integers


def costliest(costs: Floats, games: Integers, count: int) -> list[int]:
    """The indices of the largest costs above 0, with no two from one game."""
    order = np.argsort(-costs, kind="stable")
    order = order[costs[order] > 0]
    firsts = np.unique(games[order], return_index=True)[1]
    return order[np.sort(firsts)[:count]].tolist()


@dataclass(frozen=True)
class Reviewed:
    played: Played
    judged: JudgedMoves

    @property
    def name(self) -> str:
        return self.played.name

    def position(self, index: int, better: int) -> dict[str, Any]:
        """A move, and what it cost against another column."""
        moves = self.judged.moves
        game = int(np.searchsorted(moves.starts, index, "right")) - 1
        state = unpack(moves.states[index : index + 1])[0]
        column = int(moves.columns[index])
        points = self.judged.points[index]
        return {
            "policy": self.name,
            "game": game + 1,
            "seed": self.played.rows[game]["seed"],
            "move": index - int(moves.starts[game]) + 1,
            "board": state.board,
            "nextDisc": state.next_disc,
            "movesRemaining": state.moves_remaining,
            "column": column,
            "betterColumn": better,
            "pointsLost": round(points[better] - points[column]),
            "columnPoints": [round(value) if np.isfinite(value) else None for value in points],
        }

    def _blunders_by(self, key: str, groups: Integers, values: range) -> list[dict[str, Any]]:
        moves = np.bincount(groups, minlength=values.stop).tolist()
        blunders = np.bincount(groups[self.judged.blunders], minlength=values.stop).tolist()
        lost = np.bincount(groups, self.judged.losses, values.stop) / len(self.played.rows)
        return [
            {
                key: value,
                "moves": moves[value],
                "blunders": blunders[value],
                "blunderRate": blunders[value] / moves[value] if moves[value] else None,
                "pointsLostPerGame": float(lost[value]),
            }
            for value in values
        ]

    def findings(self, positions: int) -> dict[str, Any]:
        judged = self.judged
        states = judged.moves.states
        lost = judged.game_losses
        heights = tokens(states).reshape(-1, 7, 7).any(axis=2).sum(axis=1)
        worst = costliest(judged.losses, judged.moves.games, positions)
        blunders = np.bincount(judged.moves.games[judged.blunders], minlength=len(lost))
        by_game = zip(self.played.rows, lost.tolist(), blunders.tolist(), strict=True)
        return {
            "name": self.name,
            "moves": len(states),
            "meanScore": float(np.mean([row["score"] for row in self.played.rows])),
            "pointsLostPerGame": float(lost.mean()),
            "standardError": float(lost.std(ddof=1) / np.sqrt(len(lost))) if len(lost) > 1 else None,
            "pointsLostPerMove": float(judged.losses.mean()),
            "bestMoveRate": float((judged.losses == 0).mean()),
            "blunderRate": float(judged.blunders.mean()),
            "byHeight": self._blunders_by("height", heights, range(8)),
            "byMovesUntilRise": self._blunders_by("movesUntilRise", states[:, RISE], range(1, MOVES_PER_RISE + 1)),
            "costliest": [self.position(index, int(judged.best[index])) for index in worst],
            "games": [
                {"seed": row["seed"], "score": row["score"], "pointsLost": round(points), "blunders": count}
                for row, points, count in by_game
            ],
        }
