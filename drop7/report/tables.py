"""A comparison as tables: for the terminal, the page and a spreadsheet."""

import csv
import io
import re
import sys
from collections.abc import Iterator, Sequence

from drop7.arena.comparison import Comparison
from drop7.arena.threads import slices
from drop7.arena.verdicts import percent
from drop7.protocol.gates import SEQUENTIAL_METRICS
from drop7.protocol.words import Say
from drop7.report.figures import Table, figure, judging_sentences, span
from drop7.report.terminal import print_table
from drop7.statistics import Figures

_SUMMARY = {
    "Mean score": ["meanScore"],
    "95% lower bound: t, bootstrap": ["scoreLowerBound", "scoreBootstrapLowerBound"],
    "Adjusted mean, standard error": ["adjustedMeanScore", "adjustedStandardError"],
    "Its 95% lower bound": ["adjustedScoreLowerBound"],
    "Deviation": ["scoreDeviation"],
    "Minimum": ["minimumScore"],
    "Median": ["medianScore"],
    "Lower quartile": ["lowerQuartileScore"],
    "Maximum": ["maximumScore"],
    "Mean moves": ["meanMoves"],
    "Bottom-quartile moves": ["bottomQuartileMoves"],
}
_PAIRED = {
    "Mean difference": ["meanScoreDelta"],
    "Deviation": ["deviation"],
    "One-sided 95% bounds, t": ["lowerBound", "upperBound"],
    "The same by bootstrap": ["bootstrapLowerBound", "bootstrapUpperBound"],
    "Adjusted difference, deviation": ["adjustedMeanScoreDelta", "adjustedDeviation"],
    "Its one-sided 95% bounds": ["adjustedLowerBound", "adjustedUpperBound"],
    "95% interval that allows for the stop": ["sequentialLowerBound", "sequentialUpperBound"],
    "Wins, ties, losses": ["scoreWins", "scoreTies", "scoreLosses"],
    "First half, second half": ["firstHalfDelta", "secondHalfDelta"],
    "Difference of lower quartiles": ["lowerQuartileDelta"],
    "Detection floor": ["detectionFloor"],
}
_PAIRS_SIDE_BY_SIDE = 3
_POLICIES_SIDE_BY_SIDE = 5


def _table(rows: dict[str, list[str]], columns: Sequence[tuple[str, Figures]], say: Say) -> Table:
    def cell(figures: Figures, keys: list[str]) -> str:
        return " / ".join(figure(figures.get(key), 4) for key in keys)

    known = {title: keys for title, keys in rows.items() if any(keys[0] in figures for _, figures in columns)}
    body = [[say(title), *(cell(figures, keys) for _, figures in columns)] for title, keys in known.items()]
    return ["", *(name for name, _ in columns)], body


def _holds_after_a_stop(rows: dict[str, list[str]]) -> dict[str, list[str]]:
    return {
        title: keys
        for title, keys in rows.items()
        if not keys[0].endswith(("Bound", "Floor")) or keys[0] in SEQUENTIAL_METRICS
    }


def _merge_bootstrap_rows(rows: dict[str, list[str]]) -> dict[str, list[str]]:
    """Within a return range there is one bound, which is neither Student's nor the percentile bootstrap's."""
    return {
        re.sub("(: t, bootstrap|, t)$", "", title): [key for key in keys if "Bootstrap" not in key]
        for title, keys in rows.items()
        if not keys[0].startswith(("bootstrap", "detectionFloor"))
    }


