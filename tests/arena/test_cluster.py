"""Against a real scheduler and workers on loopback."""

import os
import subprocess
import sys
import threading
import time
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest
from distributed import Client

import drop7
from drop7.arena import cluster as arena_cluster
from tests.gymnasium_lab import corridor
from tests.kinds.test_every_kind import draft
from tests.lab import EASY, read_json
from tests.runner.test_study import mixed_study

DASK = str(Path(sys.executable).with_name("dask"))


SENDS_FILES = """
    import functools, os, pathlib, threading
    import helper

    lock = threading.Lock()  # which can't be pickled

    @functools.cache
    def model():
        return int(pathlib.Path("weights/w" + ".txt").read_text())

    def choose(state):
        if "DASK_ROLE" in os.environ:
            assert os.environ["OMP_NUM_THREADS"] == "1" and "drop7-code-" in os.getcwd()
            assert os.environ["PYTHONHASHSEED"] == "0"
        return helper.pick(state, model())
"""


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        self.start("scheduler", "--port", "0")
        self.client = Client(scheduler_file=folder / "scheduler.json", timeout=60, set_as_default=False)
        self.flags = ["--scheduler", self.client.scheduler.address]

    def start(self, *arguments, **variables):
        shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [DASK, *arguments, *shared, "--scheduler-file", self.folder / "scheduler.json"]
        environment = os.environ | {"DASK_ROLE": arguments[0], "OMP_NUM_THREADS": "8", **variables}
        self.processes.append(subprocess.Popen(command, cwd=self.folder, env=environment, stderr=subprocess.DEVNULL))
        return self.processes[-1]

    def add_workers(self, count, nanny=False, **variables):
        wanted = len(self.client.nthreads()) + count
        started = [
            self.start("worker", "--nthreads", "1", "--nanny" if nanny else "--no-nanny", **variables)
            for _ in range(count)
        ]
        self.client.wait_for_workers(wanted, timeout=60)
        return started


@pytest.fixture
def cluster(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("elsewhere"))
    yield cluster
    cluster.client.close()
    for process in cluster.processes:
        process.kill()
        process.wait()


def test_code_takes_its_files_to_a_worker_that_lacks_them(lab, cluster):
    cluster.add_workers(1, nanny=True)
    cluster.client.run(
        exec, "from drop7.usercode.code import UserCode; UserCode.strayed_pin = lambda self: self.folder"
    )
    (lab.path / "weights").mkdir()
    lab.write("weights/w.txt", "-1")
    lab.write("helper.py", "def pick(state, at): return state.legal_columns[at]")
    lab.write("mine.py", SENDS_FILES)
    both = ["compare", "py:mine:choose", "--games", 12]
    assert lab.json(*both, *cluster.flags) == lab.json(*both)
    name = lab.comparison({"candidate.policy": "py:mine:choose", "inputs.code.path": ".", **EASY})
    assert lab("seal", name).code == lab("run", name, *cluster.flags).code == 0
    assert "replication matched" in lab("run", name, "--replicate").err
    found = [
        drop7.compare(lambda state: state.legal_columns[0], games=4, scheduler=own) for own in (cluster.flags[1], None)
    ]
    assert found[0].policies[0].games == found[1].policies[0].games


def test_a_late_worker_gets_work_and_another_release_is_refused(lab, cluster):
    cluster.add_workers(1)
    script = f"""
        import os, time
        joined = {str(lab.path / "joined")!r}

        def choose(state):
            if "LATE" in os.environ:
                open(joined, "w").close()
            elif "DASK_ROLE" in os.environ and not os.path.exists(joined):
                time.sleep(0.03)
            return state.legal_columns[0]
    """
    lab.write("mine.py", script)

    def join_midway():
        while not any(cluster.client.processing().values()):
            time.sleep(0.01)
        cluster.add_workers(1, LATE="yes")

    threading.Thread(target=join_midway, daemon=True).start()
    assert lab("compare", "py:mine:choose", "--games", 1000, "--max-moves", 2, *cluster.flags).code == 0
    assert (lab.path / "joined").exists()

    stranger = min(cluster.client.nthreads())
    pretend = "import platform, sys; sys.version = '3.9.1' + sys.version[sys.version.index(' '):]"
    cluster.client.run(exec, pretend, workers=[stranger])
    assert lab("compare", "random", *cluster.flags).refused(f"worker {stranger} has Python 3.9 ")


def test_rows_equal_a_local_runs_even_when_a_worker_is_killed(lab, cluster):
    client, on_cluster, victim, killed = cluster.client, cluster.flags, cluster.add_workers(2)[0], []
    lab.write("mine.py", "def choose(state): return state.legal_columns[-1]")
    several = ["compare", "curriculum-ppo", "py:mine:choose", "--games", 20]
    assert lab.json(*several, *on_cluster) == lab.json(*several)

    def kill_midway():
        while not all(client.processing().values()):
            time.sleep(0.01)
        victim.kill()
        killed.append(True)

    slow = ["compare", "fair:d2s7", "--games", 48]
    threading.Thread(target=kill_midway, daemon=True).start()
    assert lab.json(*slow, *on_cluster) == lab.json(*slow)
    assert killed

    assert lab("seal", lab.comparison({})).code == 0
    assert lab("run", "versus", *on_cluster).code in (0, 2)
    assert "replication matched" in lab("run", "versus", "--replicate").err
    assert len(read_json(lab.runs / "versus/games.json")["games"]["candidate"]) == 6


