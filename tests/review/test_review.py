import codecs
import math
from pathlib import Path

import numpy as np
import orjson
import pytest

import drop7
from drop7.review.findings import costliest
from drop7.store import shipped
from tests.lab import EASY, contents, read_json

QUICK = ("--depth", 1)


def state_at(position):
    return drop7.State(position["board"], position["nextDisc"], position["movesRemaining"])


def test_the_loss_ranks_policies_in_the_order_of_their_scores(lab):
    judge = "champion,depth=1,price=0"
    found = lab.json("review", "random", "fair:d1", "c51", judge, "--games", 256, *QUICK)["policies"]
    scores = [policy["meanScore"] for policy in found]
    losses = [policy["pointsLostPerGame"] for policy in found]
    assert (scores, losses) == (sorted(scores), sorted(losses, reverse=True))
    assert (losses[-1], found[-1]["blunderRate"], found[-1]["costliest"]) == (0, 0, [])


def test_a_loss_is_what_the_champions_worths_give(lab):
    review = lab.json("review", "fair:d1", "--games", 2)
    found = review["policies"][0]
    judge = drop7.load_policy("champion,depth=2,price=0,width=7,margin=1")

    def points(worth):
        return 3400 * math.log(1 - worth) / math.log(0.99)

    losses = {}
    for row in drop7.compare("fair:d1", games=2, judging="none").policies[0].games:
        for number, move in enumerate(drop7.replay(row["seed"], row["columns"]), 1):
            worths = [max(worth, 0) for worth in judge.values(move.before)]
            losses[row["seed"], number, move.before] = points(max(worths)) - points(worths[move.column])
    assert found["pointsLostPerGame"] == pytest.approx(sum(losses.values()) / 2)
    worst = found["costliest"][0]
    assert (worst["seed"], worst["move"], state_at(worst)) == max(losses, key=losses.get)
    assert (worst["betterColumn"], worst["pointsLost"]) == (judge(state_at(worst)), round(max(losses.values())))

    blunders = [state for (_, _, state), loss in losses.items() if loss >= review["blunderPoints"]]
    heights = [sum(row != "0" * 7 for row in state.rows) for state in blunders]
    rises = [state.moves_remaining for state in blunders]
    assert blunders
    assert [group["blunders"] for group in found["byHeight"]] == [heights.count(height) for height in range(8)]
    assert [group["blunders"] for group in found["byMovesUntilRise"]] == [rises.count(rise) for rise in range(1, 6)]


def test_the_costliest_come_from_different_games():
    assert costliest(np.array([5.0, 9, 0, 7, 8, 0]), np.array([0, 0, 1, 2, 2, 3]), 5) == [1, 4]


def test_a_comparison_is_reviewed_as_its_policies_are(lab):
    compared = lab("compare", "fair:d1", "centre", "--games", 6, "--json").out
    Path("both.JSON").write_bytes(codecs.BOM_UTF8 + compared.replace("\n", "\r\n").encode())
    review = lab.json("review", "both.JSON", *QUICK)
    assert review == lab.json("review", "fair:d1", "centre", "--games", 6, *QUICK)
    assert len(review["disagreements"]) == 5
    for position in review["disagreements"]:
        assert drop7.load_policy(position["policy"])(state_at(position)) == position["column"]
        assert drop7.load_policy(position["versus"])(state_at(position)) == position["betterColumn"]
    text = lab("review", "both.JSON", *QUICK).out
    assert f"is better by {review['disagreements'][0]['pointsLost']:,} points" in text


def test_code_that_a_comparison_names_runs_only_when_asked(lab):
    lab.write("mine.py", "open('ran', 'w').close()\ndef choose(state): return state.legal_columns[0]")
    Path("both.json").write_text(lab("compare", "py:mine:choose", "fair:d1", "--games", 3, "--json").out)
    Path("ran").unlink()
    assert "py:mine:choose couldn't be asked" in lab("review", "both.json", *QUICK).out
    assert not Path("ran").exists()
    assert "couldn't be asked" not in lab("review", "both.json", "--run-code", *QUICK).out


def test_reviewing_a_run_reads_its_games_and_changes_nothing(lab):
    name = lab.comparison(EASY)
    lab("seal", name)
    lab("run", name)
    before = contents(lab.path)
    review = lab.json(
        "review", lab.runs / "versus", "--policy", "Candidate", "--policy", "faird1", "--games", 4, *QUICK
    )
    stored = read_json(lab.runs / "versus/games.json")["games"]
    for found in review["policies"]:
        assert [game["score"] for game in found["games"]] == [row["score"] for row in stored[found["name"]][:4]]
    assert "6 games of the run versus" in lab("review", lab.runs / "versus/result.json", *QUICK).out
    assert contents(lab.path) == before


def test_a_study_is_reviewed_by_each_arms_first_training(lab):
    review = lab.json("review", shipped.RESULTS / "dueling", "--games", 2, *QUICK)
    assert [found["name"] for found in review["policies"]] == ["dueling_1", "plain_1"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda game: game.pop("columns"), "have no `columns`"),
        (lambda game: game.update(columns=game["columns"][:-7]), "don't play out to its score"),
        (lambda game: game.update(columns=game["columns"] + "3"), "don't play out"),
        (lambda game: game.update(columns="é9"), "don't play out"),
        (lambda game: game.update(seed="first"), "policies.0.games.0.seed"),
        (lambda game: game.update(seed=0x7D000000), "protected"),
        (lambda game: game.update(seed=0x12000000), "not open"),
    ],
)
def test_a_changed_comparison_is_refused(lab, change, message):
    lab("seal", lab.comparison(EASY))
    compared = lab.json("compare", "centre", "--games", 2)
    change(compared["policies"][0]["games"][0])
    Path("one.json").write_bytes(orjson.dumps(compared))
    assert lab("review", "one.json").refused("one.json", message)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([shipped.RESULTS / "cartpole"], "only Drop7 has a judge"),
        (["cartpole"], "for a Gymnasium environment"),
        ([shipped.RESULTS / "oracle-manifold"], "no held-out games"),
        ([shipped.RESULTS / "c51", "--policy", "fair"], "no games of `fair`"),
        ([shipped.RESULTS / "c51/golden.json"], "is it the right file"),
        (["missing.json"], "can't read it"),
        (["missing.json", "random"], "reviewed alone"),
        (["champoin"], "champion"),
        (["~runs/mine"], "no such policy"),
        (["random", "--policy", "random"], "just name them"),
        (["random", "--games", 0], "--games"),
        (["one.json", "--html", "one.json"], "what is being reviewed"),
    ],
)
def test_a_slip_gets_one_message(lab, arguments, message):
    assert lab("review", *arguments).refused(message)
