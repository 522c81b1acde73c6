"""What a protocol knows of its environment and its policies, without loading either.

A `behaviour` is raised only when the same seed or state would give something else. A speed-up never changes it.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from drop7.protocol.words import in_episodes
from drop7.store.lanes import DEFAULT_ENVIRONMENT

if TYPE_CHECKING:
    from drop7.protocol.environment import EnvironmentTable

FULL, LIGHT, NONE = JUDGINGS = ("full", "light", "none")
"""How much work the judge of luck spends on a policy's games."""


BOARDS, VECTORS, OBSERVATIONS = "boards", "vectors", "observations"
"""What a kind of policy is shown: Drop7's own states, flattened observations, or observations as Gymnasium has them."""


class JudgeSpec(NamedTuple):
    """Seals and results pin it, so it never changes. A better judge would be a second one."""

    implementation: str
    """Its `Judge`, as `module:Class`."""
    behaviour: int
    run: str
    """The shipped run whose candidate it is made from."""
    weights_sha256: str

    @property
    def pin(self) -> dict[str, Any]:
        return {"behaviour": self.behaviour, "weightsSha256": self.weights_sha256}


class EnvironmentSpec(NamedTuple):
    name: str
    """Protocols share seeds, and so compete for leases, only if this is the same."""
    implementation: str
    """Its `Environment`, as `module:Class`."""
    behaviour: int
    metrics: dict[str, str] = {}
    """The title of each metric that it adds to a summary."""
    spread: float | None = None
    """A score's typical deviation, as a share of its policy's mean. With it, `seal` warns of a small cohort."""
    correlation: float = 0.0
    """Of two policies' scores on one seed."""
    judge: JudgeSpec | None = None
    adjusted_spread: float | None = None
    """`spread`, once luck is subtracted."""
    table: "EnvironmentTable | None" = None
    """What makes it, if it is one of Gymnasium's."""

    @property
    def title(self) -> str:
        return self.table.id if self.table else self.name.capitalize()

    def say(self, text: str) -> str:
        return in_episodes(text) if self.table else text

    @property
    def is_code(self) -> bool:
        return self.table is not None and self.table.is_code


class PolicyKind(NamedTuple):
    name: str
    player: str
    """What loads a policy into its `Player`, as `module:name`."""
    behaviour: int
    is_code: bool = False
    sees: str = BOARDS
    suffix: str = ".safetensors"
    """Of its file in a run's folder."""
    magic: bytes = b""
    """The first bytes of its checkpoint, if that is a .bin file and not safetensors."""
    file_settings: dict[str, Any] = {}
    """What a .bin file plays with, since it holds no settings."""
    optional_settings: dict[str, Any] = {}
    """What a user may set although a policy holds no such setting, with what each then is."""
    at_depth: Callable[[int], dict[str, Any]] | None = None
    """The settings that `NAME:dN` stands for."""
    judging: Callable[[dict[str, Any]], str] = lambda settings: FULL
    """From a policy's settings to the most judging that costs less than the games that it saves."""
    title: str = "a trained policy"
    """What a page calls one. Its settings fill any {fields}."""


def quick(settings: dict[str, Any]) -> str:
    """For a policy that takes under about 0.03 ms a move."""
    return LIGHT


def _aimless(settings: dict[str, Any]) -> str:
    """Little of such a policy's spread is luck that a judge of good play can see."""
    return NONE


def _fair_judging(settings: dict[str, Any]) -> str:
    return LIGHT if settings["depth"] == 1 and settings["samples"] <= 32 else FULL


DROP7 = EnvironmentSpec(
    DEFAULT_ENVIRONMENT,
    "drop7.environments.drop7.environment:Drop7",
    behaviour=1,
    metrics={"clearsPerMove": "Clears per move", "revealsPerMove": "Reveals per move", "maximumChain": "Longest chain"},
    spread=0.5,
    correlation=0.13,
    judge=JudgeSpec(
        "drop7.kinds.value.judge:ValueJudge",
        behaviour=1,
        run="value",
        weights_sha256="15c8315cdd404b0f20f7f1c13da8280d0540ba536ba45461d24c34a6d4e4837c",
    ),
    adjusted_spread=0.22,
)
PYTHON = PolicyKind(
    "python", "drop7.policies.external:python_player", behaviour=1, is_code=True, title="the Python code {name}"
)
UNTRAINED_KINDS = (
    PolicyKind("random", "drop7.policies.builtin:RandomPlayer", behaviour=1, judging=_aimless, title="random play"),
    PolicyKind(
        "centre",
        "drop7.policies.builtin:CentrePlayer",
        behaviour=1,
        judging=_aimless,
        title="the column nearest the centre",
    ),
    PolicyKind(
        "fair",
        "drop7.policies.builtin:FairPlayer",
        behaviour=1,
        judging=_fair_judging,
        title="the fair search, at depth {depth} with {samples} samples",
    ),
    PolicyKind(
        "command", "drop7.policies.external:ProgramPlayer", behaviour=1, is_code=True, title="the program {name}"
    ),
    PYTHON,
)
