"""drop7-bench's scripted rounds and its replay format."""

import math
import re
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from drop7.game.scripted import ScriptedGame
from drop7.game.state import State, pack
from drop7.game.streams import draws
from drop7.policies.description import Player
from drop7.policies.external import ExternalPlayer
from drop7.protocol.fields import MoveCap, Whole, refuse
from drop7.protocol.result import Record, parse_record
from drop7.statistics.summaries import describe, spread
from drop7.store.files import MIB, read_bytes, sha256

STANDARD_ROUNDS = tuple(f"gauntlet-{number:02}" for number in range(1, 9))
_MOVES, _LATENT_ROWS, _FIRST_SEED = 2000, 420, 0x5EED0000
_PERCENTILES = {"p50": 50, "p90": 90, "p95": 95, "p99": 99, "max": 100}

Disc = Annotated[Whole, Field(ge=1, le=7, strict=True)]


class Round(Record):
    format: Literal["drop7-scripted-round-v1"] = "drop7-scripted-round-v1"
    id: str = Field(pattern="^[a-z0-9][a-z0-9-]*$", max_length=100)
    name: str = ""
    generator_seed_hex: str = ""
    maximum_moves: MoveCap
    discs: list[Disc]
    latent_rows: list[Annotated[list[Disc], Field(min_length=7, max_length=7)]]

    @model_validator(mode="after")
    def _long_enough(self) -> Self:
        needs = {
            "discs": (len(self.discs), self.maximum_moves),
            "latentRows": (len(self.latent_rows), math.ceil(self.maximum_moves / 5) + 1),
        }
        for field, (given, needed) in needs.items():
            if given < needed:
                raise refuse(f"{given:,} are too few for maximumMoves; give at least {needed:,}", field)
        return self


def load_round(name: str) -> Round:
    """A standard round's id, or a round file."""
    if name.lower() not in STANDARD_ROUNDS:
        return parse_record(Round, read_bytes(Path(name), 8 * MIB), name)
    number = int(name[-2:])
    values = 1 + (7 * draws(_FIRST_SEED + number, _MOVES + 7 * _LATENT_ROWS) >> 32)
    return Round(
        id=name.lower(),
        name=f"Gauntlet {number:02}",
        generator_seed_hex=f"{_FIRST_SEED + number:#x}",
        maximum_moves=_MOVES,
        discs=values[:_MOVES].tolist(),
        latent_rows=values[_MOVES:].reshape(-1, 7).tolist(),
    )


def policy_id(name: str) -> str:
    return re.sub("[^a-z0-9]+", "-", name.lower())[-80:].strip("-") or "policy"


def _milliseconds_since(started: float) -> float:
    return round(1000 * (time.perf_counter() - started), 4)


def play_round(player: Player, name: str, script: Round) -> dict[str, Any]:
    """The replay. An illegal or missing choice is counted, and the lowest legal column is played instead."""
    ScriptedGame(script.latent_rows).play(1, 0)  # so that loading the kernel isn't timed
    game = ScriptedGame(script.latent_rows)
    frames: list[dict[str, Any]] = []
    score = 0
    illegal = 0
    over = False
    started = time.perf_counter()
    for number, disc in enumerate(script.discs[: script.maximum_moves], 1):
        state = State(game.board, disc, game.rise)
        asked = time.perf_counter()
        column = player.ask(state) if isinstance(player, ExternalPlayer) else int(player.choose(pack([state]))[0])
        decision_time = _milliseconds_since(asked)
        if column is None or column not in state.legal_columns:
            column = state.legal_columns[0]
            illegal += 1
        move = game.play(disc, column)
        score += move.points
        over = move.over
        frames.append(
            {
                "move": number,
                "disc": disc,
                "column": column,
                "scoreDelta": move.points,
                "score": score,
                "placedBoard": move.placed,
                "board": game.board,
                "nextDisc": None if over or number == len(script.discs) else script.discs[number],
                "movesRemaining": game.rise,
                "chainDepth": move.chain,
                "cleared": move.clears,
                "revealed": move.reveals,
                "levelAdvanced": move.rose,
                "decisionMs": decision_time,
            }
        )
        if over:
            break
    summed = "|".join(f"{frame['column']}:{frame['scoreDelta']}:{frame['board']}" for frame in frames)
    return {
        "policyId": policy_id(name),
        "roundId": script.id,
        "score": score,
        "moves": len(frames),
        "censored": not over,
        "illegalMoves": illegal,
        "maxChain": max(frame["chainDepth"] for frame in frames),
        "discsCleared": sum(frame["cleared"] for frame in frames),
        "coveredRevealed": sum(frame["revealed"] for frame in frames),
        "elapsedMs": _milliseconds_since(started),
        "checksum": sha256(summed.encode())[:16],
        "frames": frames,
    }


def summarise_rounds(replays: Sequence[dict[str, Any]]) -> dict[str, Any]:
    scores = np.array([replay["score"] for replay in replays])
    moves = np.array([replay["moves"] for replay in replays])
    frames = [frame for replay in replays for frame in replay["frames"]]
    times = [frame["decisionMs"] for frame in frames]
    return {
        **describe(scores, moves),
        **spread(scores),
        "meanChainDepth": sum(frame["chainDepth"] for frame in frames) / len(frames),
        "maximumChain": max(replay["maxChain"] for replay in replays),
        "decisionMs": {name: round(float(np.percentile(times, share)), 4) for name, share in _PERCENTILES.items()},
    }
