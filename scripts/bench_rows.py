"""What `bench.py` measures inside a process. Rates are the best of three on one core."""

import itertools
import tempfile
import time
import tomllib
from collections.abc import Callable
from contextlib import chdir
from functools import cache, partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numba
import numpy as np
import torch

import drop7
from drop7 import compare
from drop7.arena.threads import in_threads
from drop7.environments.interface import load_environment
from drop7.game.board import States, board_at, legal_columns
from drop7.game.seeded import Games, play_seeded, start_game
from drop7.game.state import canonical_states, tokens
from drop7.game.streams import disc_of, mulberry
from drop7.kinds.ppo.inputs import policy_inputs
from drop7.kinds.value.learner import ValueLearner
from drop7.kinds.value.settings import STREAM_MOVES
from drop7.kinds.value.streams import Played, play_here
from drop7.policies.load import load_player
from drop7.policies.names import shipped_policy
from drop7.protocol.load import load_protocol, validate
from drop7.protocol.specs import DROP7
from drop7.search.fair import search
from drop7.training.interface import Context, learner_for

_TACTICAL_STAGE = str(Path(drop7.__file__).parents[1] / "protocols/stages/tactical-2.toml")


def rate(work: Callable[[], int]) -> float:
    """`work` returns how much it did. Its first call compiles, and is never the best."""
    best = 0.0
    for _ in range(4):
        started = time.perf_counter()
        best = max(best, work() / (time.perf_counter() - started))
    return best


@cache
def positions() -> States:
    """Every position of 256 fair D1 games, shuffled."""
    seen = [states for _, states in Games(range(256)).played_by(lambda states: search(states)[0], 1000)]
    return np.random.default_rng(0).permutation(canonical_states(np.concatenate(seen))[0])


@numba.njit
def random_games(count: int) -> int:
    states, moves, stream = np.empty((1, 6), np.int64), 0, 1
    for seed in range(count):
        start_game(states, 0, seed)
        number, over = 0, False
        while not over:
            bits, stream = mulberry(stream)
            if legal_columns(board_at(states, 0)) >> disc_of(bits) - 1 & 1:
                over = play_seeded(states, 0, seed, number, disc_of(bits) - 1).over
                number += 1
        moves += number
    return moves


def decisions(count: int, depth: int, samples: int) -> float:
    batches = np.array_split(positions()[:count], 1 if depth == 1 else count)  # deep searches share no table in play
    return rate(lambda: sum(len(search(batch, depth, samples)[0]) for batch in batches))


def on_two_threads(count: int, depth: int, samples: int) -> int:
    return len(list(in_threads(lambda state: search(state[None], depth, samples), positions()[:count], 2)))


def vector_steps() -> int:
    from drop7.gym import Drop7VectorEnv

    environment, actions = Drop7VectorEnv(1024), np.random.default_rng(0).integers(7, size=(1000, 1024))
    environment.reset(seed=0)
    for columns in actions:
        environment.step(columns)
    return actions.size


def sampled_outcomes() -> float:
    """One outcome for each position, so that every one pays for reading and checking its own."""
    seen = np.tile(np.column_stack([tokens(positions()), positions()[:, 4:]]).astype(np.int16), (8, 1))
    columns = (seen[:, :7] == 0).argmax(axis=1)
    return rate(lambda: drop7.batch_successors(seen, columns).points.size)


def training(name: str, settings: dict[str, object], moves_per_seed: int = 0) -> float:
    """Moves a second that a shipped protocol's learner plays and trains on, on playground seeds."""
    file = load_protocol(name)
    protocol, iterations = file.protocol.at(settings), itertools.count()
    torch.set_num_threads(1)
    learner, seeds = learner_for(protocol)(Context(protocol, file.read_inputs({}))), protocol.schedule()[1]

    def step() -> int:
        iteration = next(iterations)
        point = learner.step(iteration, range(iteration * seeds, (iteration + 1) * seeds))
        return moves_per_seed * seeds or point["moves"]

    return rate(step)


def share_outside_self_play() -> float:
    """Of a shipped value iteration on one core: what a cluster leaves to the machine that runs the protocol."""
    file = load_protocol("value")
    learner = ValueLearner(Context(file.protocol, file.read_inputs({})))
    playing = []

    def timed_play(*arguments: Any) -> Played:
        started = time.perf_counter()
        played = play_here(*arguments)
        playing.append(time.perf_counter() - started)
        return played

    learner.step(0, range(learner.settings.streams))
    started = time.perf_counter()
    with patch("drop7.kinds.value.iteration.play_here", timed_play):
        for iteration in range(1, 7):
            learner.step(iteration, range(learner.settings.streams))
    return 100 * (1 - sum(playing) / (time.perf_counter() - started))


