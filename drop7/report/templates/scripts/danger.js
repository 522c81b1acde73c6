// A game's danger at each move, with its blunders. A click goes to that move.
const DANGER_PLOT = { left: 34, right: 292, top: 16, bottom: 96 };

function drawDanger(game, move, longest, goTo) {
  const { left, right, top, bottom } = DANGER_PLOT;
  const dangers = dangersIn(game);
  const across = (at) => left + ((right - left) * (at - 1)) / longest;
  const up = (danger) => bottom - (bottom - top) * danger;
  const curve = [...dangers, ...(game.capped ? [] : [1])].map((danger, index) => [across(index + 1), up(danger)]);
  const moves = game.blunders.map(([at]) => at);
  const blunders = moves.length ? `Blunders at ${moves.length > 1 ? "moves" : "move"} ${listed(moves)}.` : "No blunders.";
  const drawn = svg(
    "svg",
    { class: "danger", viewBox: "0 0 300 112", role: "img", "aria-label": `Danger at each move. ${blunders}` },
    svg("text", { x: left, y: 9 }, "Danger, with blunders in red"),
    svg("path", { class: "axis", d: [0, 0.5, 1].map((danger) => `M${left} ${up(danger)}H${right}`).join("") }),
    ...[0, 50, 100].map((share) => svg("text", { x: left - 4, y: up(share / 100) + 3, "text-anchor": "end" }, `${share}%`)),
    svg("text", { x: left, y: 109 }, "move 1"),
    svg("text", { x: right, y: 109, "text-anchor": "end" }, spelt(longest)),
    svg("path", { class: "cursor", d: `M${across(move)} ${top}V${bottom}` }),
    svg("polyline", { class: "curve", points: curve.join(" ") }),
    ...moves.map((at) => svg("circle", { class: "blunder", cx: across(at), cy: up(dangers[at - 1]), r: 3, "data-move": at })),
  );
  drawn.onclick = ({ target, clientX }) => {
    const box = drawn.getBoundingClientRect();
    const share = ((300 * (clientX - box.left)) / box.width - left) / (right - left);
    goTo(Number(target.dataset.move ?? Math.round(1 + share * longest)));
  };
  return drawn;
}
