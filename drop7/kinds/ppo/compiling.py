"""Compiling a PPO run's kernels: those that play take so long that another process does them."""

import numpy as np

from drop7.game.state import canonical_states, public_hashes, tokens
from drop7.kinds.manifold_gail.discriminator import fill_logits
from drop7.kinds.manifold_gail.inputs import describe_all
from drop7.kinds.ppo.inputs import observations
from drop7.kinds.ppo.player import fill_outputs
from drop7.kinds.ppo.rollout import compile_rollout
from drop7.search.fair import search

_NO_STATES = np.zeros((0, 6), np.int64)
_NO_ROWS = np.zeros((0, 0), np.float32)


def compile_play() -> None:
    search(_NO_STATES)
    compile_rollout()
    describe_all(observations(_NO_STATES), _NO_ROWS)
    fill_logits(_NO_ROWS, _NO_ROWS, _NO_ROWS.ravel())


def compile_the_rest() -> None:
    fill_outputs(_NO_ROWS.ravel(), 0.0, _NO_STATES, np.zeros((0, 0), np.int32), np.zeros((0, 7)), _NO_ROWS)
    public_hashes(canonical_states(_NO_STATES)[0])
    tokens(_NO_STATES)
