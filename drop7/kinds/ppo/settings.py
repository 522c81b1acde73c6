"""Settings of PPO."""

from collections.abc import Mapping
from typing import Any, ClassVar, Literal, Self

from pydantic import model_validator

from drop7.protocol.fields import Count, Fraction, MoveCap, Positive, Section, Seed, Weight, Whole, about, refuse
from drop7.protocol.self_play import Reward
from drop7.protocol.specs import PolicyKind, quick
from drop7.protocol.trained import TrainedProtocol

MAGIC = (0x4437435552505031).to_bytes(8, "little")
RESIDUAL = PolicyKind(
    "residual",
    "drop7.kinds.ppo.player:ResidualPlayer",
    behaviour=1,
    suffix=".bin",
    magic=MAGIC,
    file_settings={"priorWeight": 6.0},
    judging=quick,
    title="a PPO network over the fair search",
)


class Ppo(Section):
    iterations: Count = about("Rounds of play and update. The last one's network is the candidate.")
    seeded_episodes: Whole = about("Games from the opening, in each iteration.")
    seeded_max_moves: MoveCap = about("The cap on those.")
    restart_episodes: Whole = about("Games from a curriculum state, in each iteration.")
    restart_max_moves: MoveCap = about("The cap on those.")
    epochs: Count = about("Passes over an iteration's samples.", le=1000)
    minibatch: Count = about("Samples in each gradient step.")
    learning_rate: Weight = about("Adam's step size.")
    gamma: Fraction = about("The discount for each move.")
    gae_lambda: Fraction = about("λ of the generalised advantage estimate.")
    clip: Positive = about("How far the probability ratio may move from 1 and still earn.")
    value_weight: Weight = about("Weight of the squared value error.")
    entropy_weight: Weight = about("Weight of the entropy bonus.")
    gradient_norm: Positive = about("A longer gradient is scaled down to this.")
    prior_weight: Weight = about("Logits start at this times fair D1's standardised column values.")
    standardise_apart: bool = about("Standardise the advantages of seeded games and of restarts each on their own.")

    @model_validator(mode="after")
    def _some_episodes(self) -> Self:
        if not self.seeded_episodes + self.restart_episodes:
            raise refuse("an iteration needs at least one episode; raise this or restart_episodes", "seeded_episodes")
        return self


class Streams(Section):
    """Constants that keep the run's random streams apart."""

    network: Seed = about("Seeds the untrained network, when nothing is inherited.")
    shuffle: Seed = about("Seeds the order of samples.")
    policy: Seed = about("Salts the sampling of columns.")
    select: Seed = about("Salts the choice of a restart's state.")
    restart: Seed = about("Salts a restart's future.")
    reveal: Seed = about("Salts a restart's reveals.")
    disc: Seed = about("Salts a restart's discs.")


class PpoSettings(TrainedProtocol):
    policy_kind = RESIDUAL
    learner_class = "drop7.kinds.ppo.learner:PpoLearner"
    compiled_apart = "drop7.kinds.ppo.compiling:compile_play"
    view_class = "drop7.kinds.ppo.view:PpoView"
    required_inputs: ClassVar[tuple[str, ...]] = ("curriculum",)
    optional_inputs: ClassVar[tuple[str, ...]] = ("inherited",)
    fingerprinted_inputs = ("curriculum", "inherited")
    preflight_metrics: ClassVar[dict[str, str]] = {"oracleStates": "the number of oracle positions"}
    sweepable: ClassVar[tuple[str, ...]] = ("ppo", "reward", "streams")

    ppo: Ppo
    reward: Reward
    streams: Streams

    def schedule(self) -> tuple[int, int]:
        return self.ppo.iterations, self.ppo.seeded_episodes + self.ppo.restart_episodes

    def trained_settings(self, code_identity: Mapping[str, Any]) -> dict[str, Any]:
        return {"priorWeight": self.ppo.prior_weight}


class PpoProtocol(PpoSettings):
    kind: Literal["ppo"]
