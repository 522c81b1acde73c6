"""Settings of manifold GAIL: PPO's, and those of the discriminator that shapes its reward."""

from typing import Literal, Self

from pydantic import model_validator

from drop7.kinds.ppo.settings import PpoSettings
from drop7.protocol.fields import Count, Fingerprint, MoveCap, Positive, Section, Seed, Weight, Whole, about, refuse
from drop7.store.lanes import REPLAY

DISCRIMINATOR = "discriminator.bin"
STAGE_A = "stage-a.json"
PUBLISHED_BASELINES = ("inherited", "fairD1")


class Negatives(Section):
    games: Count = about("Fair D1 games, on the replay lane, whose states are the negatives.")
    max_moves: MoveCap = about("The cap on each.")


class ExpectedPairs(Section):
    negative_states: Whole | None = about("States in the negative games.", None)
    fold_pairs: list[Whole] | None = about("Matched pairs in each fold.", None, min_length=2, max_length=2)
    match_fingerprint: Fingerprint | None = about("The fingerprint of the pairs.", None)


class Discriminator(Section):
    seed: Seed = about("Seeds the final model; the model trained on fold f uses this + f + 1.")
    epochs: Count = about("Passes over the pairs.")
    batch_pairs: Count = about("Pairs in each gradient step.")
    learning_rate: Weight = about("Adam's step size.")
    weight_decay: Weight = about("This times each parameter joins its gradient, but for the output bias.")
    gradient_norm: Positive = about("A longer gradient is scaled down to this.")


class Shaping(Section):
    gail_weight: float = about("Weight of −ln(1 − σ(logit)) − ln 2 after the move.")
    gail_minimum: float = about("That term is clamped from below to this,")
    gail_maximum: float = about("and from above to this.")
    complement_floor: Positive = about("1 − σ(logit) counts as at least this.")
    potential_weight: float = about("Weight of the discounted change in the logit.")
    potential_limit: Weight = about("The logit is clamped to ± this there.")


class ManifoldSettings(PpoSettings):
    learner_class = "drop7.kinds.manifold_gail.learner:ManifoldLearner"
    required_lanes = (REPLAY, *PpoSettings.required_lanes)
    optional_inputs = ("inherited", "stopped_artifact")
    preflight_metrics = {
        **PpoSettings.preflight_metrics,
        "matchedPairs": "the number of oracle positions matched with an ordinary one",
        "coverage": "the share of oracle positions matched with an ordinary one",
        "foldAuc": "the discriminator's area under the ROC curve, on its worse unseen fold,",
        "foldPairRanking": "the share of pairs that the discriminator ranks rightly, on its worse unseen fold,",
    }

    sweepable = (*PpoSettings.sweepable, "shaping")

    kind: Literal["manifold-gail"]
    negatives: Negatives
    expected: ExpectedPairs = about("Pins on the matched pairs. A mismatch is an error.", ExpectedPairs())
    discriminator: Discriminator
    shaping: Shaping

    @property
    def method(self) -> str:
        return "PPO with a discriminator's reward"

    def lane_lengths(self) -> dict[str, int]:
        return {REPLAY: self.negatives.games, **super().lane_lengths()}


class ManifoldProtocol(ManifoldSettings):
    """The method, with the published experiment's inheritance, baselines and artifacts."""

    view_class = "drop7.kinds.manifold_gail.view:ManifoldView"
    self_test_class = "drop7.kinds.manifold_gail.checks:ManifoldSelfTest"
    verify_checks = ("drop7.kinds.manifold_gail.checks:check_stage_a",)
    reserved_labels = ("discriminator",)
    required_inputs = ("curriculum", "inherited")

    @classmethod
    def arm_class(cls) -> type[ManifoldSettings]:
        return ManifoldSettings

    def output_files(self) -> dict[str, tuple[str, ...]]:
        return super().output_files() | {"--discriminator-checkpoint": (DISCRIMINATOR,), "--output": (STAGE_A,)}

    @model_validator(mode="after")
    def _has_the_published_baselines(self) -> Self:
        for name in PUBLISHED_BASELINES:
            if name not in self.evaluation.baselines:
                raise refuse("the Stage A artifact reports this baseline; add it", "evaluation", "baselines", name)
        return self
