"""The runner's side of a user's learner, which trains in a process of its own."""

from contextlib import closing
from dataclasses import replace
from typing import Any

import safetensors.numpy

from drop7.kinds.custom.settings import CustomProtocol
from drop7.policies.description import Policy
from drop7.policies.weights import weighted_policy
from drop7.protocol.specs import PYTHON
from drop7.simd.arrays import Arrays
from drop7.training.interface import Context, CurvePoint, Findings, Learner
from drop7.usercode.process import PythonProcess, naming


class CustomLearner(Learner[CustomProtocol]):
    def __init__(self, context: Context[CustomProtocol]) -> None:
        super().__init__(context)
        assert context.code
        self.code = context.code
        self.target = context.protocol.learner.target
        server = "drop7.kinds.custom.user_learner:LearnerServer"
        self._process = PythonProcess(self.code, server, self.target, with_scratch=True)
        try:
            terms = (self.target, context.protocol.settings, self.code.keeps_lane, context.replicate, context.seed)
            self._call("start", *terms, str(self._process.scratch), seconds=self.code.import_seconds)
        except BaseException:
            self.close()
            raise
        self._process.count_memory()

    def _call(self, method: str, *arguments: Any, **options: Any) -> Any:
        with naming(f"{self.target}: `{method}`"):
            return self._process.call(method, *arguments, **options)

    @classmethod
    def check_inputs(cls, context: Context[CustomProtocol]) -> Findings:
        with closing(cls(context)) as learner:
            learner.export()
        return Findings()

    def step(self, iteration: int, seeds: range) -> CurvePoint:
        return self._call("step", iteration, seeds.start, seeds.stop, seconds=self.code.step_seconds)

    def state(self) -> Arrays:
        return safetensors.numpy.load(self._call("state"))

    def restore(self, state: Arrays) -> None:
        self._call("restore", data=safetensors.numpy.save(state))

    def export(self) -> Policy:
        settings = self.protocol.trained_settings(self.context.code_identity)
        return replace(weighted_policy(PYTHON.name, settings, self.state()), code=self.code)

    def close(self) -> None:
        self._process.close()