def milliseconds_a_move(name: str, games: int) -> float:
    """Over the policy's own games, since a search's cost follows the position."""
    player = load_player(shipped_policy(name))
    player.choose(positions()[:1])
    started = time.process_time()
    moves = sum(row["moves"] for row in load_environment(DROP7).play(player, range(games), 2000))
    return 1000 * (time.process_time() - started) / moves


def hosted_moves() -> int:
    """The cost of asking a function in a process of its own."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path("trivial.py").write_text("def choose(state): return state.legal_columns[0]")
        return sum(row["moves"] for row in compare("py:trivial:choose", games=1000).policies[0].games)


def cartpole_ppo(environments: int, rollout: int, minibatch: int) -> float:
    """The rest is Stable-Baselines3's defaults: separate 64 by 64 tanh networks, and ten epochs."""
    table = tomllib.loads(load_protocol("acrobot").source.decode())
    table["environment"] = {"id": "CartPole-v1"}
    table["training"] |= {"environments": environments, "rollout": rollout, "normalise_observations": False}
    protocol = validate(table | {"ppo": {"minibatch": minibatch}}, "the benchmark")
    learner = learner_for(protocol)(Context(protocol, {}))
    iterations = itertools.count()

    def step() -> int:
        iteration = next(iterations)
        learner.step(iteration, range(1000 * iteration, 1000 * (iteration + 1)))
        return environments * rollout

    return rate(step)


def cartpole_sb3(environments: int, rollout: int, minibatch: int) -> float:
    from stable_baselines3 import PPO
    from stable_baselines3.common.env_util import make_vec_env

    torch.set_num_threads(1)
    model = PPO(
        "MlpPolicy", make_vec_env("CartPole-v1", environments), n_steps=rollout, batch_size=minibatch, device="cpu"
    )

    def step() -> int:
        model.learn(environments * rollout, reset_num_timesteps=False)
        return environments * rollout

    return rate(step)


ROWS: list[tuple[str, Callable[[], float]]] = [
    ("Engine, moves a second", lambda: rate(lambda: random_games(200_000))),
    ("Fair D1, decisions a second", lambda: decisions(10_000, 1, 5)),
    ("fair:d3s7, decisions a second", lambda: decisions(200, 3, 7)),
    ("fair:d3s7, the same on two threads", lambda: rate(lambda: on_two_threads(400, 3, 7))),
    ("fair:d4s7, decisions a second", lambda: decisions(12, 4, 7)),
    ("Vector environment, steps a second", lambda: rate(vector_steps)),
    ("batch_successors, outcomes a second", sampled_outcomes),
    ("Policy inputs a second", lambda: rate(lambda: len(policy_inputs(positions()[:4096])))),
    ("c51, training moves a second", lambda: training("c51", {})),
    *(
        (f"{name}, {algorithm}, training moves a second", partial(training, name, {"linear.algorithm": algorithm}))
        for name, algorithms in (("linear-softmax", ("natural",)), ("linear-weights", ("natural", "td3")))
        for algorithm in algorithms
    ),
    *(
        (
            f"{name} on CartPole, {shape[0]} × {shape[1]:,}, minibatch {shape[2]}, steps a second",
            partial(trainer, *shape),
        )
        for shape in ((1, 2048, 64), (16, 256, 256))
        for name, trainer in (("ppo", cartpole_ppo), ("Stable-Baselines3's PPO", cartpole_sb3))
    ),
    ("value, training moves a second", lambda: training("value", {"value.streams": 16}, STREAM_MOVES)),
    ("value, per cent of training outside self-play", share_outside_self_play),
    ("tactical, training moves a second", lambda: training(_TACTICAL_STAGE, {"tactical.streams": 16}, STREAM_MOVES)),
    ("value:d1@1, ms a move", lambda: milliseconds_a_move("value:d1@1", 256)),
    ("value:d2@1, ms a move", lambda: milliseconds_a_move("value:d2@1", 24)),
    ("champion@1, ms a move", lambda: milliseconds_a_move("champion@1", 6)),
    ("value:d1@2, ms a move", lambda: milliseconds_a_move("value:d1@2", 256)),
    ("value:d2@2, ms a move", lambda: milliseconds_a_move("value:d2@2", 24)),
    ("champion@2, ms a move", lambda: milliseconds_a_move("champion@2", 6)),
    ("A trivial py: policy, ms a move", lambda: 1000 / rate(hosted_moves)),
]
"""A comparison pairs two commits' rows by name, so a name keeps its meaning."""
