"""Prints the tables of docs/statistics.md: `python -m scripts.evidence [luck] [games] [studies] [bounded]`."""

import argparse
import itertools
from collections.abc import Iterable, Iterator, Sequence

from drop7.arena.rule import Rule
from drop7.arena.totals import Outcomes
from drop7.store import shipped
from scripts.evidence import bias, bounded, games, trainings
from scripts.evidence.pools import pool

POOLS = {"value:d1@1": 100_000, "fair:d1": 100_000, "c51": 8192, "champion@1": 1024}
RESAMPLES = 2000
MIN_EFFECT = 0.02
_PEEKING_GAMES = 20_000
_PEEK_EVERY = 5

Row = Sequence[object]


def table(header: Row, rows: Iterable[Row]) -> None:
    for row in itertools.chain([header, ["---", *["---:"] * (len(header) - 1)]], rows):
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()


def luck_rows() -> Iterator[Row]:
    pools = {f"`{name}`": pool(name, count) for name, count in POOLS.items()}
    pools[f"`fair:d1`, peeking at one move in {_PEEK_EVERY}"] = bias.peeking_pool(_PEEKING_GAMES, _PEEK_EVERY)
    for name, found in pools.items():
        means = (
            f"{scores.mean():,.0f} ± {scores.std() / len(scores) ** 0.5:,.0f}" for scores in (found.raw, found.adjusted)
        )
        ratio = found.raw.var() / found.adjusted.var()
        distance = f"{abs(bias.standard_errors(found)).max():.1f}{'' if bias.is_unbiased(found) else ': fails'}"
        yield name, f"{len(found):,}", *means, f"{ratio:.1f}", distance


def equal_rows(pools: list[Outcomes]) -> Iterator[Row]:
    cases = [*itertools.product((None, MIN_EFFECT), (2, 6), (32, 512)), (MIN_EFFECT, 2, 65_536)]
    for min_effect, policies, count in cases:
        rules = (Rule(raw=raw, min_effect=min_effect) for raw in (False, True))
        adjusted, raw = (games.false_verdicts(pools, policies, count, rule, RESAMPLES) for rule in rules)
        rates = (f"{found[rate]:.1%}" for rate in ("wrong", "covered") for found in (adjusted, raw))
        yield "Sequential" if min_effect else "Fixed", policies, f"{count:,}", *rates


def power_rows(rival: Outcomes) -> Iterator[Row]:
    for gain in (0.02, 0.05):
        found = games.fixed_power(rival, gain, RESAMPLES)
        yield "Fixed, at the games needed", f"{gain:.0%}", f"{found['games']:,}", f"{found['better']:.1%}", "", ""
    for gain in (0, MIN_EFFECT, 2 * MIN_EFFECT):
        found = games.sequential_power(rival, gain, MIN_EFFECT, RESAMPLES)
        rates = (f"{found[rate]:.1%}" for rate in ("better", "alike", "covered"))
        yield f"Sequential, least effect {MIN_EFFECT:.0%}", f"{gain:.0%}", f"{found['games']:,.0f}", *rates
        if gain == MIN_EFFECT:
            equal = games.fixed_games(rival, gain, found["better"])
            yield "Fixed, of that power", f"{gain:.0%}", f"{equal:,}", "", "", ""


def study_rows() -> Iterator[Row]:
    pools = {
        "A2C": trainings.pool_of_trainings(40, 512),
        "PPO": trainings.pool_of_study(shipped.RESULTS / "shaping"),
        "C51": trainings.pool_of_study(shipped.RESULTS / "dueling"),
    }
    for (name, found), replicates, count in itertools.product(pools.items(), (3, 5), (32, 512)):
        equal = trainings.study_rates(found, list(pools.values()), replicates, count, 0, RESAMPLES)
        better = trainings.study_rates(found, [found], replicates, count, 0.05, RESAMPLES)
        rates = (*equal.values(), better["passed"])
        yield f"{name} ({len(found)})", replicates, count, *(f"{rate:.1%}" for rate in rates)


def generate_bounded_rows() -> Iterator[Row]:
    measures = (bounded.measure_fixed_test, bounded.measure_sequential_test, bounded.measure_study)
    for name, count in itertools.product(bounded.DISTRIBUTIONS, (32, 100, 1000)):
        rates = (measure(name, count, known, RESAMPLES) for measure in measures for known in (bounded.RANGE, None))
        yield name, f"{count:,}", *(f"{rate:.1%}" for rate in rates)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", default=["luck", "games", "studies", "bounded"])
    parts = parser.parse_args().parts
    if "luck" in parts:
        table(("Policy", "Games", "Raw mean", "Adjusted mean", "Variance ÷", "Luck, in standard errors"), luck_rows())
    if "games" in parts:
        pools = [pool(name, count) for name, count in POOLS.items()]
        rates = ("False difference", "The same, raw", "Mean covered", "The same, raw")
        table(("Test", "Policies", "Games, at most", *rates), equal_rows(pools))
        passes = ((count, f"{games.false_passes(pools, count, RESAMPLES):.1%}") for count in (32, 512))
        table(("Games", "False pass of `adjustedLowerBound`"), passes)
        table(("Test", "True gain", "Mean games", "Better", "No difference", "Gain covered"), power_rows(pools[0]))
    if "studies" in parts:
        rates = ("False difference", "False pass", "The same, of a mark", "Mean covered", "Pass at +5%")
        table(("Trainings", "Replicates", "Games", *rates), study_rows())
    if "bounded" in parts:
        table(
            ("Returns", "Episodes", "Fixed", "Student", "Sequential", "Student", "Study", "Student"),
            generate_bounded_rows(),
        )
        rates = ((count, f"{bounded.measure_collapsing_study(count, RESAMPLES):.1%}") for count in (3, 5, 10, 30, 100))
        table(("Replicates", "False pass, if one training in ten collapses"), rates)


if __name__ == "__main__":
    main()
