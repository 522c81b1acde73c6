"""Several policies on the same seeds: their figures, their ranking, and what can be said of each pair."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from drop7.arena.rule import Rule
from drop7.arena.verdicts import Pair, json_interval
from drop7.environments.interface import Environment, Row
from drop7.statistics import Figures
from drop7.statistics.intervals import Interval
from drop7.store.files import digest


@dataclass(frozen=True)
class PlayedCohort:
    name: str
    description: dict[str, Any]
    """Of the policy."""
    summary: Figures
    games: list[Row]
    judging: str | None = None
    variance_ratio: float | None = None
    """How many times smaller the variance is with luck subtracted."""

    @property
    def identity(self) -> str:
        return digest(self.description)

    @property
    def adjusted(self) -> dict[str, Any] | None:
        if self.judging is None:
            return None
        return {
            "mean": self.summary["adjustedMeanScore"],
            "standardError": self.summary.get("adjustedStandardError"),
            "lowerBound": self.summary.get("adjustedScoreLowerBound"),
            "varianceRatio": self.variance_ratio,
            "judging": self.judging,
        }

    def to_json(self) -> dict[str, Any]:
        heading = {"name": self.name, "identity": self.identity, "summary": self.summary}
        return heading | {"adjusted": self.adjusted, "games": self.games}


class Rank(NamedTuple):
    name: str
    mean: float
    interval: Interval
    level_with: list[int]
    """The ranks, from 1, that it can't be told apart from."""

    def to_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "mean": self.mean,
            "interval": json_interval(self.interval),
            "levelWith": self.level_with,
        }


@dataclass(frozen=True)
class Comparison:
    seeds: range
    """Those that were played."""
    max_moves: int
    policies: list[PlayedCohort]
    pairs: list[Pair]
    environment: Environment
    rule: Rule
    cap: int
    """The games that a sequential test might have played."""
    ranking: list[Rank] = field(default_factory=list)

    def __repr__(self) -> str:
        means = (
            f"{rank.name}: {'mean' if self.rule.raw else 'adjusted mean'} {rank.mean:,.{self.environment.decimals}f}"
            for rank in self.ranking
        )
        return "\n".join([*means, *(pair.sentence for pair in self.pairs)])

    def to_json(self) -> dict[str, Any]:
        judge = self.environment.spec.judge
        table = self.environment.spec.table
        return {
            "format": "drop7-comparison-v1",
            **({"environment": table.model_dump()} if table else {}),
            "firstSeed": self.seeds.start,
            "gameCount": len(self.seeds),
            "maxMoves": self.max_moves,
            "basis": "raw" if self.rule.raw else "adjusted",
            "judge": judge and judge.pin,
            "sequential": self.rule.min_effect and {"minEffect": self.rule.min_effect, "cap": self.cap},
            "returnRange": self.rule.return_range
            and {**self.rule.return_range._asdict(), "assumed": self.rule.assumes_range},
            "ranking": [rank.to_json() for rank in self.ranking],
            "policies": [cohort.to_json() for cohort in self.policies],
            "pairs": [pair.to_json() for pair in self.pairs],
        }
