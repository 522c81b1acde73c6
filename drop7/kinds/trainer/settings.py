"""Settings of the protocols whose trainer runs its own loop."""

import math
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

from pydantic import model_validator

from drop7.protocol.budgets import STEPS, TrainingBudget
from drop7.protocol.environment import OnGymnasium
from drop7.protocol.fields import AnyCase, Argument, Count, Label, Section, Weight, about, refuse, suggest
from drop7.protocol.policy_names import PYTHON_TARGET
from drop7.protocol.specs import OBSERVATIONS, PolicyKind
from drop7.protocol.stepped import TRAINING_SEEDS
from drop7.protocol.trained import TrainedProtocol

CURVE_POINTS = 100
DRY_RUN_STEPS = 4096
DEVICE_VARIABLE = "DROP7_DEVICE"
"""Tells a trainer's process what --device asked for."""
TRAINER = PolicyKind(
    "trainer",
    "drop7.kinds.trainer.player:LoadedPlayer",
    behaviour=1,
    is_code=True,
    sees=OBSERVATIONS,
    suffix=".zip",
    title="a policy",
)
_SB3 = "drop7.kinds.trainer.sb3"
_NOT_HYPERPARAMETERS = {
    "seed": "each training is given a seed of its own; remove this",
    "env": "name it in [environment]",
    "device": "use --device",
    "tensorboard_log": "use --tensorboard",
    "policy": "move it to [sb3]",
    "n_envs": "write it as `environments`, under [sb3]",
    "n_timesteps": "write it as `steps`, under [sb3]",
    "normalize": "write `normalise_observations` and `normalise_rewards`, under [sb3]",
}


class Recipe(NamedTuple):
    """What a protocol asks of its trainer. The functions are each `module:name`."""

    train: str
    load: str
    settings: dict[str, Any]
    steps: int
    check: str | None = None
    """It takes `make_env` and the settings, and raises if they wouldn't train."""


class Trainer(Section):
    train: str = about(
        "`module:function`, called with make_env, seed, settings and folder. Pin its files.",
        pattern=f"^{PYTHON_TARGET}$",
    )
    load: str = about(
        "`module:function`, called with folder and settings. It returns a function from an observation to an action.",
        pattern=f"^{PYTHON_TARGET}$",
    )
    expected_steps: Count = about("About how many steps it takes. This paces its curve, and sets no limit.")
    dry_run: dict[Label, Argument] | None = about(
        "Replaces values of [settings] when `seal` tries a short training. By default, a setting that equals "
        f"`expected_steps` is lowered to {DRY_RUN_STEPS:,}.",
        None,
    )


class Sb3(Section):
    algorithm: Annotated[
        Literal["a2c", "ddpg", "dqn", "ppo", "sac", "td3", "crossq", "maskableppo", "qrdqn", "tqc", "trpo"], AnyCase
    ] = about("One of Stable-Baselines3's, or of sb3-contrib's.")
    steps: Count = about("The budget of environment steps. It is rounded down to whole rollouts.")
    policy: Literal["MlpPolicy", "CnnPolicy", "MultiInputPolicy"] = about("The network.", "MlpPolicy")
    environments: Count = about("Copies of the environment that step side by side.", 1, le=1024)
    normalise_observations: bool = about("With VecNormalize, whose statistics are frozen with the weights.", False)
    normalise_rewards: bool = about("With VecNormalize, in training alone.", False)
    action_noise: Weight = about("σ of Gaussian noise on an off-policy algorithm's continuous actions.", 0.0)


class OwnLoopProtocol(TrainedProtocol):
    policy_kind = TRAINER
    learner_class = "drop7.kinds.trainer.learner:TrainerLearner"
    has_start = False
    dry_run_advice: ClassVar[str]
    """How to shorten a dry run that takes too long."""

    @property
    def recipe(self) -> Recipe:
        raise NotImplementedError

    @property
    def dry_run_recipe(self) -> Recipe:
        raise NotImplementedError

    @property
    def budget(self) -> TrainingBudget:
        return TrainingBudget(self.recipe.steps, STEPS)

    def trained_settings(self, code_identity: Mapping[str, Any]) -> dict[str, Any]:
        return {"name": f"py:{self.recipe.load}", "trainer": self.recipe.settings, **code_identity}

    def schedule(self) -> tuple[int, int]:
        return CURVE_POINTS, math.ceil(TRAINING_SEEDS / CURVE_POINTS)


class TrainerProtocol(OwnLoopProtocol):
    sweepable = ("settings",)
    dry_run_advice = "give smaller settings for it under [trainer], as in dry_run = { steps = 1000 }"

    kind: Literal["trainer"]
    trainer: Trainer
    settings: dict[Label, Argument] = about("Given to the trainer as they are.", {})

    @property
    def method(self) -> str:
        return self.trainer.train

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.trainer.train, self.trainer.load, self.settings, self.trainer.expected_steps)

    @property
    def dry_run_recipe(self) -> Recipe:
        steps = self.trainer.expected_steps
        overrides = self.trainer.dry_run
        if overrides is None:
            keys = [key for key, value in self.settings.items() if value == steps > DRY_RUN_STEPS]
            overrides = {key: type(self.settings[key])(DRY_RUN_STEPS) for key in keys}
        return self.recipe._replace(settings=self.settings | overrides)

    @model_validator(mode="after")
    def _check_dry_run_keys(self) -> Self:
        if key := min((self.trainer.dry_run or {}).keys() - self.settings.keys(), default=None):
            raise refuse(f"[settings] has no such key; {suggest(key, self.settings)}", "trainer", "dry_run", key)
        return self


class Sb3Protocol(OwnLoopProtocol):
    sweepable = ("sb3", "hyperparameters")
    dry_run_advice = "raise that limit to allow for one rollout and one update"

    kind: Literal["sb3"]
    sb3: Sb3
    hyperparameters: dict[Label, Argument] = about(
        "The algorithm's own, by name. `lin_0.001` falls from that to 0, and a class is given by its name.", {}
    )

    @property
    def method(self) -> str:
        return f"Stable-Baselines3's {self.sb3.algorithm.upper()}"

    @property
    def recipe(self) -> Recipe:
        settings = self.sb3.model_dump() | {"hyperparameters": self.hyperparameters}
        return Recipe(f"{_SB3}:train", f"{_SB3}:load", settings, self.sb3.steps, f"{_SB3}:check")

    @property
    def dry_run_recipe(self) -> Recipe:
        return self.recipe._replace(train=f"{_SB3}:train_briefly")

    @model_validator(mode="after")
    def _only_hyperparameters(self) -> Self:
        if key := min(self.hyperparameters.keys() & _NOT_HYPERPARAMETERS.keys(), default=None):
            raise refuse(f"this is no hyperparameter; {_NOT_HYPERPARAMETERS[key]}", "hyperparameters", key)
        return self


class GymnasiumTrainer(OnGymnasium, TrainerProtocol):  # type: ignore[misc]
    pass


class GymnasiumSb3(OnGymnasium, Sb3Protocol):  # type: ignore[misc]
    pass
