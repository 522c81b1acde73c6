"""A study's part in preflight: each arm's learner does its own, and what it finds goes under the arm's name."""

from dataclasses import replace

from drop7.protocol.base import Protocol
from drop7.protocol.study import StudyProtocol
from drop7.store.errors import blaming
from drop7.store.lanes import REPLAY
from drop7.training.interface import Context, Findings, Learner, learner_for


def arm_contexts(context: Context[Protocol]) -> dict[str, Context[Protocol]]:
    assert context.protocol.study
    return {
        name: replace(
            context,
            protocol=arm,
            inputs={label: context.inputs[label] for label in arm.inputs},
            files={file.partition(".")[2]: data for file, data in context.files.items() if file.startswith(f"{name}.")},
            apart=True,
        )
        for name, arm in context.protocol.study.arm_protocols.items()
    }


class StudyLearner(Learner[StudyProtocol]):
    @classmethod
    def needs_torch(cls, context: Context[StudyProtocol]) -> bool:
        return any(learner_for(arm.protocol).needs_torch(arm) for arm in arm_contexts(context).values())

    @classmethod
    def warm_up(cls, context: Context[StudyProtocol], training: bool) -> None:
        for arm in arm_contexts(context).values():
            learner_for(arm.protocol).warm_up(arm, training)

    @classmethod
    def check_inputs(cls, context: Context[StudyProtocol]) -> Findings:
        for name, arm in arm_contexts(context).items():
            if arm.protocol.learner_checks_inputs:
                with blaming(f"arms.{name}"):
                    learner_for(arm.protocol).check_inputs(arm)
        return Findings()

    @classmethod
    def preflight(cls, context: Context[StudyProtocol], replay_seeds: range) -> Findings:
        together = Findings()
        for name, arm in arm_contexts(context).items():
            with blaming(f"arms.{name}"):
                found = learner_for(arm.protocol).preflight(
                    arm, replay_seeds[: arm.protocol.lane_lengths().get(REPLAY, 0)]
                )
            together.metrics.update({f"{name}.{metric}": value for metric, value in found.metrics.items()})
            together.files.update({f"{name}.{file}": data for file, data in found.files.items()})
            together.details[name] = found.details
        return together
