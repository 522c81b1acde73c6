"""Ordinary mistakes that must not end in a pass."""

import pytest

import drop7
from tests.gymnasium_lab import FAULTY, HELD_OUT, comparison, draft
from tests.lab import EASY, edit

SOURCE = {"inputs.source": {"path": "mine.py"}}
BEATS_RANDOM = {"lowerBound": {"versus": "random", "above": 0}}
RISK = """
    import gymnasium

    class Risk(gymnasium.Env):
        observation_space = gymnasium.spaces.Discrete(1)
        action_space = gymnasium.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            super().reset(seed=seed)
            return 0, {}

        def step(self, action):
            crashes = self.np_random.random() < 0.02
            return 0, (0.0 if crashes else 101.0) if action else 100.0, True, False, {}

    gymnasium.register("Risk-v0", Risk, max_episode_steps=1)
    bold, safe = lambda observation: 1, lambda observation: 0
"""


def test_rare_failure_needs_a_range_and_then_fails(lab):
    lab.write("mine.py", RISK)
    changes = SOURCE | {
        "evaluation": {"games": 64, "baselines": {"safe": "py:mine:safe"}, "sequential": {"min_effect": "2%"}},
        "gates": {"sequentialLowerBound": {"versus": "safe", "above": 0}},
    }
    name = comparison(lab, {"id": "mine:Risk-v0"}, "py:mine:bold", changes)
    assert lab("seal", name).refused("environment.return_range: missing", "return_range = [0, 101]")
    edit(lab.path / name, {"environment.return_range": [0, 101]})
    outcome = lab("run", name, "--rehearse")
    assert (outcome.code, "the declared range of returns, [0, 101]" in outcome.err) == (2, True)


def test_compare_states_an_assumed_range_and_checks_a_given_one(lab):
    lab.write("mine.py", RISK)
    command = ("compare", "py:mine:bold", "py:mine:safe", "--env", "mine:Risk-v0", "--games", 8)
    printed = lab(*command).out
    assert "assume that every return lies in [0, 101]" in printed
    assert "is not measurable" in printed
    assert lab("compare", "random", "--env", "CartPole-v1", "--return-range", 0, 9).refused("outside [0, 9]")
    assert lab("compare", "random", "--return-range", 0, 9).refused("--env")


def test_deterministic_tasks_repeats_count_as_one_episode(lab, monkeypatch):
    monkeypatch.setattr("drop7.environments.gym.probing._MAX_BATCHES", 4)
    cliff = {"id": "CliffWalking-v1", "max_steps": 2, "deterministic": True}
    assert lab("seal", comparison(lab, cliff, changes={"gates": BEATS_RANDOM})).refused("count as one")
    (pair,) = drop7.compare(lambda cell: 0, lambda cell: 1, env="CliffWalking-v1", games=100, max_moves=2).pairs
    assert (pair.verdict, pair.statistics["scoreWins"], pair.statistics["meanScoreDelta"]) == ("not measurable", 1, 198)
    assert "The task is deterministic" in lab("run", comparison(lab, cliff), "--rehearse").err


@pytest.mark.parametrize(
    ("gate", "error"),
    [
        ({"metric": "upperBound", "at_least": 0}, "gets easier"),
        ({"metric": "bootstrapUpperBound", "above": 0, "claim": "not worse"}, "gets easier"),
        ({"metric": "lowerBound", "at_most": 0}, "gets easier"),
        ({"metric": "lowerBound", "above": -5}, 'add claim = "not worse"'),
        ({"metric": "lowerBound", "at_least": 0}, "write above = 0"),
        ({"metric": "meanReturnDelta", "above": -5, "claim": "not worse"}, "needs a lower bound"),
    ],
)
def test_gate_that_equal_policies_pass_is_refused(lab, gate, error):
    gates = {"gates": {"claim": gate | {"versus": "random"}}}
    assert lab("seal", comparison(lab, {"id": "CartPole-v1"}, changes=gates)).refused("gates.claim", error)


