"""Answering tickets with either network. A kernel is compiled apart for each."""

from typing import Any, NamedTuple

from drop7.game.board import Board
from drop7.kinds.value import forward, network
from drop7.kinds.value.tactical import forward as tactical_forward
from drop7.kinds.value.tactical import network as tactical_network
from drop7.search.recent import Memory, Recent, ask, key_of, recent_in, unanswered
from drop7.simd.jit import inline, specialised

AnyWeights = network.Weights | tactical_network.TacticalWeights


class Evaluator(NamedTuple):
    network: Any
    recent: Recent


def _network_of(weights: AnyWeights) -> Any:
    raise NotImplementedError("only kernels evaluate boards")


@specialised(_network_of)
def _either_network(weights: Any) -> Any:
    if weights.instance_class is network.Weights:
        return lambda weights: network.network_of(weights)
    return lambda weights: tactical_network.network_of(weights)


def _answer_all(either: Any, recent: Recent, base: Board) -> None:
    raise NotImplementedError("only kernels evaluate boards")


@specialised(_answer_all)
def _either_answer(either: Any, recent: Any, base: Any) -> Any:
    if either.instance_class is network.Network:
        return lambda either, recent, base: forward.answer_all(either, recent, base)
    return lambda either, recent, base: tactical_forward.answer_all(either, recent, base)


@inline
def evaluator_of(weights: AnyWeights, memory: Memory) -> Evaluator:
    return Evaluator(_network_of(weights), recent_in(memory))


@inline
def answer(evaluator: Evaluator, like: Board, rise: int) -> None:
    """Fill in every ticket's value. It is faster the more of their boards are like this one."""
    if unanswered(evaluator.recent):
        _answer_all(evaluator.network, evaluator.recent, key_of(like, rise))


@inline
def evaluate(evaluator: Evaluator, board: Board, rise: int) -> float:
    ticket = ask(evaluator.recent, board, rise)
    answer(evaluator, board, rise)
    return evaluator.recent.values[ticket]
