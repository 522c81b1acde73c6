// A board, drawn and in words. It is SVG, since a printer may leave out backgrounds.
const centreOf = (cell) => ({ x: 10 * (cell % 7) + 6, y: 10 * Math.floor(cell / 7) + 6 });
const tokenName = (token) => ({ [SOLID]: "cover", [CRACKED]: "cracked cover" })[token] ?? token;

function boardInWords(board) {
  const columns = COLUMNS.map((column) => columnOf(board, column).reverse().map(tokenName).join(", ") || "empty");
  return `The board, from the bottom up. ${columns.map((discs, column) => `Column ${column + 1}: ${discs}.`).join(" ")}`;
}

function drawDisc(token, { x, y }) {
  const number = token < SOLID ? svg("text", { x, y: y + 2.1 }, token) : null;
  return svg("g", {}, svg("circle", { class: `d${token}`, cx: x, cy: y, r: token === CRACKED ? 3.7 : 4.2 }), number);
}

function drawBurst({ x, y }) {
  const corners = [...Array(20).keys()].map((corner) => {
    const radius = corner % 2 ? 4.4 : 6;
    const angle = (corner * Math.PI) / 10;
    return [x + radius * Math.sin(angle), y + radius * Math.cos(angle)];
  });
  return svg("polygon", { class: "burst", points: corners.join(" ") });
}

const drawRing = ({ x, y }) => svg("circle", { class: "ring", cx: x, cy: y, r: 4.5 });
const drawFrame = ({ x, y }) => svg("rect", { class: "frame", x: x - 4.8, y: y - 4.8, width: 9.6, height: 9.6 });

function drawBoard(board, { popped = [], ringed = [], framed = [] }, viewBox = "0 0 72 72") {
  return svg(
    "svg",
    { class: "board", viewBox, role: "img", "aria-label": boardInWords(board) },
    svg("rect", { class: "well", width: 72, height: 72, rx: 3 }),
    ...popped.map(centreOf).map(drawBurst),
    ...board.map((token, cell) => (token ? drawDisc(token, centreOf(cell)) : null)),
    ...ringed.map(centreOf).map(drawRing),
    ...framed.map(centreOf).map(drawFrame),
  );
}

// With the columns' numbers below it, and above it the next disc and any better column.
function drawPosition(board, disc, column, better) {
  const drawn = drawBoard(board, {}, "0 -10 72 88");
  drawn.append(...COLUMNS.map((at) => svg("text", { class: "label", x: centreOf(at).x, y: 77 }, at + 1)));
  if (disc) drawn.append(drawDisc(disc, { x: centreOf(column).x, y: -5.2 }));
  if (better !== undefined) drawn.append(svg("path", { class: "better", d: `M${centreOf(better).x - 4} -8.5h8l-4 7z` }));
  return drawn;
}

for (const holder of document.querySelectorAll("[data-position]")) {
  const { board, nextDisc, column, betterColumn, movesRemaining } = JSON.parse(holder.dataset.position);
  const turn = html("b", {}, `A ${nextDisc} to drop, rise in ${movesRemaining}`);
  holder.append(drawPosition([...board].map(Number), nextDisc, column, betterColumn), turn);
}
