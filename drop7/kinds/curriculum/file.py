"""The curriculum's file format: a JSON object a line."""

from typing import Any

import numpy as np
import orjson

from drop7.game.board import DISC, States
from drop7.game.seeded import CLEARS, MOVES, OVER, REVEALS
from drop7.game.state import State, fault, pack, tokens
from drop7.game.streams import fingerprint
from drop7.kinds.curriculum.settings import MAX_CURRICULUM_STATES
from drop7.simd.arrays import Integers
from drop7.store.errors import Drop7Error
from drop7.store.files import decode

FORMAT = "drop7-public-restart-v1"
_STATE_KEYS = ("board", "nextDisc", "movesRemaining")
_VALIDATED = "independentRestartValidated"


def curriculum_fingerprint(states: States) -> int:
    return fingerprint(np.hstack([tokens(states), states[:, DISC:].astype(np.uint8)]).tobytes())


def _real(value: float) -> orjson.Fragment:
    return orjson.Fragment(f"{value:.12g}")


def _mean(values: list[int]) -> orjson.Fragment:
    """Added share by share, as the published file's were. `sum` would round differently from Python 3.12 on."""
    mean = 0.0
    for value in values:
        mean += value / len(values)
    return _real(mean)


def _flow_band(survival: float, reveals_per_move: float) -> str:
    if survival < 0.25:
        return "blocked"
    if reveals_per_move < 0.25:
        return "closed"
    return "recovering" if reveals_per_move < 0.60 else "flowing"


def _scenario(moves: int, score: int, clears: int, reveals: int, chain: int, ended: int) -> dict[str, int]:
    counts = {"moves": moves, "scoreDelta": score, "clears": clears, "reveals": reveals, "maximumChain": chain}
    return counts | {"survivedHorizon": not ended}


def encode_line(state: State, selection_hash: int, recoveries: Integers, horizon: int) -> bytes:
    """A state's line. `recoveries` holds the totals of each of its scenarios."""
    scores, moves, clears, reveals, chains, ended = recoveries.T.tolist()
    summed = recoveries.sum(axis=0).tolist()
    survival = (len(moves) - summed[OVER]) / len(moves)
    reveal_rate = summed[REVEALS] / summed[MOVES]
    line = {
        "format": FORMAT,
        "state": dict(zip(_STATE_KEYS, (state.board, state.next_disc, state.moves_remaining), strict=True)),
        "publicHash": f"{selection_hash:#018x}",
        "shape": {
            "occupancy": 49 - state.board.count("0"),
            "maximumHeight": sum(row != "0000000" for row in state.rows),
            "covers": state.board.count("8") + state.board.count("9"),
            "legalColumns": len(state.legal_columns),
        },
        "d1Recovery": {
            "streams": len(moves),
            "horizon": horizon,
            "meanMoves": _mean(moves),
            "survivalRate": _real(survival),
            "meanScoreDelta": _mean(scores),
            "clearsPerMove": _real(summed[CLEARS] / summed[MOVES]),
            "revealsPerMove": _real(reveal_rate),
            "meanMaximumChain": _mean(chains),
            "flowBand": _flow_band(survival, reveal_rate),
            "scenarios": list(map(_scenario, moves, scores, clears, reveals, chains, ended)),
        },
        _VALIDATED: True,  # `recoveries` is handed public states, so a restart can depend on nothing else
    }
    return orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)


def _state_of(line: Any) -> State:
    if not isinstance(line, dict) or line.get("format") != FORMAT:
        raise ValueError(f"format: it must be {FORMAT!r}")
    if line.get(_VALIDATED) is not True:
        raise ValueError(f"{_VALIDATED}: it must be true")
    if not isinstance(line.get("state"), dict) or set(line["state"]) != set(_STATE_KEYS):
        raise ValueError(f"state: it must hold {', '.join(_STATE_KEYS)} and nothing else")
    state = State(*(line["state"][key] for key in _STATE_KEYS))
    if problem := fault(state) or (None if state.legal_columns else "no column is legal"):
        raise ValueError(f"state: {problem}")
    return state


def decode_curriculum(data: bytes, source: object) -> States:
    lines_by_state: dict[State, int] = {}
    for number, text in enumerate(decode(data, source).split("\n"), 1):
        if not text.strip():
            continue
        try:
            state = _state_of(orjson.loads(text))
            if state in lines_by_state:
                raise ValueError(f"state: it repeats line {lines_by_state[state]}")
        except ValueError as error:
            problem = f"this is not valid JSON ({error.msg})" if isinstance(error, orjson.JSONDecodeError) else error
            raise Drop7Error(f"{source}: line {number}: {problem}; correct or remove that line") from error
        lines_by_state[state] = number
        if len(lines_by_state) > MAX_CURRICULUM_STATES:
            raise Drop7Error(f"{source}: a curriculum may hold at most {MAX_CURRICULUM_STATES:,} states; use fewer")
    if not lines_by_state:
        raise Drop7Error(f"{source}: the curriculum holds no states; is it the right file?")
    return pack(list(lines_by_state))
