"""Learning curves as rows of a terminal's table."""

from collections.abc import Iterator, Mapping
from statistics import fmean

from drop7.protocol.result import TOTAL_EPISODES, TOTAL_STEPS, Curve
from drop7.report.figures import Table, figure

_BARS = "▁▂▃▄▅▆▇█"
_COUNTERS = ("iteration", TOTAL_STEPS, TOTAL_EPISODES)
_MOST_ROWS = 16


def smoothed(values: list[float], width: int) -> list[float]:
    count = min(width, len(values))
    return [fmean(values[at * len(values) // count : (at + 1) * len(values) // count]) for at in range(count)]


def sparkline(values: list[float]) -> str:
    lowest = min(values)
    spread = max(values) - lowest or 1
    return "".join(_BARS[round((value - lowest) / spread * (len(_BARS) - 1))] for value in values)


def _logged(curve: Curve) -> Iterator[tuple[str, list[float]]]:
    for key in dict.fromkeys(key for point in curve for key in point if key not in _COUNTERS):
        if values := [value for point in curve if (value := point.get(key)) is not None]:
            yield key, values


def _printable(text: str) -> str:
    return text[:32] if text.isprintable() else ascii(text)[:32]


def curve_table(curves: Mapping[str, Curve], width: int) -> Table:
    """Every curve of a lone training or, of several, the first of each of the latest."""
    logged = {label: dict(_logged(curve)) for label, curve in curves.items()}
    if len(logged) == 1:
        drawn = {key: values for by_key in logged.values() for key, values in by_key.items()}
    else:
        firsts = {label: "meanScore" if "meanScore" in keys else min(keys) for label, keys in logged.items() if keys}
        drawn = {f"{label} {key}": logged[label][key] for label, key in firsts.items()}
    rows = []
    for name, values in list(drawn.items())[-_MOST_ROWS:]:
        means = smoothed(values, width)
        rows.append([_printable(name), sparkline(means), *(figure(x, 4) for x in (min(means), max(means), means[-1]))])
    return ["Curve", "So far", "Lowest", "Highest", "Lately"], rows
