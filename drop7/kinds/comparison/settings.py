"""Settings of a sealed comparison, for a policy that was trained elsewhere."""

from typing import Literal, Self

from pydantic import model_validator

from drop7.protocol.environment import OnGymnasium
from drop7.protocol.evaluated import EvaluatedProtocol
from drop7.protocol.fields import Label, Section, about
from drop7.protocol.gates import CANDIDATE


class Candidate(Section):
    policy: str = about("A built-in or shipped policy, `input:NAME`, `py:module:function` or `cmd:COMMAND`.")
    settings: dict[Label, int | float] = about("Settings that replace the ones in its checkpoint.", {})


class ComparisonProtocol(EvaluatedProtocol):
    kind: Literal["comparison"]
    candidate: Candidate

    def policies(self) -> dict[str, str]:
        return {CANDIDATE: self.candidate.policy, **super().policies()}

    def policy_settings(self, label: str) -> dict[str, int | float]:
        return self.candidate.settings if label == CANDIDATE else {}

    @model_validator(mode="after")
    def _check_candidate(self) -> Self:
        self.check_policy(self.candidate.policy, "candidate", "policy")
        return self

    @property
    def needs_checking(self) -> bool:
        return bool(self.candidate.settings) or super().needs_checking


class GymnasiumComparison(OnGymnasium, ComparisonProtocol):  # type: ignore[misc]
    pass
