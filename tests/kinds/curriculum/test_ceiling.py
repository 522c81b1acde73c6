import numba

from drop7.game.state import pack
from drop7.kinds.curriculum.ceiling import spare_slack, utility_ceiling
from drop7.search.terms import ORACLE_WEIGHTS
from tests.plain import search as twin
from tests.positions import plain, positions


@numba.njit
def ceiling(board):
    counted, slack = utility_ceiling(board)
    return counted + slack - spare_slack(board)


def test_no_utility_passes_its_ceiling():
    gaps = [
        ceiling(tuple(pack([state])[0, :4].tolist())) - ORACLE_WEIGHTS @ twin.terms(*plain(state))
        for state in positions(500)
    ]
    assert 0 < min(gaps) < 500
