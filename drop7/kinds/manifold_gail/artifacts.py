"""The original experiment's preflight and Stage A artifacts, as views of the generic result."""

from typing import Any

from drop7.kinds.manifold_gail.settings import DISCRIMINATOR, PUBLISHED_BASELINES
from drop7.protocol.base import Protocol
from drop7.protocol.gates import CANDIDATE, Verdict
from drop7.protocol.result import GOLDEN, Preflight, Result
from drop7.report.view import View, versus_key
from drop7.store.errors import Drop7Error
from drop7.store.files import MIB, parse_json
from drop7.store.lanes import HELD_OUT, REPLAY, TRAINING
from drop7.store.pins import PinnedFile


def stopped_history(artifact: PinnedFile) -> dict[str, Any]:
    """What the stopped experiment's pinned artifact says of its coverage gate."""
    document = parse_json(artifact.data, artifact.path)
    try:
        gate = next(gate for gate in document["gates"] if gate["metric"] == "coverage")
        return {
            "status": "passed" if document["passed"] else "stopped",
            "coverageGate": float(gate["threshold"]),
            "observedCoverage": float(gate["value"]),
            "passed": bool(gate["passed"]),
            "artifactSha256": artifact.sha256,
        }
    except (KeyError, TypeError, ValueError, StopIteration) as error:
        raise Drop7Error(
            f"{artifact.path}: gates: no coverage gate is on record; name a run's preflight.json"
        ) from error


def _protected_opened(result: Result) -> bool:
    return any(result.lanes[role].fault() for role in (*result.opened_lanes, REPLAY))


def _memory(result: Result) -> dict[str, Any]:
    return {
        "peakRssBytes": result.resources.peak_rss_bytes,
        "baselineRssBytes": result.resources.baseline_rss_bytes,
        "rssLimitBytes": int(result.protocol["limits"]["memory_mib"] * MIB),
        "memoryMethod": result.resources.memory_method,
    }


def preflight_artifact(result: Result, preflight: Preflight, generic: dict[str, Any]) -> dict[str, Any]:
    metrics = preflight.metrics
    details = preflight.details
    inputs = result.protocol["inputs"]
    marks = {gate.metric: gate.threshold for gate in preflight.gates}
    state = {False: "unopened", True: "opened"}

    def passed(*tested: str) -> bool:
        return all(gate.passed for gate in preflight.gates if gate.metric in tested)

    return {
        "format": "drop7-manifold-gail-development-preflight-v1",
        "noFreshGameplay": not result.opened_lanes,
        "oldExperimentHistory": details["history"],
        "frozenInputs": {
            "curriculumSha256": inputs["curriculum"]["sha256"],
            "inheritedSha256": inputs["inherited"]["sha256"],
            "frozenSourceSha256": result.environments[-1]["sourceSha256"],
        },
        "knownCorpus": {
            "oracleStates": metrics["oracleStates"],
            "negativeSeedLane": str(result.lanes[REPLAY]),
            "negativeRollinStates": details["negativeStates"],
            "matchedPairs": metrics["matchedPairs"],
            "coverage": metrics["coverage"],
            "matchFingerprint": details["matchFingerprint"],
        },
        "developmentAdmission": {
            "minimumPairs": marks.get("matchedPairs"),
            "minimumEachFoldAuc": marks.get("foldAuc"),
            "minimumEachFoldPairRanking": marks.get("foldPairRanking"),
            "heldout": details["heldout"],
            "pairCountPassed": passed("matchedPairs", "coverage"),
            "foldMetricsPassed": passed("foldAuc", "foldPairRanking"),
            "passed": preflight.passed,
        },
        "discriminator": {
            "architecture": details["architecture"],
            "reflectionInvariant": details["reflectionInvariant"],
            "allFit": details["allFit"],
            "fingerprint": details["discriminatorFingerprint"],
        },
        "futureSeedSeal": {
            "training": state[TRAINING in result.opened_lanes],
            "stageA": state[HELD_OUT in result.opened_lanes],
            "protectedFamilies": state[_protected_opened(result)],
        },
        "resources": {
            "seconds": preflight.seconds,
            "maximumPreflightSeconds": result.protocol["limits"]["preflight_seconds"],
            **_memory(result),
        },
        **{key: generic[key] for key in ("protocol", "gates", "files", "passed")},
    }


