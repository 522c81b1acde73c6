"""What manifold GAIL adds to the self-test and to `verify`."""

import itertools
import math
from functools import cached_property

import numpy as np

from drop7.environments.drop7.positions import FIXTURE
from drop7.game.state import canonical_states, pack
from drop7.kinds.manifold_gail import artifacts, shaping
from drop7.kinds.manifold_gail.discriminator import DISCRIMINATOR_CHECKPOINT, DISCRIMINATOR_PARAMETERS, manifold_logits
from drop7.kinds.manifold_gail.settings import DISCRIMINATOR, STAGE_A, ManifoldProtocol
from drop7.kinds.manifold_gail.stage_a_file import read_stage_a, read_stage_a_games, stage_a_games
from drop7.kinds.ppo.player import ResidualPlayer
from drop7.protocol.result import GAMES
from drop7.runner.self_test import Check, SelfTest
from drop7.runner.verify.stored_run import StoredRun
from drop7.simd.arrays import Singles
from drop7.training.rewards import game_rewards

_STAGE_A_FIGURES = ("stageA", "training", "seedAudit", "passed")


class ManifoldSelfTest(SelfTest[ManifoldProtocol]):
    order = (
        "oldCoverageHistoryPreserved", "newAdmissionWiring", "scheduleFrozen", "rewardFrozen", "bitExactInheritance",
        "freshAdam", "publicOnly", "reflectionExact",
    )  # fmt: skip

    @cached_property
    def discriminator(self) -> Singles:
        return np.random.default_rng(0).normal(0, 0.1, DISCRIMINATOR_PARAMETERS).astype(np.float32)

    def preflight_files(self) -> dict[str, bytes]:
        return {DISCRIMINATOR: DISCRIMINATOR_CHECKPOINT.encode(self.discriminator, 1)}

    def checks(self) -> dict[str, Check]:
        history = (
            {"oldCoverageHistoryPreserved": self.history_preserved} if "stopped_artifact" in self.job.inputs else {}
        )
        return {
            **super().checks(),
            **history,
            "rewardFrozen": self.reward_frozen,
            "bitExactInheritance": self.bit_exact_inheritance,
            "freshAdam": self.fresh_adam,
            "reflectionExact": self.reflection_exact,
        }

    def figures(self) -> dict[str, int]:
        policy = ResidualPlayer(self.policy).parameters
        return {"discriminatorParameters": len(self.discriminator), "policyParameters": len(policy)}

    def history_preserved(self) -> bool:
        history = artifacts.stopped_history(self.job.inputs["stopped_artifact"])
        stopped = history["status"] == "stopped" and not history["passed"]
        return stopped and history["observedCoverage"] < history["coverageGate"]

    def reward_frozen(self) -> bool:
        """The reward of a surviving move and of a fatal one follow from the protocol's weights alone."""
        reward = self.protocol.reward
        weights = self.protocol.shaping
        over = np.array([False, True])
        earned = game_rewards(np.full(2, reward.points_per_unit), np.full(2, 3), np.full(2, 2), over, reward)
        earned += shaping.shaping_rewards(np.ones(2), np.zeros(2), over, self.protocol.ppo.gamma, weights)
        even_odds = -math.log(2 * max(0.5, weights.complement_floor))
        gail = weights.gail_weight * min(max(even_odds, weights.gail_minimum), weights.gail_maximum)
        both = 1 + 3 * reward.clear + 2 * reward.reveal - weights.potential_weight * min(1, weights.potential_limit)
        return np.allclose(earned, [both + reward.survival + gail, both + reward.death])

    def bit_exact_inheritance(self) -> bool:
        return self.policy.weights == self.job.inputs["inherited"].data

    def fresh_adam(self) -> bool:
        assert self.learner
        state = self.learner.state()
        return not any(state[name].any() for name in ("steps", "mean", "square"))

    def reflection_exact(self) -> bool:
        states = pack([FIXTURE, FIXTURE.mirror()])
        direct, reflected = ResidualPlayer(self.policy).choose(states)
        logits = manifold_logits(self.discriminator, canonical_states(states)[0])
        return reflected == 6 - direct and logits[0] == logits[1] != 0


def check_stage_a(run: StoredRun) -> None:
    if STAGE_A not in run.result.files:
        return
    path = run.folder.checked(STAGE_A)
    stored = read_stage_a(path)
    run.same(STAGE_A, {key: stored[key] for key in _STAGE_A_FIGURES}, artifacts.stage_a_artifact(run.view, False))
    games = stage_a_games({name: run.games.rows(name) for name in run.games.names})
    for index, (listed, played) in enumerate(itertools.zip_longest(read_stage_a_games(path), games)):
        run.require(listed == played, STAGE_A, f"stageA.games[{index}] is not that game of {GAMES}")
