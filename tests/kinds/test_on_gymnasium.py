"""The built-in learners on Gymnasium's environments, down the whole path."""

import statistics

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control.cartpole import CartPoleEnv

from drop7.environments.interface import load_environment
from drop7.kinds.linear.algorithms import ALGORITHMS
from drop7.protocol.environment import EnvironmentTable
from drop7.protocol.load import load_protocol
from drop7.training.interface import Context, learner_for
from drop7.training.moments import Moments
from drop7.training.rollouts import Rollouts
from tests.gymnasium_lab import FAULTY, HELD_OUT, TRAINING, draft
from tests.kinds.test_every_kind import interrupt_after_two_iterations
from tests.lab import contents

TIMED = {"name": "TimeAwareObservation", "arguments": {"flatten": False}}
STACKED = {"name": "FrameStackObservation", "arguments": {"stack_size": 2}}
CASES = {
    "c51": ("cartpole", {}),
    "c51 on a grid": ("cartpole", {"environment.id": "FrozenLake-v1", "network.dueling": False}),
    "ppo on a Dict": ("acrobot", {"environment.wrappers": [TIMED, STACKED]}),
    "continuous ppo": ("acrobot", {"environment.id": "Pendulum-v1", "training.normalise_observations": False}),
    "kfac": ("pendulum", {"linear.algorithm": "kfac"}),
    "td3": ("pendulum", {"linear.algorithm": "td3"}),
    "softmax": ("pendulum", {"environment.id": "Blackjack-v1", "linear.features": "observation"}),
}


@pytest.mark.parametrize("case", CASES)
def test_it_seals_resumes_mid_episode_verifies_and_compares(lab, case):
    source, changes = CASES[case]
    name = draft(lab, source, changes | {"evaluation.baselines": {"start": "start"}})
    assert [lab(command, name).code for command in ("self-test", "seal")] == [0, 0]
    with pytest.MonkeyPatch.context() as patch:
        interrupt_after_two_iterations(patch)
        assert lab("run", name).refused("same command")
    resumed = lab("run", name)
    assert "resuming after iteration 2" in resumed.err
    assert resumed.lines["MINE_FROZEN"]["trainingSteps"] == 320
    assert lab("run", name, "--replicate").code == 0
    files = contents(lab.runs / "mine")
    unbroken = contents(lab.runs / "mine.replication-001")
    assert files["start.safetensors"] != files["candidate.safetensors"] == unbroken["candidate.safetensors"]
    assert files["metrics.jsonl"] == unbroken["metrics.jsonl"]

    assert lab("verify", lab.runs / "mine", "--full").code == 0
    assert "Held-out episodes" in (lab.runs / "mine/report.html").read_text()
    found = lab.json("compare", lab.runs / "mine", "--env", name, "--first-seed", HELD_OUT, "--games", 4)
    scores = [game["score"] for game in found["policies"][0]["games"]]
    further = {"minimumScore": min(scores), "scoreDeviation": pytest.approx(statistics.stdev(scores))}
    assert found["policies"][0]["summary"] == lab.result("mine")["heldOut"]["summaries"]["candidate"] | further


def test_training_plays_only_seeds_of_its_lane_and_none_twice(lab, monkeypatch):
    seeds = []
    reset = CartPoleEnv.reset
    monkeypatch.setattr(CartPoleEnv, "reset", lambda self, seed, options: seeds.append(seed) or reset(self, seed=seed))
    assert lab("seal", draft(lab, "cartpole")).code == 0
    assert lab("run", "mine.toml").code == 0
    trained = [seed for seed in seeds if seed >= 16 and not HELD_OUT <= seed < HELD_OUT + 4]
    result = lab.result("mine")
    assert len(set(trained)) == len(trained) == 4 + result["trials"][0]["curve"][-1]["totalEpisodes"]
    assert set(trained) <= set(range(TRAINING, TRAINING + result["lanes"]["training"]["count"]))


def test_a_sweep_picks_on_validation_episodes(lab):
    sweep = {"sweep": {"ppo": {"learning_rate": [0, 0.01]}}, "selection": {"games": 3, "metric": "meanReturn"}}
    name = draft(lab, "acrobot", sweep | {"environment.id": "CartPole-v1", "lanes.validation": 0x13000000})
    assert [lab(command, name).code for command in ("seal", "run")] == [0, 0]
    means = [trial["validation"]["summaries"]["candidate"]["meanScore"] for trial in lab.result("mine")["trials"]]
    assert lab.result("mine")["chosen"] == means.index(max(means))
    assert lab("verify", lab.runs / "mine").code == 0


