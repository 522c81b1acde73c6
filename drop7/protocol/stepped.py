"""What the protocols that learn from a number of steps of a Gymnasium environment share."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from drop7.protocol.budgets import STEPS, TrainingBudget
from drop7.protocol.environment import OnGymnasium
from drop7.protocol.fields import Count, Section, Seed, about, refuse
from drop7.protocol.trained import TrainedProtocol

TRAINING_SEEDS = 2**18
"""About the most that a training leases. One with more episodes than seeds plays some seeds again."""
MAX_ITERATIONS = 100_000

Width = Annotated[Count, Field(le=4096)]


class Stepping(Section):
    steps: Count = about("The budget of environment steps. It is rounded down to whole iterations.")
    environments: Count = about("Copies of the environment that step side by side.", 8, le=1024)
    rollout: Count = about("Steps of each copy in an iteration. Episodes go on from one to the next.", 256, le=2**16)
    normalise_observations: bool = about(
        "By their running mean and deviation, which are frozen with the weights.", True
    )
    seed: Seed = about("Seeds the starting weights, exploration and the order of samples.", 0)

    @property
    def iteration_steps(self) -> int:
        return self.environments * self.rollout

    @property
    def iterations(self) -> int:
        return self.steps // self.iteration_steps

    @model_validator(mode="after")
    def _some_iterations(self) -> Self:
        if not self.iterations:
            raise refuse(f"one iteration takes {self.iteration_steps:,}; give more, or a shorter rollout", "steps")
        if self.iterations > MAX_ITERATIONS:
            problem = f"this makes {self.iterations:,} iterations, past the limit of {MAX_ITERATIONS:,}; raise it"
            raise refuse(problem, "rollout")
        return self


class SteppedProtocol(OnGymnasium, TrainedProtocol):  # type: ignore[misc]
    checks_inputs_when_sealed = True

    training: Stepping

    @property
    def budget(self) -> TrainingBudget:
        return TrainingBudget(self.training.iterations * self.training.iteration_steps, STEPS)

    def schedule(self) -> tuple[int, int]:
        """An iteration needs a seed for each copy to begin with, and could end an episode at every step."""
        training = self.training
        ends = min(training.iteration_steps, math.ceil(TRAINING_SEEDS / training.iterations))
        return training.iterations, training.environments + ends
