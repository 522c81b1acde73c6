"""An environment and a trainer of your own, for corridor.toml. In this folder: drop7 run corridor.toml"""

import gymnasium
import numpy as np


class Corridor(gymnasium.Env):
    """Walk to the right end. Each step costs 1, and one in five slips the other way."""

    def __init__(self, length=8):
        self.length = length
        self.observation_space = gymnasium.spaces.Discrete(length)
        self.action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.place = 0
        return self.place, {}

    def step(self, action):
        slips = self.np_random.random() < 0.2
        self.place = max(0, self.place + (1 if bool(action) != slips else -1))
        return self.place, -1.0, self.place == self.length - 1, False, {}


gymnasium.register("Corridor-v0", Corridor, max_episode_steps=100)


def train(make_env, seed, settings, folder):
    env = make_env()
    random = np.random.default_rng(seed)
    worths = np.zeros((env.observation_space.n, env.action_space.n))
    place, _ = env.reset()
    for _ in range(settings["steps"]):
        action = env.action_space.sample() if random.random() < 0.2 else worths[place].argmax()
        following, reward, terminated, truncated, _ = env.step(action)
        target = reward + (0 if terminated else worths[following].max())
        worths[place, action] += settings["rate"] * (target - worths[place, action])
        place = env.reset()[0] if terminated or truncated else following
    np.save(folder / "worths.npy", worths)


def load(folder, settings):
    worths = np.load(folder / "worths.npy")
    return lambda place: worths[place].argmax()