def test_value_self_play_gives_a_local_runs_bytes_even_when_a_worker_is_killed(lab, cluster, monkeypatch):
    victim, outcome, workers = cluster.add_workers(2)[0], arena_cluster.Cluster.outcome, []

    def watching(self, task):
        if len(workers) == 4:  # the third iteration's shares have just been sent
            victim.kill()
        found = outcome(self, task)
        workers.append(found[1])
        return found

    name = draft(lab, "value", {"value.moves": 5 * 3 * 2048, "value.streams": 3})
    assert lab("run", name, "--rehearse", "--workspace", "here").code in (0, 2)
    monkeypatch.setattr(arena_cluster.Cluster, "outcome", watching)
    assert lab("run", name, "--rehearse", "--workspace", "there", *cluster.flags).code in (0, 2)
    assert len(set(workers[:4])) == 2
    assert victim.poll() is not None
    for file in ("candidate.safetensors", "games.json"):
        here, there = (next((lab.path / place).glob(f"*/{file}")).read_bytes() for place in ("here", "there"))
        assert here == there


def test_a_study_trains_to_a_local_runs_bytes_even_when_a_worker_is_killed(lab, cluster):
    victim = cluster.add_workers(2)[0]
    name = mixed_study(lab)
    assert lab("seal", name).code == 0

    def kill_midway():
        while not (
            (lab.runs / "study/scratch/trial-1.safetensors").exists() and all(cluster.client.processing().values())
        ):
            time.sleep(0.01)
        victim.kill()

    threading.Thread(target=kill_midway, daemon=True).start()
    assert lab("run", name, *cluster.flags).code in (0, 2)
    assert victim.wait(5) < 0
    assert "replication matched" in lab("run", name, "--replicate", "--threads", 2).err
    told = [trial["curve"][-1] for trial in lab.result("study")["trials"] if trial["arm"] == "natural"]
    assert [point["replicate"] for point in told] == [0, 1, 2]
    assert len({point["seed"] for point in told}) == 3


def test_an_unusable_address_is_a_clear_error(lab):
    assert lab("compare", "random", "--scheduler", "nonsense://127.0.0.1").refused("no Dask scheduler answers")


def test_the_wait_for_a_worker_begins_when_one_is_first_wanted(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(arena_cluster, "time", clock)
    empty = arena_cluster.Cluster(SimpleNamespace(nthreads=dict))
    for clock.now in (1000, 1120):  # a long training came first
        assert empty.width() == 0
    clock.now = 1121
    with pytest.raises(drop7.Drop7Error, match="no worker for 120 s"):
        empty.width()


def test_waiting_for_a_worker_is_announced_and_not_charged(lab, cluster):
    name = lab.comparison({"candidate.policy": "random", "evaluation.baselines": {}, **EASY})
    result_path = lab.runs / "versus.rehearsal-001/result.json"
    wait_seconds = []

    def add_worker_late():
        while not (result_path.exists() and b'"held_out"\n' in result_path.read_bytes()):
            time.sleep(0.01)
        started = time.monotonic()
        time.sleep(1)
        cluster.add_workers(1)
        wait_seconds.append(time.monotonic() - started)

    thread = threading.Thread(target=add_worker_late, daemon=True)
    thread.start()
    outcome = lab("run", name, "--rehearse", *cluster.flags)
    thread.join()
    assert (outcome.code, "Waiting for a worker" in outcome.err) == (0, True)
    result = read_json(result_path)
    began, ended = (datetime.fromisoformat(result["events"][index]["time"]) for index in (0, -1))
    assert result["resources"]["wallSeconds"] < (ended - began).total_seconds() - wait_seconds[0] / 2


def test_a_gymnasium_environment_and_a_trainer_go_to_workers_with_their_files(lab, cluster):
    cluster.add_workers(1)
    study = {"replicates": 2, "arms": {"only": {}}, "gates": {"meanReturn": {"arm": "only", "at_most": 0}}}
    name = corridor(lab, study)
    assert [lab("run", name, "--rehearse", *flags).code for flags in ([], cluster.flags)] == [0, 0]
    here, there = (lab.result(f"mine.rehearsal-00{number}") for number in (1, 2))
    assert (there["files"]["games.json"], there["policies"]) == (here["files"]["games.json"], here["policies"])

    stock = ("compare", "random", "--env", "Pendulum-v1", "--games", 3, "--max-moves", 5)
    assert lab.json(*stock, *cluster.flags) == lab.json(*stock)
    cluster.client.run(exec, "from gymnasium.envs.classic_control import pendulum; pendulum.DEFAULT_Y = 0.5")
    assert lab(*stock, *cluster.flags).refused("Pendulum-v1: its episodes come out otherwise on the worker")
