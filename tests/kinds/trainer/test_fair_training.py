"""A trainer can't reach guarded seeds, repeat one training as several, or outspend another arm unnoticed."""

import multiprocessing

import pytest

from tests.gymnasium_lab import HELD_OUT, corridor

TRAINER = """
    import subprocess, sys, time
    import gymnasium, numpy as np

    def train(make_env, seed, settings, folder):
        {body}
        (folder / "time").write_text(str(time.time()))

    def play(env, seed, step_count):
        rng = np.random.default_rng(seed)
        env.reset(seed=seed)
        for _ in range(step_count):
            if any(env.step(int(rng.integers(2)))[2:4]):
                env.reset()
        env.reset()

    def load(folder, settings):
        return lambda observation: 0
"""
STUDY = {"replicates": 2, "arms": {"only": {}}, "gates": {"meanReturn": {"arm": "only", "above": 0}}}
RESET = f"gymnasium.make('CartPole-v1').reset(seed={HELD_OUT})"


def draft(lab, body, changes=None):
    lab.write("mine.py", TRAINER.format(body=body))
    trainer = {"train": "mine:train", "load": "mine:load", "expected_steps": 40}
    own = {"inputs.source.path": "mine.py", "environment": {"id": "CartPole-v1"}, "trainer": trainer}
    return corridor(lab, own | {"settings.steps": 40} | (changes or {}))


def reset_in_worker(start_method):
    maker = "lambda: gymnasium.make('CartPole-v1')"
    return f"gymnasium.vector.AsyncVectorEnv([{maker}], context={start_method!r}).reset(seed={HELD_OUT})"


@pytest.mark.parametrize(
    "body",
    [
        RESET,
        f"gymnasium.make_vec('CartPole-v1').reset(seed={HELD_OUT})",
        f'subprocess.run([sys.executable, "-c", "import gymnasium; {RESET}"])',
        *map(reset_in_worker, multiprocessing.get_all_start_methods()),
    ],
)
def test_held_out_seeds_are_refused_in_any_process_even_before_the_seal(lab, body):
    outcome = lab("run", draft(lab, body), "--rehearse")
    assert outcome.code == 1
    assert "seed 0x12000000, which is in the held_out lane" in outcome.err.splitlines()[-1]


def test_steps_of_the_trainers_own_environment_are_counted_and_recorded(lab):
    outcome = lab("run", draft(lab, "play(gymnasium.make('CartPole-v1'), 3, 40)"), "--rehearse")
    assert (outcome.lines["MINE_FROZEN"]["trainingSteps"], "played outside its lane" in outcome.err) == (40, True)


def test_trainer_that_ignores_its_seed_is_refused_in_a_study(lab):
    name = draft(lab, "play(make_env(), 1, 40)", STUDY | {"replicates": 3})
    assert lab("seal", name).refused("arms.only", "same actions with two values of its `seed`")


def test_repeated_training_is_invalid_though_its_files_differ(lab):
    name = draft(lab, "play(gymnasium.make('CartPole-v1'), 1, 40)", STUDY)
    assert lab("run", name, "--rehearse").refused("only_1 and only_2 are one training repeated")
    result = lab.result("mine.rehearsal-001")
    assert (result["status"], "freeze" in [event["type"] for event in result["events"]]) == ("invalid", False)


def test_measured_budgets_must_be_equal_or_have_a_reason(lab):
    study = STUDY | {"arms": {"only": {}, "short": {"settings": {"steps": 30}}}}
    body = "play(make_env(), seed, settings['steps'])"
    assert lab("run", draft(lab, body, study), "--rehearse").refused("only 40 steps, short 30 steps")
    outcome = lab("run", draft(lab, body, study | {"unequal_budgets": "It is <b>cheaper</b>."}), "--rehearse")
    assert (outcome.code, "short 30 steps. Stated reason: It is <b>cheaper</b>." in outcome.err) == (0, True)
    assert "in 0 of 4 pairings, and ties in 4" in outcome.err
    assert "Stated reason: It is &lt;b&gt;" in (lab.runs / "mine.rehearsal-002/report.html").read_text()
