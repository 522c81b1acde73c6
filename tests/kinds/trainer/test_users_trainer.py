"""A trainer of the user's own."""

import multiprocessing
import zipfile

import gymnasium
import numpy as np
import pytest

from drop7.kinds.trainer.factory import Factory
from drop7.protocol.environment import EnvironmentTable
from drop7.protocol.load import load_protocol
from drop7.runner import side_by_side
from drop7.store import shipped
from tests.gymnasium_lab import EXAMPLES, corridor
from tests.kinds.test_every_kind import interrupt_after_two_iterations
from tests.lab import contents

CARTPOLE = EnvironmentTable(id="CartPole-v1")
STOCK = {"environment": {"id": "CliffWalkingSlippery-v1", "max_steps": 20}}
EARLY_FORK_SERVER = """
    import multiprocessing.forkserver, gymnasium

    multiprocessing.forkserver.ensure_running()

    def train(make_env, seed, settings, folder):
        envs = gymnasium.vector.AsyncVectorEnv([make_env], context="forkserver")
        envs.reset()
        envs.step([3])
        envs.close()
        (folder / "empty").touch()

    def load(folder, settings):
        return lambda observation: 3
"""


def seeds_played(environments, steps):
    environments.reset()
    seen = [set() for _ in range(environments.num_envs)]
    for _ in range(steps):
        environments.step(np.ones(environments.num_envs, int))
        for seeds, seed in zip(seen, environments.np_random_seed, strict=True):
            seeds.add(seed)
    environments.close()
    return seen


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")  # pytest-xdist has threads
@pytest.mark.parametrize("context", [None, *multiprocessing.get_all_start_methods()])
def test_every_episode_takes_its_own_seed_from_the_lane_in_any_process(tmp_path, context):
    lane = range(5000, 9000)
    makers = [Factory(CARTPOLE, lane, 0, tmp_path / "log")] * 2
    environments = (
        gymnasium.vector.AsyncVectorEnv(makers, context=context) if context else gymnasium.vector.SyncVectorEnv(makers)
    )
    first, second = seeds_played(environments, 50)
    assert min(len(first), len(second)) >= 4
    assert not first & second
    assert first | second <= set(lane)
    assert len((tmp_path / "log").read_text().splitlines()) >= 8


def test_workers_of_a_fork_server_that_started_at_import_can_play_drop7s_training_lane(lab):
    lab.write("mine.py", EARLY_FORK_SERVER)
    changes = {"environment": None, "inputs.source.path": "mine.py", "evaluation.max_moves": 20}
    name = corridor(lab, changes | {"trainer.train": "mine:train", "trainer.load": "mine:load"})
    assert lab("seal", name).code == 0
    outcome = lab("run", name)
    assert (outcome.code, outcome.lines["MINE_FROZEN"]["trainingSteps"]) == (0, 1)


def test_a_seed_that_the_trainer_gives_stands_for_the_same_lane_seeds_each_time(tmp_path):
    environment = Factory(CARTPOLE, range(5000, 9000), 0, tmp_path / "log")()
    taken = []
    for seed in (7, None, 8, 7, None, None):
        environment.reset(seed=seed)
        taken.append(environment.np_random_seed)
    assert taken == [5000, 5001, 5002, 5000, 5001, 5003]


def test_it_starts_again_after_a_kill_and_only_what_was_read_back_plays(lab):
    assert (
        lab(
            "seal",
            corridor(
                lab, {"settings.rate": 0.2, "environment.arguments.length": 5, "gates": {"meanReturn": {"above": -12}}}
            ),
        ).code
        == 0
    )
    with pytest.MonkeyPatch.context() as patch:
        interrupt_after_two_iterations(patch)
        assert lab("run", "mine.toml").refused("same command")
    outcome = lab("run", "mine.toml")
    assert (outcome.code, outcome.lines["MINE_FROZEN"]["trainingSteps"]) == (0, 2000)
    assert "Not pinned" not in outcome.err
    assert zipfile.ZipFile(lab.runs / "mine/candidate.zip").namelist() == ["worths.npy"]
    assert contents(lab.runs / "mine")["metrics.jsonl"].count(b"\n") == 100

    (lab.path / "corridor.py").unlink()
    unrun = lab("verify", lab.runs / "mine")
    assert (unrun.code, "games: not confirmed" in unrun.out) == (3, True)
    assert "games: 8 replayed" in lab("verify", lab.runs / "mine", "--run-code", "--full").out
    assert lab("compare", "random", "--env", lab.runs / "mine").refused("--run-code")


def test_a_study_keeps_its_finished_trainings(lab, monkeypatch):
    study = STOCK | {"replicates": 2, "arms": {"only": {}}, "gates": {"meanReturn": {"arm": "only", "at_most": 0}}}
    name = corridor(lab, study)
    receive = side_by_side._receive

    def interrupted(attempt, training):
        if training.number:
            raise KeyboardInterrupt
        receive(attempt, training)

    with monkeypatch.context() as patch:
        patch.setattr(side_by_side, "_receive", interrupted)
        assert lab("run", name, "--rehearse").refused("same command")
    resumed = lab("run", name, "--rehearse")
    assert (resumed.code, "Already trained: only_1." in resumed.err) == (0, True)
    assert "same weights" not in resumed.err
    files = contents(lab.runs / "mine.rehearsal-001")
    assert files["only_1.zip"] != files["only_2.zip"]
    assert (
        lab(
            "compare", "--env", "mine.toml", lab.runs / "mine.rehearsal-001/only_2.zip", "--run-code", "--games", 2
        ).code
        == 0
    )


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("def load(folder, settings)", "def load(folder)", "corridor:load must take (folder, settings)"),
        ('["rate"]', '["pace"]', "corridor:train raised KeyError: 'pace'"),
        ('np.save(folder / "worths.npy"', 'np.save("worths.npy"', "wrote no file in its folder"),
        ("lambda place: worths[place].argmax()", "worths", "return a function"),
        ('worths.npy", worths)', 'worths.npy", worths * np.nan)', "weights that are not finite, in `worths`"),
    ],
)
def test_seal_names_an_error_anywhere_between_training_and_playing(lab, old, new, cause):
    corridor(lab, STOCK | {"settings.steps": 20})
    lab.write("corridor.py", (lab.path / "corridor.py").read_text().replace(old, new))
    outcome = lab("seal", "mine.toml")
    assert outcome.refused(cause)
    assert "[inputs]" not in outcome.err


def test_dry_run_shortens_the_training_or_asks_for_shorter_settings(lab):
    endless = STOCK | {"settings.steps": 10**9, "limits.preflight_seconds": 1}
    assert lab("seal", corridor(lab, endless)).refused("limits.preflight_seconds", "dry_run = {")
    assert lab("seal", corridor(lab, endless | {"trainer.dry_run": {"step": 9}})).refused("did you mean `steps`")
    assert lab("seal", corridor(lab, endless | {"trainer.dry_run": {"steps": 9}})).code == 0
    protocol = load_protocol(corridor(lab, {"settings.steps": 10**9, "trainer.expected_steps": 10**9})).protocol
    assert protocol.dry_run_recipe.settings == {"steps": 4096, "rate": 0.05}


def test_there_is_no_untrained_baseline(lab):
    assert lab("seal", corridor(lab, {"evaluation.baselines": {"start": "start"}})).refused("use random")


def test_the_docs_show_the_example():
    trainer = (EXAMPLES / "corridor.py").read_text().split("\n\n\ndef train")[1]
    assert trainer in (shipped.ROOT / "docs/trainers.md").read_text()
