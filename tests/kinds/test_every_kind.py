"""Every kind of learner gets the same from the runner."""

import shutil

import numpy as np
import pytest
import safetensors.numpy

from drop7.kinds.value.tactical.player import decode_parameters
from drop7.policies.load import checkpoint_policy
from drop7.protocol.load import load_protocol
from drop7.runner import training
from drop7.store import shipped
from drop7.training import course
from drop7.training.interface import Context, learner_for
from tests.lab import EASY, contents, edit

EXAMPLES = shipped.ROOT / "examples"
COMMON = EASY | {"name": "mine", "supersedes": None, "lanes.training": 0x11000000, "lanes.held_out": 0x12000000}
COMMON |= {"evaluation.games": 6, "evaluation.baselines": {"start": "start"}}
GAMES = {"training.iterations": 3, "training.games": 260, "training.max_moves": 12}  # two groups of games
ALONE = GAMES | {"sweep": None, "selection": None, "lanes.validation": None}
KINDS = {
    "c51": ("c51", GAMES | {"c51.samples": 512, "c51.target_every": 3}),
    "plain-c51": ("c51", GAMES | {"c51.samples": 512, "network.dueling": False}),
    "kfac": ("linear-softmax", ALONE | {"linear.algorithm": "KFAC"}),
    "td3": ("linear-weights", ALONE | {"linear.algorithm": "td3", "linear.head_start": 0}),
    "value": ("value-start", {"value.moves": 12_000, "value.streams": 2, "value.batch": 1024}),
    "tactical": ("stages/tactical-1", {"tactical.moves": 12_000, "tactical.streams": 2, "tactical.batch": 1024}),
    "custom": (None, {"learner.iterations": 3, "learner.games": 2, "settings.population": 4, "settings.elite": 2}),
}


def draft(lab, kind, changes=None):
    source, own = KINDS[kind]
    shutil.copy(EXAMPLES / "cross_entropy.py", lab.path)
    path = shipped.PROTOCOLS / f"{source}.toml" if source else EXAMPLES / "cross-entropy.toml"
    return edit(lab.path / "mine.toml", COMMON | own | (changes or {}), path).name


def interrupt_after_two_iterations(patch):
    seeds = course.iteration_seeds

    def interrupted(lane, protocol, iteration):
        if iteration == 2:
            raise KeyboardInterrupt
        return seeds(lane, protocol, iteration)

    patch.setattr(course, "iteration_seeds", interrupted)
    patch.setattr(training, "WORK_PER_SAVE", 0)


@pytest.mark.parametrize("kind", KINDS)
def test_it_seals_resumes_freezes_verifies_and_compares(lab, kind):
    assert lab("seal", draft(lab, kind)).code == 0
    with pytest.MonkeyPatch.context() as patch:
        interrupt_after_two_iterations(patch)
        assert lab("run", "mine.toml").refused("same command")
    resumed = lab("run", "mine.toml")
    assert (resumed.code, "resuming after iteration 2" in resumed.err) == (0, True)
    files = contents(lab.runs / "mine")
    assert files["candidate.safetensors"] != files["start.safetensors"]

    threads = 1 if "c51" in kind else 2  # torch's sums follow the number of threads
    assert lab("run", "mine.toml", "--replicate", "--threads", threads).code == 0
    (unbroken,) = lab.runs.glob("mine.repl*")
    assert contents(unbroken)["candidate.safetensors"] == files["candidate.safetensors"]

    assert lab("verify", lab.runs / "mine", "--full", "--run-code").code == 0
    assert ("Returns from the fifth" in (lab.runs / "mine/report.html").read_text()) == ("c51" in kind)
    rows = lab.json("compare", lab.runs / "mine", "--run-code", "--first-seed", 0x12000000, "--games", 6)["policies"]
    assert rows[0]["summary"]["meanScore"] == lab.result("mine")["heldOut"]["summaries"]["candidate"]["meanScore"]


