"""Every pair of a comparison at a glance, in the order of its ranking."""

from typing import NamedTuple

from drop7.arena.comparison import Comparison
from drop7.statistics.intervals import ALIKE, BETTER, UNDECIDED, WORSE

_MARKS = {BETTER: ("▲", "pass"), WORSE: ("▼", "fail"), ALIKE: ("=", "level"), UNDECIDED: ("?", "level")}
_REVERSED = {BETTER: WORSE, WORSE: BETTER}


class Cell(NamedTuple):
    mark: str
    style: str
    difference: str
    sentence: str


def _brief(difference: float) -> str:
    if abs(difference) >= 999_500:
        return f"{difference / 1e6:+.3g}M"
    return f"{difference / 1e3:+.3g}k" if abs(difference) >= 999.5 else f"{difference:+.3g}"


def pair_matrix(comparison: Comparison) -> list[tuple[str, list[Cell | None]]]:
    """A row for each policy, whose cells say how it fares against each other one."""
    cells = {}
    for pair in comparison.pairs:
        gain = pair.statistics[comparison.rule.metric("meanScoreDelta")]
        reverse = _REVERSED.get(pair.verdict, pair.verdict)
        cells[pair.policy, pair.versus] = Cell(*_MARKS[pair.verdict], _brief(gain), pair.sentence)
        cells[pair.versus, pair.policy] = Cell(*_MARKS[reverse], _brief(-gain), pair.sentence)
    names = [rank.name for rank in comparison.ranking]
    return [
        (name, [None if column == row else cells[name, other] for column, other in enumerate(names)])
        for row, name in enumerate(names)
    ]
