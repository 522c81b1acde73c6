"""A review in words and tables, for the terminal and the page."""

import itertools
import sys
from collections.abc import Iterator
from typing import Any

from drop7.game.public import State
from drop7.game.text import LEGEND, draw
from drop7.report.figures import Table, counted, figure
from drop7.report.terminal import print_table
from drop7.review.critic import BLUNDER_POINTS, plies_of
from drop7.review.reviewing import Review

GROUPINGS = {
    "byHeight": ("height", "Tallest column"),
    "byMovesUntilRise": ("movesUntilRise", "Moves until the rise"),
}


def _percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def judge_phrase(review: Review) -> str:
    return f"the champion at {review.depth} {'ply' if review.depth == 1 else 'plies'}"


def method_sentences(review: Review) -> Iterator[str]:
    source = review.source
    games = counted(review.games, "game")
    if review.games < source.available:
        games = f"The first {review.games:,} of the {source.available:,} games"
    yield f"{games} {source.origin}, with each move judged by {judge_phrase(review)}."
    yield "A move loses what the best column would have gained, on average over the luck that follows."
    yield f"A blunder loses {BLUNDER_POINTS:,} points or more."
    for played in source.cohorts:
        if played.policy and plies_of(played.policy.description) >= review.depth:
            yield f"{played.name} searches as deep as this judge, so its loss shows only how they differ."


def loss_table(review: Review) -> Table:
    header = ["Policy", "Mean score", "Points lost a game", "Standard error", "Best column", "Blunders"]
    rows = [
        [
            found["name"],
            *(figure(found[key]) for key in ("meanScore", "pointsLostPerGame", "standardError")),
            *(_percent(found[key]) for key in ("bestMoveRate", "blunderRate")),
        ]
        for found in sorted(review.findings, key=lambda found: found["pointsLostPerGame"])
    ]
    return header, rows


def blunder_tables(review: Review) -> Iterator[Table]:
    def cell(group: dict[str, Any]) -> str:
        return f"{_percent(group['blunderRate'])} of {group['moves']:,}" if group["moves"] else "-"

    for grouping, (key, title) in GROUPINGS.items():
        across = zip(*(found[grouping] for found in review.findings), strict=True)
        met = (groups for groups in across if any(group["moves"] for group in groups))
        rows = [[str(groups[0][key]), *map(cell, groups)] for groups in met]
        yield [title, *(found["name"] for found in review.findings)], rows


def position_sentences(position: dict[str, Any]) -> list[str]:
    played = position["column"] + 1
    better = position["betterColumn"] + 1
    rival = f"{position['versus']} plays {better}, which" if "versus" in position else f"Column {better}"
    return [
        f"Game {position['game']:,} (seed {position['seed']:#010x}), move {position['move']:,}.",
        f"{position['policy']} played column {played}.",
        f"{rival} is better by {position['pointsLost']:,} points.",
    ]


def position_sections(review: Review) -> Iterator[tuple[str, str, list[dict[str, Any]]]]:
    """A heading, a remark and the positions."""
    if review.disagreements:
        first, second = review.source.cohorts
        absent = " and ".join(played.name for played in (first, second) if played.policy is None)
        remark = (
            f"{absent} couldn't be asked about other positions, so only the move where two games part is known. "
            "A policy's files must be at hand, and code needs --run-code."
        )
        yield f"Where {first.name} and {second.name} disagree most", remark if absent else "", review.disagreements
    for found in review.findings:
        if found["costliest"]:
            yield f"The costliest positions of {found['name']}", "", found["costliest"]


def _drawn(position: dict[str, Any]) -> str:
    turn, *board = draw(State(position["board"], position["nextDisc"], position["movesRemaining"])).splitlines()
    marks = {position["column"]: "x", position["betterColumn"]: "^"}
    beside = itertools.zip_longest(board, position_sentences(position), fillvalue="")
    lines = [f"{row}   {sentence}".rstrip() for row, sentence in beside]
    return "\n".join([turn, *lines, "  " + " ".join(marks.get(column, " ") for column in range(7)).rstrip(), ""])


def print_review(review: Review) -> None:
    print_table(*loss_table(review), sys.stdout, numeric=range(1, 6))
    print(*method_sentences(review), "", "The share of moves that are blunders:", "", sep="\n")
    for header, rows in blunder_tables(review):
        print_table(header, rows, sys.stdout, numeric=range(len(header)))
    for heading, remark, positions in position_sections(review):
        print(*filter(None, (f"{heading} ({LEGEND}, x played, ^ better):", remark)), "", sep="\n")
        print(*map(_drawn, positions), sep="\n")