def test_a_study_of_two_kinds_runs_on_an_environment_from_pinned_files(lab):
    lab.write("faulty.py", FAULTY)
    study = {
        "replicates": 2,
        "environment": {"id": "faulty:Line-v0"},
        "inputs.source": {"path": "faulty.py"},
        "arms": {"network": {}, "line": {"kind": "linear", "linear": {"algorithm": "a2c"}}},
        "gates": {"meanReturn": {"arm": "line", "above": 0}},
    }
    assert lab("run", draft(lab, "acrobot", study), "--rehearse").code == 0
    assert lab("verify", lab.runs / "mine.rehearsal-001", "--run-code").code == 0


def test_steps_keep_termination_and_truncation_apart():
    environment = load_environment(EnvironmentTable(id="CartPole-v1", max_steps=12).spec)

    def act(observations):
        actions = np.array([1, observations[-1, 3] > 0], int)[: len(observations)]  # the first copy topples
        return actions, actions

    steps, figures = Rollouts(environment, 2).collect(range(10), 14, act)
    assert (np.flatnonzero(steps.over).tolist(), np.flatnonzero(steps.last).tolist()) == ([7], [7, 13, 25, 27])
    assert figures == {"totalSteps": 28, "totalEpisodes": 2, "meanScore": 10, "meanMoves": 10}
    assert (steps.observations[8] == gymnasium.make("CartPole-v1").reset(seed=2)[0]).all()
    assert (steps.following[:-1] == steps.observations[1:]).all(axis=1).tolist() == (~steps.last[:-1]).tolist()

    tailed = steps.with_tails(lambda tails: (np.zeros(len(tails), int), None))
    assert np.flatnonzero(tailed.last).tolist() == [7, 14, 27, 30]
    assert (tailed.observations[[14, 27, 30]] == steps.following[[13, 25, 27]]).all()


def test_moments_are_those_of_all_the_values():
    values = np.random.default_rng(0).normal(3, 2, (50, 2))
    moments = Moments((2,))
    for part in np.split(values, [1, 20]):
        moments.add(part)
    assert (moments.mean, moments.variance) == (pytest.approx(values.mean(axis=0)), pytest.approx(values.var(axis=0)))


class Aim(gymnasium.Env):
    """One step: the reward is highest for the action that has the observation's sign."""

    observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (1,))

    def __init__(self, continuous):
        self.action_space = gymnasium.spaces.Box(10, 14, (1,)) if continuous else gymnasium.spaces.Discrete(3, start=11)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.sign = self.np_random.choice([-1, 1])
        return np.float32([self.sign]), {}

    def step(self, action):
        return np.float32([0]), self.sign * (np.sum(action) - 12), True, False, {}


gymnasium.register("Aim-v0", Aim, max_episode_steps=1)
ON_POLICY = list(ALGORITHMS)[:5]
LINEAR = {
    "linear.features": "observation",
    "linear.minibatch": 16,
    "linear.minibatch_rate": 0.05,
    "linear.critic_rate": 0.05,
}


@pytest.mark.parametrize(
    ("source", "changes", "continuous"),
    [
        ("cartpole", {"network.lowest_return": -1, "network.highest_return": 1, "c51.minibatch": 16}, False),
        *(("acrobot", {"ppo.learning_rate": 0.01}, continuous) for continuous in (False, True)),
        *(("pendulum", LINEAR | {"linear.algorithm": name}, True) for name in ALGORITHMS),
        *(("pendulum", LINEAR | {"linear.algorithm": name}, False) for name in ON_POLICY),
        ("pendulum", {}, True),
    ],
    ids=str,
)
def test_it_learns_and_its_frozen_policy_plays_what_it_learned(lab, source, changes, continuous):
    environment = {"id": "Aim-v0", "arguments": {"continuous": continuous}}
    protocol = load_protocol(
        draft(lab, source, changes | {"environment": environment, "training.steps": 1600})
    ).protocol
    context = Context(protocol, {})
    learner = learner_for(protocol)(context)
    for iteration in range(20):
        learner.step(iteration, range(100 * iteration, 100 * iteration + 100))
    rows = context.environment.play(context.environment.load_player(learner.export()), range(12), 1)
    assert min(row["score"] for row in rows) >= (0.7 if continuous else 1)


def test_an_environment_that_only_this_process_knows_is_not_sealed(lab):
    name = draft(lab, "acrobot", {"environment": {"id": "Aim-v0", "arguments": {"continuous": True}}})
    assert lab("seal", name).refused(f"{__name__}:Aim-v0")


@pytest.mark.parametrize(("anneal", "expected"), [(True, [0.002, 0.0015]), (False, [0.002, 0.002])])
def test_c51_anneals_its_learning_rate_unless_told_not_to(lab, anneal, expected):
    protocol = load_protocol(draft(lab, "cartpole", {"c51.anneal": anneal})).protocol
    learner = learner_for(protocol)(Context(protocol, {}))
    rates = []
    learner.trainer.update_in_torch = lambda batch, settings, rate: rates.append(rate) or np.float32(0)
    for iteration in range(2):
        learner.step(iteration, range(8))
    assert rates == pytest.approx(expected)
