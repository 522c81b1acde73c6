"""An iteration plays on frozen weights, then trains once on each board that it met, in a shuffled order."""

from dataclasses import replace
from typing import Any, ClassVar, TypeVar

from drop7.arena.cohort import warm_up
from drop7.arena.threads import Team
from drop7.game.board import States
from drop7.kinds.value.evaluator import AnyWeights
from drop7.kinds.value.self_play import ENDED, POINTS
from drop7.kinds.value.settings import STREAM_MOVES, SelfPlayProtocol
from drop7.kinds.value.streams import play_here, play_on_cluster
from drop7.kinds.value.update import Rates
from drop7.policies.description import Policy
from drop7.policies.load import checkpoint_policy
from drop7.simd.arrays import Floats, Integers, Singles
from drop7.store.errors import Drop7Error
from drop7.training.interface import Context, CurvePoint, Findings, Learner

EitherProtocol = TypeVar("EitherProtocol", bound=SelfPlayProtocol)


class SelfPlayLearner(Learner[EitherProtocol]):
    least_work: ClassVar[dict[str, Any]] = {"streams": 1, "batch": STREAM_MOVES}
    errors: Floats
    """The squared errors that `train` adds to."""

    def __init__(self, context: Context[EitherProtocol]) -> None:
        super().__init__(context)
        self.seed = context.protocol.self_play.seed
        self.team = Team(context.threads)

    def frozen(self) -> AnyWeights:
        """The weights that the next self-play uses."""
        raise NotImplementedError

    def train(self, boards: States, targets: Singles, batch: Integers, rates: Rates) -> None:
        raise NotImplementedError

    def starting_policy(self) -> Policy | None:
        if (start := self.context.inputs.get("start")) is None:
            return None
        policy = checkpoint_policy(start.data, start.path)
        if policy.kind != (kind := self.protocol.kind):
            raise Drop7Error(f"inputs.start: {start.path} is a {policy.kind} policy; name a {kind} run's candidate")
        return policy

    @classmethod
    def warm_up(cls, context: Context[EitherProtocol], training: bool) -> None:
        if training:
            least = context.protocol.self_play.model_copy(update=cls.least_work)
            learner = cls(Context(context.protocol.model_copy(update={context.protocol.kind: least}), {}))
            learner.step(0, range(1))
            warm_up(context.environment, learner.export())

    @classmethod
    def check_inputs(cls, context: Context[EitherProtocol]) -> Findings:
        unread = context.inputs.keys() - {"start", *context.protocol.checkpoint_inputs()}
        if unread and not context.protocol.runs_code:
            raise Drop7Error(f"inputs.{min(unread)}: nothing reads this; to go on from a checkpoint, call it `start`")
        if "start" in context.inputs:
            for point in context.protocol.points():
                cls(replace(context, protocol=context.protocol.at(point)))
        return Findings()

    def rates(self, step: int, steps: int) -> Rates:
        settings = self.protocol.self_play
        pace = min(1, (step + 1) / (settings.warm_up + 1), settings.cooled(step / steps))
        return Rates(pace * settings.row_rate, pace * settings.head_rate, settings.memory, settings.decay)

    def step(self, iteration: int, seeds: range) -> CurvePoint:
        settings = self.protocol.self_play
        moves = len(seeds) * STREAM_MOVES
        if cluster := self.context.cluster:
            boards, targets, totals = play_on_cluster(settings, self.frozen(), seeds, cluster)
        else:
            boards, targets, totals = play_here(settings, self.frozen(), seeds, self.team)

        batches = self.random(iteration).permutation(moves).reshape(-1, settings.batch)
        self.errors[:] = 0
        for number, batch in enumerate(batches, iteration * len(batches)):
            self.train(boards, targets, batch, self.rates(number, self.protocol.schedule()[0] * len(batches)))
        ended, points = totals.sum(axis=0)[[ENDED, POINTS]].tolist()
        return {"meanScore": round(points / max(ended, 1)), "loss": float(f"{self.errors.sum() / moves:.4g}")}
