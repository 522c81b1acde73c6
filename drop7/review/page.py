"""A review as one HTML page, with its games."""

from functools import partial
from typing import TYPE_CHECKING

from drop7.report.drawing import series_style
from drop7.report.rendering import render, viewed
from drop7.report.view import Chart
from drop7.review import text
from drop7.review.marks import marked_games, viewer_data
from drop7.review.reviewing import Review

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEAST_CHARTED_MOVES = 20


def _plot_blunders(review: Review, grouping: str, key: str, axes: "Axes") -> None:
    for number, found in enumerate(review.findings):
        groups = [group for group in found[grouping] if group["moves"] >= _LEAST_CHARTED_MOVES]
        rates = [100 * group["blunderRate"] for group in groups]
        axes.plot([group[key] for group in groups], rates, marker="o", **series_style(number, found["name"]))
    axes.set_xticks([group[key] for group in review.findings[0][grouping]][-7:])
    axes.set_ylim(bottom=0)


def review_page(review: Review) -> bytes:
    charts = [
        Chart(
            f"Blunders by {title.lower()}", title, "Per cent of moves", partial(_plot_blunders, review, grouping, key)
        )
        for grouping, (key, title) in text.GROUPINGS.items()
    ]
    games = [(cohort.name, marked_games(list(viewed(cohort.played.rows)), cohort.judged)) for cohort in review.cohorts]
    return render(
        "review.html",
        title=f"Review of {', '.join(cohort.name for cohort in review.cohorts)}",
        losses=text.loss_table(review),
        method_sentences=list(text.method_sentences(review)),
        charts=charts,
        blunder_tables=list(text.blunder_tables(review)),
        sections=list(text.position_sections(review)),
        position_sentences=text.position_sentences,
        viewer=viewer_data(games, text.judge_phrase(review)),
        game_count=review.games,
    )
