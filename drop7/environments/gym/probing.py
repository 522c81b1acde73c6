"""What random play on playground seeds shows of an environment: whether its seed matters, and its rewards."""

from collections.abc import Sequence

import numpy as np

from drop7.environments.gym.episodes import play_episodes
from drop7.environments.gym.players import UniformPlayer
from drop7.environments.gym.pool import Pool, Stepped, Traits
from drop7.environments.gym.spaces import flattened
from drop7.environments.interface import AbandonedError
from drop7.simd.arrays import Array, Integers

_BATCH_SIZE = 16
_MAX_BATCHES = 256
_MAX_STEPS = 2**15
"""In all batches together. These limits are reached only if the seed changes nothing."""
_MAX_EPISODE_STEPS = 1000


def detect_seed_dependence(pool: Pool, traits: Traits, player: UniformPlayer) -> bool:
    """Return whether the same actions ever give other observations, rewards or endings under another seed.

    Each batch plays one sequence of random actions on different seeds.
    Its copies have identical histories until they differ, so later batches can reuse them.
    """
    step_count = 0

    def require_identical(outputs: Array) -> None:
        if (outputs != outputs[0]).any():
            raise AbandonedError

    def choose_one_action(states: Array, games: Integers, step: int) -> Array:
        require_identical(flattened(traits.observations, states["observation"].tolist()))
        return player.choose(states[:1]).repeat(len(states), axis=0)

    def compare_outputs(slots: Sequence[int], step: int, stepped: Stepped) -> None:
        require_identical(np.column_stack([stepped.rewards, stepped.terminated, stepped.truncated]))

    for first_seed in range(0, _MAX_BATCHES * _BATCH_SIZE, _BATCH_SIZE):
        seeds = range(first_seed, first_seed + _BATCH_SIZE)
        try:
            rows = play_episodes(
                pool,
                traits,
                seeds,
                _MAX_EPISODE_STEPS,
                choose_one_action,
                reuse=first_seed > 0,
                on_step=compare_outputs,
            )
        except AbandonedError:
            return True
        if (step_count := step_count + sum(row["moves"] for row in rows)) >= _MAX_STEPS:
            break
    return False


def sample_rewards(pool: Pool, traits: Traits, player: UniformPlayer) -> Array:
    """Return every reward of one batch of random episodes."""
    rewards: list[float] = []
    play_episodes(
        pool,
        traits,
        range(_BATCH_SIZE),
        _MAX_EPISODE_STEPS,
        lambda states, *_: player.choose(states),
        reuse=False,
        on_step=lambda slots, step, stepped: rewards.extend(stepped.rewards),
    )
    return np.array(rewards)
