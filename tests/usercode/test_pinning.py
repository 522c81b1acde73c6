"""What was sealed is what runs."""

import os
import shlex
import shutil
import sys
import time

import pytest

from drop7.environments.drop7.positions import probe_states
from drop7.game.state import fault, unpack
from drop7.store.files import sha256
from tests.lab import EASY, edit, in_a_process, read_json

PLAYS = "def choose(state):\n    return state.legal_columns[at]\n"
ENGINE = """
    import sys
    for line in sys.stdin:
        board = line.split()[2] if line.startswith("position") else globals().get("board")
        reply = {{"d7p": "d7pok", "isready": "readyok"}}.get(line.strip(), "info")
        print(f"bestmove {{board[:7].{}('0')}}" if line == "go\\n" else reply, flush=True)
"""


def protocol(lab, *pinned, policy="py:mine:choose", **changes):
    inputs = {f"input{number}": {"path": str(path)} for number, path in enumerate(pinned)}
    return lab.comparison({"candidate.policy": policy, "inputs": inputs, **EASY, **changes})


def first_column(lab):
    return read_json(lab.runs / "versus/games.json")["games"]["candidate"][0]["columns"][0]


def unpinned(lab):
    return {(own["kind"], own["name"]): own["sha256"] for own in lab.result("versus")["code"]["unpinned"]}


@pytest.mark.parametrize(
    ("source", "forgotten"),
    [
        ("from helper import at", "helper.py"),
        ("at = int(open('w.txt').read())", "w.txt"),
        ("import pathlib\nat = int(pathlib.Path(__file__).with_name('w.txt').read_text())", "w.txt"),
        ("try:\n    from helper import at\nexcept ImportError:\n    at = 0", "helper.py"),
        ("import os\nat = -1 if os.path.exists('w.txt') else 0", "w.txt"),
        ("from helper import at\nopen('w.txt')", "helper.py, w.txt"),
    ],
)
def test_a_forgotten_file_fails_at_seal_by_name(lab, source, forgotten):
    lab.write("helper.py", "at = -1"), lab.write("w.txt", "-1"), lab.write("mine.py", f"{source}\n{PLAYS}")
    assert lab("seal", protocol(lab, "mine.py")).refused(f"uses {forgotten},", "not pinned")
    assert not (lab.path / "artifacts").exists()
    assert lab("seal", protocol(lab, "mine.py", "helper.py", "w.txt")).code == 0


def test_a_script_must_pin_the_program_that_it_starts(lab):
    lab.write("engine.py", ENGINE.format("index"))
    lab.write("start.sh", f"exec {shlex.quote(sys.executable)} engine.py")
    assert lab("seal", protocol(lab, "start.sh", policy="cmd:sh start.sh")).refused("uses engine.py,")
    name = protocol(lab, "start.sh", "engine.py", policy="cmd:sh start.sh")
    assert lab("seal", name).code == lab("run", name).code == 0
    assert ("program", os.path.realpath(sys.executable)) in unpinned(lab)
    lab.write("engine.py", ENGINE.format("rindex"))
    assert lab("run", name).refused("engine.py")
    assert "not checked" not in lab("verify", lab.runs / "versus", "--run-code", "--full").out


def test_a_script_at_an_absolute_path_is_held(lab):
    engine = lab.path / lab.write("engine.py", ENGINE.format("index"))
    lab.write("start.sh", shlex.join([sys.executable, str(engine)]))
    assert f"the program {engine}" in lab("seal", protocol(lab, "start.sh", policy="cmd:sh start.sh")).err
    lab.write("engine.py", ENGINE.format("index") + "    # any change")
    assert lab("run", "versus").refused(engine, "has changed")


