"""What a seal holds of an environment, and what it refuses."""

from importlib import metadata

import pytest

from drop7.environments.gym import making
from drop7.protocol.environment import EnvironmentTable
from tests.gymnasium_lab import FAULTY, HELD_OUT, comparison, draft
from tests.lab import edit, read_json

PINNED = {"inputs.source": {"path": "faulty.py"}}


@pytest.mark.parametrize(
    ("source", "changes", "phrases"),
    [
        ("cartpole", {"environment.id": "Pendulum-v1"}, ("Box(-2.0, 2.0", "needs a Discrete space")),
        ("pendulum", {"environment.id": "CartPole-v1", "linear.algorithm": "sac"}, ("continuous actions for sac",)),
        ("pendulum", {"environment.wrappers": ["ClipAction"]}, ("finite bounds",)),
        ("acrobot", {"environment.id": "acrobot-v1"}, ("acrobot-v1", "Did you mean: `Acrobot`")),
        ("acrobot", {"environment.id": "Acrobot v1"}, ("environment.id", "no Gymnasium id")),
        ("acrobot", {"environment.arguments": {"gravity": 1}}, ("Acrobot-v1", "gravity")),
        ("acrobot", {"environment.arguments": {"g": float("inf")}}, ("environment.arguments.g", "finite")),
        ("acrobot", {"environment.wrappers": ["FlattenObservations"]}, ("did you mean `FlattenObservation`",)),
        ("acrobot", {"environment.wrappers": ["NormalizeObservation", "FlattenObservation"]},
         ("Acrobot-v1 doesn't repeat", "the wrapper NormalizeObservation")),
        ("acrobot", {"environment": {"id": "CliffWalking-v1"}}, ("environment.max_steps", "no cap")),
        ("acrobot", {"environment": {"id": "Drop7-v0", "max_steps": 9}}, ("environment.max_steps", "natively")),
        ("acrobot", {"evaluation.baselines": {"fair": "fair:d1"}}, ("plays Drop7, not Acrobot-v1",)),
        ("acrobot", {"gates": {"adjustedMeanScore": {"above": 1}}}, ("no metric `adjustedMeanScore`",)),
        ("acrobot", {"environment.wrappers": [{"name": "TimeLimit", "arguments": {"max_episode_steps": 31}}]},
         ("TimeLimit wrapper of 31", "environment.max_steps = 31")),
        ("acrobot", {"environment.deterministic": True}, ("environment.deterministic", "depend on the seed")),
        ("acrobot", {"environment.return_range": [0, -1]}, ("environment.return_range", "low < high")),
        ("acrobot", {"environment.return_range": [-9, 0]}, ("returned -30", "outside [-9, 0]")),
        ("acrobot", {"limits": {}}, ("limits.preflight_seconds, limits.wall_seconds, limits.memory_mib: missing",)),
        ("acrobot", {"kind": "value"}, ("for Drop7 alone",)),
        ("acrobot", {"training.steps": 10}, ("training.steps", "one iteration takes 80")),
        ("acrobot", {"environment": None}, ("environment: missing",)),
        ("acrobot", {"environment": None, "env.id": "Acrobot-v1"}, ("did you mean `environment`",)),
        ("pendulum", {"environment": None, "training": None}, ("'linear' needs an [environment] table",)),
    ],
)  # fmt: skip
def test_a_slip_is_refused_at_the_seal(lab, source, changes, phrases):
    assert lab("seal", draft(lab, source, changes)).refused("mine.toml", *phrases)
    assert not lab.ledger("lease")


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("unseeded", "a new copy played another episode"),
        ("ignores_seed", "ignores its seed"),
        ("overflow", "a return of -inf"),
        ("globals", "side by side"),
        ("tuples", "action space, Tuple(Discrete(2)), is not supported"),
        ("nan", "must be finite"),
        ("old", "expected 5, got 4"),
    ],
)
def test_a_faulty_environment_is_named(lab, monkeypatch, fault, cause):
    monkeypatch.setattr("drop7.environments.gym.probing._MAX_BATCHES", 4)
    lab.write("faulty.py", FAULTY)
    name = comparison(lab, {"id": "faulty:Line-v0", "arguments": {"fault": fault}}, changes=PINNED)
    assert lab("preflight" if fault == "unseeded" else "seal", name).refused("faulty:Line-v0", cause)


