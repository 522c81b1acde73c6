"""A user's own learner: the class that they extend, and what drives it inside its own process."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import safetensors.numpy

from drop7.arena.cohort import warm_up
from drop7.environments.interface import Row, load_environment
from drop7.game.state import State, pack
from drop7.policies.description import Policy
from drop7.policies.external import FunctionPlayer
from drop7.protocol.specs import DROP7
from drop7.search.features import COLUMN_FEATURES, column_features
from drop7.simd.arrays import Arrays, Singles
from drop7.store.allowance import allowing, create_allowance_file
from drop7.store.errors import Drop7Error
from drop7.usercode.calls import imported, raised
from drop7.usercode.code import UserCode

_DROP7 = load_environment(DROP7)
_STARTING_SEEDS = range(0x10000)
"""Playground seeds for the games that `start` leaves unseeded, so that it gives the same arrays each time."""


class Learner:
    """Write `start`, `step` and `choose`. Keep all that is learned in the arrays: they alone are saved and frozen."""

    feature_names: ClassVar[tuple[str, ...]] = COLUMN_FEATURES
    replicate: int = 0
    """Which training of its settings this is, from 0."""
    seed: int = 0
    """Below 2³¹, and this training's alone. Seed the starting arrays and every random stream from it."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings = settings
        self._play: Callable[..., list[Row]] | None = None

    def start(self) -> Arrays:
        """The untrained arrays."""
        raise NotImplementedError("a learner needs `start`")

    def step(self, arrays: Arrays, iteration: int, seeds: range) -> Mapping[str, float] | None:
        """Change the arrays, playing only these seeds. Returns a point of the learning curve."""
        raise NotImplementedError("a learner needs `step`")

    def choose(self, arrays: Arrays, state: State) -> int:
        raise NotImplementedError("a learner needs `choose`")

    def play(self, arrays: Arrays, seeds: range, max_moves: int = 2000) -> list[Row]:
        """Within `step`, play some of its seeds with `choose`."""
        if self._play is None:
            raise Drop7Error("`play` has seeds only inside `step`")
        return self._play(arrays, seeds, max_moves)

    @staticmethod
    def features(state: State) -> Singles:
        """(7, 49): what each column would lead to, in the order of `feature_names`."""
        return column_features(pack([state]))[0]


class LearnerServer:
    def __init__(self) -> None:
        column_features(pack([]))
        warm_up(_DROP7, Policy("centre"))

    @contextmanager
    def _users_code(self, method: str) -> Iterator[None]:
        try:
            yield
        except Drop7Error as error:
            raise Drop7Error(f"{self.target}: {str(error).removeprefix(f'{self.target}: ')}") from error
        except (Exception, SystemExit) as error:
            raise Drop7Error(f"{self.target}: `{method}` raised {raised(error)}") from error

    def start(
        self, target: str, settings: dict[str, Any], keeps_lane: bool, replicate: int, seed: int, scratch: str
    ) -> None:
        create_allowance_file(Path(scratch))
        Learner.replicate = replicate  # on the base class, so that a subclass's own use of these names stands
        Learner.seed = seed
        self.target = target
        self.keeps_lane = keeps_lane
        with allowing(_STARTING_SEEDS, draws=keeps_lane, refuses=False):
            found = imported(target, Path.cwd())
            if not (isinstance(found, type) and issubclass(found, Learner)):
                raise Drop7Error(f"learner.target: {target} is not a learner; make it a subclass of drop7.Learner")
            with self._users_code("start"):
                self.learner = found(settings)
                self._keep(self.learner.start())

    def _play(self, allowed: range, arrays: Arrays, seeds: range, max_moves: int) -> list[Row]:
        if strays := [seed for seed in seeds if seed not in allowed]:
            raise Drop7Error(f"`step` played seed {strays[0]:#x}, which it wasn't given; use its `seeds`")
        code = UserCode(Path(), function=partial(self.learner.choose, arrays))
        return _DROP7.play(FunctionPlayer(Policy("python", {"name": self.target}, code=code)), seeds, max_moves)

    def step(self, iteration: int, first_seed: int, stop_seed: int) -> dict[str, float]:
        seeds = range(first_seed, stop_seed)
        self.learner._play = partial(self._play, seeds)
        with allowing(seeds, draws=self.keeps_lane, refuses=self.keeps_lane), self._users_code("step"):
            point = self.learner.step(self.arrays, iteration, seeds) or {}
            self._keep(self.arrays)  # so that the next step sees just what a resumed one would
            return {str(name): float(value) for name, value in point.items()}

    def _keep(self, arrays: Arrays) -> None:
        if not isinstance(arrays, Mapping):
            raise Drop7Error("`start` must return a dict of NumPy arrays")
        self.arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
        for name, array in self.arrays.items():
            if not isinstance(name, str) or array.dtype.kind not in "biuf" or not np.isfinite(array).all():
                raise Drop7Error(f"`{name}` must be an array of finite numbers, under a text key")

    def state(self) -> bytes:
        return safetensors.numpy.save(self.arrays)

    def restore(self, data: bytes) -> None:
        saved = safetensors.numpy.load(data)
        order = [*(name for name in self.arrays if name in saved), *sorted(saved)]  # the file keeps none
        self._keep({name: saved[name] for name in order})
