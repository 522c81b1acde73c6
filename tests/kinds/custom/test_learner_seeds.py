"""A user's learner plays its own lane, by whatever route it starts a game."""

import multiprocessing
from types import SimpleNamespace

import gymnasium
import pytest

import drop7
from drop7.store import allowance
from drop7.store.allowance import allowing
from tests.kinds.test_every_kind import draft

ID = "drop7.gym:Drop7-v0"
UNSEEDED = """
    import gymnasium, numpy as np, drop7

    class Mine(drop7.Learner):
        def start(self):
            return {"seen": np.zeros(8)}

        def step(self, arrays, iteration, seeds):
            environment = gymnasium.make("drop7.gym:Drop7-v0")
            for seed in seeds:
                seen = [environment.reset()[0][49], *(environment.step(column)[0][49] for column in range(7))]
                assert environment.unwrapped._vector._games.seeds[0] == seed
                arrays["seen"] += seen
            open("FORGOTTEN")

        def choose(self, arrays, state):
            return state.legal_columns[int(arrays["seen"].sum()) % len(state.legal_columns)]
"""
WITH_WORKERS = """
    import gymnasium, numpy as np, drop7

    def make_env():
        return gymnasium.make("drop7.gym:Drop7-v0")

    def reset_and_get_indexes(envs, seeds, seed=None):
        envs.reset(seed=seed)
        return [int(vector._games.seeds[0]) - seeds[0] for vector in envs.get_attr("_vector")]

    class Mine(drop7.Learner):
        def make_workers(self, count):
            return gymnasium.vector.AsyncVectorEnv([make_env] * count, context=self.settings["start_method"])

        def start(self):
            self.persistent_envs = None
            return {"weights": np.zeros(1)}

        def step(self, arrays, iteration, seeds):
            envs = self.make_workers(2)
            self.persistent_envs = self.persistent_envs or self.make_workers(1)
            indexes = reset_and_get_indexes(envs, seeds) + reset_and_get_indexes(self.persistent_envs, seeds)
            indexes += reset_and_get_indexes(envs, seeds, seed=seeds[1])
            envs.close()
            return {f"index{number}": index for number, index in enumerate(indexes)}

        def choose(self, arrays, state):
            return state.legal_columns[0]
"""


@pytest.fixture
def allowance_file(tmp_path, monkeypatch):
    monkeypatch.setenv(allowance.PATH_VARIABLE, "")  # so that teardown removes the variable
    allowance.create_allowance_file(tmp_path)


@pytest.mark.parametrize("start_method", multiprocessing.get_all_start_methods())
def test_new_and_persistent_workers_play_distinct_seeds_of_the_current_step(lab, start_method):
    lab.write("mine.py", WITH_WORKERS)
    changes = {"inputs.source.path": "mine.py", "learner.target": "mine:Mine", "evaluation.baselines": {}}
    changes |= {"learner.iterations": 2, "learner.games": 4, "settings": {"start_method": start_method}}
    outcome = lab("run", draft(lab, "custom", changes), "--rehearse")
    assert outcome.code == 0, outcome.err
    curve = lab.result("mine.rehearsal-001")["trials"][0]["curve"]
    assert [[point[f"index{number}"] for number in range(5)] for point in curve] == [[0, 3, 2, 1, 2]] * 2


@pytest.mark.parametrize("seed_count", [1, 2, 3, 4, 6, 10, 64, 100])
def test_as_many_workers_as_seeds_start_on_distinct_seeds(monkeypatch, seed_count):
    offsets = []
    for number in range(1, seed_count + 1):
        monkeypatch.setattr(multiprocessing, "current_process", lambda n=number: SimpleNamespace(_identity=(n,)))
        offsets.append(allowance._compute_worker_offset(seed_count))
    assert sorted(offsets) == list(range(seed_count))


def test_unseeded_games_come_from_the_lane_and_so_replicate(lab):
    lab.write("mine.py", UNSEEDED), lab.write("FORGOTTEN", "")
    changes = {"inputs.source.path": "mine.py", "learner.target": "mine:Mine", "evaluation.baselines": {}}
    assert lab("seal", draft(lab, "custom", changes)).refused("uses FORGOTTEN,")
    name = draft(lab, "custom", changes | {"inputs.data.path": "FORGOTTEN"})
    assert lab("seal", name).code == lab("run", name).code == 0
    assert "replication matched" in lab("run", name, "--replicate").err


def test_automatic_resets_take_the_steps_seeds_in_turn(allowance_file, capsys):
    played = []
    with allowing(range(0x11000000, 0x11000005), draws=True, refuses=True):
        environment = gymnasium.make_vec(ID, 2, max_episode_steps=1)
        environment.reset(seed=[0x11000000, None])
        for _ in range(3):
            played += (environment._games.seeds - 0x11000000).tolist()
            environment.step([3, 3]), environment.step([3, 3])
    assert played == [0, 1, 2, 3, 4, 0]
    assert "raise learner.games" in capsys.readouterr().err


@pytest.mark.parametrize(
    "play",
    [
        lambda: gymnasium.make(ID).reset(seed=42),
        lambda: gymnasium.make_vec(ID, 8).reset(seed=0x11000000),
        lambda: drop7.compare("random", games=2),
    ],
)
def test_another_seed_is_refused(allowance_file, play):
    with (
        allowing(range(0x11000000, 0x11000005), draws=True, refuses=True),
        pytest.raises(drop7.Drop7Error, match="given"),
    ):
        play()
