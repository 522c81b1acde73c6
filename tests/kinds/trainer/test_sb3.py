"""Real Stable-Baselines3, on real Gymnasium."""

import pickle
import zipfile

import gymnasium
import pytest
from stable_baselines3 import PPO

from tests.gymnasium_lab import COMMON, EXAMPLES, HELD_OUT
from tests.lab import edit, read_json

PENDULUM = {
    "environment": {"id": "Pendulum-v1", "max_steps": 20},
    "evaluation": {"games": 4},
    "sb3": {"algorithm": "PPO", "steps": 300, "environments": 2, "normalise_observations": True},
    "hyperparameters": {
        "n_steps": 32,
        "n_epochs": 1,
        "learning_rate": "lin_0.01",
        "policy_kwargs": {"net_arch": [8], "activation_fn": "ReLU"},
    },
}


def draft(lab, changes):
    return edit(lab.path / "mine.toml", COMMON | changes, EXAMPLES / "maskable-ppo.toml").name


def test_its_own_files_are_frozen_with_their_normalisation_and_repeat(lab):
    assert lab("seal", draft(lab, PENDULUM)).code == 0
    outcome = lab("run", "mine.toml")
    assert (outcome.code, outcome.lines["MINE_FROZEN"]["trainingSteps"]) == (0, 256)
    assert "Not pinned" not in outcome.err
    assert "matched the run on record" in lab("run", "mine.toml", "--replicate").err

    zipfile.ZipFile(lab.runs / "mine/candidate.zip").extractall("unpacked")
    normalisation = pickle.loads((lab.path / "unpacked/vecnormalize.pkl").read_bytes())
    observation = gymnasium.make("Pendulum-v1").reset(seed=HELD_OUT)[0]
    model = PPO.load("unpacked/model.zip", device="cpu")
    played = read_json(lab.runs / "mine/games.json")["games"]["candidate"][0]["actions"][0]
    assert model.predict(normalisation.normalize_obs(observation), deterministic=True)[0] == pytest.approx(played)
    assert model.predict(observation, deterministic=True)[0] != pytest.approx(played)

    unrun = lab("verify", lab.runs / "mine").out
    assert "games: 4 replayed" in unrun
    assert "decisions: not checked against candidate" in unrun
    assert lab("compare", lab.runs / "mine", "--env", "Pendulum-v1").refused("--run-code")


@pytest.mark.slow
def test_maskable_ppo_trains_on_drop7_and_plays_the_native_game(lab):
    small = {"sb3.steps": 128, "sb3.environments": 2, "hyperparameters": {"n_steps": 32, "n_epochs": 1}}
    assert lab("seal", draft(lab, small)).code == 0
    outcome = lab("run", "mine.toml")
    assert (outcome.code, "Not pinned" in outcome.err) == (0, False)
    assert "columns" in read_json(lab.runs / "mine/games.json")["games"]["candidate"][0]
    assert "checked against candidate" in lab("verify", lab.runs / "mine", "--run-code").out.replace("not checked", "")


def test_an_algorithm_that_doesnt_fit_the_space_is_refused_at_any_point_of_a_sweep(lab):
    sweep = {"hyperparameters": {}, "sb3.steps": 3000, "sb3.environments": 1, "lanes.validation": 0x13000000}
    sweep |= {"sweep": {"sb3": {"algorithm": ["SAC", "DQN"]}}, "selection": {"games": 2}}
    assert lab("seal", draft(lab, PENDULUM | sweep)).refused("DQN can't train", "Discrete")


def test_the_zoos_own_keys_are_pointed_to_their_place(lab):
    assert lab("seal", draft(lab, {"hyperparameters.n_envs": 8})).refused("hyperparameters.n_envs", "`environments`")
