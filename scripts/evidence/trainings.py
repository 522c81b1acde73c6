"""Studies of methods whose true means are known, made by resampling real trainings and their games."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import tomlkit

import drop7
from drop7.arena.games_file import GamesFile
from drop7.protocol.meaning import protocol_of
from drop7.protocol.result import GAMES
from drop7.protocol.specs import FULL
from drop7.simd.arrays import Floats
from drop7.statistics.trainings import compare_arms, describe_arm
from drop7.store import shipped
from drop7.store.files import cache_folder
from scripts.evidence.games import MEAN
from scripts.evidence.pools import judged


def pool_of_trainings(replicates: int, games: int) -> Floats:
    """(trainings, games): adjusted scores of a linear softmax that A2C has trained, again and again."""
    folder = cache_folder() / "evidence"
    name = f"trainings-{replicates}-{games}"
    if not (folder / name / "manifest.json").exists():
        study = tomlkit.parse((shipped.PROTOCOLS / "linear-softmax.toml").read_text()).unwrap()
        del study["sweep"], study["selection"]
        study |= {"name": name, "replicates": replicates, "arms": {"a2c": {}}}
        study["lanes"] = {"training": 0x00600000, "held_out": 0x00500000}
        study["evaluation"] = {"games": games, "max_moves": 2000}
        study["gates"] = {"meanScore": {"arm": "a2c", "above": 0}}
        study["limits"]["wall_seconds"] = 86_400
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.toml").write_text(tomlkit.dumps(study))
        drop7.run(folder / f"{name}.toml", workspace=folder, progress=True)
    return pool_of_study(folder / name)


def pool_of_study(run: Path, judging: str = FULL) -> Floats:
    """(trainings, games): the held-out scores of all its arms, each scaled to one mean."""
    games = GamesFile(run / GAMES)
    study = protocol_of(drop7.read_result(run).protocol, run).study
    assert study
    scores = [judged(list(games.rows(label)), judging).adjusted for label in study.candidates]
    arms = np.split(np.array(scores), len(study.arms))
    return np.concatenate([arm * (MEAN / arm.mean()) for arm in arms])


def study_rates(
    pool: Floats, rivals: Sequence[Floats], replicates: int, games: int, gain: float, resamples: int
) -> dict[str, float]:
    """An arm from `pool`, better by the share `gain`, against one from each of `rivals` in turn.

    A mark is the arm's true mean, as a gate on its lower bound.
    """
    random = np.random.default_rng([replicates, games])
    counts = dict.fromkeys(("different", "passed", "passed a mark", "covered"), 0)

    def drawn(trainings: Floats, seeds: Floats) -> Floats:
        picked = random.integers(len(trainings), size=replicates)
        return trainings[np.ix_(picked, (seeds * trainings.shape[1]).astype(int))]

    for rival in itertools.islice(itertools.cycle(rivals), resamples):
        seeds = random.random(games)  # the same games, where both arms come from one pool
        arm = drawn(pool, seeds)
        found = compare_arms(arm * (1 + gain), drawn(rival, seeds), pairs=1)
        described = describe_arm(arm)
        counts["different"] += found["intervalLower"] > 0 or found["intervalUpper"] < 0
        counts["passed"] += found["lowerBound"] > 0
        counts["passed a mark"] += described["scoreLowerBound"] > MEAN
        counts["covered"] += described["intervalLower"] <= MEAN <= described["intervalUpper"]
    return {name: count / resamples for name, count in counts.items()}
