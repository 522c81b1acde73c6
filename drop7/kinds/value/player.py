"""The frozen value policy: the network's weights, and the settings of the search over it."""

import threading
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from drop7.game.board import States
from drop7.kinds.value.best_first import search_best_first
from drop7.kinds.value.evaluator import AnyWeights
from drop7.kinds.value.expectimax import Plan, search
from drop7.kinds.value.network import BLOCK, HEADS, MAX_WIDTH, Weights, head_size, packed, with_heads
from drop7.kinds.value.patterns import ROWS
from drop7.kinds.value.settings import Search, search_at
from drop7.kinds.value.tree import Tree
from drop7.policies.description import Policy
from drop7.policies.valuing import Values, ValuingPlayer
from drop7.policies.weights import arrays_of, weighted_policy
from drop7.protocol.fields import explain
from drop7.search.recent import Memory
from drop7.simd.arrays import Singles


def value_policy(rows: NDArray[np.int8], heads: Singles, gamma: float) -> Policy:
    """Rows that are all 0, about a third of them, are left out."""
    stored = np.asarray(rows.any(axis=1))
    arrays = {"stored": stored, "rows": rows[stored], "heads": heads}
    return weighted_policy("value", {"gamma": gamma, **search_at(1)}, arrays)


def decode_network(policy: Policy) -> tuple[NDArray[np.int8], Singles]:
    """Kernels check no bounds, so every size is checked here."""
    arrays = arrays_of(policy.weights)
    stored = arrays["stored"]
    kept = arrays["rows"]
    heads = arrays["heads"]
    width = kept.shape[-1]
    found = [(array.dtype, array.shape) for array in (stored, kept, heads)]
    wanted: object = [(np.bool_, (ROWS,)), (np.int8, (stored.sum(), width)), (np.float32, (HEADS, head_size(width)))]
    if found != wanted or width not in range(BLOCK, MAX_WIDTH + 1, BLOCK):
        raise ValueError(f"no value network has arrays of {[(str(dtype), shape) for dtype, shape in found]}")
    rows = np.zeros((ROWS, width), np.int8)
    rows[stored] = kept
    return rows, heads


def playing_weights(policy: Policy) -> Weights:
    rows, heads = decode_network(policy)
    return with_heads(packed(rows), heads)


class _ThreadsTree(threading.local):
    def __init__(self) -> None:
        self.tree = Tree.empty()


class ValuePlayer(ValuingPlayer):
    weights_of: Callable[[Policy], AnyWeights] = staticmethod(playing_weights)

    def __init__(self, policy: Policy) -> None:
        try:
            self.plan = Plan(**dict(Search.model_validate(policy.settings)))
        except ValidationError as error:
            raise ValueError(explain(error)) from error
        self.room = _ThreadsTree() if self.plan.price else None
        self.weights = self.weights_of(policy)
        self.batch = {1: 256, 2: 8}.get(self.plan.depth, 1)

    def canonical_values(self, states: States) -> Values:
        values = np.empty((len(states), 7))
        if self.room:
            search_best_first(self.weights, Memory.empty(), self.room.tree, self.plan, states, values)
        else:
            search(self.weights, Memory.empty(), self.plan, states, values)
        return values
