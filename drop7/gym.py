"""Drop7 for Gymnasium: `gymnasium.make("drop7.gym:Drop7-v0")`, or `make_vec` for the native vector environment."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any, Self

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from drop7.environments.drop7.endless import observe_all, restart_some, step_all
from drop7.environments.drop7.next_seeds import NextSeeds
from drop7.environments.drop7.starts import given_starts
from drop7.game.observations import OBSERVATION_SIZE, Observation, observation
from drop7.game.seeded import MOVES, OVER, SCORE, Games
from drop7.game.state import State, pack, unpack
from drop7.game.text import draw
from drop7.simd.arrays import Flags
from drop7.store import allowance
from drop7.store.guard import check_seeds
from drop7.store.lanes import PLAYGROUND_END, Lane

__all__ = ["Drop7Env", "Drop7VectorEnv", "observation"]

Info = dict[str, Any]

_METADATA = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}
_COLOURS = np.array(
    [(24, 26, 32), (64, 176, 80), (232, 200, 48), (240, 140, 40), (220, 56, 56),
     (176, 72, 184), (56, 184, 216), (56, 88, 208), (150, 150, 150), (90, 90, 90)], np.uint8,
)  # fmt: skip
_DISC = np.hypot(*np.mgrid[-15.5:16, -15.5:16]) < 14


def _rendered(state: State, mode: str) -> Any:
    if mode == "ansi":
        return draw(state)
    cells = np.array([0, 0, 0, state.next_disc, 0, 0, 0, *observation(state)[:49]]).reshape(8, 7)
    return _COLOURS[np.kron(cells, _DISC)]


def _masked(info: Info, mask: Flags) -> Info:
    """As a vector environment gives it when only some of its environments have something to say."""
    shown = {key: (values.T * mask).T for key, values in info.items() if not key.startswith("_")}
    return shown | {f"_{key}": mask.copy() for key in shown}


class Drop7VectorEnv(VectorEnv[Any, Any, Any]):
    """It plays the games that `SyncVectorEnv` would with `Drop7Env`s: `reset(seed=s)` plays s + i in environment i."""

    metadata = {**_METADATA, "autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
    ) -> None:
        if num_envs < 1 or render_mode not in (None, *_METADATA["render_modes"]):  # type: ignore[misc]
            raise ValueError("num_envs must be at least 1, and render_mode None, 'ansi' or 'rgb_array'")
        self.num_envs = num_envs
        self.render_mode = render_mode
        self._max_moves = max_episode_steps or 2**62
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.metadata = {**self.metadata, "autoreset_mode": self.autoreset_mode}
        self.single_observation_space = gymnasium.spaces.MultiDiscrete([10] * 49 + [8, 6], dtype=np.int16)
        self.single_action_space = gymnasium.spaces.Discrete(7)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._games: Games | None = None
        self._next_seeds = NextSeeds(num_envs)
        self._ended = np.zeros(num_envs, np.bool_)
        self._copy_count = 0

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Return a copy of the positions that deals its own discs and reveals, so that no search can see the future."""
        self._copy_count += 1
        copy = memo[id(self)] = object.__new__(type(self))
        vars(copy).update(deepcopy(vars(self), memo))
        if games := copy._games:
            rng = np.random.default_rng([self._copy_count, *games.seeds])
            games.seeds[:] = rng.integers(PLAYGROUND_END, size=self.num_envs)
        return copy

    @property
    def _playing(self) -> Games:
        if self._games is None:
            raise gymnasium.error.ResetNeeded("call reset first")
        return self._games

    def _reset_mask(self, options: Info | None) -> Flags:
        mask = np.asarray((options or {}).get("reset_mask", np.ones(self.num_envs, np.bool_)))
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_ or not mask.any():
            raise ValueError(f"reset_mask needs a bool for each of the {self.num_envs} environments, and one True")
        if self._games is None and not mask.all():
            raise gymnasium.error.ResetNeeded("reset every environment first")
        return mask

    def _given_seeds(self, seed: Any, mask: Flags) -> dict[int, int]:
        """By environment, for those that are reset and have one."""
        if seed is None:
            return {}
        seeds = range(seed, seed + self.num_envs) if isinstance(seed, int | np.integer) else list(seed)
        if len(seeds) != self.num_envs:
            raise ValueError(f"{len(seeds)} seeds for {self.num_envs} environments")
        return {game: int(given) for game, given in enumerate(seeds) if given is not None and mask[game]}

    def _restart(self, mask: Flags, given: dict[int, int]) -> None:
        games = self._playing
        seeded = np.array(list(given), np.int64)
        unseeded = mask.copy()
        unseeded[seeded] = False
        games.seeds[seeded] = list(given.values())
        self._next_seeds.seed(seeded, list(given.values()))
        self._next_seeds.advance(games.seeds, unseeded, self.np_random)
        restart_some(games.states, games.seeds, games.totals, np.flatnonzero(mask))
        self._ended = self._ended & ~mask

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: Info | None = None
    ) -> tuple[Observation, Info]:
        mask = self._reset_mask(options)
        given = self._given_seeds(seed, mask)
        starts = given_starts(options, mask)
        check_seeds([Lane("", first, 1) for first in given.values()])
        super().reset(seed=next(iter(given.values()), None))
        self._games = self._games or Games(np.zeros(self.num_envs, np.int64))
        self._restart(mask, given)
        if starts:
            self._games.states[list(starts)] = pack(list(starts.values()))
        seen, info = self._observe(np.zeros(self.num_envs, np.bool_))
        return seen, info if mask.all() else _masked(info, mask)

    def _observe(self, illegal: Flags) -> tuple[Observation, Info]:
        seen = np.empty((self.num_envs, OBSERVATION_SIZE), np.int8)
        masks = np.empty((self.num_envs, 7), np.int8)
        observe_all(self._playing.states, seen, masks)
        info = {"action_mask": masks, "score": self._playing.totals[:, SCORE].copy(), "illegal": illegal}
        return seen.astype(np.int16), info | {f"_{key}": np.ones(self.num_envs, np.bool_) for key in info}

    def _restart_in_the_same_step(self, last_seen: Observation, last_info: Info) -> tuple[Observation, Info]:
        ended = self._ended
        final = np.full(self.num_envs, None, object)
        for game in np.flatnonzero(ended):
            final[game] = last_seen[game]
        self._restart(ended, {})
        seen, info = self._observe(last_info["illegal"] & ~ended)
        endings = {"final_obs": final, "final_info": _masked(last_info, ended)}
        return seen, info | endings | {f"_{key}": ended.copy() for key in endings}

    def step(self, actions: Any) -> tuple[Observation, Any, Any, Any, Info]:
        games = self._playing
        columns = np.asarray(actions)
        is_whole = columns.shape == (self.num_envs,) and columns.dtype.kind in "iu"
        if not is_whole or columns.min() < 0 or columns.max() > 6:
            raise ValueError(f"each of the {self.num_envs} environments needs one column from 0 to 6, not {actions!r}")
        if self.autoreset_mode == AutoresetMode.DISABLED and self._ended.any():
            raise gymnasium.error.ResetNeeded(f"the game in environment {self._ended.argmax()} is over; reset it")
        self._next_seeds.advance(games.seeds, self._ended, self.np_random)
        points = np.zeros(self.num_envs)
        illegal = np.zeros(self.num_envs, np.bool_)
        step_all(games.states, games.seeds, games.totals, self._max_moves, columns.astype(np.int64), points, illegal)
        over = games.totals[:, OVER] == 1
        capped = games.totals[:, MOVES] >= self._max_moves
        self._ended = over | capped
        seen, info = self._observe(illegal)
        if self.autoreset_mode == AutoresetMode.SAME_STEP and self._ended.any():
            seen, info = self._restart_in_the_same_step(seen, info)
        return seen, points, over, capped & ~over, info

    def action_masks(self) -> NDArray[np.int8]:
        return self._observe(np.zeros(self.num_envs, np.bool_))[1]["action_mask"]

    def render(self) -> tuple[Any, ...] | None:
        mode = self.render_mode
        return tuple(_rendered(state, mode) for state in unpack(self._playing.states)) if mode else None


