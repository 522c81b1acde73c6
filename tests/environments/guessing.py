"""A toy environment, whose returns are fractions below 0: each of three moves costs its distance from a target."""

import numpy as np

from drop7.environments.interface import Environment
from drop7.protocol.specs import EnvironmentSpec
from tests.kinds.toy.settings import ToyProtocol


class Guessing(Environment):
    def play_out(self, seeds, max_moves, choose):
        targets = np.array([[1 + seed % 5 / 10] for seed in seeds])
        moves = min(3, max_moves)
        actions = np.column_stack([choose(targets, np.arange(len(seeds)), move) for move in range(moves)])
        scores = -abs(actions - targets).sum(axis=1) / 8
        return [
            {"seed": seed, "score": score, "moves": moves, "capped": moves < 3, "actions": played}
            for seed, score, played in zip(seeds, scores.tolist(), actions.tolist(), strict=True)
        ]


class GuessingProtocol(ToyProtocol):
    native_environment = EnvironmentSpec("guessing", "tests.environments.guessing:Guessing", behaviour=1)
