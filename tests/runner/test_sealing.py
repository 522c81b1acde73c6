import codecs
import shutil
import subprocess
import sys
from importlib.metadata import version

import orjson
import pytest
import tomlkit

from drop7.protocol.load import load_protocol
from drop7.protocol.specs import DROP7
from drop7.store import shipped
from drop7.store.lanes import Lane
from tests.lab import COMMAND, EASY, contents, edit, in_a_process, read_json

APART = {"lanes.training": 0x15000000, "lanes.held_out": 0x16000000}


def lanes_of(name):
    return load_protocol(f"{name}.toml").protocol.declared_lanes()


def states(lab):
    return {row["name"]: row["state"] for row in orjson.loads(lab("list", "--json").out)["protocols"]}


def test_new_keeps_settings_and_comments_and_draws_fresh_lanes(lab):
    for name in ("one", "two"):
        assert lab("new", name, "--from", "manifold-gail").code == 0
    made, source = load_protocol("one.toml"), load_protocol("manifold-gail")
    assert (made.protocol.name, made.protocol.supersedes, made.protocol.ppo) == ("one", None, source.protocol.ppo)
    assert b"# what one rise pays" in made.source
    assert lanes_of("one")["replay"] == Lane("replay", 0x3D6B0000, 1024)
    assert lanes_of("one")["held_out"] != lanes_of("two")["held_out"]
    edit(made.path, {"ppo.iterations": 4800, "selection.games": 64})
    assert lanes_of("one")["training"].count == 4800 * 512
    assert "too small to resolve" in lab("seal", "one.toml").err


def test_new_keeps_a_relative_input_reachable(lab, monkeypatch):
    lab.draft()
    (lab.path / "below").mkdir()
    monkeypatch.chdir("below")
    assert lab("new", "mine", "--from", "../small.toml").code == lab("seal", "mine").code == 0


@pytest.mark.parametrize(("name", "message"), [("small", "exists"), ("quickstart", "taken"), ("a/b", "not a name")])
def test_new_refuses_a_name(lab, name, message):
    lab.draft()
    assert lab("new", name, "--from", "quickstart").refused(message)


def test_a_large_cohort_gets_no_warning(lab):
    assert lab("seal", lab.draft({"evaluation.games": 512})).err == ""


def test_rehearsals_need_no_seal_and_leave_no_record(lab):
    name = lab.draft()
    assert lab("run", name).refused("not sealed", "drop7 seal small.toml")
    for folder in ("small.rehearsal-001", "small.rehearsal-002"):
        assert "no evidence" in lab("run", name, "--rehearse").err
        tops = {role: lane["first"] >> 24 for role, lane in lab.result(folder)["lanes"].items()}
        assert (lab.result(folder)["mode"], tops) == ("rehearsal", {"replay": 0x3D, "training": 0, "held_out": 0})
    assert lab("verify", lab.runs / folder).code == 0
    assert not (lab.path / "artifacts/ledger").exists()


def test_a_seal_covers_meaning_and_not_bytes(lab, monkeypatch, tmp_path_factory):
    path = lab.path / lab.protocol()
    settings = dict(reversed(tomlkit.parse(path.read_text()).unwrap().items()))
    settings["gates"] = dict(reversed(settings["gates"].items()))
    path.write_bytes(codecs.BOM_UTF8 + f"# reworded\n{tomlkit.dumps(settings)}".replace("\n", "\r\n").encode())
    moved = shutil.move(lab.path / "artifacts", tmp_path_factory.mktemp("moved"))
    shutil.copytree(lab.path, f"{moved}/../deep/er")
    monkeypatch.chdir(f"{moved}/../deep/er")
    assert "Already sealed" in lab("seal", "small.toml").out
    assert lab("run", "small.toml").code == 2
    assert lab("verify", "artifacts/runs/small").code == 0