class Drop7Env(gymnasium.Env[Observation, int]):
    """One game. The reward is the move's points."""

    metadata = _METADATA

    def __init__(self, render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        self._vector = Drop7VectorEnv(1, None, render_mode)
        self._over = False
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space

    @staticmethod
    def _info(infos: Info) -> Info:
        return {
            "action_mask": infos["action_mask"][0],
            "score": int(infos["score"][0]),
            "illegal": bool(infos["illegal"][0]),
        }

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Observation, Info]:
        super().reset(seed=seed)
        allowed = allowance.current()
        if seed is None and not (allowed and allowed.draws):
            seed = int(self.np_random.integers(PLAYGROUND_END))
        seen, infos = self._vector.reset(seed=seed, options=options)
        self._over = False
        return seen[0], self._info(infos)

    def step(self, action: int) -> tuple[Observation, float, bool, bool, Info]:
        if self._over:
            raise gymnasium.error.ResetNeeded("the game is over; call reset")
        seen, points, over, _, infos = self._vector.step([action])
        self._over = bool(over[0])
        return seen[0], float(points[0]), self._over, False, self._info(infos)

    def action_masks(self) -> NDArray[np.int8]:
        return self._vector.action_masks()[0]

    def render(self) -> Any:
        frames = self._vector.render()
        return frames and frames[0]


gymnasium.register("Drop7-v0", "drop7.gym:Drop7Env", vector_entry_point="drop7.gym:Drop7VectorEnv")