def test_a_run_carries_its_code_and_verifies_anywhere(lab, monkeypatch, tmp_path_factory):
    (lab.path / "project/agent/data").mkdir(parents=True)
    lab.write("common.txt", "0"), lab.write("project/agent/data/w.txt", "-1"), lab.write("project/agent/.notes", "")
    source = "import numpy\nat = int(open('agent/data/w.txt').read()) + int(open('../common.txt').read())"
    lab.write("project/agent/mine.py", f"{source}\n{PLAYS}")
    name = shutil.move(protocol(lab, "agent", "../common.txt"), "project")
    assert lab("seal", name).code == lab("run", name).code == 0
    code = lab.result("versus")["code"]
    assert list(code["files"]) == ["../common.txt", "agent/data/w.txt", "agent/mine.py"]
    assert (first_column(lab), list(code["packages"]), code["unpinned"]) == ("6", ["numpy"], [])

    lab.write("project/agent/new.py", "")
    assert lab("run", name).refused("code.agent/new.py: nothing →")

    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    shutil.move(lab.runs / "versus", "copied"), shutil.rmtree(lab.path / "project")
    verified = lab("verify", "copied", "--run-code", "--full")
    assert (verified.code, "not checked" in verified.out, "it used numpy" in verified.out) == (0, False, True)
    assert lab("compare", "copied", "--run-code", "--games", 2).code == 0
    with open("copied/code/_/agent/mine.py", "a") as module:  # noqa: PTH123
        module.write("open('ran', 'w')")
    assert lab("verify", "copied", "--run-code").refused("mine.py", "has changed")


def test_the_protocols_own_folder_can_be_pinned(lab):
    lab.write("mine.py", f"at = 0\n{PLAYS}")
    name = protocol(lab, ".")
    assert lab("run", name, "--rehearse").code == lab("seal", name).code == 0
    assert lab("run", name, "--output", "result.json").refused("in a pinned folder")
    assert lab("run", name).code == lab("new", "next", "--from", name).code == lab("run", name, "--replicate").code == 0
    assert list(lab.result("versus")["code"]["files"]) == ["mine.py"]
    (lab.path / "loop").symlink_to(".")
    assert lab("run", name).refused("nest more than 16")


def test_two_pinned_files_cannot_trade_places(lab):
    (
        lab.write("w.txt", "0"),
        lab.write("spare.txt", "-1"),
        lab.write("mine.py", f"at = int(open('w.txt').read())\n{PLAYS}"),
    )
    assert lab("seal", protocol(lab, "mine.py", "w.txt", "spare.txt")).code == 0
    lab.write("w.txt", "-1"), lab.write("spare.txt", "0")
    assert lab("run", protocol(lab, "mine.py", "spare.txt", "w.txt")).refused("code.w.txt")


def test_a_file_at_an_absolute_path_is_listed_and_held(lab):
    weights = lab.path / lab.write("w.txt", "0")
    lab.write("mine.py", f"at = int(open({str(weights)!r}).read())\n{PLAYS}")
    name = protocol(lab, "mine.py")
    assert f"Not pinned: {weights}" in lab("seal", name).err
    weights.write_text("-1")
    assert lab("run", name).refused(weights, "has changed")
    assert lab.ledger("opening") == []
    weights.write_text("0")
    assert f"Not pinned: {weights}" in lab("run", name).err
    assert unpinned(lab) == {("file", str(weights)): sha256(b"0")}
    assert f"unpinned: {weights}" in lab("verify", lab.runs / "versus").out
    assert str(weights) in (lab.runs / "versus/report.html").read_text()
    weights.write_text("0 ")
    assert lab("verify", lab.runs / "versus", "--run-code").refused(weights, "has changed")


def test_a_module_that_is_linked_into_site_packages_is_held(lab, monkeypatch, tmp_path_factory):
    source, packages = tmp_path_factory.mktemp("source") / "helper.py", tmp_path_factory.mktemp("env") / "site-packages"
    source.write_text("at = 0")
    packages.mkdir()
    (packages / "helper.py").symlink_to(source)
    monkeypatch.syspath_prepend(packages)
    monkeypatch.setenv("PYTHONPATH", str(packages), prepend=os.pathsep)
    lab.write("mine.py", f"from helper import at\n{PLAYS}")
    assert lab("seal", protocol(lab, "mine.py")).code == 0
    source.write_text("at = 0  # any change")
    assert lab("run", "versus").refused(source, "has changed")


