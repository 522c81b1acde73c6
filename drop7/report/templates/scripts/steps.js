// One move as a strip of boards: the drop, each wave, and the rise.
const blockedColumns = (board) => fullColumns(board).map((column) => column + 1);

function fullColumnsInWords(board) {
  const full = blockedColumns(board);
  return full.length > 1 ? `columns ${listed(full)} were full` : `column ${full[0]} was full`;
}

function waveInWords({ board, popped, cracked, revealed }) {
  const tokens = (cells) => listed(cells.map((cell) => `a ${board[cell]}`));
  const events = [`Pops ${tokens(popped)}.`];
  if (cracked.length) events.push(`Cracks ${counted(cracked.length, "cover")}.`);
  if (revealed.length) events.push(`Reveals ${tokens(revealed)}.`);
  return events.join(" ");
}

// A title, a sentence, and what to pick out on the board.
function describeStep(step) {
  switch (step.kind) {
    case "drop":
      return ["Drop", `The ${step.board[step.landed]} lands in column ${(step.landed % 7) + 1}.`, { ringed: [step.landed] }];
    case "wave":
      return [`Wave ${step.depth}`, waveInWords(step), { popped: step.popped, framed: [...step.cracked, ...step.revealed] }];
    case "rise":
      return ["Rise", "A covered row comes in.", { framed: COLUMNS.map((column) => 42 + column) }];
    case "clear":
      return ["Clear", "The board is empty.", {}];
    case "blocked":
      return ["No room to rise", `It is lost: ${fullColumnsInWords(step.board)}.`, { ringed: fullColumns(step.board) }];
  }
}

function drawStep(step) {
  const [title, sentence, picked] = describeStep(step);
  const heading = html("b", {}, step.points ? `${title}: +${spelt(step.points)}` : title);
  return html("li", {}, drawBoard(step.board, picked), heading, html("br", {}), sentence);
}

const drawSteps = (frame) => html("ol", { class: "steps", "aria-label": "How the move went" }, ...frame.steps.map(drawStep));

function causeOfEnd(game) {
  if (game.capped) return `Still alive at the cap of ${counted(game.columns.length, "move")}, where play was stopped.`;
  const last = framesIn(game).at(-2);
  if (last.steps.at(-1).kind === "blocked") return `Lost at the rise: ${fullColumnsInWords(last.after)}.`;
  return "Lost: every column was full.";
}
