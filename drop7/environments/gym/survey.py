"""Whether an episode follows from its seed and its actions alone, tried with random ones on playground seeds."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from drop7.environments.gym.episodes import play_episodes
from drop7.environments.gym.players import UniformPlayer
from drop7.environments.gym.pool import Pool, Stepped, Traits
from drop7.environments.gym.spaces import flattened, outlines
from drop7.protocol.environment import EnvironmentTable
from drop7.protocol.terms import SealTerms
from drop7.simd.arrays import Array, Integers, Singles
from drop7.store.errors import MALFORMED, Drop7Error
from drop7.store.files import canonical_json, digest
from drop7.usercode.code import UserCode

# Runs store the signature of these episodes, so they never change.
_SEEDS = range(8)
_STEPS = 300
_EARLY_STEPS = 8
_NORMALISING_WRAPPERS = ("NormalizeObservation", "NormalizeReward")


class _Trace(NamedTuple):
    signature: str
    """Of every observation, and of the episode's row."""
    early: float
    """The size of its first observations, before rounding errors can have grown."""
    early_rewards: float
    """A weighted sum of its first rewards."""


def _checked(table: EnvironmentTable, traits: Traits, states: Array) -> Singles:
    with suppress(*MALFORMED):
        if np.isfinite(observations := flattened(traits.observations, states["observation"].tolist())).all():
            return observations
    seen = states["observation"][0]
    raise Drop7Error(
        f"{table.id}: its observations, such as {seen!r:.120}, are not finite values of {traits.observations}"
    )


@dataclass(frozen=True)
class _SurveyConfig:
    table: EnvironmentTable
    code: UserCode | None
    terms: SealTerms
    reuse: bool = True

    def create_pool(self) -> Pool:
        return Pool(self.table, self.code, require_finite=False)


def _traces(config: _SurveyConfig, pool: Pool, seeds: Sequence[int]) -> list[_Trace]:
    traits = pool.traits()
    player = UniformPlayer(traits, config.terms)
    hashes = [hashlib.sha256() for _ in seeds]
    early = np.zeros(len(seeds))
    early_rewards = np.zeros(len(seeds))

    def choose(states: Array, games: Integers, step: int) -> Array:
        for game, observation in zip(games, _checked(config.table, traits, states), strict=True):
            hashes[game].update(observation.astype("<f4").tobytes())
            early[game] += (step < _EARLY_STEPS) * np.abs(observation).sum(dtype=np.float64)
        return player.choose(states)

    def add_rewards(slots: Sequence[int], step: int, stepped: Stepped) -> None:
        if step < _EARLY_STEPS:
            early_rewards[slots] += np.array(stepped.rewards) / (step + 1) / _EARLY_STEPS

    rows = play_episodes(pool, traits, seeds, _STEPS, choose, config.reuse, on_step=add_rewards)
    for hashed, row in zip(hashes, rows, strict=True):
        hashed.update(canonical_json(row))
    return list(map(_Trace, (hashed.hexdigest() for hashed in hashes), early.tolist(), early_rewards.tolist()))


def _fault(config: _SurveyConfig) -> tuple[str | None, list[_Trace]]:
    pool = config.create_pool()
    alone = [_traces(config, pool, [seed])[0] for seed in _SEEDS]
    other = config.create_pool()
    if _traces(config, other, _SEEDS[:1]) != alone[:1]:
        return "a new copy played another episode; draw all its randomness from `self.np_random`", alone
    if [_traces(config, other, [seed])[0] for seed in _SEEDS[::-1]] != alone[::-1]:
        return "an episode depended on those before it, or on chance; let `reset` forget all that came before", alone
    if _traces(config, pool, _SEEDS) != alone:
        return "copies that ran side by side changed each other's episodes; keep no state in globals", alone
    return None, alone


def _find_stateful_wrapper(config: _SurveyConfig) -> str | None:
    """Return the outermost wrapper without which it repeats, or else one that is known to remember episodes."""
    wrappers = config.table.wrappers
    for count in reversed(range(len(wrappers))):
        with suppress(Drop7Error):  # without its wrappers, its spaces may be unsupported
            table = config.table.model_copy(update={"wrappers": wrappers[:count]})
            if _fault(replace(config, table=table))[0] is None:
                return wrappers[count].name
    return next((wrapper.name for wrapper in wrappers if wrapper.name in _NORMALISING_WRAPPERS), None)


def survey(table: EnvironmentTable, code: UserCode | None, terms: SealTerms, traits: Traits) -> dict[str, Any]:
    """An environment may keep state across `reset`, since each evaluation episode has a new one.

    A wrapper may not: its statistics would be other in evaluation than in training.
    """
    config = _SurveyConfig(table, code, terms)
    fault, traces = _fault(config)
    stateful_wrapper = fault and _find_stateful_wrapper(config)
    keeps_state = bool(fault and not stateful_wrapper and terms.is_strict)
    if keeps_state:
        fault, traces = _fault(replace(config, reuse=False))
    if fault:
        cause = f" The cause is the wrapper {stateful_wrapper}." if stateful_wrapper else ""
        raise Drop7Error(f"{table.id} doesn't repeat from its seed: {fault}.{cause}")
    return outlines(traits.observations, traits.actions) | {
        "maxSteps": traits.max_steps,
        "signature": digest([trace.signature for trace in traces]),
        "earlyChecksum": sum(trace.early for trace in traces),
        "earlyRewardChecksum": sum(trace.early_rewards / len(traces) for trace in traces),
        "keepsState": keeps_state,
    }
