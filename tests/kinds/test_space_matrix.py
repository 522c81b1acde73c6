"""Every space and reward shape works with every learner, or is refused by name before training."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces

from drop7.environments.gym.making import make
from drop7.environments.gym.spaces import check_spaces
from drop7.kinds.trainer import sb3
from drop7.kinds.trainer.factory import Factory
from drop7.kinds.trainer.finiteness import find_nonfinite_weights
from drop7.kinds.trainer.settings import DEVICE_VARIABLE, Sb3
from drop7.protocol.environment import EnvironmentTable
from drop7.protocol.load import load_protocol
from drop7.store.errors import Drop7Error
from drop7.training.interface import Context, learner_for
from tests.gymnasium_lab import draft

VECTOR = spaces.Box(-1, 1, (2,))
IMAGE = spaces.Box(0, 255, (36, 36, 1), np.uint8)
SPACES = {
    "vector": VECTOR,
    "float16": spaces.Box(-1, 1, (2,), np.float16),
    "float64 matrix": spaces.Box(-1, 3, (2, 2), np.float64),
    "scalar": spaces.Box(-1, 1, ()),
    "unbounded": spaces.Box(-np.inf, np.inf, (2,)),
    "integers": spaces.Box(-3, 3, (2,), np.int32),
    "booleans": spaces.Box(0, 1, (2,), np.bool_),
    "discrete": spaces.Discrete(3),
    "discrete from 7": spaces.Discrete(3, start=7),
    "discrete int8": spaces.Discrete(3, dtype=np.int8),
    "multi-discrete": spaces.MultiDiscrete([2, 3]),
    "multi-discrete from -9": spaces.MultiDiscrete([2, 3], start=[-9, 4]),
    "multi-discrete matrix": spaces.MultiDiscrete([[2, 3], [4, 2]]),
    "multi-binary": spaces.MultiBinary(3),
    "multi-binary matrix": spaces.MultiBinary([2, 2]),
    "tuple": spaces.Tuple([VECTOR, spaces.Discrete(2)]),
    "dict": spaces.Dict(position=VECTOR, mode=spaces.Discrete(2)),
    "nested dict": spaces.Dict(inner=spaces.Dict(position=VECTOR)),
    "text": spaces.Text(3),
    "sequence": spaces.Sequence(VECTOR),
    "graph": spaces.Graph(VECTOR, None),
    "one of": spaces.OneOf([VECTOR, spaces.Discrete(2)]),
}
UNSUPPORTED = {"text", "sequence", "graph", "one of"}
FLOAT_BOXES = {"vector", "float16", "float64 matrix", "scalar"}
DISCRETE = {name for name in SPACES if name.startswith("discrete")}
MULTIPLE = {name for name in SPACES if name.startswith("multi")}
UNREADABLE_BY_SB3 = {
    "scalar",
    "discrete from 7",
    "multi-discrete from -9",
    "tuple",
    "nested dict",
    "multi-discrete matrix",
    "multi-binary matrix",
}
ACTIONS_OF = {
    "cartpole": DISCRETE,
    "acrobot": DISCRETE | FLOAT_BOXES,
    "pendulum": DISCRETE | FLOAT_BOXES,
    "ppo": DISCRETE | FLOAT_BOXES | MULTIPLE,
    "dqn": DISCRETE,
    "sac": FLOAT_BOXES,
}
"""The bundled protocols of the built-in learners, and an algorithm of each family in Stable-Baselines3."""
OFF_POLICY = {"learning_starts": 4, "buffer_size": 32, "batch_size": 4}
HYPERPARAMETERS = {"ppo": {"n_steps": 8, "batch_size": 8}, "dqn": OFF_POLICY, "sac": OFF_POLICY}
TABLE = EnvironmentTable(id="Matrix-v0")


class Matrix(gymnasium.Env):
    def __init__(self, observation_space, action_space, reward):
        self.observation_space = observation_space
        self.action_space = action_space
        self.reward = reward

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(np.asarray(action, self.action_space.dtype)[()]), action
        return self.observation_space.sample(), self.reward, False, False, {}


@pytest.fixture
def register(monkeypatch):
    def register_spaces(observation_space, action_space, reward=1.0):
        arguments = {"observation_space": observation_space, "action_space": action_space, "reward": reward}
        spec = gymnasium.envs.registration.EnvSpec(TABLE.id, Matrix, max_episode_steps=3, kwargs=arguments)
        monkeypatch.setitem(gymnasium.registry, TABLE.id, spec)

    monkeypatch.setenv(DEVICE_VARIABLE, "cpu")
    return register_spaces


def train_sb3(directory, algorithm, hyperparameters=None, **options):
    environment = make(TABLE)
    check_spaces(environment.observation_space, environment.action_space)
    is_dict = isinstance(environment.observation_space, spaces.Dict)
    options = {"policy": "MultiInputPolicy" if is_dict else "MlpPolicy"} | options
    settings = Sb3(algorithm=algorithm, steps=8, **options).model_dump()
    network = {"policy_kwargs": {"net_arch": [4]}}
    settings["hyperparameters"] = HYPERPARAMETERS[algorithm] | network | (hyperparameters or {})
    make_env = Factory(TABLE, range(100), 0, directory / "log")
    sb3.check(make_env, settings)
    sb3.train(make_env, 0, settings, directory)
    return sb3.load(directory, settings)


def train_and_play(lab, learner):
    if learner in HYPERPARAMETERS:
        (lab.path / sb3.ACTION_SPACE).unlink(missing_ok=True)
        policy = train_sb3(lab.path, learner)
        assert find_nonfinite_weights(policy) is None
        environment = make(TABLE)
        environment.step(policy(environment.reset(seed=0)[0], None))
    else:
        protocol = load_protocol(draft(lab, learner, {"environment": {"id": TABLE.id}})).protocol
        context = Context(protocol, {})
        learner_for(protocol).warm_up(context, training=True)


def list_refused(lab, register, learner, make_spaces):
    refused = set()
    for name, space in SPACES.items():
        register(*make_spaces(space))
        try:
            train_and_play(lab, learner)
        except Drop7Error as error:
            assert str(space)[:40] in str(error), name
            refused.add(name)
    return refused


@pytest.mark.parametrize("learner", ACTIONS_OF)
def test_observation_spaces(lab, register, learner):
    actions = VECTOR if learner == "sac" else spaces.Discrete(2)
    expected = UNSUPPORTED | (UNREADABLE_BY_SB3 if learner in HYPERPARAMETERS else set())
    assert list_refused(lab, register, learner, lambda space: (space, actions)) == expected


@pytest.mark.parametrize("learner", ACTIONS_OF)
def test_action_spaces(lab, register, learner):
    assert SPACES.keys() - list_refused(lab, register, learner, lambda space: (VECTOR, space)) == ACTIONS_OF[learner]


@pytest.mark.parametrize("learner", ACTIONS_OF)
def test_reward_types(lab, register, learner):
    actions = VECTOR if learner == "sac" else spaces.Discrete(2)
    for reward in (1, True, np.float16(1), np.array(1), np.ones(1), np.ones((1, 1), np.float32)):
        register(VECTOR, actions, reward)
        train_and_play(lab, learner)
    for reward, message in ((np.ones(2), r"reward of shape \(2,\)"), (np.nan, "reward of nan")):
        register(VECTOR, actions, reward)
        with pytest.raises(Drop7Error, match=message):
            train_and_play(lab, learner)


def test_nan_observation_in_training_is_named(lab, register, monkeypatch):
    def step(self, action):  # the survey's seeds are below 8, and never meet it
        return np.float32([0, np.nan if self.np_random_seed >= 8 else 0]), 0, False, False, {}

    monkeypatch.setattr(Matrix, "step", step)
    register(VECTOR, VECTOR)
    protocol = load_protocol(draft(lab, "acrobot", {"environment": {"id": TABLE.id}})).protocol
    with pytest.raises(Drop7Error, match="an observation that is not finite"):
        learner_for(protocol)(Context(protocol, {})).step(0, range(8, 9))
    environment = Factory(TABLE, range(8, 9), 0, lab.path / "log")()
    environment.reset()
    with pytest.raises(Drop7Error, match="an observation that is not finite"):
        environment.step(VECTOR.sample())


def test_sb3_normalises_the_boxes_of_a_dict(tmp_path, register):
    register(SPACES["dict"], SPACES["discrete"])
    assert train_sb3(tmp_path, "ppo", normalise_observations=True)({"position": np.zeros(2), "mode": 1}, None) in range(
        3
    )


def test_sb3_loads_a_model_that_trained_with_her(tmp_path, register, monkeypatch):
    monkeypatch.setattr(Matrix, "compute_reward", lambda self, achieved, *_: achieved[:, 0], raising=False)
    goals = spaces.Dict(observation=VECTOR, achieved_goal=VECTOR, desired_goal=VECTOR)
    register(goals, VECTOR)
    assert train_sb3(tmp_path, "sac", {"replay_buffer_class": "HerReplayBuffer"})(goals.sample(), None) in VECTOR


def test_sb3_cnn_policy_saves_the_same_bytes_each_time(tmp_path, register):
    register(IMAGE, SPACES["discrete"])
    models = set()
    for _ in range(2):
        train_sb3(tmp_path, "ppo", {"n_epochs": 1}, policy="CnnPolicy")
        models.add((tmp_path / sb3.MODEL).read_bytes())
    assert len(models) == 1


def test_diverged_sb3_training_is_named_without_its_tensors(tmp_path, register):
    register(VECTOR, VECTOR, reward=1e38)
    with pytest.raises(Drop7Error, match="PPO diverged after 8 steps") as raised:
        train_sb3(tmp_path, "ppo")
    assert "tensor" not in str(raised.value)


def test_nonfinite_weights_are_found_but_masks_are_not():
    network = torch.nn.Linear(2, 2)
    masked_values = np.array([0, -np.inf])

    def policy(observation):
        return network, masked_values

    assert find_nonfinite_weights(policy) is None
    network.bias.data[0] = torch.inf
    assert find_nonfinite_weights(policy) == "network._parameters.bias"
    assert find_nonfinite_weights(lambda observation, weights=[0.0, np.nan]: 0) == "0"


def test_trainers_observations_are_not_overwritten(tmp_path, register, monkeypatch):
    buffer = np.zeros(2, np.float32)
    monkeypatch.setattr(Matrix, "step", lambda self, action: (np.add(buffer, 1, out=buffer), 0, False, False, {}))
    register(VECTOR, VECTOR)
    environment = Factory(TABLE, range(9), 0, tmp_path / "log")()
    environment.reset()
    assert [observation[0] for observation in [environment.step(0)[0], environment.step(0)[0]]] == [1, 2]


def test_lists_serve_as_a_wrappers_tuples_and_arrays(register):
    register(VECTOR, VECTOR)
    wrappers = [
        {"name": "DiscretizeObservation", "arguments": {"bins": [2, 3]}},
        {"name": "RescaleAction", "arguments": {"min_action": [0, 1], "max_action": [2.5, 3]}},
    ]
    environment = make(EnvironmentTable(id=TABLE.id, wrappers=wrappers))
    assert (environment.observation_space.n, environment.action_space.high.tolist()) == (6, [2.5, 3])