@pytest.mark.parametrize(
    ("gate", "sentence"),
    [
        ({"metric": "lowerBound", "above": -9, "claim": "Not worse"}, "not worse than random by more than 9, not that"),
        ({"metric": "meanReturnDelta", "at_least": 0}, "It is not shown to be better than random"),
    ],
)
def test_weaker_claim_never_reads_as_better(lab, gate, sentence):
    gates = {"gates": {"claim": gate | {"versus": "random"}}}
    assert lab("seal", comparison(lab, {"id": "CartPole-v1", "max_steps": 9}, changes=gates)).code == 0
    assert sentence in lab("run", "mine.toml").err
    assert sentence in lab("verify", lab.runs / "mine").out
    assert sentence in (lab.runs / "mine/report.html").read_text()


def test_earlier_attempts_at_a_claim_are_listed_everywhere(lab, tmp_path_factory):
    def seal(name, index, threshold, environment="CartPole-v1"):
        changes = {"lanes.held_out": HELD_OUT + 8 * index, "gates": {"meanReturn": {"above": threshold}}}
        changes["hypothesis"] = f"Wording number {index}."
        return lab("seal", comparison(lab, {"id": environment, "max_steps": 5}, changes=changes, name=name)).out

    seal("first", 0, 9)
    assert lab("run", "first.toml").code == 2
    seal("second", 1, 8)
    assert "earlier attempt" not in seal("unrelated", 2, 0, "Acrobot-v1")
    first, second = "first (failed: meanReturn was 5, not > 9)", "second (failed: meanReturn was 5, not > 8)"
    assert f"earlier attempt: {first}\n  earlier attempt: second (sealed)\n" in seal("third", 3, 0)
    assert lab("run", "second.toml").code == 2
    terminal = lab("run", "third.toml").err
    assert [attempt["name"] for attempt in lab.result("third")["earlierAttempts"]] == ["first", "second"]
    moved = (lab.runs / "third").rename(tmp_path_factory.mktemp("elsewhere") / "third")
    page = (moved / "report.html").read_text().replace("&gt;", ">")
    for text in (terminal, lab("verify", moved).out, page):
        assert first in text
        assert second in text


@pytest.mark.parametrize("on_gymnasium", [True, False])
def test_policy_that_rarely_explores_makes_the_run_invalid(lab, on_gymnasium):
    action = "0" if on_gymnasium else "state.legal_columns[0]"
    explored = "1" if on_gymnasium else "state.legal_columns[-1]"
    lab.write(
        "mine.py", f"calls = iter(range(10**9))\nact = lambda state: {explored} if next(calls) == 150 else {action}"
    )
    if on_gymnasium:
        name = comparison(lab, {"id": "MountainCar-v0"}, "py:mine:act", SOURCE)
    else:
        name = lab.comparison({"candidate.policy": "py:mine:act", "evaluation.games": 12, **SOURCE, **EASY})
    assert lab("run", name, "--rehearse").refused("the run is invalid", "it must depend on the")


def test_state_that_survives_reset_never_reaches_another_episode(lab):
    lab.write("faulty.py", FAULTY)
    environment = {"id": "faulty:Line-v0", "arguments": {"fault": "memory"}}
    changes = {"inputs.source": {"path": "faulty.py"}, "evaluation.games": 40}
    assert lab("run", draft(lab, "acrobot", changes | {"environment": environment}), "--rehearse").code == 0
    result = lab.result("mine.rehearsal-001")
    assert result["heldOut"]["summaries"]["candidate"]["maximumScore"] < 2 * 20  # a reused copy pays 2 to 3 a step
    assert result["trials"][0]["curve"][-1]["meanScore"] < 2 * 20
    assert lab("verify", lab.runs / "mine.rehearsal-001", "--run-code").code == 0


def test_policy_cannot_tune_itself_on_the_held_out_seeds(lab):
    lab.write(
        "mine.py", f"import gymnasium\ngymnasium.make('CartPole-v1').reset(seed={HELD_OUT + 1})\nact = lambda _: 0"
    )
    name = comparison(lab, {"id": "CartPole-v1"}, "py:mine:act", SOURCE)
    assert lab("run", name, "--rehearse").refused("seed 0x12000001, which is in the held_out lane")
