"""A review: its source's games, judged, and what was found."""

from dataclasses import dataclass, replace
from typing import Any

from drop7.kinds.value.settings import search_at
from drop7.policies.description import Policy
from drop7.policies.names import shipped_policy
from drop7.review.critic import BLUNDER_POINTS, Critic
from drop7.review.disagreement import disagreements
from drop7.review.findings import Reviewed
from drop7.review.sources import Source
from drop7.store.observer import Progress

_JUDGE = "champion"
_DEEPEST = 3


@dataclass(frozen=True)
class Review:
    source: Source
    judge: Policy
    cohorts: list[Reviewed]
    findings: list[dict[str, Any]]
    disagreements: list[dict[str, Any]] | None
    """Only two policies have them."""

    @property
    def games(self) -> int:
        return len(self.source.cohorts[0].rows)

    @property
    def depth(self) -> int:
        return self.judge.settings["depth"]

    def to_json(self) -> dict[str, Any]:
        return {
            "format": "drop7-review-v1",
            "gameCount": self.games,
            "judge": {"name": _JUDGE, **self.judge.description},
            "blunderPoints": BLUNDER_POINTS,
            "policies": self.findings,
            "disagreements": self.disagreements,
        }


def _judge() -> Policy:
    """Never best-first, which would leave a poor column with a shallower worth than the best one's."""
    champion = shipped_policy(_JUDGE)
    return replace(champion, settings={"gamma": champion.settings["gamma"]} | search_at(_DEEPEST))


def review_games(source: Source, depth: int, positions: int, threads: int | None, progress: Progress) -> Review:
    critic = Critic(_judge(), depth, threads)
    cohorts = [Reviewed(played, critic.judge(played.moves, played.name, progress)) for played in source.cohorts]
    differing = disagreements(cohorts[0], cohorts[1], positions, progress) if len(cohorts) == 2 else None
    return Review(source, critic.policy, cohorts, [cohort.findings(positions) for cohort in cohorts], differing)
