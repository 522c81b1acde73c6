"""Episodes, `compare` and `verify` on Gymnasium's environments."""

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.classic_control.pendulum import PendulumEnv

import drop7
from drop7.environments.interface import load_environment
from drop7.protocol.environment import EnvironmentTable
from drop7.store.files import file_sha256, readable_json
from drop7.store.manifest import write_manifest
from tests.gymnasium_lab import comparison, draft
from tests.lab import read_json

POLICIES = """
    import random

    def lean(observation):
        return observation[2] + observation[3] > 0

    def toss(observation):
        return random.randrange(2)

    def pair(observation):
        return 1, None

    def third(observation):
        return 2
"""


def lean(observation):
    return int(observation[2] > 0)


def test_an_episode_is_gymnasiums_own_from_that_seed():
    rows = drop7.compare(lean, env="CartPole-v1", first_seed=5, games=40, max_moves=45).policies[0].games
    environment = gymnasium.make("CartPole-v1")
    for seed, row in enumerate(rows, 5):
        observation, _ = environment.reset(seed=seed)
        actions = []
        terminated = False
        while not terminated and len(actions) < 45:
            actions.append(lean(observation))
            observation, _, terminated, _, _ = environment.step(actions[-1])
        assert row == {
            "seed": seed,
            "score": len(actions),
            "moves": len(actions),
            "capped": not terminated,
            "actions": actions,
        }
    assert {row["capped"] for row in rows} == {False, True}


def test_random_draws_afresh_in_a_state_that_it_has_met_before():
    rows = drop7.compare("random", env="CliffWalking-v1", games=4, max_moves=500).policies[0].games
    assert np.bincount([action for row in rows for action in row["actions"]]) == pytest.approx(500, rel=0.15)


def test_compare_takes_run_folders_functions_and_random(lab):
    lab.write("theirs.py", POLICIES)
    assert lab("run", draft(lab, "acrobot", {"environment.id": "CartPole-v1"}), "--rehearse").code == 0
    run = lab.runs / "mine.rehearsal-001"
    found = lab.json("compare", "--env", "CartPole-v1", "py:theirs:lean", run, "random", "--games", 12)
    assert (found["maxMoves"], found["environment"]["id"]) == (500, "CartPole-v1")
    assert found["ranking"][0]["name"] == "py:theirs:lean"
    assert "in mean return" in found["pairs"][1]["sentence"]

    with drop7.load_policy(run, env="CartPole-v1") as policy:
        assert policy(gymnasium.make("CartPole-v1").reset(seed=0)[0]) == found["policies"][1]["games"][0]["actions"][0]
    assert lab("compare", run).refused("add --env CartPole-v1")
    assert lab("compare", run, "--env", "Acrobot-v1").refused("observations are Box(4,)", "Box(6,)")
    assert lab("gauntlet", run).refused("not for Drop7")
    assert lab("compare", "c51", "--env", "CartPole-v1").refused("plays Drop7")


@pytest.mark.parametrize(
    ("function", "cause"),
    [
        ("toss", "depend on the observation alone"),
        ("pair", "returned (1, None)"),
        ("third", "an action of Discrete(2)"),
    ],
)
def test_a_function_that_gives_no_steady_legal_action_is_refused(lab, function, cause):
    lab.write("theirs.py", POLICIES)
    assert lab("compare", f"py:theirs:{function}", "--env", "CartPole-v1").refused(f"py:theirs:{function}", cause)


def test_a_run_is_not_played_without_its_wrappers_by_mistake(lab):
    clipped = {"id": "CartPole-v1", "wrappers": [{"name": "ClipReward", "arguments": {"max_reward": 0.5}}]}
    assert lab("run", comparison(lab, clipped), "--rehearse").code == 0
    run = lab.runs / "mine.rehearsal-001"
    assert lab("compare", run, "--env", "CartPole-v1").refused("arguments or wrappers", f"--env {run}")
    for named in (run, "mine.toml"):
        summary = lab.json("compare", run, "--env", named, "--games", 3)["policies"][0]["summary"]
        assert summary["meanScore"] == summary["meanMoves"] / 2


