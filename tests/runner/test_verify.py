import random
import shutil
import subprocess

import pytest

from drop7.protocol.load import load_protocol
from drop7.protocol.result import parse_result
from drop7.runner.authorisation import outcome
from drop7.store import shipped
from drop7.store.files import digest, file_sha256, readable_json, sha256
from drop7.store.manifest import FinishedFolder, write_manifest
from drop7.store.register import Register
from tests.lab import EASY, contents, copy_bundled_run, read_json

STORED = shipped.ROOT / "tests/fixtures/stored-v1"

EVIDENCE = [name for name in shipped.protocol_names() if not load_protocol(name).protocol.is_playground]
SLOW_TO_VERIFY = ("acrobot", "champion-2", "dueling", "ppo-or-a2c", "ppo-or-a2c-2", "shaping", "tactical")


@pytest.fixture
def run(lab):
    return copy_bundled_run("manifold-gail", lab.path / "copied")


def forge(run, name, change):
    """Change a JSON file and mend every hash, so that only the deeper checks can notice."""
    document = read_json(run / name)
    change(document)
    (run / name).write_bytes(readable_json(document))
    result = read_json(run / "result.json")
    result["files"] = {own: sha256((run / own).read_bytes()) for own in result["files"]}
    (run / "result.json").write_bytes(readable_json(result))
    write_manifest(run, {own: sha256(data) for own, data in contents(run).items() if own != "manifest.json"})


@pytest.mark.parametrize("name", EVIDENCE)
def test_bundled_run_has_all_its_files_and_matches_the_ledger(lab, name):
    assert (shipped.PROTOCOLS / f"{name}.seal.json").is_file()  # or the next line would seal it, in the checkout
    assert "Already sealed" in lab("seal", name).out
    run = FinishedFolder(shipped.RESULTS / name)
    assert {file_name: file_sha256(run.resolve_path(file_name)) for file_name in run.files} == run.files
    (sealed,) = Register(None).named(name)
    assert sealed.verdict == outcome(parse_result(run.read("result.json"), name))


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.slow) if name in SLOW_TO_VERIFY else name for name in EVIDENCE]
)
def test_bundled_run_verifies(lab, name):
    assert lab("verify", shipped.RESULTS / name, "--run-code").code == 0


def test_one_changed_byte_in_any_file_is_named(lab, run):
    rng = random.Random(3)
    for name, data in contents(run).items():
        for at in (0, len(data) - 1, *rng.sample(range(len(data)), 40 if name == "manifest.json" else 2)):
            (run / name).write_bytes(data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :])
            assert lab("verify", run).refused(name)
        (run / name).unlink()
        verified = lab("verify", run)
        if name == "inherited.bin":  # the bundled run shares this file
            assert (verified.code, f"by hash: {name}" in verified.err) == (0, True)
        else:
            assert verified.refused(name)
        (run / name).write_bytes(data)
    (run / "report.html").write_text("anything")
    assert lab("verify", run, "--full").code == 0


def swap_policies(games):
    games["games"]["inherited"] = games["games"]["fairD1"]


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("games.json", lambda games: games["games"]["candidate"][3].update(score=1), "candidate[3].score"),
        ("games.json", lambda games: games["games"]["candidate"][3].update(columns="33"), "don't play out"),
        ("games.json", lambda games: games["games"]["candidate"].pop(), "31 games"),
        ("games.json", swap_policies, "plays another column"),
        ("golden.json", lambda golden: golden.update(value=0.5), "golden.json: value"),
        ("seal.json", lambda seal: seal["meaning"]["ppo"].update(clip=1), "seal was changed"),
        ("stage-a.json", lambda stage: stage.update(passed=True), "stage-a.json: passed"),
        ("stage-a.json", lambda stage: stage["stageA"]["games"][2]["fairD1"].update(score=1), "stageA.games[2]"),
        ("result.json", lambda result: result.update(status="passed"), "status"),
        ("result.json", lambda result: result["events"].reverse(), "events run"),
        ("result.json", lambda result: result["heldOut"]["gates"][0].update(threshold=1), "threshold"),
        ("result.json", lambda result: result["heldOut"]["summaries"]["candidate"].update(meanScore=9.0), "meanScore"),
        ("result.json", lambda result: result["lanes"]["held_out"].update(first=5), "lanes"),
        ("result.json", lambda result: result.update(trials=[]), "result.json"),
        ("result.json", lambda result: result.update(format="drop7-result-v2"), "upgrade drop7"),
    ],
)
def test_a_wrong_record_with_right_hashes_is_caught(lab, run, name, change, message):
    forge(run, name, change)
    assert lab("verify", run).refused(message)


