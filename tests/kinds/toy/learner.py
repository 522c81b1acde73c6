import numpy as np

from drop7.training.interface import Learner
from tests.kinds.toy.player import ConstantPlayer, constant_policy


class ToyLearner(Learner):
    def __init__(self, context):
        super().__init__(context)
        self.means = np.full(self.protocol.trials.actions, -np.inf)

    def step(self, iteration, seeds):
        player = ConstantPlayer(constant_policy(iteration))
        rows = self.context.environment.play(player, seeds, self.protocol.evaluation.max_moves)
        self.means[iteration] = np.mean([row["score"] for row in rows])
        return {"meanScore": self.means[iteration]}

    def state(self):
        return {"means": self.means}

    def restore(self, state):
        self.means = state["means"]

    def export(self):
        return constant_policy(self.means.argmax())
