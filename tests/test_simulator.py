import itertools
import shutil
from collections import Counter

import numpy as np
import pytest

import drop7
from drop7.store import shipped
from tests.lab import EASY, read_json
from tests.plain import game
from tests.positions import drawn, plain, positions

OPENING = drop7.State(drawn("8888888"), 4, 5)


def exact_outcomes(state, column, most_reveals):
    """By trying every value under every cover, or None if more than a few can be revealed."""
    chances = Counter()
    for values in itertools.product(range(1, 8), repeat=most_reveals):
        move = game.play(*plain(state), column, itertools.chain(values, itertools.repeat(7)))
        if move.reveals > most_reveals:
            return None
        chances[game.text_of(move.board), move.rise, move.points, move.over] += 7**-most_reveals
    return chances


def test_a_move_that_reveals_nothing_has_one_outcome_for_each_next_disc():
    outcomes = drop7.successors(drop7.State(OPENING.board, 2, 5), 3)
    assert sorted(outcome.state.next_disc for outcome in outcomes) == [1, 2, 3, 4, 5, 6, 7]
    assert {(found.state.board, found.state.moves_remaining, *found[1:]) for found in outcomes} == {
        (drawn("8889888"), 4, 1 / 7, 7, False)
    }


def test_sampled_weights_approach_the_true_chances():
    with_two_reveals = 0
    for state in positions(120):
        column = state.legal_columns[0]
        if exact := exact_outcomes(state, column, 2):
            sampled = Counter()
            for after, weight, points, over in drop7.successors(state, column, samples=2800 if len(exact) > 7 else 7):
                sampled[after.board, after.moves_remaining, points, over] += weight
            assert sampled == pytest.approx(exact, abs=0.012 if len(exact) > 7 else 0.15)
            with_two_reveals += len(exact) > 7
    assert with_two_reveals >= 3


def test_a_batch_agrees_with_single_calls_and_its_rows_go_their_own_ways():
    for state in positions(20):
        batch = drop7.batch_successors(drop7.observation(state)[None], state.legal_columns[-1], samples=14, seed=3)
        single = drop7.successors(state, state.legal_columns[-1], samples=14, seed=3)
        assert set(map(bytes, batch.observations[0])) == {bytes(drop7.observation(found.state)) for found in single}
        assert (batch.weights * batch.points).sum() == pytest.approx(
            sum(found.weight * found.points for found in single)
        )
    discs = drop7.batch_successors([OPENING] * 7000, 0).observations[:, 0, 49]
    assert np.bincount(discs)[1:] == pytest.approx([1000] * 7, abs=100)


def test_its_draws_say_nothing_of_a_real_games():
    firsts = [drop7.replay(seed, [0])[0] for seed in range(700)]
    sampled = drop7.batch_successors([move.before for move in firsts], 0).observations[:, 0, 49]
    assert (sampled == [move.after.next_disc for move in firsts]).mean() == pytest.approx(1 / 7, abs=0.04)


