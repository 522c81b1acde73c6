import numpy as np
import pytest

from drop7.game.seeded import Games
from drop7.search.fair import search

SABOTAGE = {
    "oldCoverageHistoryPreserved": (
        "drop7.kinds.manifold_gail.artifacts.stopped_history",
        lambda artifact: {"status": "stopped", "passed": True},
    ),
    "newAdmissionWiring": ("drop7.runner.self_test.judge", lambda *_: [type("Verdict", (), {"passed": True})]),
    "scheduleFrozen": ("drop7.training.course.iteration_seeds", lambda lane, *_: lane.seeds),
    "rewardFrozen": ("drop7.kinds.manifold_gail.shaping.shaping_rewards", lambda *_: 0),
    "bitExactInheritance": ("drop7.kinds.ppo.update._CHECKPOINT_ORDER", np.arange(58_312)),
    "freshAdam": ("torch.zeros_like", lambda tensor: tensor * 0 + 1),
    "publicOnly": ("drop7.environments.drop7.environment.Games", lambda seeds: leaking(Games(seeds))),
    "reflectionExact": (
        "drop7.kinds.manifold_gail.checks.canonical_states",
        lambda states: (states * [[1], [0]] | 1, None),
    ),
    "metadataBlind": ("drop7.policies.valuing.best_columns", lambda values: np.arange(len(values)) % 7),
    "checkpointGoldenWiring": ("drop7.store.manifest.HashedFolder.checked", lambda self, name: self.path / name),
    "stageASeal": ("drop7.runner.attempt.check_may_open", lambda *_: None),
    "seedGuards": ("drop7.store.lanes.PROTECTED_TOP_BYTES", ()),
    "gameSignature": ("drop7.policies.builtin.search", lambda states, depth, samples: search(states, depth, 1)),
}


def leaking(games):
    games.states[:, 3] ^= games.seeds % 2 << 48
    return games


def test_every_check_has_a_sabotage(lab):
    outcome = lab("self-test")
    (line,) = outcome.lines.values()
    assert outcome.code == 0
    assert {key for key, value in line.items() if value is True} == {"passed", *SABOTAGE}


@pytest.mark.parametrize("check", SABOTAGE)
def test_each_check_can_fail(lab, monkeypatch, check):
    monkeypatch.setattr(*SABOTAGE[check])
    outcome = lab("self-test", lab.draft())
    (line,) = outcome.lines.values()
    assert (outcome.code, line["passed"], line[check]) == (1, False, False)
