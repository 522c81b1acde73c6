from functools import partial

import pytest

from drop7.arena.cohort import Cohort, play_cohort
from drop7.arena.resumable import cohort_path, resumable_cohort
from drop7.arena.totals import Outcomes, pair, summarise, totals_of
from drop7.environments.interface import load_environment
from drop7.policies.load import load_player, pinned_policy
from drop7.protocol.specs import DROP7

GAME = load_environment(DROP7)
FAIR = pinned_policy("fair:d1", {})


def rows(scores, moves):
    rest = {"clears": 10, "reveals": 5, "maximumChain": 3, "capped": False}
    return totals_of(
        GAME, ({"seed": seed, "score": scores[seed], "moves": moves[seed], **rest} for seed in range(len(scores)))
    )


@pytest.mark.parametrize("name", ["random", "centre", "fair:d1", "fair:d2s2"])
def test_rows_are_the_same_at_any_width_or_thread_count(name):
    policy = pinned_policy(name, {})
    alone = [GAME.play(load_player(policy), [seed], 40)[0] for seed in range(9)]
    for threads in (1, 2, 5):
        assert [row for batch in play_cohort(Cohort(GAME, policy, range(9), 40), threads) for row in batch] == alone


def test_only_a_game_alive_at_its_cap_is_capped():
    (whole,) = GAME.play(load_player(FAIR), [0], 1000)
    at_cap, cut = (GAME.play(load_player(FAIR), [0], whole["moves"] - less)[0] for less in (0, 1))
    assert (at_cap["capped"], cut["capped"], cut["columns"]) == (False, True, whole["columns"][:-1])


def test_a_cohort_resumes_after_a_torn_line(tmp_path):
    asked = []

    def execute(cohort):
        asked.append(cohort.seeds)
        return play_cohort(cohort, 1)

    cohort = Cohort(GAME, FAIR, range(6), 30)
    play = partial(resumable_cohort, tmp_path, execute, cohort, lambda done: None)
    whole, path = list(play().rows()), cohort_path(tmp_path, cohort)
    path.write_bytes(path.read_bytes()[:-9])
    assert list(play().rows()) == whole
    assert (play().totals == totals_of(GAME, whole)).all()
    assert asked == [range(6), range(5, 6)]


def test_statistics_of_literal_games():
    ours, theirs = rows([10, 20, 30, 60], [5, 10, 15, 20]), rows([10, 30, 10, 10], [4, 10, 15, 11])
    summary = {"meanScore": 30, "medianScore": 25, "lowerQuartileScore": 17.5, "bottomQuartileMoves": 5}
    assert summarise(GAME, Outcomes(ours)).items() >= (summary | {"clearsPerMove": 0.8, "revealsPerMove": 0.4}).items()
    found, deviation = pair(Outcomes(ours), Outcomes(theirs)), 700**0.5
    expected = {
        "scoreRatio": 2, "moveRatio": 1.25, "meanScoreDelta": 15, "deviation": deviation, "scoreWins": 2,
        "scoreTies": 1, "scoreLosses": 1, "moveWins": 2, "jointWins": 1, "firstHalfDelta": -5, "secondHalfDelta": 35,
        "lowerQuartileDelta": 7.5, "detectionFloor": 1.645 * deviation / 2,
        "lowerBound": 15 - 2.353363 * deviation / 2, "upperBound": 15 + 2.353363 * deviation / 2,
    }  # fmt: skip
    assert {key: found[key] for key in expected} == pytest.approx(expected)
