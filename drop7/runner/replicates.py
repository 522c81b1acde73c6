"""Checks that a study's replicates are independent trainings, before its held-out seeds open."""

from collections.abc import Mapping, Sequence
from contextlib import closing

import numpy as np

from drop7.environments.interface import Environment
from drop7.policies.description import Policy
from drop7.protocol.result import Trial
from drop7.protocol.study import StudyProtocol
from drop7.simd.arrays import Array
from drop7.store.errors import Drop7Error, blaming
from drop7.store.files import digest

_PROBE_SEEDS = range(16)
_PROBE_STEPS = 32


def _collect_random_states(environment: Environment) -> Array:
    batches: list[Array] = []
    with closing(environment.load_player(Policy("random"))) as player:

        def choose(states: Array, *_: object) -> Array:
            batches.append(states.copy())
            return player.choose(states)

        environment.play_out(_PROBE_SEEDS, _PROBE_STEPS, choose)
    return np.concatenate(batches)


def check_replicates(
    study: StudyProtocol, environment: Environment, trials: Sequence[Trial], policies: Mapping[str, Policy]
) -> None:
    """Raise if two replicates of an arm that is code have the same learning curve and choose the same actions.

    Their files may differ in a timestamp, so bytes would not show it. Actions alone would not either: independent
    trainings can converge to one policy.
    """
    groups: dict[tuple[str | None, str], list[str]] = {}
    for label, trial in zip(study.candidates, trials, strict=True):
        if policies[label].is_code:
            groups.setdefault((trial.arm, digest(trial.curve)), []).append(label)
    for labels in (labels for labels in groups.values() if len(labels) > 1):
        states = _collect_random_states(environment)
        label_by_actions: dict[bytes, str] = {}
        for label in labels:
            with blaming(label), closing(environment.load_player(policies[label])) as player:
                first_label = label_by_actions.setdefault(player.choose(states).tobytes(), label)
            if first_label != label:
                raise Drop7Error(
                    f"the replicates {first_label} and {label} are one training repeated: they have the same "
                    f"learning curve, and the same actions in {len(states):,} states; seed every random generator from "
                    "the `seed` that each training is given, not from a setting"
                )
