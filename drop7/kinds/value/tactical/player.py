"""The frozen tactical policy: its checkpoint, and the same search as the first network's."""

import numpy as np

from drop7.kinds.value.network import HEADS
from drop7.kinds.value.player import ValuePlayer
from drop7.kinds.value.settings import search_at
from drop7.kinds.value.tactical.network import FORESIGHT, HEAD_SIZE, WIDTH, Parameters, TacticalWeights, for_play
from drop7.kinds.value.tactical.patterns import DROP_ROWS, ROWS
from drop7.kinds.value.tactical.storage import GROUPS, dequantised, quantised
from drop7.policies.description import Policy
from drop7.policies.weights import arrays_of, weighted_policy
from drop7.simd.arrays import Flags


def tactical_policy(parameters: Parameters, stored: Flags, bits: int, gamma: float) -> Policy:
    rows, drop_rows, heads = parameters
    peaks, planes = quantised(rows[stored], bits)
    arrays = {"stored": stored, "peaks": peaks, "planes": planes, "dropRows": drop_rows, "heads": heads}
    return weighted_policy("tactical", {"gamma": gamma, **search_at(1)}, arrays)


def decode_parameters(policy: Policy) -> Parameters:
    """Kernels check no bounds, so every size is checked here."""
    arrays = arrays_of(policy.weights)
    found = {name: (array.dtype, array.shape) for name, array in arrays.items()}
    wanted: object = {
        "stored": (np.bool_, (ROWS,)),
        "peaks": (np.int8, (arrays["stored"].sum(), GROUPS)),
        "planes": (np.uint8, (np.clip(len(arrays["planes"]), 2, 8), arrays["stored"].sum(), WIDTH // 8)),
        "dropRows": (np.int8, (DROP_ROWS, FORESIGHT)),
        "heads": (np.float32, (HEADS, HEAD_SIZE)),
    }
    if found != wanted:
        raise ValueError(
            f"no tactical network has arrays of {[(str(dtype), shape) for dtype, shape in found.values()]}"
        )
    rows = np.zeros((ROWS, WIDTH), np.int8)
    rows[arrays["stored"]] = dequantised(arrays["peaks"], arrays["planes"])
    return Parameters(rows, arrays["dropRows"], arrays["heads"])


class TacticalPlayer(ValuePlayer):
    @staticmethod
    def weights_of(policy: Policy) -> TacticalWeights:
        return for_play(decode_parameters(policy))
