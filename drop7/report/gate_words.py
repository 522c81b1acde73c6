"""Gates in words: what each asked, and how far the result cleared it or fell short."""

from collections.abc import Iterator
from typing import NamedTuple

from drop7.protocol.base import Protocol
from drop7.protocol.gates import Verdict, adjusted_name
from drop7.report.figures import figure
from drop7.report.view import View

_GAIN = "the mean gain in score over {versus}"
_RAW_TITLES = {
    "meanScore": "the mean score",
    "medianScore": "the median score",
    "lowerQuartileScore": "the lower quartile of the scores",
    "maximumScore": "the best score",
    "interquartileMeanScore": "the interquartile mean of the trainings' scores",
    "trainingDeviation": "the deviation between the trainings' mean scores",
    "standardError": "the standard error of the mean score",
    "scoreLowerBound": "the 95% lower bound on the mean score",
    "scoreBootstrapLowerBound": "the bootstrap's 95% lower bound on the mean score",
    "meanMoves": "the mean number of moves",
    "bottomQuartileMoves": "the mean number of moves in the shortest quarter of games",
    "capped": "the number of games that reach the cap",
    "scoreRatio": "the ratio of the mean score to that of {versus}",
    "moveRatio": "the ratio of the number of moves to that of {versus}",
    "meanScoreDelta": _GAIN,
    "meanMoveDelta": "the mean gain in moves over {versus}",
    "deviation": "the deviation of the gain in score over {versus}",
    "lowerBound": f"the 95% lower bound on {_GAIN}",
    "upperBound": f"the 95% upper bound on {_GAIN}",
    "bootstrapLowerBound": f"the bootstrap's 95% lower bound on {_GAIN}",
    "bootstrapUpperBound": f"the bootstrap's 95% upper bound on {_GAIN}",
    "sequentialLowerBound": f"the lower bound, allowing for the early stop, on {_GAIN}",
    "sequentialUpperBound": f"the upper bound, allowing for the early stop, on {_GAIN}",
    "scoreWins": "the number of games with a higher score than {versus}",
    "scoreTies": "the number of games with the same score as {versus}",
    "scoreLosses": "the number of games with a lower score than {versus}",
    "moveWins": "the number of games longer than those of {versus}",
    "jointWins": "the number of games that beat {versus} in both score and moves",
    "firstHalfDelta": f"in the first half of the games, {_GAIN}",
    "secondHalfDelta": f"in the second half of the games, {_GAIN}",
    "lowerQuartileDelta": "the gain in the lower quartile of scores over {versus}",
    "detectionFloor": "the least gain over {versus} that these games could show",
    "probabilityOfImprovement": "the share of pairings in which a training beats {versus}",
}
TITLES = _RAW_TITLES | {adjusted_name(key): f"with luck subtracted, {title}" for key, title in _RAW_TITLES.items()}
_RULES = {">=": "at least", ">": "above", "<=": "at most"}


class WordedGate(NamedTuple):
    key: str
    demand: str
    value: str
    margin: str
    passed: bool
    is_preflight: bool


def metric_title(protocol: Protocol, metric: str, versus: str | None) -> str:
    spec = protocol.environment_spec
    titles = TITLES | {key: f"the {title.lower()}" for key, title in spec.metrics.items()}
    return spec.say(titles[metric]).format(versus=versus)


def _margin(gate: Verdict) -> str:
    gap = abs(gate.value - gate.threshold)
    if gap == 0:
        return "exactly on the mark"
    if gate.passed:
        return f"clear by {figure(gap, 3)}"
    share = gap / gate.threshold if gate.threshold > 0 else 0
    of_the_mark = f" ({share:.0%})" if 0.01 <= share <= 1 else ""
    return f"{'over' if gate.comparison == '<=' else 'short'} by {figure(gap, 3)}{of_the_mark}"


def worded_gates(view: View[Protocol]) -> Iterator[WordedGate]:
    """The held-out gates come first, since the verdict is theirs."""
    result = view.result
    for stage in filter(None, (result.held_out, result.preflight)):
        is_preflight = stage is result.preflight
        for gate in stage.gates:
            if is_preflight:
                title = view.preflight_titles()[gate.metric]
            else:
                title = metric_title(view.protocol, gate.metric, gate.versus)
                if arm := result.protocol["gates"][gate.name].get("arm"):
                    title = f"for {arm}, {title}"
            demand = f"{title[0].upper()}{title[1:]} must be {_RULES[gate.comparison]} {figure(gate.threshold)}"
            yield WordedGate(gate.name, demand, figure(gate.value), _margin(gate), gate.passed, is_preflight)
