"""The bundled runs store each large file once, and users' runs stay self-contained."""

import shutil
import subprocess
from collections import Counter

import pytest

import drop7
from drop7.protocol.result import result_in
from drop7.runner.authorisation import outcome
from drop7.store import shipped
from drop7.store.files import file_sha256
from drop7.store.manifest import FinishedFolder
from drop7.store.register import Register
from drop7.store.shared_files import ARCHIVE_COMMIT
from tests.lab import EASY

STAGES = ["tactical-1", "tactical-2", "tactical-3", "tactical-4", "tactical-5", "tactical-6d", "tactical-7"]


def list_tracked_files():
    listing = subprocess.run(["git", "ls-files", "-z"], cwd=shipped.ROOT, capture_output=True, text=True, check=True)
    return [shipped.ROOT / name for name in listing.stdout.split("\0") if name and (shipped.ROOT / name).exists()]


@pytest.mark.skipif(not (shipped.ROOT / ".git").exists(), reason="this is not a git checkout")
def test_checkout_is_under_55_mb_and_has_each_weight_file_once():
    paths = list_tracked_files()
    assert sum(path.stat().st_size for path in paths) < 55_000_000
    weights = [path for path in paths if path.suffix in (".safetensors", ".bin", ".zip")]
    assert max(Counter(map(file_sha256, weights)).values()) == 1


def test_copy_of_a_bundled_run_verifies_with_the_shared_files(lab):
    run = shutil.copytree(shipped.RESULTS / "manifold-gail", lab.path / "copied")
    verified = lab("verify", run)
    assert (verified.code, "by hash: inherited.bin" in verified.err) == (0, True)


def test_modified_shared_file_fails_verification(lab, monkeypatch):
    results = lab.path / "results"
    for name in ("manifold-gail", "manifold-gail-scaled"):
        shutil.copytree(shipped.RESULTS / name, results / name)
    monkeypatch.setattr(shipped, "RESULTS", results)
    (results / "manifold-gail/discriminator.bin").write_bytes(b"modified")
    assert lab("verify", results / "manifold-gail-scaled").refused("manifold-gail/discriminator.bin: it has changed")


def test_users_run_stores_bundled_weights_and_does_not_verify_without_them(lab):
    name = lab.comparison({"candidate.policy": "curriculum-ppo", **EASY})
    assert lab("seal", name).code == lab("run", name).code == 0
    weights = lab.runs / "versus/candidate.bin"
    assert weights.read_bytes() == (shipped.INPUTS / "curriculum-ppo.bin").read_bytes()
    weights.unlink()
    assert lab("verify", weights.parent).refused("candidate.bin")


def test_path_of_a_shared_file_works_as_a_policy_and_as_an_input(lab):
    path = shipped.RESULTS / "curriculum-ppo/candidate.bin"
    assert not path.exists()
    expected = drop7.load_policy("curriculum-ppo").identity
    assert drop7.load_policy(str(path)).identity == expected
    name = lab.comparison({"candidate.policy": "input:weights", "inputs.weights.path": str(path), **EASY})
    assert lab("run", name, "--rehearse").code == 0
    assert drop7.load_policy(lab.runs / "versus.rehearsal-001").identity == expected


@pytest.mark.parametrize("name", STAGES)
def test_archived_stage_keeps_its_verdict_and_names_the_commit(lab, name):
    (sealed,) = Register(None).named(name)
    assert outcome(result_in(FinishedFolder(shipped.RESULTS / name))) == sealed.verdict
    assert lab("verify", shipped.RESULTS / name).refused(f"--source={ARCHIVE_COMMIT} artifacts/results/{name}")