def comparison_tables(comparison: Comparison) -> list[Table]:
    metrics = {title: [key] for key, title in comparison.environment.spec.metrics.items()}
    summary_rows = _SUMMARY | metrics | {"Mean chain depth": ["meanChainDepth"], "Capped games": ["capped"]}
    paired_rows = _PAIRED
    say = comparison.environment.spec.say
    if comparison.rule.return_range:
        summary_rows = _merge_bootstrap_rows(summary_rows)
        paired_rows = _merge_bootstrap_rows(paired_rows)
    if comparison.rule.min_effect:
        summary_rows = _holds_after_a_stop(summary_rows)
        paired_rows = _holds_after_a_stop(paired_rows)
    summaries = [(cohort.name, cohort.summary) for cohort in comparison.policies]
    pairs = [(f"{pair.policy} − {pair.versus}", pair.statistics) for pair in comparison.pairs]
    return [
        *(_table(summary_rows, group, say) for group in slices(summaries, _POLICIES_SIDE_BY_SIDE)),
        *(_table(paired_rows, group, say) for group in slices(pairs, _PAIRS_SIDE_BY_SIDE)),
    ]


def ranking_table(comparison: Comparison) -> Table:
    header = [
        "Rank",
        "Policy",
        "Mean" if comparison.rule.raw else "Adjusted mean",
        "95% interval",
        "Can't be told from",
    ]
    rows = [
        [str(number), rank.name, figure(rank.mean), span(*rank.interval), ", ".join(map(str, rank.level_with))]
        for number, rank in enumerate(comparison.ranking, 1)
    ]
    return header, rows


def cohort_sentence(comparison: Comparison) -> str:
    seeds = comparison.seeds
    sentence = (
        f"Seeds {seeds[0]:#010x} to {seeds[-1]:#010x}: {len(seeds):,} each, capped at {comparison.max_moves:,} moves."
    )
    if min_effect := comparison.rule.min_effect:
        end = "reached its cap" if len(seeds) == comparison.cap else f"stopped short of its cap of {comparison.cap:,}"
        sentence += (
            f" The sequential test for a difference of {percent(min_effect)} {end}; the intervals allow for that."
        )
    spec = comparison.environment.spec
    return f"{spec.title}. {spec.say(sentence)}" if spec.table else sentence


def method_sentences(comparison: Comparison) -> Iterator[str]:
    """What the verdicts rest on, and where the judge did less than it could."""
    rule = comparison.rule
    if comparison.pairs:
        basis = comparison.environment.spec.say("raw scores" if rule.raw else "scores with their luck subtracted")
        chance = "it has" if rule.pairs == 1 else f"all {rule.pairs} together have"
        subject = "The two-sided verdict rests" if rule.pairs == 1 else "The two-sided verdicts rest"
        yield f"{subject} on {basis}, and {chance} at most a 5% chance of a false difference."
    if rule.return_range and rule.assumes_range:
        yield (
            f"Intervals assume that every return lies in {rule.return_range}, the smallest range with 0 and all that "
            "were seen. If one can lie outside it, give the true range (--return-range, or environment.return_range)."
        )
    elif rule.return_range:
        yield f"Intervals allow for rare returns anywhere in {rule.return_range}."
    judgings = {cohort.name: cohort.judging for cohort in comparison.policies if cohort.judging}
    yield from judging_sentences(judgings, len(comparison.seeds))


def print_comparison(comparison: Comparison) -> None:
    print_table(*ranking_table(comparison), sys.stdout, numeric=(0, 2, 3))
    print(cohort_sentence(comparison), *method_sentences(comparison), "", sep="\n")
    for header, rows in comparison_tables(comparison):
        print_table(header, rows, sys.stdout, numeric=range(1, len(header)))
    for pair in comparison.pairs:
        print(pair.sentence)


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r")) else cell


def games_csv(comparison: Comparison) -> bytes:
    text = io.StringIO()
    figures = comparison.environment.totals_type.names or ()
    writer = csv.DictWriter(text, ("policy", *figures, "adjustedScore"), extrasaction="ignore")
    writer.writeheader()
    for cohort in comparison.policies:
        writer.writerows(
            {**row, "policy": _as_text(cohort.name), "capped": str(row["capped"]).lower()} for row in cohort.games
        )
    return text.getvalue().encode()
