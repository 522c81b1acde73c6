import csv
import shlex
import shutil
import sys
import time

import numpy as np
import orjson
import psutil
import pytest

import drop7
from drop7.policies.weights import weighted_policy
from drop7.store import shipped
from tests.lab import COMMAND, EASY, PLAYGROUND, edit, in_a_process, read_json

LEFTMOST = "def choose(state):\n    print('thinking')\n    return state.legal_columns[0]\n"
ENGINE = """
    import os, subprocess, sys, time
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(99)"], stdout=subprocess.DEVNULL)
    print(os.getpid(), child.pid, file=open({pids!r}, "a"), flush=True)
    moves = iter(range(10**6))
    for line in sys.stdin:
        if line.startswith("position"):
            board = line.split()[2]
        if line == "go\\n":
            print("info last words", flush=True)
            {on_go}
        else:
            print({{"d7p": "hello\\r\\nd7pok", "isready": "readyok"}}.get(line.strip(), "info"), flush=True)
"""


def engine(lab, on_go):
    source = ENGINE.format(on_go=on_go, pids=str(lab.path / "pids"))
    return f"cmd:{shlex.quote(sys.executable)} {lab.write('engine.py', source)}"


def survivors(lab):
    time.sleep(0.2)
    pids = filter(psutil.pid_exists, map(int, (lab.path / "pids").read_text().split()))
    return [pid for pid in pids if psutil.Process(pid).status() != psutil.STATUS_ZOMBIE]


def games(lab, *arguments):
    """Rows as a run stores them."""
    policies = lab.json("compare", *arguments)["policies"]
    return [
        [{key: row[key] for key in row if key != "adjustedScore"} for row in policy["games"]] for policy in policies
    ]


@pytest.mark.parametrize(
    ("policy", "published"),
    [
        ("fair:d3s7", [(408_135, 120), (120_824, 40)]),
        pytest.param("fair:d4s7", [(181_665, 55), (390_641, 115)], marks=pytest.mark.slow),
    ],
)
def test_the_games_that_drop7_bench_published(lab, policy, published):
    (rows,) = games(lab, policy, "--first-seed", "0xA52F2140", "--games", 2)
    assert [(row["score"], row["moves"]) for row in rows] == published


def test_each_pair_gets_one_plain_sentence(lab):
    out = lab("compare", "centre", "fair:d1", "random", "fair:d1s4", "fair:d1s5", "--games", 32).out
    assert "centre is worse than fair:d1, by " in out
    assert "fair:d1 is better than random, by " in out
    assert "fair:d1 against fair:d1s4 is not measurable with 32 games: the difference lies between" in out
    assert "fair:d1 against fair:d1s5 is not measurable with 32 games: they scored alike in every one" in out
    assert "one game gives no bounds" in lab("compare", "centre", "random", "--games", 1).out


def test_every_way_to_name_a_policy_plays_the_same_games(lab):
    run = shipped.RESULTS / "curriculum-ppo"
    served = f"cmd:{shlex.join(COMMAND)} d7p curriculum-ppo"
    lab.write("mine.py", "import drop7\nchoose = drop7.load_policy('curriculum-ppo')")
    names = ("curriculum-ppo", run, shipped.INPUTS / "curriculum-ppo.bin", "py:mine:choose", served)
    first, *others = games(lab, *names, "--games", 3, "--threads", 1)
    assert others == [first] * 4


def test_a_checkpoint_in_a_run_plays_with_that_runs_settings(lab):
    lab("run", lab.protocol(PLAYGROUND | {"ppo.prior_weight": 0}))
    stored = read_json(lab.runs / "small/games.json")["games"]["candidate"]
    assert games(lab, lab.runs / "small/candidate.bin", "--first-seed", 0x10000, "--games", 6) == [stored]
    pinned = {"inputs.mine.path": "artifacts/runs/small/candidate.bin", "candidate.policy": "input:mine"}
    assert lab("seal", lab.comparison(pinned)).refused("priorWeight", "candidate.settings")
    assert lab("seal", lab.comparison(pinned | {"candidate.settings": {"priorWeight": 0.0}})).code == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fair:d0"], "depth from 1 to 8"),
        (["randm"], "did you mean `random`?"),
        (["oracle-manifold"], "ships no policy"),
        (["py:absent:choose"], "No module named 'absent'"),
        (["py:os:sep"], "not a function"),
        (["cmd:./absent"], "could not be started"),
        (["cmd:'"], "quotes closed"),
        ([shipped.PROTOCOLS / "quickstart.toml"], "no policy checkpoint"),
        (["random", "--games", 0], "from 1 to 1,000,000"),
        (["random", "--first-seed", "12g"], "decimal"),
        (["random", "--first-seed", 2**32 - 1], "don't fit"),
        (["random", "--first-seed", "0x7d000000"], "protected"),
        (["random", "--first-seed", "0x3d6c0000"], "only its frozen candidate"),
        (["random", "--csv", "same", "--html", "same"], "the other output"),
    ],
)
def test_bad_input_gets_one_message(lab, arguments, message):
    assert lab("compare", *arguments).refused(message)


