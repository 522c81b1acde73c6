"""The public state as Python sees it. It needs no kernel, so a policy's own process can load it in a moment."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class State:
    """All that a policy may see."""

    board: str
    """49 digits, row by row from the top: 0 empty, 1–7 numbered, 8 solid cover, 9 cracked cover."""
    next_disc: int
    moves_remaining: int
    """Moves until the rise, 1–5."""

    @property
    def legal_columns(self) -> list[int]:
        return [column for column in range(7) if self.board[column] == "0"]

    @property
    def rows(self) -> list[str]:
        return [self.board[start : start + 7] for start in range(0, 49, 7)]

    def mirror(self) -> "State":
        return State("".join(row[::-1] for row in self.rows), self.next_disc, self.moves_remaining)