def test_a_change_is_named_and_cannot_be_sealed_over(lab):
    name = lab.protocol()
    edit(lab.path / name, {"ppo.clip": 0.3, "lanes.held_out": 0x13000000})
    with (lab.path / "curriculum.jsonl").open("a") as curriculum:
        curriculum.write("\n")
    changed = ("ppo.clip: 0.2 → 0.3", "lanes.held_out: 0x12000000 → 0x13000000", "inputs.curriculum.sha256")
    assert lab("run", name).refused(*changed)
    assert states(lab)["small"] == "changed"
    (lab.path / "small.seal.json").unlink()
    assert lab("seal", name).refused(*changed)


def test_a_new_behaviour_version_breaks_the_seal(lab, monkeypatch):
    name = lab.protocol()
    monkeypatch.setattr("drop7.protocol.base.Protocol.environment_spec", DROP7._replace(behaviour=2))
    assert lab("run", name).refused("behaviour.game: 1 → 2")


def test_a_lost_ledger_is_refused(lab):
    name = lab.protocol()
    shutil.rmtree(lab.path / "artifacts")
    assert lab("run", name).refused("lost its ledger")
    assert lab("seal", name).refused("lost its ledger")


@pytest.mark.parametrize("pattern", ["small.seal.json", "artifacts/ledger/*-lease-*.json"])
def test_an_edited_record_is_named(lab, pattern):
    name, path = lab.protocol({"lanes.held_out": 0x12000000}), sorted(lab.path.glob(pattern))[-1]
    path.write_text(path.read_text().replace(str(0x12000000), str(0x13000000)))
    assert lab("run", name).refused(path.name, "was changed")


@pytest.mark.parametrize(
    ("lanes", "holder"),
    [
        (
            {"lanes.training": 0x12000005, "lanes.held_out": 0x14000000},
            "held_out lane 0x12000000..0x12000005 of `small`",
        ),
        ({"lanes.training": 0x3D6C001F}, "of `manifold-gail`"),
        ({"lanes.training": 0x3D660000}, "`oracle-curriculum` replays"),
        ({"lanes.replay": 0x11FFFFFF, **APART}, "of `small`"),
        ({"lanes.training": 0x00FFFFFF}, "playground seeds"),
    ],
)
def test_an_overlap_names_the_holder(lab, lanes, holder):
    lab.protocol()
    assert lab("seal", lab.draft(lanes, "other")).refused(holder)


@pytest.mark.parametrize("command", [["preflight"], ["run", "--rehearse"]])
def test_a_replay_lane_is_no_way_into_held_out_seeds(lab, command):
    lab.protocol()
    assert lab(*command, lab.draft({"lanes.replay": 0x12000000, **APART}, "other")).refused("lanes.replay", "`small`")


def test_of_several_seals_at_once_one_wins(lab):
    names = [lab.draft(name=f"rival{number}") for number in range(4)]
    processes = [subprocess.Popen([*COMMAND, "seal", name]) for name in names]
    assert sorted(process.wait() for process in processes) == [0, 1, 1, 1]
    assert len(lab.ledger("seal")) == 1


def test_a_merged_overlap_blocks_both_until_one_is_superseded(lab):
    lab.protocol(name="theirs")
    (lab.path / "artifacts").rename("elsewhere")
    lab.protocol()
    shutil.copytree("elsewhere", "artifacts", dirs_exist_ok=True)
    assert "Overlap" in lab("lanes").err
    assert states(lab).items() >= {"small": "blocked", "theirs": "blocked"}.items()
    for name in ("small", "theirs"):
        assert lab("run", name).refused("`small`", "`theirs`", "supersede")
    assert lab("new", "moved", "--supersede", "theirs.toml").code == lab("seal", "moved").code == 0
    assert lab("run", "small").code == lab("run", "moved").code == 2