def test_the_example_learner_learns_and_is_the_one_in_the_docs(lab):
    assert lab("run", EXAMPLES / "cross-entropy.toml").code == 0
    assert (EXAMPLES / "cross_entropy.py").read_text().split('"""\n\n', 1)[1] in (
        shipped.ROOT / "docs/your-learner.md"
    ).read_text()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("(drop7.Learner)", "", "subclass of drop7.Learner"),
        ("0.01, count)", "0.01, count) * np.nan", "`weights` must be an array of finite numbers"),
        ('["elite"]', '["elites"]', "`step` raised KeyError: 'elites'"),
        ("self.play(arrays, seeds,", "self.play(arrays, range(0x12000000, 0x12000001),", "wasn't given"),
    ],
)
def test_a_fault_in_a_users_learner_is_named_before_it_is_sealed(lab, old, new, cause):
    draft(lab, "custom")
    lab.write("cross_entropy.py", (lab.path / "cross_entropy.py").read_text().replace(old, new))
    assert lab("seal", "mine.toml").refused(cause)


def test_a_users_learner_must_be_pinned_and_stay_as_sealed(lab):
    assert lab("seal", draft(lab, "custom", {"inputs": None})).refused("cross_entropy.py", "not pinned")
    assert lab("seal", draft(lab, "custom")).code == 0
    with (lab.path / "cross_entropy.py").open("a") as source:
        source.write("# changed\n")
    assert lab("run", "mine.toml").refused("inputs.source")


def test_a_learner_that_is_edited_between_runs_in_one_process_is_imported_again(lab):
    assert lab("run", draft(lab, "custom", {"evaluation.baselines": {}}), "--rehearse").code == 0
    lab.write("cross_entropy.py", (lab.path / "cross_entropy.py").read_text().replace('"meanScore"', '"edited"'))
    assert lab("run", "mine.toml", "--rehearse").code == 0
    assert "edited" in lab.result("mine.rehearsal-002")["trials"][0]["curve"][0]


def test_a_value_run_goes_on_from_a_pinned_one_at_a_greater_width(lab):
    start = {"inputs.start": {"path": str(shipped.RESULTS / "value/candidate.safetensors")}, "value.width": 512}
    assert lab("run", draft(lab, "value", start), "--rehearse").code == 0
    scores = lab.result("mine.rehearsal-001")["heldOut"]["summaries"]["start"]["meanScore"]
    first = lab.result("mine.rehearsal-001")["lanes"]["held_out"]["first"]
    assert (
        lab.json("compare", "value@1", "--games", 6, "--first-seed", first)["policies"][0]["summary"]["meanScore"]
        == scores
    )
    wrong = {"inputs.start": {"path": str(shipped.RESULTS / "c51/candidate.safetensors")}}
    assert lab("seal", draft(lab, "value", wrong)).refused("inputs.start", "is a c51 policy")


def test_a_tactical_run_goes_on_from_the_rows_that_the_last_one_kept(lab):
    assert lab("run", draft(lab, "tactical", {"tactical.kept_rows": 3000}), "--rehearse").code == 0
    kept = lab.runs / "mine.rehearsal-001/candidate.safetensors"
    going_on = {"inputs.start": {"path": str(kept)}, "tactical.kept_bits": 8}
    assert lab("run", draft(lab, "tactical", going_on), "--rehearse").code == 0
    first = decode_parameters(checkpoint_policy(kept.read_bytes(), kept))
    start = lab.runs / "mine.rehearsal-002/start.safetensors"
    np.testing.assert_equal(decode_parameters(checkpoint_policy(start.read_bytes(), start)), first)
    assert first.rows.any(axis=1).sum() == 3000


@pytest.mark.parametrize("name", ["old-c51", "old-td3"])
def test_a_training_that_the_first_release_began_goes_on_from_its_saved_state(lab, name):
    shutil.copytree(shipped.ROOT / "tests/fixtures/interrupted-v1", lab.path, dirs_exist_ok=True)
    saved = safetensors.numpy.load_file(f"runs/{name}/scratch/trial-0.safetensors")
    del saved["runner.progress"]
    protocol = load_protocol(name).protocol
    learner = learner_for(protocol)(Context(protocol, {}))
    learner.restore(saved)
    np.testing.assert_equal(learner.state(), saved)

    resumed = lab("run", name, "--workspace", "runs")
    assert (resumed.code, "resuming after iteration 2" in resumed.err) == (0, True)
    assert lab("verify", f"runs/{name}", "--full").code == 0
