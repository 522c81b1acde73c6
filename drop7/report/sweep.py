"""A selection's trials, as tables."""

from statistics import fmean

from drop7.protocol.gates import CANDIDATE
from drop7.protocol.result import Result, Trial
from drop7.report.figures import Table, figure, span


def _settings(trial: Trial) -> str:
    return ", ".join(f"{field} = {value}" for field, value in trial.settings.items())


def _mean_score(trial: Trial) -> float:
    assert trial.validation
    return trial.validation.summaries[CANDIDATE]["meanScore"]


def _trial_table(result: Result) -> Table:
    rule = result.protocol["selection"]
    rows = []
    for number, trial in enumerate(result.trials):
        assert trial.validation
        figures = trial.validation.versus[rule["versus"]] if rule["versus"] else trial.validation.summaries[CANDIDATE]
        measured = f"{rule['metric']} {figure(figures[rule['metric']])}"
        chosen = "chosen" * (number == result.chosen)
        rows.append(
            [str(number + 1), _settings(trial), str(trial.replicate + 1), figure(_mean_score(trial)), measured, chosen]
        )
    return ["Trial", "Settings", "Replicate", "Validation mean", "Selected by", ""], rows


def _point_table(result: Result, replicates: int) -> Table:
    rows = []
    for number, first in enumerate(range(0, len(result.trials), replicates), 1):
        means = list(map(_mean_score, result.trials[first : first + replicates]))
        figures = (str(replicates), figure(fmean(means)), span(min(means), max(means)))
        rows.append([str(number), _settings(result.trials[first]), *figures])
    return ["Point", "Settings", "Replicates", "Mean of their validation means", "Their range"], rows


def sweep_tables(result: Result) -> list[Table]:
    if len(result.trials) < 2 or not result.protocol.get("selection"):
        return []
    replicates = result.protocol["selection"]["replicates"]
    return [_trial_table(result), _point_table(result, replicates)] if replicates > 1 else [_trial_table(result)]