def _threshold_key(gate: Verdict) -> str:
    return versus_key(gate.name, gate.versus) if gate.versus else gate.name


def stage_a_artifact(view: View[Protocol], history_rewritten: bool) -> dict[str, Any]:
    """All but its games, which `encode_stage_a` adds."""
    result = view.result
    assert result.preflight and result.held_out and result.chosen is not None
    details = result.preflight.details
    held_out = result.held_out
    trial = result.trials[result.chosen]
    ppo = result.protocol["ppo"] | {key.removeprefix("ppo."): value for key, value in trial.settings.items()}
    history = details["history"]
    inherited = result.protocol["inputs"]["inherited"]["sha256"]
    episodes = ppo["seeded_episodes"] + ppo["restart_episodes"]
    order = [event.step for event in result.events]
    frozen_first = order.index("freeze") < order.index(HELD_OUT)
    return {
        "format": "drop7-manifold-gail-development-v1",
        "hypothesis": result.protocol["hypothesis"],
        "oldExperimentHistory": history and history | {"rewritten": history_rewritten},
        "discriminator": {
            "architecture": details["architecture"],
            "matchedPairs": result.preflight.metrics["matchedPairs"],
            "matchFingerprint": details["matchFingerprint"],
            "heldout": details["heldout"],
            "allFit": details["allFit"],
            "fingerprint": details["discriminatorFingerprint"],
            "checkpoint": view.location(DISCRIMINATOR),
        },
        "inheritance": {
            "path": result.input_paths["inherited"],
            "sha256": inherited,
            "fingerprint": details["startFingerprint"],
            "bitExactInitialization": (trial.start or {}).get("weightsSha256") == inherited,
            "freshAdam": trial.curve[0]["adamStepsBefore"] == 0,
        },
        "training": {
            "scheduleFrozenFrom": result.protocol_path,
            "iterations": len(trial.curve),
            "episodesPerIteration": episodes,
            "totalEpisodes": len(trial.curve) * episodes,
            "mixedStarts": f"{ppo['seeded_episodes']} initial + {ppo['restart_episodes']} curriculum per iteration",
            "seedLane": str(result.lanes[TRAINING]),
            "noMidRunSelection": len(trial.curve) == ppo["iterations"] and len(result.trials) == 1,
            "learningCurve": trial.curve,
        },
        "freeze": {
            "checkpoint": view.location("candidate.bin"),
            "modelFingerprint": view.golden()["modelFingerprint"],
            "checkpointVerifiedBeforeStageA": frozen_first and result.events[order.index("freeze")].details["readBack"],
            "golden": view.location(GOLDEN),
        },
        "stageA": {
            "seedLane": str(result.lanes[HELD_OUT]),
            "maximumMoves": result.protocol["evaluation"]["max_moves"],
            "checkpointFrozenFirst": frozen_first,
            **{name: held_out.summaries[name] for name in (CANDIDATE, *PUBLISHED_BASELINES)},
            "versusInherited": held_out.versus["inherited"],
            "versusFairD1": held_out.versus["fairD1"],
            "scoreRatioVsInherited": held_out.versus["inherited"]["scoreRatio"],
            "moveRatioVsInherited": held_out.versus["inherited"]["moveRatio"],
            "gate": {
                "thresholds": {_threshold_key(gate): gate.threshold for gate in held_out.gates},
                "checks": {gate.name: gate.passed for gate in held_out.gates},
                "passed": held_out.passed,
            },
            # The original writes `games` twice, a count and then this list, and JSON readers keep the list.
            "gameCount": result.lanes[HELD_OUT].count,
            "games": [],
        },
        "seedAudit": {
            "negativeReplayOnly": str(result.lanes[REPLAY]),
            "trainingOnly": str(result.lanes[TRAINING]),
            "stageAOnly": str(result.lanes[HELD_OUT]),
            "protected4d7dd7Opened": _protected_opened(result),
            "screenBeyondStageAOpened": result.opened_undeclared_lane,
        },
        "resources": {
            "wallSeconds": result.resources.wall_seconds,
            "wallLimitSeconds": result.protocol["limits"]["wall_seconds"],
            **_memory(result),
        },
        "mode": result.mode,
        "environments": result.environments,
        "passed": held_out.passed,
    }
