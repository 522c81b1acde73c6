"""What a run tested, in words: its candidate or arms, its baselines, and how each fared."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from drop7.protocol.base import Protocol
from drop7.protocol.gates import CANDIDATE
from drop7.protocol.policy_names import INPUT_PREFIX, START, split_settings
from drop7.protocol.registry import policy_kind
from drop7.protocol.result import TOTAL_STEPS, Trial
from drop7.protocol.shipped_names import add_version, shipped_name
from drop7.protocol.terms import parse_terms
from drop7.protocol.trained import TrainedProtocol, flattened
from drop7.report.figures import counted, figure
from drop7.report.gate_words import metric_title
from drop7.report.view import View
from drop7.statistics import LEAST_ADJUSTED_GAMES, Figures

_LISTED_SETTINGS = 8


class Subject(NamedTuple):
    name: str
    description: str
    mean: str
    adjusted: str | None
    is_baseline: bool


def _title(description: Mapping[str, Any]) -> str:
    return policy_kind(description["kind"]).title.format_map(description["settings"])


def _listed(settings: Mapping[str, Any]) -> str:
    listed = [f"{key} = {str(value).lower() if isinstance(value, bool) else value}" for key, value in settings.items()]
    return ", ".join(listed[:_LISTED_SETTINGS]) + ", …" * (len(listed) > _LISTED_SETTINGS)


def _training(protocol: TrainedProtocol, trial: Trial) -> str:
    """As it follows "trained"."""
    steps = trial.curve[-1].get(TOTAL_STEPS) if trial.curve else None
    iterations, seeds = protocol.schedule()
    length = (
        f"for {steps:,.0f} steps" if steps else f"for {counted(iterations, 'iteration')} of {counted(seeds, 'seed')}"
    )
    return f"by {protocol.method} {length}" if protocol.method else length


def _named(view: View[Protocol], label: str, name: str) -> str:
    title = _title(view.result.policies[label])
    plain = split_settings(name)[0]
    if plain == START:
        return f"{title}, as it was before this run's training"
    if plain.startswith(INPUT_PREFIX):
        return f"{title}, from the pinned file {view.result.input_paths[plain.removeprefix(INPUT_PREFIX)]}"
    versioned = name.replace(plain, add_version(plain, parse_terms(view.result.protocol).policy_versions), 1)
    return f"{title}, from the shipped policy “{versioned}”" if shipped_name(plain) else title


def _arms(view: View[Protocol]) -> Iterator[tuple[str, str]]:
    assert view.protocol.study
    result = view.result
    settings = {name: dict(flattened(table)) for name, table in result.protocol["arms"].items()}
    for name, arm in view.protocol.study.arm_protocols.items():
        others = [table for other, table in settings.items() if other != name and table.get("kind") == arm.kind]
        distinct = {
            key: value for key, value in settings[name].items() if any(other.get(key) != value for other in others)
        }
        trial = next(trial for trial in result.trials if trial.arm == name)
        trained = f"trained {result.protocol['replicates']} times {_training(arm, trial)}"
        differences = f", with {_listed(distinct)}" if distinct else ""
        yield name, f"{_title(result.policies[f'{name}_1'])}, {trained}{differences}"


def _descriptions(view: View[Protocol]) -> Iterator[tuple[str, str]]:
    protocol = view.protocol
    result = view.result
    assert protocol.evaluated
    if protocol.study:
        yield from _arms(view)
    elif protocol.trained:
        trial = result.trials[result.chosen or 0]
        training = _training(protocol.trained.at(trial.settings), trial)
        yield CANDIDATE, f"{_title(result.policies[CANDIDATE])}, trained in this run {training}"
    for label, name in protocol.evaluated.policies().items():
        yield label, _named(view, label, name)


def subjects(view: View[Protocol], summaries: Mapping[str, Figures]) -> Iterator[Subject]:
    result = view.result
    assert result.held_out and view.protocol.evaluated
    arms = result.held_out.study.arms if result.held_out.study else {}
    for name, description in _descriptions(view):
        figures = arms.get(name) or summaries[name]
        adjusted = None
        if "adjustedMeanScore" in figures and len(result.held_out_seeds) >= LEAST_ADJUSTED_GAMES:
            error = figures.get("adjustedStandardError")
            adjusted = figure(figures["adjustedMeanScore"]) + (
                f"\N{NO-BREAK SPACE}±\N{NO-BREAK SPACE}{figure(error, 3)}" if error else ""
            )
        is_baseline = name in view.protocol.evaluated.evaluation.baselines
        yield Subject(name, description, figure(figures["meanScore"]), adjusted, is_baseline)


def sweep_rule(view: View[Protocol]) -> str | None:
    protocol = view.protocol.trained
    trials = view.result.trials
    if not (protocol and protocol.selection and len(trials) > 1):
        return None
    rule = protocol.selection
    chosen = view.result.chosen or 0
    games = protocol.environment_spec.say(f"{rule.games:,} validation games")
    settings = f", with {_listed(trials[chosen].settings)}" if trials[chosen].settings else ""
    return (
        f"The candidate was picked from {len(trials)} trainings, by a rule fixed beforehand. Each played {games}, and "
        f"the first to come highest on this was kept: {metric_title(protocol, rule.metric, rule.versus)}. "
        f"That was trial {chosen + 1}{settings}."
    )
