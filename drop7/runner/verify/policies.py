"""Whether a run's stored policies are the ones that its protocol names."""

from dataclasses import replace

from drop7.policies.description import Policy
from drop7.policies.load import checkpoint_policy, with_settings
from drop7.policies.names import sealed_policy
from drop7.protocol.policy_names import INPUT_PREFIX, START, builtin_policy, code_policy, split_settings
from drop7.protocol.result import RESULT, Result, Trial, golden_file
from drop7.protocol.terms import parse_terms
from drop7.protocol.trained import TrainedProtocol
from drop7.runner import side_by_side
from drop7.runner.freeze import golden_of
from drop7.runner.pinned import code_identity
from drop7.runner.selection import pick, planned_trials
from drop7.runner.verify.stored_run import StoredRun


def _is_named(result: Result, written: str, settings: dict[str, int | float], stored: Policy) -> bool:
    name, written_settings = split_settings(written)
    if name.startswith(INPUT_PREFIX):
        pin = result.protocol["inputs"][name.removeprefix(INPUT_PREFIX)]["sha256"]
        if stored.weights is None or stored.description["weightsSha256"] != pin:
            return False
        named = checkpoint_policy(stored.weights, name)
    elif code := code_policy(name):
        named = Policy(code[0], code[1] | code_identity(result.protocol))
    else:
        builtin = builtin_policy(name)
        named = Policy(*builtin) if builtin else sealed_policy(name, parse_terms(result.protocol).policy_versions)
    named = with_settings(named, written_settings)
    return stored == replace(named, settings=named.settings | settings)


def _is_trained(result: Result, protocol: TrainedProtocol, stored: Policy) -> bool:
    """Whether it has the kind and the settings that this training gives."""
    if stored.kind != protocol.policy_kind.name or stored.weights is None:
        return False
    if (settings := protocol.trained_settings(code_identity(result.protocol))) is not None:
        return stored.settings == settings
    return stored == checkpoint_policy(stored.weights, "the frozen weights")


def _plan(trials: list[Trial]) -> list[object]:
    return [(trial.arm, trial.settings, trial.replicate) for trial in trials]


def check_selection(run: StoredRun) -> None:
    if study := run.protocol.study:
        run.same(RESULT, _plan(run.result.trials), _plan(side_by_side.planned_trials(study)))
    if protocol := run.protocol.trained:
        run.same(RESULT, _plan(run.result.trials), _plan(planned_trials(protocol)))
        picked = run.result.chosen == pick(protocol, run.result.trials)
        run.require(picked, RESULT, "the candidate is not the trial that the protocol's rule picks")


def _training_of(run: StoredRun, label: str) -> tuple[TrainedProtocol, Trial]:
    if study := run.protocol.study:
        trial = run.result.trials[study.candidates.index(label)]
        return study.arm_protocols[str(trial.arm)], trial
    assert run.protocol.trained and run.result.chosen is not None
    trial = run.result.trials[run.result.chosen]
    return run.protocol.trained.at(trial.settings), trial


def _check_trained(run: StoredRun, label: str) -> None:
    protocol, trial = _training_of(run, label)
    policy = run.policies[label]
    recorded = policy.description == (trial.policy if label in run.evaluated.candidates else trial.start)
    problem = f"the stored policy `{label}` is not the one that the protocol's {protocol.kind} training gave"
    run.require(recorded and _is_trained(run.result, protocol, policy), RESULT, problem)


def check_policies(run: StoredRun) -> None:
    names = run.protocol.policies()
    problem = f"the stored policies are {', '.join(sorted(run.policies))}, which is not what the protocol lists"
    run.require(run.policies.keys() == {*run.evaluated.candidates, *names}, RESULT, problem)
    for label, policy in run.policies.items():
        if (name := names.get(label, START)) == START:
            _check_trained(run, label)
        else:
            is_named = _is_named(run.result, name, run.protocol.policy_settings(label), policy)
            run.require(is_named, RESULT, f"the stored policy `{label}` is not {name}, which the protocol names")
    run.observer.line(f"policies: the {len(run.policies)} stored are those that the protocol names")


def check_golden(run: StoredRun) -> None:
    for label in run.evaluated.candidates:
        if run.may_play("golden", label):
            view = run.view
            stored = {key: value for key, value in view.golden(label).items() if key not in view.unportable_keys}
            found = golden_of(view, run.environment, run.policies[label], stored["positions"])
            run.same(golden_file(label), stored, found, 1e-5)
            run.observer.line(f"golden: the frozen {label} gives the stored values")