def test_a_policy_that_no_longer_plays_as_sealed_opens_no_seed(lab, monkeypatch):
    lab.write("mine.py", f"import os\nat = int(os.getenv('STRENGTH', 0))\n{PLAYS}")
    assert "environment variable STRENGTH" in lab("seal", protocol(lab, "mine.py")).err
    monkeypatch.setenv("STRENGTH", "-1")
    assert lab("run", "versus").refused("no longer plays as it did", "STRENGTH")
    assert lab.ledger("opening") == []


def test_a_rehearsal_runs_in_its_folder_and_lists_what_is_unpinned(lab):
    lab.write("helper.py", "at = 0"), lab.write("mine.py", f"from helper import at\n{PLAYS}")
    assert "Not pinned: helper.py" in lab("run", protocol(lab, "mine.py"), "--rehearse").err
    edit(lab.path / "versus.toml", {"lanes.held_out": 0x10000})
    for _ in range(2):  # a playground run starts afresh in the same folder
        assert lab("run", "versus").code == lab("verify", lab.runs / "versus", "--run-code").code == 0


def test_a_function_can_wrap_a_policy_of_ours(lab):
    assert [fault(state) for state in unpack(probe_states())] == [None] * 27
    lab.write("mine.py", "import drop7\nfair = drop7.load_policy('fair:d1')\ndef choose(state): return fair(state)")
    name = protocol(lab, "mine.py")
    assert lab("seal", name).code == lab("run", name).code == 0
    assert unpinned(lab) == {}


def test_a_script_can_rehearse_its_own_function(lab):
    main = "if __name__ == '__main__':\n    print(drop7.run('versus', rehearse=True).status)"
    lab.write("script.py", f"import drop7\nat = 0\n{PLAYS}{main}")
    protocol(lab, "script.py", policy="py:__main__:choose")
    assert in_a_process("script.py", command=[sys.executable]).out == "passed\n"


def test_ordinary_uses_of_the_system_are_recorded_by_their_real_names(lab, monkeypatch, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("else where")
    (elsewhere / "data.db").touch()
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(elsewhere / "bytecode"))
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    monkeypatch.setenv("PYTHONHASHSEED", "6640")  # as Dask's nanny does
    lab.write(
        "mine.py",
        f"""
        import sqlite3, subprocess, sys
        subprocess.run(["true"])
        sqlite3.connect({(elsewhere / "data.db").as_uri() + "?mode=ro"!r}, uri=True)
        sqlite3.connect(":memory:")
        assert not sys.flags.hash_randomization
        choose = lambda state: state.legal_columns[0]
        """,
    )
    assert lab("run", protocol(lab, "mine.py"), "--rehearse").code == 0
    recorded = {(own["kind"], own["name"]) for own in lab.result("versus.rehearsal-001")["code"]["unpinned"]}
    assert recorded == {("command", "true"), ("variable", "PATH"), ("file", str(elsewhere / "data.db"))}


def test_temporary_directories_are_removed_after_a_kill(tmp_path):
    script = """if True:
        import os, pathlib
        from drop7.usercode.code import UserCode, WorkingFolder
        working = WorkingFolder(UserCode(pathlib.Path(), files={}, isolated=True), with_scratch=True)
        print(working.copy.name, flush=True)
        os.kill(os.getpid(), 9)
    """
    outcome = in_a_process("-c", script, command=[sys.executable], env=os.environ | {"TMPDIR": str(tmp_path)})
    assert outcome.out.startswith("drop7-code-")
    deadline = time.monotonic() + 30
    while any(tmp_path.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not any(tmp_path.iterdir())