def test_a_sequential_rule_stops_early(lab):
    lab.write("theirs.py", POLICIES)
    changes = {
        "inputs.source": {"path": "theirs.py"},
        "evaluation.games": 500,
        "evaluation.sequential": {"min_effect": "5%"},
        "gates": {"sequentialLowerBound": {"versus": "random", "above": 0}},
    }
    assert lab("seal", comparison(lab, {"id": "CartPole-v1", "max_steps": 60}, "py:theirs:lean", changes)).code == 0
    assert lab("run", "mine.toml").code == 0
    assert "stop: after 32 games" in lab("verify", lab.runs / "mine", "--run-code").out


@pytest.fixture
def swung(lab):
    assert lab("seal", comparison(lab, {"id": "Pendulum-v1", "max_steps": 50})).code == 0
    assert lab("run", "mine.toml").code == 0
    return lab.runs / "mine"


def nudge(monkeypatch, share):
    step = PendulumEnv.step

    def nudged(self, action):
        self.state = self.state * (1 + share)
        return step(self, action)

    monkeypatch.setattr(PendulumEnv, "step", nudged)


@pytest.mark.parametrize(
    ("share", "line"),
    [(1e-14, "platform: the floats of Pendulum-v1 differ"), (1e-7, "floats of Pendulum-v1 differ on this platform")],
)
def test_verify_is_partial_where_another_platforms_floats_differ(lab, swung, monkeypatch, share, line):
    nudge(monkeypatch, share)
    monkeypatch.setattr("drop7.runner.machine.get_host_cpu_name", lambda: "another")
    outcome = lab("verify", swung)
    assert (outcome.code, line in outcome.out, "intact" in outcome.out) == (3, True, False)
    assert "decisions: not checked" in outcome.out


def test_verify_does_not_blame_rounding_on_the_same_platform_or_with_other_packages(lab, swung, monkeypatch):
    nudge(monkeypatch, 1e-7)
    assert lab("verify", swung).refused("the environment itself has changed")
    monkeypatch.setattr("drop7.environments.gym.making.installed_version", lambda name: "99.0")
    assert lab("verify", swung).refused("packages differ", "99.0")


def test_verify_refuses_other_rewards_on_any_platform(lab, swung, monkeypatch):
    step = PendulumEnv.step

    def step_with_negated_reward(self, action):
        observation, reward, *rest = step(self, action)
        return observation, -reward, *rest

    monkeypatch.setattr(PendulumEnv, "step", step_with_negated_reward)
    monkeypatch.setattr("drop7.runner.machine.get_host_cpu_name", lambda: "another")
    assert lab("verify", swung).refused("Pendulum-v1 is another environment here")


def test_verify_refuses_other_physics(lab, swung, monkeypatch):
    nudge(monkeypatch, 0.01)
    assert lab("verify", swung).refused("Pendulum-v1 is another environment here")


def test_verify_notices_a_changed_action_behind_mended_hashes(lab, swung):
    games = read_json(swung / "games.json")
    games["games"]["candidate"][1]["actions"][3] = [0.25]
    (swung / "games.json").write_bytes(readable_json(games))
    result = read_json(swung / "result.json")
    result["files"]["games.json"] = file_sha256(swung / "games.json")
    (swung / "result.json").write_bytes(readable_json(result))
    write_manifest(swung, result["files"] | {"result.json": file_sha256(swung / "result.json")})
    assert lab("verify", swung).refused("games.json", "candidate[1].score")


def test_the_surveys_episodes_are_those_that_stored_runs_have():
    survey = load_environment(EnvironmentTable(id="FrozenLake-v1").spec).survey()
    assert (survey["signature"][:16], survey["earlyChecksum"]) == ("046c13caec67b29e", 50)
