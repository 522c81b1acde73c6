import numpy as np

from drop7.policies.description import Player
from drop7.policies.weights import arrays_of, weighted_policy


def constant_policy(action):
    return weighted_policy("constant", {}, {"action": np.array([action])})


class ConstantPlayer(Player):
    def __init__(self, policy):
        self.action = arrays_of(policy.weights)["action"]

    def choose(self, states):
        return self.action.repeat(len(states))
