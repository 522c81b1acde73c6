"""The range of an episode's return, which a bound on a mean needs, and its value for Gymnasium's own tasks."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from drop7.protocol.environment import EnvironmentTable

_RELATIVE_TOLERANCE = 1e-6
"""For rounding in a sum of float32 rewards."""


class ReturnRange(NamedTuple):
    low: float
    high: float

    def __str__(self) -> str:
        return f"[{self.low:.7g}, {self.high:.7g}]"

    @property
    def difference_range(self) -> "ReturnRange":
        """The range of the difference between two returns."""
        return ReturnRange(self.low - self.high, self.high - self.low)

    def includes(self, value: float) -> bool:
        tolerance = _RELATIVE_TOLERANCE * (self.high - self.low)
        return self.low - tolerance <= value <= self.high + tolerance


class _Task(NamedTuple):
    registered_steps: int | None
    step_rewards: tuple[float, float] = (0, 0)
    """The range of the reward that any step can pay."""
    terminal_rewards: tuple[float, float] = (0, 0)
    """The range of the reward that an episode pays once."""


_TASKS = {
    "Acrobot-v1": _Task(500, (-1, 0)),
    "CartPole-v0": _Task(200, (0, 1)),
    "CartPole-v1": _Task(500, (0, 1)),
    "MountainCar-v0": _Task(200, (-1, 0)),
    "MountainCarContinuous-v0": _Task(999, (-0.1, 0), (0, 100)),
    "Pendulum-v1": _Task(200, (-16.28, 0)),
    "Blackjack-v1": _Task(None, terminal_rewards=(-1, 1.5)),
    "CliffWalking-v1": _Task(None, (-100, 0)),
    "CliffWalkingSlippery-v1": _Task(None, (-100, 0)),
    "FrozenLake-v1": _Task(100, terminal_rewards=(0, 1)),
    "FrozenLake8x8-v1": _Task(200, terminal_rewards=(0, 1)),
    "Taxi-v3": _Task(200, (-10, 0), (0, 20)),
    "Taxi-v4": _Task(200, (-10, 0), (0, 20)),
}
_REWARD_NEUTRAL_ARGUMENTS = {
    "desc", "fickle_passenger", "fickle_probability", "g", "goal_velocity", "is_rainy", "is_slippery", "map_name",
    "natural", "rainy_probability", "render_mode", "sab", "success_rate",
}  # fmt: skip
_REWARD_NEUTRAL_WRAPPERS = {
    "AddRenderObservation", "ClipAction", "DelayObservation", "DiscretizeAction", "DiscretizeObservation",
    "DtypeObservation", "FilterObservation", "FlattenObservation", "FrameStackObservation", "GrayscaleObservation",
    "RecordEpisodeStatistics", "RescaleAction", "RescaleObservation", "ReshapeObservation", "ResizeObservation",
    "StickyAction", "TimeAwareObservation", "TimeLimit",
}  # fmt: skip


def get_return_range(table: "EnvironmentTable", max_steps: int) -> ReturnRange | None:
    """Return the declared range or, for an unmodified Gymnasium task, that of episodes of at most `max_steps`."""
    if table.return_range:
        return ReturnRange(*table.return_range)
    task = _TASKS.get(table.id)
    wrapper_names = {wrapper.name for wrapper in table.wrappers}
    if task is None or table.arguments.keys() - _REWARD_NEUTRAL_ARGUMENTS or wrapper_names - _REWARD_NEUTRAL_WRAPPERS:
        return None
    step_count = min(table.max_steps or task.registered_steps or max_steps, max_steps)
    ends = zip(task.step_rewards, task.terminal_rewards, strict=True)
    return ReturnRange(*(float(step_count * step_reward + terminal_reward) for step_reward, terminal_reward in ends))
