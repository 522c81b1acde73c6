"""The kinds of protocol. The packages below `kinds` reach one only through this table, which loads it on demand."""

from collections.abc import Iterator
from pkgutil import resolve_name

from drop7.protocol.base import Protocol
from drop7.protocol.specs import UNTRAINED_KINDS, PolicyKind
from drop7.store.errors import Drop7Error

KINDS = {
    "curriculum": "drop7.kinds.curriculum.settings:CurriculumProtocol",
    "comparison": "drop7.kinds.comparison.settings:ComparisonProtocol",
    "ppo": "drop7.kinds.ppo.settings:PpoProtocol",
    "manifold-gail": "drop7.kinds.manifold_gail.settings:ManifoldProtocol",
    "c51": "drop7.kinds.c51.settings:C51Protocol",
    "linear-softmax": "drop7.kinds.linear.settings:SoftmaxProtocol",
    "linear-weights": "drop7.kinds.linear.settings:WeightsProtocol",
    "value": "drop7.kinds.value.settings:ValueProtocol",
    "tactical": "drop7.kinds.value.settings:TacticalProtocol",
    "custom": "drop7.kinds.custom.settings:CustomProtocol",
    "trainer": "drop7.kinds.trainer.settings:TrainerProtocol",
    "sb3": "drop7.kinds.trainer.settings:Sb3Protocol",
}
GYMNASIUM_KINDS = {
    "comparison": "drop7.kinds.comparison.settings:GymnasiumComparison",
    "ppo": "drop7.kinds.ppo.vector.settings:VectorPpoProtocol",
    "c51": "drop7.kinds.c51.vector.settings:VectorC51Protocol",
    "linear": "drop7.kinds.linear.vector.settings:VectorLinearProtocol",
    "trainer": "drop7.kinds.trainer.settings:GymnasiumTrainer",
    "sb3": "drop7.kinds.trainer.settings:GymnasiumSb3",
}
"""What a kind means in a protocol that has an [environment]."""


def kinds(on_gymnasium: bool) -> dict[str, str]:
    return GYMNASIUM_KINDS if on_gymnasium else KINDS


def protocol_class(kind: str, on_gymnasium: bool = False) -> type[Protocol]:
    return resolve_name(kinds(on_gymnasium)[kind])


def protocol_classes() -> Iterator[type[Protocol]]:
    return map(resolve_name, [*KINDS.values(), *GYMNASIUM_KINDS.values()])


def policy_kinds() -> Iterator[PolicyKind]:
    yield from UNTRAINED_KINDS
    for protocol in protocol_classes():
        if trained := protocol.policy_kind:
            yield trained


def policy_kind(name: str) -> PolicyKind:
    for kind in policy_kinds():
        if kind.name == name:
            return kind
    raise Drop7Error(f"this release has no policy of kind {name!r}; upgrade drop7")
