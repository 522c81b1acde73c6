"""Manifold GAIL: fit a discriminator to matched pairs in preflight, then let it shape PPO's reward."""

import itertools
from functools import partial

import numpy as np

from drop7.game.board import States
from drop7.game.state import OPENING_BOARD, State, pack, unpack
from drop7.game.streams import hex64
from drop7.kinds.manifold_gail import fitting
from drop7.kinds.manifold_gail.artifacts import stopped_history
from drop7.kinds.manifold_gail.discriminator import (
    DISCRIMINATOR_CHECKPOINT,
    DISCRIMINATOR_HIDDEN,
    manifold_logits,
    playable_discriminator,
)
from drop7.kinds.manifold_gail.inputs import DISCRIMINATOR_INPUTS, discriminator_inputs
from drop7.kinds.manifold_gail.pairs import match
from drop7.kinds.manifold_gail.settings import DISCRIMINATOR, ManifoldSettings
from drop7.kinds.manifold_gail.shaping import shaping_rewards, sigmoid
from drop7.kinds.ppo import rollout
from drop7.kinds.ppo.checkpoint import model_fingerprint
from drop7.kinds.ppo.learner import PpoLearner, read_curriculum
from drop7.simd.arrays import Flags, Floats, Singles
from drop7.store.errors import Drop7Error
from drop7.training import rewards
from drop7.training.interface import Context, Findings, check_pin

_WARM_UP_PAIRS = 1000


def ignores_reflection(states: States) -> bool:
    """Whether the discriminator is shown the same inputs for each state and its mirror."""
    mirrors = pack([state.mirror() for state in unpack(states)])
    return np.array_equal(discriminator_inputs(states), discriminator_inputs(mirrors))


class ManifoldLearner(PpoLearner[ManifoldSettings]):
    @classmethod
    def warm_up(cls, context: Context[ManifoldSettings], training: bool) -> None:
        nothing = np.zeros((0, 6), np.int64)
        match(pack([State(OPENING_BOARD, 1, 5)]), range(1), 1, 1)
        discriminator_inputs(nothing)
        once = context.protocol.discriminator.model_copy(update={"epochs": 1})
        pairs = np.zeros((_WARM_UP_PAIRS, 2, DISCRIMINATOR_INPUTS), np.float32)
        fitting.measure(fitting.fit(pairs, 0, once, context.device, lambda: None), pairs)
        if training:
            manifold_logits(fitting.untrained_discriminator(0), nothing)
        super().warm_up(context, training)

    @classmethod
    def preflight(cls, context: Context[ManifoldSettings], replay_seeds: range) -> Findings:
        protocol = context.protocol
        checked = cls.check_inputs(context)
        settings = protocol.discriminator
        history = stopped_history(context.inputs["stopped_artifact"]) if "stopped_artifact" in context.inputs else None
        curriculum = read_curriculum(context.inputs["curriculum"])
        pairs = match(curriculum, replay_seeds, protocol.negatives.max_moves, context.threads)
        sizes = [len(fold) for fold in pairs.folds]
        check_pin("expected.negative_states", protocol.expected.negative_states, pairs.negative_states)
        check_pin("expected.fold_pairs", protocol.expected.fold_pairs, sizes)
        check_pin("expected.match_fingerprint", protocol.expected.match_fingerprint, hex64(pairs.fingerprint))
        if not all(sizes):
            raise Drop7Error(
                f"negatives.games: the folds hold {sizes} pairs, and neither may be empty; play more games"
            )

        inputs = discriminator_inputs(np.concatenate(pairs.folds).reshape(-1, 6))
        everything = inputs.reshape(-1, 2, DISCRIMINATOR_INPUTS)
        folds = np.split(everything, sizes[:1])
        epochs = itertools.count(1)

        def after_epoch() -> None:
            context.progress("Discriminator", next(epochs), 3 * settings.epochs)

        fit = partial(fitting.fit, settings=settings, device=context.device, after_epoch=after_epoch)
        held_out = [fitting.measure(fit(folds[1 - fold], settings.seed + 2 - fold), folds[fold]) for fold in (0, 1)]
        final = fit(everything, settings.seed)
        metrics = {
            "matchedPairs": sum(sizes),
            "coverage": sum(sizes) / len(curriculum),
            "foldAuc": min(fold["auc"] for fold in held_out),
            "foldPairRanking": min(fold["matchedPairRanking"] for fold in held_out),
        }
        details = {
            "history": history,
            "architecture": f"{DISCRIMINATOR_INPUTS}-{DISCRIMINATOR_HIDDEN}-1",
            "negativeStates": pairs.negative_states,
            "matchFingerprint": hex64(pairs.fingerprint),
            "heldout": held_out,
            "allFit": fitting.measure(final, everything),
            "discriminatorFingerprint": hex64(model_fingerprint(final.parameters(), pairs.fingerprint)),
            "reflectionInvariant": ignores_reflection(curriculum[:64]),
        }
        files = {DISCRIMINATOR: DISCRIMINATOR_CHECKPOINT.encode(final.parameters(), pairs.fingerprint)}
        return Findings(checked.metrics | metrics, checked.details | details, files)

    def discriminator(self) -> Singles:
        return playable_discriminator(DISCRIMINATOR_CHECKPOINT.decode(self.context.files[DISCRIMINATOR], DISCRIMINATOR))

    def shaping(self, samples: rollout.Samples, last: Flags, over: Flags) -> tuple[Floats, dict[str, float]]:
        before = samples.outputs[:, rollout.MANIFOLD].astype(np.float64)
        after = rewards.following(before, last, samples.tails[:, 1])
        shaping = shaping_rewards(before, after, over, self.protocol.ppo.gamma, self.protocol.shaping)
        probability = np.where(over, 0, sigmoid(after)).mean()
        return shaping, {"manifoldProbability": float(probability), "manifoldRewardPerMove": float(shaping.mean())}
