"""PPO as a learner: play, score, update."""

from dataclasses import replace
from functools import lru_cache
from typing import TypeVar

import numpy as np

from drop7.arena.cohort import warm_up
from drop7.arena.threads import Team
from drop7.game import seeded
from drop7.game.board import States
from drop7.game.streams import hex64, shuffle
from drop7.kinds.curriculum.file import curriculum_fingerprint, decode_curriculum
from drop7.kinds.ppo import rollout
from drop7.kinds.ppo.backward import LOGGED
from drop7.kinds.ppo.checkpoint import POLICY_CHECKPOINT, POLICY_PARAMETERS, POLICY_SHAPES, model_fingerprint
from drop7.kinds.ppo.compiling import compile_the_rest
from drop7.kinds.ppo.folding import FOLDED_INPUTS
from drop7.kinds.ppo.player import playable
from drop7.kinds.ppo.settings import RESIDUAL, PpoSettings
from drop7.kinds.ppo.update import Batch, TrainedNetwork, update
from drop7.policies.description import Policy
from drop7.policies.layers import layers
from drop7.simd.arrays import Arrays, Flags, Floats, Integers, Singles
from drop7.store.pins import PinnedFile
from drop7.training import rewards
from drop7.training.interface import Context, CurvePoint, Findings, Learner, check_pin
from drop7.training.returns import estimate_advantages
from drop7.training.trainable import fill_xavier

Settings = TypeVar("Settings", bound=PpoSettings, covariant=True)


@lru_cache(maxsize=1)
def read_curriculum(file: PinnedFile) -> States:
    return decode_curriculum(file.data, file.path)


def starting_parameters(context: Context[PpoSettings]) -> Singles:
    if inherited := context.inputs.get("inherited"):
        return POLICY_CHECKPOINT.decode(inherited.data, inherited.path)
    parameters = np.zeros(POLICY_PARAMETERS, np.float32)
    first, _, second, *_ = layers(parameters, POLICY_SHAPES)
    fill_xavier([first, second], context.protocol.streams.network)
    return parameters


def _with_streams_apart[SettingsT: PpoSettings](context: Context[SettingsT]) -> Context[SettingsT]:
    if not context.apart:
        return context
    streams = context.protocol.streams
    salted = streams.model_copy(update={name: constant ^ context.seed for name, constant in streams})
    return replace(context, protocol=context.protocol.model_copy(update={"streams": salted}))