@pytest.mark.parametrize(
    ("kind", "settings"), [("command", {"name": "cmd:touch ran"}), ("fair", {"depth": 99, "samples": 1}), ("new", {})]
)
def test_a_checkpoint_cannot_smuggle_a_policy_in(lab, kind, settings):
    (lab.path / "odd.safetensors").write_bytes(weighted_policy(kind, settings, {"w": np.zeros(1)}).weights)
    assert lab("compare", "odd.safetensors").refused("odd.safetensors")


def test_the_guard_follows_a_lane_through_its_life(lab):
    name, on = lab.protocol(), lambda first, policy: lab("compare", policy, "--first-seed", first, "--games", 2)
    assert on(0x11000000, "random").refused("not open") and on(0x11FFFFFF, "fair:d1").refused("not open")
    lab("run", name)
    assert (
        on(0x11000000, "random").code == on(0x12000000, "fair:d1").code == on(0x12000000, lab.runs / "small").code == 0
    )
    assert on(0x12000000, "random").refused("`small`")


@pytest.mark.parametrize(
    ("on_go", "message"),
    [
        ("time.sleep(99)", "time limit of 1 s"),
        ("while True: print('info ' * 99)", "time limit of 1 s"),
        ("while True: print(end='x' * 9999)", "more than 1 MiB"),
        ("sys.exit('it broke')", "it broke"),
        ("print('bestmove banana', flush=True)", "bestmove banana"),
        ("print('bestmove 9', flush=True)", "last words"),
        ("print('bestmove 3\\nbestmove 3', flush=True)", "no `go` had asked for"),
        ("print('bestmove 3', flush=True); time.sleep(0.1); print('bestmove 3', flush=True)", "no `go` had asked for"),
        ("print('bestmove none', flush=True)", "legal columns are"),
    ],
)
def test_a_faulty_program_is_shown_and_leaves_no_process(lab, on_go, message):
    outcome = lab("compare", engine(lab, on_go), "--games", 4, "--move-seconds", 1)
    assert outcome.refused("invalid", "position board 0000", "Its last output", message)
    assert survivors(lab) == []


def test_a_sound_program_leaves_no_process_either(lab):
    lab.write("mine.py", LEFTMOST)
    ours, theirs = games(
        lab, "py:mine:choose", engine(lab, "print('bestmove', board.index('0'), flush=True)"), "--games", 4
    )
    assert (ours, survivors(lab)) == (theirs, [])


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("'3'", "returned '3'"),
        ("__import__('os')._exit(5)", "exit status 5"),
        ("__import__('time').sleep(99)", "time limit of 1.5 s"),
        ("7", "legal columns"),
        ("next(turns) % 7", "state alone"),
    ],
)
def test_a_faulty_function_is_shown(lab, body, message):
    lab.write("mine.py", f"turns = iter(range(10**6))\ndef choose(state): return {body}")
    assert lab("compare", "py:mine:choose", "--max-moves", 1, "--move-seconds", 0.5).refused("position board", message)


def test_a_program_that_answers_isready_only_once_still_plays(lab):
    script = """
        read greeting; echo d7pok; read ready; echo readyok
        while read word rest; do [ "$word" != go ] || echo bestmove 3; done
    """
    assert games(lab, f"cmd:sh {lab.write('once.sh', script)}", "--games", 2, "--max-moves", 3)[0][1]["moves"] == 3


def test_a_function_can_neither_move_our_files_nor_print_among_our_results(lab):
    (lab.path / "below").mkdir()
    lab.write("mine.py", f"import os\nos.chdir('below')\nos.write(1, b'native')\n{LEFTMOST}")
    outcome = in_a_process("compare", "py:mine:choose", "--games", 2, "--csv", "games.csv", "--json")
    assert (orjson.loads(outcome.out)["gameCount"], "native" in outcome.err) == (2, True)
    assert list(lab.path.rglob("games.csv")) == [lab.path / "games.csv"]


def test_a_name_means_the_module_that_the_caller_has_set_up(lab):
    lab.write("mine.py", "at = 0\ndef choose(state): return state.legal_columns[at]")
    sys.path.insert(0, str(lab.path))
    __import__("mine").at = -1
    assert drop7.load_policy("py:mine:choose")(drop7.State("0" * 42 + "8" * 7, 3, 5)) == 6


def test_code_resumes_only_when_asked():
    calls, limit = [], 0

    def choose(state):
        calls.append(state)
        if len(calls) == limit:
            raise KeyboardInterrupt
        return state.legal_columns[0]

    counts = []
    for resume in (False, True):
        calls.clear()
        limit = 25
        with pytest.raises(KeyboardInterrupt):
            drop7.compare(choose, games=4, max_moves=10)
        drop7.compare(choose, games=4, max_moves=10, resume=resume)
        counts.append(len(calls) - limit)
    assert counts == [40, 20]


