from dataclasses import dataclass

PHI, KAPPA, MASK = 0x9E3779B9, 0x85EBCA6B, 2**32 - 1
SOLID, CRACKED, INERT = 8, 9, 10


def mix32(x):
    x &= MASK
    x = (x ^ x >> 16) * 0x7FEB352D & MASK
    x = (x ^ x >> 15) * 0x846CA68B & MASK
    return x ^ x >> 16


def mulberry(state):
    while True:
        state = state + 0x6D2B79F5 & MASK
        t = (state ^ state >> 15) * (state | 1) & MASK
        t ^= t + (t ^ t >> 7) * (t | 61) & MASK
        yield t ^ t >> 14


def disc(bits):
    return 1 + (7 * bits >> 32)


def seeded_disc(seed, move):
    return disc(mix32(seed ^ (move + 1) * PHI ^ 0x4E455854))


def seeded_reveals(seed, move):
    return map(disc, mulberry(mix32(seed ^ (move + 1) * KAPPA ^ 0x5245564C)))


def stratified(seed, sample, samples, domain, event):
    x = mix32(seed ^ domain ^ (event + 1) * KAPPA)
    return int(7 * (((sample + x % samples) % samples + mix32(x ^ (sample + 1) * PHI) / 2**32) / samples)) + 1


def cells_of(text):
    return [int(token) for token in text]


def text_of(board):
    return "".join(map(str, board))


def is_number(token):
    return 1 <= token <= 7


def heights(board):
    return [sum(map(bool, board[column::7])) for column in range(7)]


def legal(board):
    return [column for column in range(7) if not board[column]]


def mirror(board):
    return [board[cell + 6 - 2 * (cell % 7)] for cell in range(49)]


def run_of(board, cell):
    """The cells of the unbroken horizontal run through a cell."""
    left = right = cell
    while left % 7 and board[left - 1]:
        left -= 1
    while right % 7 < 6 and board[right + 1]:
        right += 1
    return range(left, right + 1)


def neighbours(cell):
    row, column = divmod(cell, 7)
    around = ((row - 1, column), (row, column - 1), (row, column + 1), (row + 1, column))
    return [7 * r + c for r, c in around if 0 <= r < 7 and 0 <= c < 7]


def poppers(board):
    h = heights(board)
    return {
        cell
        for cell, token in enumerate(board)
        if is_number(token) and token in (len(run_of(board, cell)), h[cell % 7])
    }


@dataclass
class Move:
    board: list
    rise: int
    points: int = 0
    clears: int = 0
    reveals: int = 0
    cracks: int = 0
    chain: int = 0
    over: bool = False


def cascade(move, reveals):
    board = move.board
    while popping := poppers(board):
        move.chain += 1
        move.clears += len(popping)
        move.points += len(popping) * int(7 * move.chain**2.5)
        for cell in range(49):
            hits = len(popping.intersection(neighbours(cell)))
            if board[cell] == SOLID and hits == 1:
                board[cell] = CRACKED
                move.cracks += 1
            elif board[cell] in (SOLID, CRACKED) and hits:
                board[cell] = next(reveals)
                move.reveals += 1
        for column in range(7):
            kept = [board[cell] for cell in range(column, 49, 7) if board[cell] and cell not in popping]
            board[column::7] = [0] * (7 - len(kept)) + kept
    move.points += 0 if any(board) else 70_000


def play(board, dropped, rise, column, reveals):
    move = Move(list(board), rise - 1)
    move.board[7 * (6 - heights(board)[column]) + column] = dropped
    cascade(move, reveals)
    if move.rise == 0 and not any(move.board[:7]):
        move.board, move.rise, move.points = move.board[7:] + [SOLID] * 7, 5, move.points + 17_000
        cascade(move, reveals)
    move.over = move.rise == 0 or not legal(move.board)
    return move
