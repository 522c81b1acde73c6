// One policy's game at one move. Moves count from 1, and the one after the last shows how the game ended.
function captionOf(game, move) {
  const moves = game.columns.length;
  const frame = framesIn(game)[move - 1];
  if (move > moves) return `After all ${counted(moves, "move")}. Score ${spelt(frame.score)}.`;
  const drop = `The ${frame.disc} goes into column ${frame.column + 1}, for +${spelt(frame.points)}.`;
  return `Move ${spelt(move)} of ${spelt(moves)}. Score ${spelt(frame.score)}, rise in ${frame.rise}. ${drop}`;
}

function drawJudgement(game, move, blunder) {
  if (!game.danger) return html("p", { class: "quiet" }, "This page judged only its earlier games.");
  if (move > game.columns.length) return html("p", {}, `Its choices lost ${spelt(game.lost)} points.`);
  const danger = `Danger ${Math.round(100 * dangersIn(game)[move - 1])}%. `;
  const better = blunder && `A blunder: column ${blunder[1] + 1} is better by ${spelt(blunder[2])} points.`;
  return html("p", {}, danger, blunder ? html("span", { class: "blundered" }, better) : null);
}

function drawSide(policy, index, wantedMove, longest, goTo) {
  const game = gamesOf(policy)[index];
  const move = Math.min(wantedMove, game.columns.length + 1);
  const frame = framesIn(game)[move - 1];
  const blunder = game.blunders?.find(([at]) => at === move);
  const words = html(
    "div",
    {},
    html("p", { class: "caption" }, captionOf(game, move)),
    frame.steps ? null : html("p", { class: "cause" }, causeOfEnd(game)),
    drawJudgement(game, move, blunder),
  );
  const board = drawPosition(frame.board, frame.disc, frame.column, blunder?.[1]);
  return html(
    "div",
    { class: "side" },
    html("h3", {}, policy),
    html("p", { class: "which quiet" }, `Game ${spelt(index + 1)}, seed ${hex(game.seed)}, final score ${spelt(game.score)}`),
    html("div", { class: "now" }, board, words, game.danger ? drawDanger(game, move, longest, goTo) : null),
    frame.steps ? drawSteps(frame) : null,
  );
}
