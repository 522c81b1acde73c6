import pytest

from drop7.arena.rule import Rule
from tests.runner.test_verify import forge

SEQUENTIAL = {
    "candidate.policy": "fair:d1,samples=7",
    "evaluation": {
        "games": 512,
        "max_moves": 200,
        "baselines": {"random": "random"},
        "sequential": {"min_effect": "2%"},
    },
    "gates": {"sequentialLowerBound": {"versus": "random", "above": 0}},
}


def test_a_sealed_rule_stops_early_and_verify_checks_where(lab):
    name = lab.comparison(SEQUENTIAL)
    assert lab("seal", name).code == 0
    outcome = lab("run", name)
    result = lab.result("versus")
    assert (outcome.code, result["heldOut"]["games"], "480 seeds stay spent" in outcome.err) == (0, 32, True)
    assert result["protocol"]["judge"] == result["heldOut"]["luck"]["judge"]
    assert result["policies"]["candidate"]["settings"] == {"depth": 1, "samples": 7}
    run = lab.runs / "versus"
    assert "stop: after 32 games of at most 512" in lab("verify", run).out
    forge(run, "result.json", lambda stored: stored["heldOut"]["summaries"]["random"].update(adjustedMeanScore=1.0))
    assert lab("verify", run).refused("adjustedMeanScore")


def test_a_bound_that_ignores_the_stop_is_refused(lab):
    gates = {"gates": {"lowerBound": {"versus": "random", "above": 0}}}
    assert lab("seal", lab.comparison(SEQUENTIAL | gates)).refused("doesn't allow for an early stop")


def test_a_comparison_stops_once_it_can_say(lab):
    found = lab.json("compare", "fair:d1", "random", "--sequential", "--min-effect", "2%")
    assert (found["gameCount"], found["pairs"][0]["verdict"]) == (32, "better")
    assert lab("compare", "fair:d1", "random", "--sequential", "--min-effect", 2).refused("such as 2%")
    assert lab("compare", "fair:d1,sample=2").refused("it has depth=1, samples=5")


@pytest.mark.parametrize(("games", "problem"), [(16, "doesn't stop them there"), (64, "stops them at 32")])
def test_a_run_that_stopped_elsewhere_does_not_verify(lab, games, problem):
    name = lab.comparison(SEQUENTIAL)
    assert lab("seal", name).code == 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Rule, "looks", lambda self, cap: [games])
        assert lab("run", name).code == 0
    assert lab("verify", lab.runs / "versus").refused(problem)
