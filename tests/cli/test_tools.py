import codecs
import statistics

import orjson
import pytest

from drop7.environments.drop7.gauntlet import load_round, play_round
from drop7.policies.description import Player
from tests.lab import in_a_process, read_json

# A game that drop7-bench published for gauntlet-01.
PUBLISHED = (
    "1431164112544246411444456261146414421064131131160252311032163341404014156641166002026360211165414045105505510605"
    "044505622250666135333415100003161111161142564116441131331054141535145310465532441344543443344"
)
BOARD = "0000000000000000000000000000000050041006008889800"
ROWS = [BOARD[start : start + 7] for start in range(0, 49, 7)]


def test_the_published_replay_has_its_checksum():
    player, columns = Player(), map(int, PUBLISHED)
    player.choose = lambda states: [next(columns)]
    replay = play_round(player, "published", load_round("gauntlet-01"))
    assert (replay["checksum"], replay["score"], replay["moves"]) == ("425bbd476c7bfc64", 711_862, 205)
    first, last = replay["frames"][0], replay["frames"][-1]
    assert (first["placedBoard"][36], first["nextDisc"], last["nextDisc"]) == ("2", 6, None)
    assert sum(frame["levelAdvanced"] for frame in replay["frames"]) == 40
    assert replay["maxChain"] == max(frame["chainDepth"] for frame in replay["frames"]) > 1
    on_the_board = 49 - last["board"].count("0")
    assert replay["discsCleared"] == 205 + 7 * 41 - on_the_board
    assert replay["coveredRevealed"] == 7 * 41 - sum(map(last["board"].count, "89"))


def test_the_gauntlet_sums_up_its_rounds_and_times_them_outside_the_checksum(lab):
    found = lab.json("gauntlet", "fair:d1")
    summary = found["summary"]
    scores = [played["score"] for played in found["rounds"]]
    frames = [frame for path in lab.path.glob("artifacts/replays/*") for frame in read_json(path)["frames"]]
    assert (summary["minimumScore"], summary["scoreDeviation"]) == (
        min(scores),
        pytest.approx(statistics.stdev(scores)),
    )
    assert summary["meanChainDepth"] == pytest.approx(statistics.mean(frame["chainDepth"] for frame in frames))
    assert 0 < summary["decisionMs"]["p50"] <= summary["decisionMs"]["p95"] <= summary["decisionMs"]["max"]
    assert summary["decisionMs"]["max"] <= max(played["elapsedMs"] for played in found["rounds"])
    again = lab.json("gauntlet", "fair:d1")["rounds"]
    assert [played["checksum"] for played in again] == [played["checksum"] for played in found["rounds"]]


def test_the_bridge_prints_a_bare_column(lab):
    lab.write(
        "mine.py", "def choose(state):\n    print('thinking')\n    return state.next_disc + state.moves_remaining"
    )
    assert in_a_process("bridge", "py:mine:choose", "--board", BOARD, "--next", 2, "--rise", 4).out == "6\n"
    over = lab("bridge", "centre", "--board", "8" * 49, "--next", 2, "--rise", 4)
    assert over.refused("game is over") and over.out == ""


def test_the_gauntlet_writes_eight_replays_and_counts_illegal_moves(lab):
    lab.write("mine.py", "def choose(state): return None")
    assert lab("gauntlet", "py:mine:choose").code == 0
    replays = [read_json(path) for path in lab.path.glob("artifacts/replays/*.json")]
    assert [replay["illegalMoves"] == replay["moves"] > 0 for replay in replays] == [True] * 8


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({}, None),
        ({"maximumMoves": 7}, "discs: 6 are too few"),
        ({"latentRows": [[1] * 7]}, "latentRows: 1 are too few"),
        ({"discs": [8] * 6}, "discs.0"),
        ({"id": "../up"}, "id"),
        ({"format": "drop7-scripted-round-v2"}, "upgrade"),
    ],
)
def test_a_round_file(lab, changes, message):
    script = {"format": "drop7-scripted-round-v1", "id": "short", "maximumMoves": 6.0, "discs": [7] * 6}
    (lab.path / "r.json").write_bytes(codecs.BOM_UTF8 + orjson.dumps(script | {"latentRows": [[1] * 7] * 3} | changes))
    outcome = lab("gauntlet", "centre", "--round", "r.json", "--output", "out")
    if message:
        assert outcome.refused("r.json", message)
    else:
        assert read_json("out/centre--short.json").items() >= {"moves": 6, "censored": True}.items()


def test_a_d7p_conversation():
    said = (
        "d7p\r\nisready\n\nunknown\nposition startpos next 3 rise 5\ngo\n"
        f"position board {'8' * 49} next 1 rise 1\ngo\nposition board 12 next 1 rise 1\ngo\nquit\nisready\n"
    )
    replies = in_a_process("d7p", "centre", input=said).out.splitlines()
    assert [reply for reply in replies if not reply.startswith("info")] == [
        "id name centre", "id family centre", "id public-information true", "d7pok", "readyok",
        "bestmove 3", "bestmove none", "bestmove none",
    ]  # fmt: skip


def test_advice_is_the_same_however_the_position_is_typed(lab):
    turn = ["--next", 3, "--rise", 4, "--policy", "fair:d1"]
    (lab.path / "board.txt").write_bytes(codecs.BOM_UTF8 + "\r\n\r\n".join(" ".join(row) for row in ROWS).encode())
    advice = lab("advise", BOARD, *turn).out
    for typed in (ROWS, ["\n".join(ROWS).replace("0", ".")], ["/".join(ROWS)], ["board.txt"]):
        assert lab("advise", *typed, *turn).out == advice
    assert in_a_process("advise", *turn[4:], input=f"{BOARD}\nNext 3, rise 4\n").out == advice
    assert "| # # # + # . . |" in advice
    ranked = [line.split() for line in advice.splitlines() if line.split()[:1] and len(line.split()) == 3][1:]
    assert sorted(row[1] for row in ranked) == list("1234567")
    assert f"plays column {ranked[0][1]}." in advice


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ([BOARD], "next disc is missing"),
        ([BOARD[1:], "--next", 1], "48 cells"),
        ([*ROWS[:6], "88898000", "--next", 1], "row 7 from the top has 8"),
        (["x" + BOARD[1:], "--next", 1], "'x' is not a cell"),
        (["5" + BOARD[1:], "--next", 1], "floats"),
        ([BOARD, "--next", 8], "from 1 to 7"),
        (["8" * 49, "--next", 1], "game is over"),
    ],
)
def test_a_bad_position_gets_one_message(lab, typed, message):
    assert lab("advise", *typed).refused(message)
