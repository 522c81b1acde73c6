// The rules again, so that the page needs only a seed and its columns for each game. A test holds this to the kernels.
const COLUMNS = [0, 1, 2, 3, 4, 5, 6];
const SOLID = 8;
const CRACKED = 9;
const RISE_BONUS = 17000;
const CLEAR_BONUS = 70000;
const imul = Math.imul;
const discOf = (bits) => 1 + Math.floor((7 * (bits >>> 0)) / 2 ** 32);

function mix32(x) {
  x = imul(x ^ (x >>> 16), 0x7feb352d);
  x = imul(x ^ (x >>> 15), 0x846ca68b);
  return x ^ (x >>> 16);
}

function revealStream(seed, move) {
  let state = mix32(seed ^ imul(move + 1, 0x85ebca6b) ^ 0x5245564c);
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let t = imul(state ^ (state >>> 15), state | 1);
    t ^= t + imul(t ^ (t >>> 7), t | 61);
    return discOf(t ^ (t >>> 14));
  };
}

const columnOf = (board, column) => board.filter((token, cell) => token && cell % 7 === column);

function pops(board, cell) {
  let left = cell, right = cell;
  while (left % 7 > 0 && board[left - 1]) left--;
  while (right % 7 < 6 && board[right + 1]) right++;
  return board[cell] > 0 && [right - left + 1, columnOf(board, cell % 7).length].includes(board[cell]);
}

const cellsWhere = (board, test) => [...board.keys()].filter(test);
const fullColumns = (board) => COLUMNS.filter((column) => board[column]);

// A wave's board still holds the discs that pop, and already shows what they do to the covers.
function wave(board, popped, depth, reveal) {
  const cracked = [];
  const revealed = [];
  const struck = board.map((token, cell) => {
    const around = [cell - 7, cell + 7, cell % 7 > 0 ? cell - 1 : -1, cell % 7 < 6 ? cell + 1 : -1];
    const hits = around.filter((neighbour) => popped.includes(neighbour)).length;
    if (token < SOLID || !hits) return token;
    const cracks = token === SOLID && hits === 1;
    (cracks ? cracked : revealed).push(cell);
    return cracks ? CRACKED : reveal();
  });
  const points = popped.length * Math.floor(7 * depth ** 2 * Math.sqrt(depth));
  return { kind: "wave", board: struck, depth, popped, cracked, revealed, points };
}

function fallen({ board, popped }) {
  const loose = board.map((token, cell) => (popped.includes(cell) ? 0 : token));
  const columns = COLUMNS.map((column) => columnOf(loose, column));
  return loose.map((_, cell) => columns[cell % 7].at(Math.floor(cell / 7) - 7) ?? 0);
}

// Add each wave to the steps, and return the board that they leave.
function cascade(board, steps, reveal) {
  for (let popped; (popped = cellsWhere(board, (cell) => pops(board, cell))).length; ) {
    const depth = steps.filter((step) => step.kind === "wave").length + 1;
    steps.push(wave(board, popped, depth, reveal));
    board = fallen(steps.at(-1));
  }
  if (!board.some(Boolean)) steps.push({ kind: "clear", board, points: CLEAR_BONUS });
  return board;
}

function playMove(board, seed, number, column) {
  const reveal = revealStream(seed, number);
  const disc = discOf(mix32(seed ^ imul(number + 1, 0x9e3779b9) ^ 0x4e455854));
  const landed = 7 * (6 - columnOf(board, column).length) + column;
  const steps = [{ kind: "drop", board: board.with(landed, disc), landed, points: 0 }];
  let after = cascade(steps[0].board, steps, reveal);
  if (number % 5 === 4 && fullColumns(after).length) {
    steps.push({ kind: "blocked", board: after, points: 0 });
  } else if (number % 5 === 4) {
    steps.push({ kind: "rise", board: [...after.slice(7), ...Array(7).fill(SOLID)], points: RISE_BONUS });
    after = cascade(steps.at(-1).board, steps, reveal);
  }
  return { disc, column, steps, after, points: steps.reduce((sum, step) => sum + step.points, 0) };
}

// The position before each move of a game, with that move, and then the position after the last.
function framesOf(seed, columns) {
  const frames = [{ board: [...Array(42).fill(0), ...Array(7).fill(SOLID)], score: 0 }];
  [...columns].map(Number).forEach((column, number) => {
    const frame = frames[number];
    Object.assign(frame, playMove(frame.board, seed, number, column), { rise: 5 - (number % 5) });
    frames.push({ board: frame.after, score: frame.score + frame.points });
  });
  return frames;
}