def test_a_successor_takes_over_unopened_lanes_and_carries_the_history(lab):
    assert lab("run", lab.protocol({"limits.wall_seconds": 1e-6})).code == 1
    before = contents(lab.path / "artifacts/runs/small")
    assert lab("new", "second", "--supersede", "small.toml").code == 0
    assert lanes_of("second") == lanes_of("small")
    edit(lab.path / "second.toml", {"limits.wall_seconds": 600})
    assert lab("seal", "second").code == 0
    assert lab("run", "small").refused("superseded by `second`")
    assert "It supersedes small (invalid)" in lab("run", "second").err
    assert lab("new", "again", "--supersede", "small").refused("already superseded")
    assert lab("new", "third", "--supersede", "second").code == lab("seal", "third").code == 0
    assert lanes_of("third")["held_out"] != lanes_of("second")["held_out"]
    assert [earlier["name"] for earlier in read_json("third.seal.json")["history"]] == ["small", "second"]
    assert contents(lab.path / "artifacts/runs/small") == before


def test_a_verdict_stands_and_a_replication_says_whether_it_matched(lab, monkeypatch):
    name = lab.protocol(EASY)
    assert lab("run", name, "--replicate").refused("no verdict")
    assert lab("run", name).code == 0
    assert lab("run", name, "--workspace", "elsewhere").refused("verdict on record", "--replicate")
    assert "replication matched" in lab("run", name, "--replicate").err
    monkeypatch.setattr("drop7.training.adam.BETA_2", 0.9)
    drifted = lab("run", name, "--replicate")
    assert (drifted.code, "did not match" in drifted.err, "policies.candidate" in drifted.err) == (0, True, True)
    assert "The machine, the release and the packages are the same" in drifted.err
    assert "threads: 1 → 2" in lab("run", name, "--replicate", "--threads", 2).err
    assert lab("verify", lab.runs / "small.replication-002").code == 0
    assert [event["details"]["matched"] for event in lab.ledger("replication")] == [True, False, False]
    assert len(lab.ledger("verdict")) == 1


def test_a_replication_by_a_later_release_names_that_as_the_cause(lab, monkeypatch):
    name = lab.protocol(EASY)
    assert lab("run", name).code == 0
    now = version("drop7")
    monkeypatch.setattr(
        "drop7.runner.machine.version", lambda package: "9.0" if package == "drop7" else version(package)
    )
    monkeypatch.setattr("drop7.training.adam.BETA_2", 0.9)
    told = lab("run", name, "--replicate").err
    assert f"another release of drop7 ({now} → 9.0), which may round training differently. The verdict" in told


def test_an_opened_lane_admits_no_other_candidate(lab, monkeypatch):
    def crash(*_):
        assert [event["details"]["lane"] for event in lab.ledger("opening")] == ["training", "held_out"]
        raise OSError("the machine went down")

    name = lab.protocol()
    with monkeypatch.context() as patched:
        patched.setattr("drop7.arena.series.resumable_cohort", crash)
        assert lab("run", name).refused("went down")
    with monkeypatch.context() as patched:
        patched.setattr("drop7.training.adam.BETA_2", 0.9)
        assert lab("run", name, "--workspace", "second-try").refused("another frozen candidate")
    assert lab("run", name).code == 2
    assert (len(lab.ledger("invalid")), len(lab.ledger("freeze"))) == (2, 1)


def test_a_users_run_of_a_shipped_protocol_is_a_replication(lab):
    before = sorted(shipped.LEDGER.glob("*.json"))
    assert lab("run", "oracle-manifold").code == 2
    result = lab.result("oracle-manifold")
    assert (result["mode"], result["replication"]["recordedStatus"]) == ("replication", "stopped")
    assert sorted(shipped.LEDGER.glob("*.json")) == before


@pytest.mark.parametrize("command", [["list", "--json"], ["lanes", "--json"], ["schema"]])
def test_the_quick_commands_import_nothing_heavy(lab, command):
    lab.protocol()
    code = (
        "import sys; from drop7.cli import invoke; invoke(sys.argv[1:]); assert not {'torch', 'numpy'} & {*sys.modules}"
    )
    outcome = in_a_process("-c", code, *command, command=[sys.executable])
    assert (outcome.code, type(orjson.loads(outcome.out))) == (0, dict), outcome.err