def test_chance_that_only_a_good_policy_meets_makes_the_run_invalid(lab):
    lab.write("faulty.py", FAULTY)
    name = comparison(lab, {"id": "faulty:Line-v0", "arguments": {"fault": "rare"}}, "py:faulty:right", PINNED)
    assert lab("run", name, "--rehearse").refused("doesn't repeat from its seed", "episodes of candidate")
    assert lab.result("mine.rehearsal-001")["status"] == "invalid"


def test_an_environments_module_must_be_pinned(lab):
    lab.write("faulty.py", FAULTY)
    assert lab("seal", comparison(lab, {"id": "faulty:Line-v0"})).refused("faulty.py", "not pinned")


def test_the_seal_covers_arguments_wrappers_the_cap_and_the_packages_version(lab, monkeypatch):
    environment = {"id": "CartPole-v1", "wrappers": ["gymnasium.wrappers.FlattenObservation"], "max_steps": 9}
    assert lab("seal", comparison(lab, environment)).code == 0
    assert read_json("mine.seal.json")["meaning"]["packages"] == {"gymnasium": metadata.version("gymnasium")}
    for key, value in {"arguments": {"sutton_barto_reward": True}, "wrappers": [], "max_steps": 8}.items():
        assert lab("run", comparison(lab, environment | {key: value})).refused("has changed", f"environment.{key}")
    comparison(lab, environment | {"wrappers": [{"name": "FlattenObservation"}]})
    with monkeypatch.context() as patch:
        patch.setattr(making, "installed_version", lambda name: "0.1")
        assert lab("run", "mine.toml").refused("packages have changed", '→ "0.1"')
    assert lab("run", "mine.toml").code == 0
    monkeypatch.setattr(making, "installed_version", lambda name: "0.1")
    assert lab("run", "mine.toml", "--replicate").code == 0
    assert lab.result("mine.replication-001")["replication"]["environmentDifferences"][0].startswith("gymnasium")


def test_leases_belong_to_their_environment(lab):
    assert lab("seal", comparison(lab, {"id": "CartPole-v1"})).code == 0
    assert lab("seal", comparison(lab, {"id": "MountainCar-v0"}, name="car")).code == 0
    assert lab("compare", "random", "--first-seed", HELD_OUT, "--games", 2).code == 0
    assert lab("seal", lab.comparison({})).code == 0
    assert lab("seal", comparison(lab, {"id": "CartPole-v0"}, name="older")).refused("overlaps", "`mine`")
    assert lab("compare", "random", "--env", "CartPole-v1", "--first-seed", HELD_OUT).refused("`mine`", "not open")
    assert [lab("run", name).code for name in ("mine.toml", "car.toml")] == [0, 0]
    listed = lab.json("lanes")
    assert not listed["overlaps"]
    assert [lane["environment"] for lane in listed["lanes"] if lane["first"] == HELD_OUT] == [
        "cartpole",
        "drop7",
        "mountaincar",
    ]
    assert {row["state"] for row in lab.json("list")["protocols"] if row["name"] in ("mine", "car")} == {"passed"}


def test_naming_drop7_means_the_default(lab):
    assert lab("seal", lab.comparison({})).code == 0
    edit(lab.path / "versus.toml", {"environment.id": "drop7.gym:Drop7-v0"})
    assert "Already sealed" in lab("seal", "versus.toml").out


def test_environment_that_opens_a_window_is_code():
    assert EnvironmentTable(id="CartPole-v1", arguments={"render_mode": "human"}).is_code
    assert not EnvironmentTable(id="CartPole-v1", arguments={"render_mode": "rgb_array"}).is_code
