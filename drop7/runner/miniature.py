"""Training and playing in miniature on playground seeds, so that nothing fails only after a long training."""

import time
from contextlib import closing, nullcontext, suppress
from dataclasses import replace

from drop7.arena.rule import Rule
from drop7.arena.totals import Outcomes, totals_of
from drop7.environments.interface import AbandonedError
from drop7.policies.description import Policy
from drop7.protocol.base import Protocol
from drop7.protocol.gates import CANDIDATE
from drop7.simd.arrays import Array
from drop7.store.errors import blaming
from drop7.training.interface import Context, learner_for
from drop7.usercode.process import Overdue

_TRAINING_SEEDS = range(0x00100000, 0x00200000)
_PLAY_SEEDS = range(8)
_PLAY_STEPS = 2000
_PLAY_SECONDS = 2


def play_briefly(context: Context[Protocol], name: str, policy: Policy) -> None:
    """Play a few whole episodes as the held-out stage would, for at most `_PLAY_SECONDS`."""
    protocol = context.protocol.evaluated
    assert protocol
    environment = context.environment
    max_moves = min(protocol.evaluation.max_moves, _PLAY_STEPS)
    with closing(environment.load_player(policy)) as player, suppress(AbandonedError):
        player.choose(environment.probe_states())
        deadline = time.monotonic() + _PLAY_SECONDS

        def choose(states: Array, *_: object) -> Array:
            if time.monotonic() > deadline:
                raise AbandonedError
            return player.choose(states)

        rows = environment.play_out(_PLAY_SEEDS, max_moves, choose)
        if finished := [row for row in rows if row["moves"] < _PLAY_STEPS]:
            outcomes = Outcomes(totals_of(environment, finished))
            Rule(return_range=context.terms.return_range).check_returns(name, outcomes)


def train_and_play(context: Context[Protocol]) -> None:
    """Drop7's built-in learners are left out, since no user's code or environment can break them."""
    protocol = context.protocol
    if protocol.on_gymnasium:
        play_briefly(context, "random", Policy("random"))
    arms = protocol.study.arm_protocols if protocol.study else dict.fromkeys([CANDIDATE], protocol.trained)
    for name, method in arms.items():
        if method and (method.policy_kind.is_code or protocol.on_gymnasium):
            tried = method.at(method.points()[0]) if method.has_start else method
            with (
                blaming(f"arms.{name}") if protocol.study else nullcontext(),
                closing(learner_for(method)(replace(context, protocol=tried))) as learner,
                suppress(Overdue) if method.has_start else nullcontext(),  # a learner's one step may be long
            ):
                play_briefly(context, name, learner.dry_run(_TRAINING_SEEDS, replicated=protocol.study is not None))
