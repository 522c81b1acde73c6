"""Whole episodes, side by side. Each begins with `reset(seed=s)`."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from drop7.environments.gym.players import STATE
from drop7.environments.gym.pool import Pool, Stepped, Traits
from drop7.environments.gym.spaces import Actions
from drop7.environments.interface import Choose, Row
from drop7.simd.arrays import Array
from drop7.store.errors import Drop7Error


def states_of(observations: Sequence[Any], masks: Sequence[Any], draws: Sequence[int]) -> Array:
    return np.fromiter(zip(observations, masks, draws, strict=True), STATE, len(draws))


def play_episodes(
    pool: Pool,
    traits: Traits,
    seeds: Sequence[int],
    max_steps: int,
    choose: Choose,
    reuse: bool,
    first: int = 0,
    on_step: Callable[[Sequence[int], int, Stepped], None] | None = None,
) -> list[Row]:
    """`choose` is told that they are the games from `first` on. `on_step` gets the live slots and the step's number.

    Without `reuse`, each episode has a new environment, so that no state can survive from an earlier one.
    """
    space = Actions(traits.actions)
    rows: list[Row] = [{"seed": int(seed), "score": 0.0, "moves": 0, "capped": True, "actions": []} for seed in seeds]
    live = list(range(len(rows)))
    observations = pool.reset(live, [row["seed"] for row in rows], reuse)
    for step in range(max_steps):
        masks = pool.masks(live) if traits.has_masks else [None] * len(live)
        states = states_of(observations, masks, [rows[slot]["seed"] << 32 | step for slot in live])
        actions = space.checked(choose(states, first + np.array(live), step))
        stepped = pool.step(live, space.for_stepping(actions))
        if on_step:
            on_step(live, step, stepped)
        for slot, action, reward, terminated in zip(
            live, actions.tolist(), stepped.rewards, stepped.terminated, strict=True
        ):
            rows[slot]["actions"].append(action)
            rows[slot]["score"] += reward
            rows[slot]["moves"] += 1
            rows[slot]["capped"] = not terminated
        going_on = [at for at in range(len(live)) if not (stepped.terminated[at] or stepped.truncated[at])]
        observations = [stepped.observations[at] for at in going_on]
        if not (live := [live[at] for at in going_on]):
            break
    for row in rows:
        if not math.isfinite(row["score"]):
            raise Drop7Error(f"{pool.id}: an episode's rewards sum to a return of {row['score']}; scale them down")
    return rows
