"""The runner's side of a trainer. It trains at its own pace, and each iteration waits for its next share of steps."""

import pickle
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import orjson

from drop7.kinds.trainer.server import Terms
from drop7.kinds.trainer.settings import CURVE_POINTS, DEVICE_VARIABLE, TRAINER, OwnLoopProtocol, Recipe
from drop7.policies.description import Policy
from drop7.protocol.environment import DROP7_ID, EnvironmentTable
from drop7.simd.arrays import Arrays
from drop7.store.errors import Drop7Error
from drop7.training.interface import Context, CurvePoint, Findings, Learner, episode_figures
from drop7.usercode.process import Overdue, PythonProcess, naming
from drop7.usercode.startup.sitecustomize import EPISODE_LOG

_POLL_SECONDS = 0.05

Episode = tuple[int, float | None, int]
"""A line of `EPISODE_LOG`."""


def _episodes(log: Path, training: Future[bytes]) -> Iterator[Episode]:
    """As they are logged, until the training ends."""
    with log.open("rb") as file:
        line = b""
        while True:
            has_ended = training.done()
            line += file.readline()
            if line.endswith(b"\n"):
                yield orjson.loads(line)
                line = b""
            elif has_ended:
                training.result()
                return
            else:
                wait([training], _POLL_SECONDS)


class TrainerLearner(Learner[OwnLoopProtocol]):
    can_save = False

    def __init__(self, context: Context[OwnLoopProtocol]) -> None:
        super().__init__(context)
        assert context.code
        self.code = context.code
        self.recipe = self.protocol.recipe
        self._process: PythonProcess | None = None
        self._steps = 0
        self._finished = 0

    def _start(self, recipe: Recipe, seed: int) -> PythonProcess:
        native = EnvironmentTable(id=DROP7_ID, max_steps=self.protocol.evaluation.max_moves)
        table = self.protocol.environment_spec.table or native
        code = replace(self.code, variables={**self.code.variables, DEVICE_VARIABLE: self.context.device})
        code = self.context.environment.add_seed_guard(code)
        targets = (self.recipe.train, self.recipe.load, *table.modules)
        process = self._process = PythonProcess(
            code, "drop7.kinds.trainer.server:TrainerServer", *targets, with_scratch=True
        )
        assert process.scratch
        self._log = process.scratch / EPISODE_LOG
        self._log.touch()
        terms = Terms(recipe, table, seed, process.scratch)
        with naming(f"{self.recipe.train}: while it was imported, it"):
            process.call("load", data=pickle.dumps(terms), seconds=self.code.import_seconds)
        process.count_memory()
        return process

    @classmethod
    def check_inputs(cls, context: Context[OwnLoopProtocol]) -> Findings:
        with closing(cls(context)) as learner:
            learner._check_points(learner._start(learner.recipe, context.seed))
        return Findings()

    def _check_points(self, process: PythonProcess) -> None:
        for point in self.protocol.points():
            recipe = self.protocol.at(point).recipe
            if recipe.check:
                process.call("check", recipe.check, recipe.settings)

    def _train_briefly(self, recipe: Recipe, seed: int, seeds: range) -> bytes:
        """Train to the end of `recipe`, and return the episode log."""
        seconds = self.protocol.limits.preflight_seconds
        with closing(self):
            process = self._start(recipe, seed)
            self._check_points(process)
            try:
                with naming(recipe.train):
                    self._archive = process.call("train", seeds.start, seeds.stop, seconds=seconds)
            except Overdue as error:
                raise Overdue(
                    f"{error} (limits.preflight_seconds) in the dry run; {self.protocol.dry_run_advice}"
                ) from error
            return self._log.read_bytes()

    def dry_run(self, seeds: range, replicated: bool) -> Policy:
        recipe = self.protocol.at(self.protocol.points()[0]).dry_run_recipe
        log = self._train_briefly(recipe, 0, seeds)
        if replicated and log and not recipe.check and log == self._train_briefly(recipe, 1, seeds):
            raise Drop7Error(
                f"{recipe.train} took the same actions with two values of its `seed` argument, so its replicates "
                "would not be independent; seed every random generator from `seed`, not from a setting"
            )
        policy = self.export()
        return replace(policy, settings=policy.settings | {"trainer": recipe.settings})

    def _train(self, process: PythonProcess, seeds: range) -> bytes:
        with naming(self.recipe.train):
            return process.call("train", seeds.start, seeds.stop)

    def _begin(self, first_seeds: range) -> None:
        """It can't be handed seeds an iteration at a time, so it takes those of them all."""
        seeds = range(first_seeds.start, first_seeds.start + CURVE_POINTS * len(first_seeds))
        waiter = ThreadPoolExecutor(1)
        self._training = waiter.submit(self._train, self._start(self.recipe, self.context.seed), seeds)
        waiter.shutdown(wait=False)
        self._logged = _episodes(self._log, self._training)

    def step(self, iteration: int, seeds: range) -> CurvePoint:
        if iteration == 0:
            self._begin(seeds)
        is_last = iteration + 1 == CURVE_POINTS
        due = self.recipe.steps * (iteration + 1) / CURVE_POINTS
        scores = []
        lengths = []
        while (is_last or self._steps < due) and (episode := next(self._logged, None)):
            length, score, _ = episode
            self._steps += length
            if score is not None:
                scores.append(score)
                lengths.append(length)
        self._finished += len(scores)
        if is_last:
            self._archive = self._training.result()
            self.close()
        return episode_figures(scores, lengths, self._steps, self._finished)

    def state(self) -> Arrays:
        return {"archive": np.frombuffer(self._archive, np.uint8)}

    def restore(self, state: Arrays) -> None:
        self._archive = state["archive"].tobytes()

    def export(self) -> Policy:
        return Policy(
            TRAINER.name, self.protocol.trained_settings(self.context.code_identity), self._archive, self.code
        )

    def close(self) -> None:
        if self._process:
            self._process.close()
