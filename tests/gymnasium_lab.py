"""Small protocols on Gymnasium's environments, and environments of a user's own with a fault each."""

import shutil

from drop7.store import shipped
from tests.lab import edit

EXAMPLES = shipped.ROOT / "examples"
TRAINING = 0x11000000
HELD_OUT = 0x12000000
COMMON = {
    "name": "mine",
    "lanes.training": TRAINING,
    "lanes.held_out": HELD_OUT,
    "evaluation.games": 4,
    "gates": {"meanLength": {"at_least": 1}},
}
SHORT = {"training.steps": 320, "training.environments": 4, "training.rollout": 20, "environment.max_steps": 30}
SMALL = {
    "cartpole": SHORT | {"c51.samples": 128},
    "acrobot": SHORT | {"ppo.epochs": 2, "ppo.minibatch": 32},
    "pendulum": SHORT | {"linear.fourier_features": 16},
}

FAULTY = """
    import itertools, random
    import gymnasium, numpy as np
    from gymnasium import spaces

    shared = random.Random()
    made = itertools.count()

    class Line(gymnasium.Env):
        observation_space = spaces.Box(-100, 100, (1,))
        action_space = spaces.Discrete(2)

        def __init__(self, fault=None):
            self.fault = fault
            self.memory = 0
            if fault == "tuples":
                self.action_space = spaces.Tuple([spaces.Discrete(2)])

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            shared.seed(seed)
            self.memory += 1
            self.streak = 0
            return np.zeros(1, np.float32), {}

        def step(self, action):
            self.streak = self.streak + 1 if action else 0
            noises = {
                "unseeded": random.random(),
                "globals": shared.random(),
                "memory": self.memory + self.np_random.random(),
                "rare": random.random() if self.streak > 18 else self.np_random.random(),
                "ignores_seed": action,
                "nan": np.nan,
            }
            noise = noises.get(self.fault, self.np_random.random())
            if self.fault == "overflow":
                return np.array([noise], np.float32), -1e308, False, False, {}
            if self.fault == "old":
                return np.zeros(1, np.float32), 0.0, False, {}
            return np.array([noise], np.float32), noise, False, False, {}

    gymnasium.register("Line-v0", Line, max_episode_steps=20)
    gymnasium.register("Endless-v0", Line)

    def right(observation):
        return 1
"""


def draft(lab, source, changes=None, name="mine"):
    """A shipped protocol, made to run in a moment."""
    changes = COMMON | SMALL.get(source, {}) | {"name": name} | (changes or {})
    return edit(lab.path / f"{name}.toml", changes, shipped.PROTOCOLS / f"{source}.toml").name


def comparison(lab, environment, policy="random", changes=None, name="mine"):
    trimmed = {"kind": "comparison", "training": None, "ppo": None, "lanes.training": None}
    settings = {"environment": environment, "candidate.policy": policy}
    changes = COMMON | {"name": name} | trimmed | settings | (changes or {})
    return edit(lab.path / f"{name}.toml", changes, shipped.PROTOCOLS / "acrobot.toml").name


def corridor(lab, changes=None):
    """The example of an environment and a trainer of the user's own."""
    shutil.copy(EXAMPLES / "corridor.py", lab.path)
    brief = {"settings.steps": 2000, "trainer.expected_steps": 2000}
    return edit(lab.path / "mine.toml", COMMON | brief | (changes or {}), EXAMPLES / "corridor.toml").name
