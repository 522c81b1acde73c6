import hashlib

import numpy as np
import pytest

from drop7.arena import series
from drop7.kinds.ppo.learner import PpoLearner
from drop7.runner import folder
from drop7.store import files, shipped
from drop7.store.errors import Drop7Error
from tests.lab import EASY, PLAYGROUND, contents, edit, read_json

INHERITED = shipped.INPUTS / "curriculum-ppo.bin"
PIN = hashlib.sha256(INHERITED.read_bytes()).hexdigest()


def events(lab):
    return [event["details"].get("lane", event["type"]) for event in lab.result()["events"]]


def test_a_changed_input_is_named_with_both_hashes(lab):
    (lab.path / "other.bin").write_bytes(b"other")
    found = hashlib.sha256(b"other").hexdigest()
    assert lab("run", "--inherited", "other.bin", "--inherited-sha256", found).refused("other.bin", found, PIN)


def test_a_resaved_input_is_told_why(lab):
    (lab.path / "c.jsonl").write_bytes(
        (shipped.INPUTS / "oracle-curriculum.jsonl").read_bytes().replace(b"\n", b"\r\n")
    )
    assert lab("preflight", "--curriculum", "c.jsonl").refused("c.jsonl", "CRLF")


@pytest.mark.parametrize("flag", ["--curriculum-sha256", "--inherited-sha256", "--stopped-artifact-sha256"])
def test_a_hash_flag_must_equal_the_pin(lab, flag):
    assert lab("run", flag, "0" * 64).refused(flag, "0" * 64)


@pytest.mark.parametrize(
    ("field", "pin"),
    [
        ("inputs.curriculum.fingerprint", "0x" + "0" * 16),
        ("inputs.inherited.fingerprint", "0x" + "0" * 16),
        ("expected.match_fingerprint", "0x" + "0" * 16),
        ("expected.negative_states", 5),
        ("expected.fold_pairs", [1, 2]),
    ],
)
def test_a_pin_on_contents_is_checked(lab, field, pin):
    assert lab("preflight", lab.draft({field: pin})).refused(field, "the pin is")


def test_preflight_plays_no_fresh_seed(lab, monkeypatch):
    from drop7.game.seeded import Games

    played, start = [], Games.__init__
    monkeypatch.setattr(Games, "__init__", lambda self, seeds: (played.extend(seeds), start(self, seeds))[1])
    monkeypatch.delattr(PpoLearner, "step")
    assert lab("preflight", lab.draft()).code == 0
    assert set(played) - {0} == set(range(0x3D6B0000, 0x3D6B0040))  # warm-up plays playground seed 0


def test_the_candidate_is_on_disk_before_the_first_held_out_game(lab, monkeypatch):
    seen, play = [], series.resumable_cohort

    def watch(*arguments):
        seen.append((events(lab), {path.name for path in (lab.runs / "small").iterdir()}))
        return play(*arguments)

    monkeypatch.setattr(series, "resumable_cohort", watch)
    assert lab("run", lab.protocol()).code == 2
    assert seen[0][0] == ["begin", "preflight", "training", "freeze", "held_out"]
    assert seen[0][1] >= {"candidate.bin", "golden.json"}
    games = read_json(lab.runs / "small/games.json")["games"]["candidate"]
    assert [(row["seed"], len(row["columns"])) for row in games] == [
        (0x12000000 + index, row["moves"]) for index, row in enumerate(games)
    ]


def test_a_candidate_that_does_not_read_back_keeps_the_lane_shut(lab, monkeypatch):
    def faulty_disk(path, data):
        files.write_atomically(path, b"".join(data)[:-1] if path.name == "candidate.bin" else data)

    monkeypatch.setattr(folder, "write_atomically", faulty_disk)
    assert lab("run", lab.protocol()).refused("candidate.bin")
    assert "held_out" not in events(lab)


def test_a_failed_write_leaves_the_old_bytes(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "kept").write_bytes(b"old")
    monkeypatch.setattr(files.os, "fsync", full)
    with pytest.raises(Drop7Error, match=r"kept: .*No space left"):
        files.write_atomically(tmp_path / "kept", b"new")
    assert contents(tmp_path) == {"kept": b"old"}


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--checkpoint", "curriculum.jsonl"], "would overwrite the input `curriculum`"),
        (["--checkpoint", "link"], "would overwrite the input `curriculum`"),
        (["--output", "small.toml"], "would overwrite the protocol"),
        (["--golden", "same", "--output", "same"], "would overwrite the file for --golden"),
        (["--output", "."], "--output"),
        (["--output", "result.PDF"], "this writes .json, not .PDF"),
        (["--output", "curriculum.jsonl/under"], "can't be written"),
        (["--output", shipped.RESULTS / "manifold-gail/stage-a.json"], "on record"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(lab, flags, message):
    name = lab.protocol()
    (lab.path / "link").symlink_to("curriculum.jsonl")
    assert lab("run", name, *flags).refused(message)
    assert not (lab.runs / "small").exists()


@pytest.mark.parametrize("limit", ["preflight_seconds", "wall_seconds"])
def test_a_broken_time_limit_is_invalid_and_no_failed_gate(lab, limit):
    assert lab("run", lab.protocol({f"limits.{limit}": 1e-6})).refused(f"limits.{limit}")
    assert lab.result()["status"] == "invalid"


def test_the_memory_limit_sees_a_passing_spike(lab, monkeypatch):
    monkeypatch.setattr(PpoLearner, "step", lambda *_: {"spike": np.ones(300 * 2**20, np.uint8).max()})
    assert lab("run", lab.protocol()).refused("limits.memory_mib")


def test_the_same_protocol_gives_the_same_bytes(lab):
    name, made = lab.protocol(PLAYGROUND | EASY), []
    for _ in range(2):
        outcome = lab("run", name, "--threads", 1)
        assert (outcome.code, "didn't retrain" in outcome.err, "no evidence" in outcome.err) == (0, False, True)
        made.append(contents(lab.runs / "small"))
    assert made[0]["candidate.bin"] == made[1]["candidate.bin"] != INHERITED.read_bytes()
    assert made[0]["result.json"] != made[1]["result.json"]
    assert lab.result()["environments"][0].keys() >= {"torch", "python", "processor", "threads", "device"}


def test_a_finished_run_is_repeated_and_never_overwritten(lab):
    name = lab.protocol()
    first = lab("run", name)
    stored = contents(lab.runs / "small")
    assert lab("preflight", name).code == 0
    again = lab("run", name, "--checkpoint", "copies/c.bin", "--output", "copies/a.json")
    assert (again.code, again.out) == (2, first.out)
    assert "didn't retrain" in again.err
    assert contents(lab.path / "copies") == {"c.bin": stored["candidate.bin"], "a.json": stored["stage-a.json"]}
    edit(lab.path / name, {"gates.meanScore.at_least": 1})
    assert lab("run", name).refused("gates.meanScore.at_least: 300000.0 → 1.0")
    assert contents(lab.runs / "small") == stored


def test_a_folder_of_the_users_is_left_alone(lab):
    (lab.runs / "small").mkdir(parents=True)
    (lab.runs / "small/notes.txt").write_text("mine")
    assert lab("run", lab.protocol()).refused("didn't write")
    assert contents(lab.runs / "small") == {"notes.txt": b"mine"}
