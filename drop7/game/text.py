"""Positions as people type and read them, and as D7P spells them."""

import re

from drop7.game.state import OPENING_BOARD, State, fault
from drop7.store.errors import Drop7Error

_DRAWN = str.maketrans("089", ".#+")
_TYPED = str.maketrans("._-#+", "00089")
LEGEND = "# solid cover, + cracked cover"


def d7p_position(state: State) -> str:
    return f"position board {state.board} next {state.next_disc} rise {state.moves_remaining}"


def draw(state: State) -> str:
    rows = [" ".join(row.translate(_DRAWN)) for row in state.rows]
    turn = f"Next disc {state.next_disc}, rise in {state.moves_remaining}"
    return "\n".join([turn, *(f"| {row} |" for row in rows), "  1 2 3 4 5 6 7"])


def parse_position(text: str, next_disc: int | None = None, rise: int | None = None) -> State:
    """49 cells, on one line or seven, and perhaps `next N` and `rise N`, which the arguments override."""
    text = text.lower()
    turn = r"(next|rise)[\s:=]*([0-9]{1,9})"
    named = {word: int(number) for word, number in re.findall(turn, text)}
    text = re.sub(rf"{turn}|position|board", "", text).replace("startpos", OPENING_BOARD)
    lines = (re.sub(r"[\s,/|\ufeff]", "", line) for line in text.splitlines())
    rows = [line.translate(_TYPED) for line in lines if line]
    if stray := re.search("[^0-9]", "".join(rows)):
        raise Drop7Error(
            f"{stray[0]!r} is not a cell; use 0 or . for empty, 1 to 7, 8 for a solid cover, 9 for cracked"
        )
    for number, row in enumerate(rows, 1):
        if len(rows) == 7 and len(row) != 7:
            raise Drop7Error(f"row {number} from the top has {len(row)} cells; give 7")
    if len(board := "".join(rows)) != 49:
        raise Drop7Error(f"the board has {len(board)} cells; give 49, row by row from the top")
    if next_disc is None and "next" not in named:
        raise Drop7Error("the next disc is missing; add `next N` after the board")
    next_disc = named["next"] if next_disc is None else next_disc
    state = State(board, next_disc, named.get("rise", 5) if rise is None else rise)
    if problem := fault(state):
        raise Drop7Error(f"{problem}; correct the position")
    return state
