"""What calls a trainer, inside its own process."""

import inspect
import os
import pickle
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from drop7.environments.gym.making import make
from drop7.environments.gym.spaces import outlines
from drop7.kinds.trainer.archive import archive_of
from drop7.kinds.trainer.factory import Factory, log_unfinished
from drop7.kinds.trainer.settings import Recipe
from drop7.protocol.environment import EnvironmentTable, is_drop7
from drop7.store.allowance import STRAY_EVENT, allowing, create_allowance_file
from drop7.store.errors import Drop7Error, blaming
from drop7.usercode.calls import blaming_code, function_named
from drop7.usercode.startup.sitecustomize import EPISODE_LOG, LOG_DIRECTORY_VARIABLE, REFUSAL_LOG, UNMANAGED_MARKER

_TRIAL_SEEDS = range(0x10000)


class Terms(NamedTuple):
    recipe: Recipe
    table: EnvironmentTable
    seed: int
    scratch: Path


def _function(target: str, *parameters: str) -> Callable[..., Any]:
    function = function_named(target, Path.cwd())
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError as error:
        raise Drop7Error(f"{target} must take ({', '.join(parameters)}), in that order") from error
    return function


class TrainerServer:
    def load(self, pickled: bytes) -> None:
        self.terms: Terms = pickle.loads(pickled)
        create_allowance_file(self.terms.scratch)
        os.environ[LOG_DIRECTORY_VARIABLE] = str(self.terms.scratch)
        self._train = _function(self.terms.recipe.train, "make_env", "seed", "settings", "folder")
        _function(self.terms.recipe.load, "folder", "settings")
        with blaming(self.terms.table.id):
            self._sample = make(self.terms.table)

    @contextmanager
    def _factory(self, seeds: range) -> Iterator[Factory]:
        """Drop7-v0 has a guard of its own, which an allowance opens to the lane."""
        table = self.terms.table
        with allowing(seeds, draws=True, refuses=True) if is_drop7(table.id) else nullcontext():
            yield Factory(table, seeds, self.terms.seed, self.terms.scratch / EPISODE_LOG)

    def check(self, target: str, settings: dict[str, Any]) -> None:
        with self._factory(_TRIAL_SEEDS) as make_env:
            function_named(target, Path.cwd())(make_env, settings)

    def _seed_libraries(self) -> None:
        """So that a trainer that forgets to still repeats."""
        random.seed(self.terms.seed)
        np.random.seed(self.terms.seed)
        if torch := sys.modules.get("torch"):
            torch.manual_seed(self.terms.seed)

    def _report_unmanaged_environments(self) -> None:
        """A refusal in a worker reaches the trainer as some other error, or not at all, so it is read from its log."""
        if (self.terms.scratch / UNMANAGED_MARKER).exists():
            sys.audit(STRAY_EVENT)
        if (refusals := self.terms.scratch / REFUSAL_LOG).exists():
            raise Drop7Error(f"{self.terms.recipe.train}: {refusals.read_text().splitlines()[0]}")

    def train(self, first_seed: int, stop_seed: int) -> bytes:
        recipe = self.terms.recipe
        folder = self.terms.scratch / "folder"
        folder.mkdir()
        self._seed_libraries()
        try:
            with self._factory(range(first_seed, stop_seed)) as make_env, blaming_code(recipe.train):
                self._train(make_env, self.terms.seed, recipe.settings, folder)
        finally:
            self._report_unmanaged_environments()
        log_unfinished()
        with blaming(recipe.train):
            return archive_of(folder, outlines(self._sample.observation_space, self._sample.action_space))
