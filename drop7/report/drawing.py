"""A chart as inline SVG. Its legend is left to the page, where any number of long names can wrap."""

from __future__ import annotations

import io
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple

from drop7.report.view import Chart

if TYPE_CHECKING:
    from matplotlib.artist import Artist

NEUTRAL = "#8a94a6"
"""It shows on a light page and on a dark one."""
_COLOURS = (
    "#2f80d0", "#e8770e", "#2e9e44", "#e0403f", "#9a6fd0", "#a8745f", "#db62b5", NEUTRAL, "#a3a417", "#14a9ba",
)  # fmt: skip
_DASHES = {"-": "none", "--": "6 3", ":": "2 2", "-.": "7 2 2 2"}
_DOT = "0 9 4 9"
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "drop7",
    "text.parse_math": False,  # names are the user's, and stay text
    "font.size": 10,
    "font.family": "sans-serif",
    "axes.spines.top": False,
    "axes.spines.right": False,
}
_WIDTH_INCHES = 4.8
_LEGEND_ENTRIES = 40


class LegendEntry(NamedTuple):
    label: str
    colour: str
    dashes: str
    is_area: bool


class Drawing(NamedTuple):
    svg: str
    legend: list[LegendEntry]


def _short(value: float, _: int) -> str:
    if abs(value) >= 1e6:
        return f"{value / 1e6:.4g}M"
    return f"{value / 1e3:.4g}k" if abs(value) >= 1e4 else f"{value:.4g}"


def _entry(artist: Artist, label: str) -> LegendEntry:
    from matplotlib.colors import to_hex
    from matplotlib.lines import Line2D

    drawn: Any = artist
    if isinstance(artist, Line2D):
        return LegendEntry(label.strip(), to_hex(drawn.get_color()), _DASHES.get(drawn.get_linestyle(), _DOT), False)
    if drawn.get_fill():
        colour = drawn.get_facecolor()
        return LegendEntry(label.strip(), to_hex(colour if len(colour) == 4 else colour[0], True), "none", True)
    return LegendEntry(label.strip(), to_hex(drawn.get_edgecolor()), _DASHES.get(drawn.get_linestyle(), "none"), False)


def series_style(number: int, name: str) -> dict[str, Any]:
    """Forty series can be told apart."""
    dashes, colour = divmod(number, len(_COLOURS))
    label = f" {name}"  # Matplotlib would leave a name that starts with an underscore out of the legend
    return {"label": label, "color": _COLOURS[colour], "linestyle": list(_DASHES)[dashes % len(_DASHES)]}


def draw(chart: Chart) -> Drawing:
    import matplotlib  # it takes half a second, and some pages have no chart
    from matplotlib.figure import Figure
    from matplotlib.rcsetup import cycler
    from matplotlib.ticker import FuncFormatter, MaxNLocator

    text = io.StringIO()
    style: dict[Any, Any] = _STYLE | {"axes.prop_cycle": cycler("color", _COLOURS)}
    with matplotlib.rc_context(style), warnings.catch_warnings(action="ignore"):  # the browser has the missing glyphs
        figure = Figure((_WIDTH_INCHES, chart.inches))
        below = 0.48 / chart.inches
        axes = figure.add_axes((0.15, below, 0.8, 1 - below - 0.1 / chart.inches), xlabel=chart.across, ylabel=chart.up)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
            axis.set_major_formatter(FuncFormatter(_short))
        chart.plot(axes)
        legend = list(map(_entry, *axes.get_legend_handles_labels()))
        metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(text, format="svg", transparent=True, metadata=metadata)
    svg = text.getvalue()
    return Drawing(svg[svg.index("<svg") :], legend if 1 < len(legend) <= _LEGEND_ENTRIES else [])