def test_a_finished_game_stays_as_it_is():
    lost = drop7.batch_successors([drop7.State("8000000" * 7, 7, 1)], 6)
    again = drop7.batch_successors(lost.observations[0], 0)
    assert (lost.over.item(), again.over.item(), again.points.item()) == (True, True, 0)
    assert (again.observations == lost.observations).all()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: drop7.successors(OPENING, 7), "columns count from 0 to 6"),
        (lambda: drop7.successors(OPENING, 2.5), "no column 2.5"),
        (lambda: drop7.successors(OPENING, 0, samples=0), "samples: 0"),
        (lambda: drop7.successors(OPENING.board, 0), "give a drop7.State"),
        (lambda: drop7.successors(drop7.State("8000000" * 7, 3, 2), 0), "column 0 is full"),
        (lambda: drop7.successors(drop7.State("8000000" * 7, 3, 0), 1), "the game is over"),
        (lambda: drop7.batch_successors([OPENING, drop7.State(OPENING.board, 3, 0)], 1), "position 1: the moves until"),
        (lambda: drop7.batch_successors([drop7.State("5" + OPENING.board[1:], 3, 1)], 1), "floats"),
        (lambda: drop7.batch_successors([drop7.State(drawn("1......"), 3, 1)], 1), "already have popped"),
        (lambda: drop7.batch_successors([drop7.State(OPENING.board, 2.5, 1)], 1), "position 0"),
        (lambda: drop7.batch_successors([OPENING], -1), "no column -1"),
        (lambda: drop7.batch_successors([OPENING] * 3, [1, 2]), "or 3 of them"),
        (lambda: drop7.batch_successors(drop7.observation(OPENING), 0), r"shape \(count, 51\)"),
        (lambda: drop7.batch_successors([[0] * 51, [0] * 50], 0), r"shape \(count, 51\)"),
        (lambda: drop7.batch_successors(np.full((2, 51), 2**16), 0), "from 0 to 9"),
        (lambda: drop7.batch_successors([OPENING] * 2, 0, samples=2**24), "past the limit"),
        (lambda: drop7.replay(0, "337"), "move 3 of seed 0x00000000: there is no column 7"),
        (lambda: drop7.replay(0, [0] * 500), "are the columns this seed's"),
        (lambda: drop7.replay(0, 3342), "digits as text"),
        (lambda: drop7.replay(-1, "3"), "seed: -1"),
        (lambda: drop7.replay(0x4D000000, "3"), "protected"),
    ],
)
def test_a_slip_is_named(call, message):
    with pytest.raises(drop7.Drop7Error, match=message):
        call()


def test_a_replay_takes_each_move_apart():
    after_rises = 0
    for row in read_json(shipped.RESULTS / "champion/games.json")["games"]["candidate"][:3]:
        moves = drop7.replay(row["seed"], row["columns"])
        assert (moves[-1].score, moves[-1].over) == (row["score"], True)
        assert sum(len(wave.revealed) for move in moves for wave in move.waves) == row["reveals"]
        for number, move in enumerate(moves):
            expected = game.play(*plain(move.before), move.column, game.seeded_reveals(row["seed"], number))
            assert (move.after.board, len(move.waves)) == (game.text_of(expected.board), expected.chain)
            assert sum(len(wave.cracked) for wave in move.waves) == expected.cracks
            assert (move.points - sum(wave.points for wave in move.waves) - 17_000 * move.rose) % 70_000 == 0
            for wave in move.waves:
                assert set(wave.popped) == game.poppers(game.cells_of(wave.before))
                after_rises += wave.after_rise
    assert after_rises


def test_only_its_owner_replays_a_held_out_game_and_only_after_the_verdict(lab, tmp_path_factory, monkeypatch):
    name = lab.comparison(EASY)
    lab("seal", name)
    with pytest.raises(drop7.Drop7Error, match="not open"):
        drop7.replay(0x12000000, "3")
    lab("run", name)
    row = read_json(lab.runs / "versus/games.json")["games"]["candidate"][0]
    assert drop7.replay(row["seed"], row["columns"])[-1].score == row["score"]
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    with pytest.raises(drop7.Drop7Error, match="only its frozen candidate"):
        drop7.replay(row["seed"], row["columns"])


@pytest.mark.slow
def test_the_rollout_example_can_be_sealed_and_beats_fair_d1(lab):
    shutil.copy(shipped.ROOT / "examples/rollout.py", lab.path)
    changes = {"candidate.policy": "py:rollout:choose", "inputs.code.path": "rollout.py", "evaluation.games": 40}
    name = lab.comparison(changes | {"gates": {"adjustedLowerBound": {"versus": "fairD1", "above": 0}}})
    assert lab("seal", name).code == 0
    assert lab("run", name).code == 0
    assert lab.result("versus")["code"]["unpinned"] == []
