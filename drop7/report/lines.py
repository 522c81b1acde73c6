"""The result lines on standard output."""

from typing import Any

import orjson

from drop7.environments.interface import Environment
from drop7.protocol.base import Protocol
from drop7.protocol.gates import CANDIDATE
from drop7.protocol.result import PREFLIGHT, TOTAL_EPISODES, TOTAL_STEPS, Study, golden_file
from drop7.report.view import View, versus_key
from drop7.store.lanes import HELD_OUT, TRAINING

_ARM_METRICS = ("lowerBound", "probabilityOfImprovement")


def line(view: View[Protocol], stage: str, values: dict[str, Any], reals: str = ".12g") -> str:
    def spelt(value: Any) -> Any:
        return orjson.Fragment(format(value, reals)) if isinstance(value, float) else value

    prefix = view.prefix or view.result.name.upper().replace("-", "_")
    return f"{prefix}_{stage} {orjson.dumps({key: spelt(value) for key, value in values.items()}).decode()}"


def preflight(view: View[Protocol]) -> str:
    values = {
        **view.preflight_figures(),
        "freshTrainingSeedsOpened": view.result.opened_seeds(TRAINING),
        "stageASeedsOpened": view.result.opened_seeds(HELD_OUT),
        "passed": view.preflight.passed,
        "seconds": view.preflight.seconds,
        "peakRssBytes": view.result.resources.peak_rss_bytes,
        "artifact": view.location(PREFLIGHT),
    }
    return line(view, "PREFLIGHT", values)


def admission(view: View[Protocol]) -> str:
    seeds = view.result.opened_seeds
    opened = {"trainingSeedsOpened": seeds(TRAINING), "stageASeedsOpened": seeds(HELD_OUT)}
    return line(view, "ADMISSION", view.admission_figures(opened))


def _frozen_figures(view: View[Protocol]) -> dict[str, Any]:
    result = view.result
    episodes = {"trainingEpisodes": result.opened_seeds(TRAINING)}
    ends = [trial.curve[-1] for trial in result.trials]
    if ends and all(TOTAL_STEPS in end and TOTAL_EPISODES in end for end in ends):
        counted = {"trainingEpisodes": TOTAL_EPISODES, "trainingSteps": TOTAL_STEPS}
        episodes = {name: sum(int(end[key] or 0) for end in ends) for name, key in counted.items()}
    if view.protocol.study:
        return {"trainings": len(result.trials), **episodes}
    golden = view.golden()
    return {
        "iterations": 0 if result.chosen is None else len(result.trials[result.chosen].curve),
        **episodes,
        "modelFingerprint": golden.get("modelFingerprint", f"0x{golden['policy'][:16]}"),
    }


def frozen(view: View[Protocol]) -> str:
    result = view.result
    freeze = result.event("freeze")
    assert freeze and view.protocol.evaluated
    values = _frozen_figures(view) | {
        "checkpointVerified": freeze.details["readBack"],
        "goldenWritten": all(golden_file(label) in result.files for label in view.protocol.evaluated.candidates),
        "stageASeedsOpened": result.opened_seeds(HELD_OUT),
    }
    return line(view, "FROZEN", values)


def _candidate_figures(view: View[Protocol], environment: Environment) -> dict[str, Any]:
    result = view.result
    assert result.held_out
    summaries = result.held_out.summaries
    summarised, paired = view.line_baselines()

    def means(name: str) -> dict[str, Any]:
        return {f"{name}Score": summaries[name]["meanScore"], f"{name}Moves": summaries[name]["meanMoves"]}

    values = means(CANDIDATE) | {
        key: summaries[CANDIDATE][key] for key in ("bottomQuartileMoves", *environment.line_metrics)
    }
    for name in summarised:
        values |= means(name)
    for name in paired:
        values |= {versus_key(key, name): result.held_out.versus[name][key] for key in view.paired_metrics}
    return values


def _arm_figures(study: Study) -> dict[str, Any]:
    values = {f"{arm}Score": figures["meanScore"] for arm, figures in study.arms.items()}
    for arm, others in study.versus.items():
        for other, figures in others.items():
            values |= {f"{arm}.{versus_key(key, other)}": figures[key] for key in _ARM_METRICS}
    return values


def held_out(view: View[Protocol], environment: Environment) -> str:
    result = view.result
    assert result.held_out
    study = result.held_out.study
    values = _arm_figures(study) if study else _candidate_figures(view, environment)
    values |= {
        "passed": result.passed,
        "screenBeyondStageAOpened": result.opened_undeclared_lane,
        "wallSeconds": result.resources.wall_seconds,
        "peakRssBytes": result.resources.peak_rss_bytes,
        "artifact": view.location(*view.protocol.output_files()["--output"]),
    }
    return line(view, "STAGE_A", values, ".6f")