def test_a_name_stays_text_in_a_spreadsheet(lab):
    shutil.copy(shipped.INPUTS / "curriculum-ppo.bin", '=SUM(1,"2")')
    assert lab("compare", '=SUM(1,"2")', "--games", 2, "--csv", "games.csv").code == 0
    with (lab.path / "games.csv").open() as file:
        assert [(row["policy"], row["seed"]) for row in csv.DictReader(file)] == [
            ('\'=SUM(1,"2")', seed) for seed in "01"
        ]


def test_a_sealed_comparison_pins_its_code_and_no_reader_runs_it(lab):
    lab.write("mine.py", f"open({str(lab.path / 'ran')!r}, 'w').close()\n{LEFTMOST}")
    name = lab.comparison({"candidate.policy": "py:mine:choose", **EASY})
    assert lab("seal", name).refused("needs its files pinned")
    assert lab("seal", edit(lab.path / name, {"inputs.source.path": lab.write("other.py", "")})).refused("mine.py")
    assert lab("seal", edit(lab.path / name, {"inputs.source.path": "mine.py"})).code == lab("run", name).code == 0
    run = lab.runs / "versus"
    (lab.path / "ran").unlink()
    unrun = lab("verify", run)
    assert (unrun.code, "not checked against candidate" in unrun.out) == (3, True)
    assert unrun.out.endswith("partly verified: versus passed (original run); not confirmed: golden, decisions\n")
    assert lab("report", run).code == 0
    assert lab("compare", run).refused("--run-code")
    assert not (lab.path / "ran").exists()
    assert lab("verify", run, "--run-code").code == 0
    assert lab("compare", run, "--run-code", "--first-seed", 0x12000000, "--games", 2).code == 0
    lab.write("mine.py", LEFTMOST)
    assert lab("run", name).refused("inputs.source.sha256")


def test_a_dead_program_makes_a_sealed_run_invalid(lab):
    name = lab.comparison({"candidate.policy": engine(lab, "sys.exit(3)"), "inputs.engine.path": "engine.py"})
    assert lab("seal", name).refused("nothing was sealed", "exit status 3")
    engine(lab, "sys.exit(3) if next(moves) > 60 else print('bestmove', board.index('0'), flush=True)")
    assert lab("seal", name).code == 0
    assert lab("run", name).refused("position board")
    assert (lab.result("versus")["status"], survivors(lab)) == ("invalid", [])


def test_the_python_interface(lab):
    result = drop7.run(lab.comparison({"candidate.policy": "manifold-gail"}), rehearse=True)
    assert drop7.read_result(lab.runs / "versus.rehearsal-001") == result
    state = drop7.State("0" * 42 + "8" * 7, 3, 5)
    with drop7.load_policy("fair:d1") as fair:
        assert fair.values(state)[fair(state)] == max(fair.values(state))
        found = drop7.compare(
            fair, lambda state: state.legal_columns[0], lambda state: state.legal_columns[-1], games=8
        )
    assert found.pairs[0].verdict == "better"
    assert found.policies[1].games != found.policies[2].games
    assert [cohort.name for cohort in found.policies] == ["fair:d1", "<lambda>", "<lambda> (2)"]
    games = found.policies[0].games
    chains = [len(move.waves) for game in games for move in drop7.replay(game["seed"], game["columns"])]
    scores = [game["score"] for game in games]
    further = {"meanChainDepth": np.mean(chains), "minimumScore": min(scores), "scoreDeviation": np.std(scores, ddof=1)}
    assert {key: found.policies[0].summary[key] for key in further} == pytest.approx(further)
    with pytest.raises(drop7.Drop7Error, match="49 digits"):
        fair(drop7.State("88", 3, 5))
    assert all(f"`{name}" in (shipped.ROOT / "docs/python.md").read_text() for name in drop7.__all__)


def test_a_comparison_opens_with_its_ranking_and_rests_on_adjusted_scores(lab):
    arguments = ("compare", "random", "fair:d1", "value:d1", "fair:d1,samples=4", "--games", 48)
    found = lab.json(*arguments)
    for policy in found["policies"]:
        adjusted = [game["adjustedScore"] for game in policy["games"]]
        assert policy["adjusted"]["mean"] == pytest.approx(np.mean(adjusted))
        assert policy["adjusted"]["standardError"] == pytest.approx(np.std(adjusted, ddof=1) / 48**0.5)
    value = found["policies"][2]
    assert value["adjusted"]["standardError"] < np.std([game["score"] for game in value["games"]]) / 48**0.5 / 2
    pair = found["pairs"][1]
    raw = lab.json(*arguments, "--raw")["pairs"][1]
    assert np.mean(pair["interval"]) == pytest.approx(pair["adjustedMeanScoreDelta"])
    assert np.mean(raw["interval"]) == pytest.approx(raw["meanScoreDelta"])
    out = lab(*arguments).out
    assert out.index("value:d1") < out.index("fair:d1") < out.index("random") < out.index("is worse than")