def test_what_the_first_release_stored_still_opens(lab):
    shutil.copytree(STORED, lab.path, dirs_exist_ok=True)
    assert lab("verify", "stored", "--full").code == 0
    repeated = lab("run", "stored.toml", "--workspace", ".")
    assert (repeated.code, repeated.out.splitlines()) == (0, read_json("stored/result.json")["lines"])
    assert ["stored", "ppo", "passed"] in [line.split() for line in lab("list").out.splitlines()]
    assert lab("run", "stored.toml", "--replicate").code == 0


@pytest.mark.parametrize(
    ("name", "label", "stand_in"),
    [
        ("fair-depth", "candidate", {"kind": "fair", "settings": {"depth": 3, "samples": 5}}),
        ("manifold-gail", "fairD1", {"kind": "centre", "settings": {}}),
        ("manifold-gail", "inherited", {"settings": {"priorWeight": 0.0}}),
        ("manifold-gail", "inherited", "candidate"),
        ("manifold-gail", "candidate", {"settings": {"priorWeight": 0.0}}),
        ("c51", "start", {"kind": "random", "settings": {}, "weightsSha256": None}),
    ],
)
def test_a_stored_policy_must_be_the_one_that_the_protocol_names(lab, name, label, stand_in):
    def swap(result):
        own = result["policies"][label]
        own.update(result["policies"][stand_in] if isinstance(stand_in, str) else stand_in)
        next(event for event in result["events"] if event["type"] == "freeze")["details"]["policies"][label] = digest(
            own
        )
        for trial in result["trials"] if label == "candidate" else ():
            trial["policy"] = own

    run = copy_bundled_run(name, lab.path / "copied")
    if isinstance(stand_in, str):
        shutil.copy(run / f"{stand_in}.bin", run / f"{label}.bin")
    forge(run, "result.json", swap)
    assert lab("verify", run).refused(f"the stored policy `{label}` is not")


def test_old_runs_verify_whatever_numpys_generator_does(lab, run, monkeypatch):
    monkeypatch.delattr("numpy.random.default_rng")
    monkeypatch.delattr("numpy.random.Generator")
    assert lab("verify", run).code == 0


def test_what_a_run_wrote_is_read_at_any_size_and_in_pieces(lab, monkeypatch):
    monkeypatch.setattr("drop7.store.files.read_bytes.__defaults__", (20_000,))
    monkeypatch.setattr("drop7.arena.games_file._BATCH_GAMES", 64)
    monkeypatch.setattr("drop7.report.rendering._VIEWED_GAMES", 10)
    assert lab("run", lab.comparison({"candidate.policy": "random", "evaluation.games": 300}), "--rehearse").code == 2
    run = lab.runs / "versus.rehearsal-001"
    assert (run / "games.json").stat().st_size > 20_000
    assert "decisions: 256 of" in lab("verify", run).out
    assert "only each policy's first games" in (run / "report.html").read_text()


def test_a_run_survives_a_clone_with_autocrlf(lab):
    def git(*arguments):
        subprocess.run(["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments], check=True)

    lab.write("mine.py", "def choose(state):\n    return state.legal_columns[0]\n")
    name = lab.comparison({"candidate.policy": "py:mine:choose", "inputs.source.path": "mine.py", **EASY})
    assert lab("seal", name).code == lab("run", name).code == 0
    shutil.copytree(STORED / "stored", "unprotected")
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "run"]):
        git(*arguments)
    git("clone", "-q", "-c", "core.autocrlf=true", ".", "clone")
    assert lab("verify", "clone/artifacts/runs/versus", "--run-code").code == 0
    assert lab("verify", "clone/unprotected").refused("CRLF", "* -text")
    assert lab("run", "clone/versus.toml").refused("mine.py", "CRLF")


@pytest.mark.parametrize("given", ["theirs", "theirs/result.json"])
def test_a_result_of_drop7_benchs_is_recognised(lab, given):
    (lab.path / "theirs").mkdir()
    lab.write("theirs/result.json", '{"format": "drop7-result-v1", "resultId": "RS-1", "metrics": {}}')
    assert lab("verify", given).refused("drop7-bench result")