class PpoLearner(Learner[Settings]):
    uses_torch = True

    def __init__(self, context: Context[Settings]) -> None:
        context = _with_streams_apart(context)
        super().__init__(context)
        self.network = TrainedNetwork(starting_parameters(context), context.device)
        curriculum = read_curriculum(context.inputs["curriculum"])
        self.rollout = rollout.Rollout(self.protocol, curriculum, self.discriminator(), context.threads)
        self.shuffle_stream = self.protocol.streams.shuffle
        self.team = Team(context.threads)

    def discriminator(self) -> Singles:
        """The rows of a network that rollouts also evaluate. Plain PPO has none."""
        return np.zeros((0, 0), np.float32)

    def shaping(self, samples: rollout.Samples, last: Flags, over: Flags) -> tuple[Floats, dict[str, float]]:
        """Extra reward for each move, and what to log about it."""
        return np.zeros(len(last)), {}

    @classmethod
    def warm_up_meanwhile(cls, context: Context[Settings]) -> None:
        zeros = np.zeros(1)
        order = np.zeros(1, np.int64)
        estimate_advantages(zeros, zeros, zeros, zeros > 0, 0.0, 0.0)
        inputs = np.zeros((1, FOLDED_INPUTS), np.int16)
        batch = Batch(inputs, order, order, np.zeros((1, 7), np.float32), zeros, zeros, zeros)
        network = TrainedNetwork(np.zeros(POLICY_PARAMETERS, np.float32), context.device)
        update(network, batch, np.zeros((1, 512), np.int64), context.protocol.ppo, Team(context.threads))
        shuffle(order, 0)
        compile_the_rest()

    @classmethod
    def warm_up(cls, context: Context[Settings], training: bool) -> None:
        if training:
            cls.warm_up_meanwhile(context)
            rollout.compile_rollout()
            warm_up(context.environment, PpoLearner(context).export())

    @classmethod
    def check_inputs(cls, context: Context[Settings]) -> Findings:
        curriculum = read_curriculum(context.inputs["curriculum"])
        found = {
            "curriculum": curriculum_fingerprint(curriculum),
            "inherited": model_fingerprint(starting_parameters(context)),
        }
        for name in found.keys() & context.inputs.keys():
            check_pin(f"inputs.{name}.fingerprint", context.protocol.inputs[name].fingerprint, hex64(found[name]))
        details = {"curriculumFingerprint": hex64(found["curriculum"]), "startFingerprint": hex64(found["inherited"])}
        return Findings({"oracleStates": len(curriculum)}, details)

    def step(self, iteration: int, seeds: range) -> CurvePoint:
        ppo = self.protocol.ppo
        first_step = {"adamStepsBefore": self.network.trainable.steps[0]}
        samples = self.rollout.play(playable(self.network.parameters()), seeds)
        facts = samples.facts.T
        outputs = samples.outputs.T.astype(np.float64)
        episodes = samples.totals[facts[rollout.EPISODE]]
        last = facts[rollout.STEP] == episodes[:, seeded.MOVES] - 1
        over = last & (episodes[:, seeded.OVER] == 1)

        shaping, shaping_log = self.shaping(samples, last, over)
        points, clears, reveals = facts[rollout.POINTS :]
        earned = rewards.game_rewards(points, clears, reveals, over, self.protocol.reward)
        values = outputs[rollout.VALUE]
        next_values = rewards.following(values, last, samples.tails[:, 0])
        advantages = estimate_advantages(earned + shaping, values, next_values, last, ppo.gamma, ppo.gae_lambda)
        groups = (facts[rollout.EPISODE] >= ppo.seeded_episodes) & ppo.standardise_apart
        batch = Batch(
            samples.inputs,
            samples.rows,
            facts[rollout.ACTION],
            samples.outputs[:, :7],
            outputs[rollout.LOG_PROBABILITY],
            rewards.standardised(advantages, groups),
            advantages + values,
        )

        order = np.arange(len(last))
        orders = []
        for _ in range(ppo.epochs):
            self.shuffle_stream = shuffle(order, self.shuffle_stream)
            orders.append(order.copy())
        logged = update(self.network, batch, np.array(orders), ppo, self.team)
        losses = dict(zip(LOGGED, logged, strict=True))
        return _play_log(samples.totals, ppo.seeded_episodes) | shaping_log | losses | first_step

    def state(self) -> Arrays:
        return self.network.trainable.state() | {"shuffle": np.array([self.shuffle_stream])}

    def restore(self, state: Arrays) -> None:
        self.network.trainable.restore(state)
        self.shuffle_stream = int(state["shuffle"][0])

    def export(self) -> Policy:
        return Policy(
            RESIDUAL.name, self.protocol.trained_settings({}), POLICY_CHECKPOINT.encode(self.network.parameters())
        )


def _play_log(totals: Integers, seeded_episodes: int) -> CurvePoint:
    summed = totals.sum(axis=0).tolist()
    log: CurvePoint = {"samples": summed[seeded.MOVES]}
    for name, episodes in (("initial", totals[:seeded_episodes]), ("curriculum", totals[seeded_episodes:])):
        for measure, column in (("Score", seeded.SCORE), ("Moves", seeded.MOVES)):
            log[name + measure] = float(episodes[:, column].mean()) if len(episodes) else None
    return log | {
        "clearsPerMove": summed[seeded.CLEARS] / summed[seeded.MOVES],
        "revealsPerMove": summed[seeded.REVEALS] / summed[seeded.MOVES],
        "capped": len(totals) - summed[seeded.OVER],
    }
