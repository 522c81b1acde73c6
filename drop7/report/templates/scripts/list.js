// The list of a policy's games, sorted by any column, a page at a time.
const PAGE_ROWS = 10;
const listing = { title: "Game", direction: 1, page: 0 };

// A column's `value` sorts it, from a game's index. One that is `optional` gives way on a phone.
function listColumns(policy, versus) {
  const games = gamesOf(policy);
  const rival = (index) => gamesOf(versus)[index]?.score;
  const beside = [
    { title: `Score of ${versus}`, value: rival, optional: true },
    { title: "Difference", value: (index) => (rival(index) === undefined ? undefined : games[index].score - rival(index)) },
  ];
  return [
    { title: "Game", value: (index) => index + 1 },
    { title: "Seed", value: (index) => games[index].seed, spell: hex, optional: true },
    { title: "Score", value: (index) => games[index].score },
    { title: "Moves", value: (index) => games[index].columns.length },
    { title: "End", value: (index) => +games[index].capped, spell: (capped) => (capped ? "capped" : "lost"), optional: true },
    { title: "Lost to choices", value: (index) => games[index].lost },
    { title: "Blunders", value: (index) => games[index].blunders?.length },
    ...(versus ? beside : []),
  ];
}

function sortedGames(count, column) {
  const values = Array.from({ length: count }, (_, index) => column.value(index));
  const known = [...values.keys()].filter((index) => values[index] !== undefined);
  const unknown = [...values.keys()].filter((index) => values[index] === undefined);
  return known.sort((one, other) => listing.direction * (values[one] - values[other])).concat(unknown);
}

function drawHeading(column, isSorted, redraw) {
  const button = html("button", { type: "button" }, column.title);
  button.onclick = () => {
    Object.assign(listing, { title: column.title, direction: isSorted ? -listing.direction : 1, page: 0 });
    redraw();
    element("list").querySelector("[aria-sort] button").focus();
  };
  const order = isSorted ? { "aria-sort": listing.direction > 0 ? "ascending" : "descending" } : {};
  return html("th", { scope: "col", class: column.optional ? "optional" : "", ...order }, button);
}

function drawRow(columns, index, isShown, addressOfGame) {
  const link = html("a", { href: addressOfGame(index) }, spelt(index + 1));
  const cells = columns.slice(1).map(({ value, spell = spelt, optional }) => {
    return html("td", { class: optional ? "optional" : "" }, value(index) === undefined ? "-" : spell(value(index)));
  });
  const row = html("tr", isShown ? { "aria-current": "true" } : {}, html("td", {}, link), ...cells);
  row.onclick = ({ target }) => target === link || link.click();
  return row;
}

function drawList(policy, versus, shownIndex, addressOfGame) {
  const redraw = () => drawList(policy, versus, shownIndex, addressOfGame);
  const count = gamesOf(policy).length;
  const columns = listColumns(policy, versus);
  const sorted = columns.find((column) => column.title === listing.title) ?? columns[0];
  const lastPage = Math.ceil(count / PAGE_ROWS) - 1;
  listing.page = Math.min(listing.page, lastPage);
  const first = listing.page * PAGE_ROWS;
  const page = sortedGames(count, sorted).slice(first, first + PAGE_ROWS);

  element("list-title").textContent = `The games of ${policy}`;
  element("list").tHead.replaceChildren(html("tr", {}, ...columns.map((one) => drawHeading(one, one === sorted, redraw))));
  element("list").tBodies[0].replaceChildren(...page.map((at) => drawRow(columns, at, at === shownIndex, addressOfGame)));
  element("listed").textContent = `${spelt(first + 1)} to ${spelt(first + page.length)} of ${spelt(count)}`;
  for (const [id, step, end] of [["earlier", -1, 0], ["later", 1, lastPage]]) {
    element(id).disabled = listing.page === end;
    element(id).onclick = () => {
      listing.page += step;
      redraw();
    };
  }
}
