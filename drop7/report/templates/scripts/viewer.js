// The controls change the view, and everything shown, the controls included, is drawn from the view alone.
let view;
let shown = { move: 1, games: [], longest: 0 };
let listedFor;

function problemWith({ policy, versus, game }) {
  const policies = versus ? [policy, versus] : [policy];
  const unknown = policies.find((name) => !cohortScripts.has(name));
  if (unknown !== undefined) return `This page has no policy “${unknown}”. It has ${listed(policyNames)}.`;
  if (!game.trim()) return "Type a game's number or seed, or pick one from the list.";
  const index = findGame(gamesOf(policy), game);
  const lacking = policies.find((name) => !gamesOf(name)[index]);
  return lacking === undefined ? "" : noSuchGame(lacking, game);
}

const nextBlunder = () =>
  Math.min(...shown.games.flatMap((game) => game.blunders ?? []).map(([at]) => (at > shown.move ? at : Infinity)));

function drawSides(policies, index) {
  const games = policies.map((name) => gamesOf(name)[index]);
  const longest = Math.max(...games.map((game) => game.columns.length));
  shown = { games, longest, move: Math.min(view.move, longest + 1) };
  element("sides").replaceChildren(...policies.map((name) => drawSide(name, index, shown.move, longest, goTo)));
  element("move").max = longest + 1;
  element("move").value = shown.move;
  element("move").setAttribute("aria-valuetext", `Move ${Math.min(shown.move, longest)} of ${longest}`);
  element("blunder").disabled = nextBlunder() === Infinity;
  element("spoken").textContent = [...element("sides").querySelectorAll(".caption, .cause, .blundered")]
    .map((sentence) => sentence.textContent)
    .join(" ");
}

function show() {
  const problem = problemWith(view);
  const index = problem ? -1 : findGame(gamesOf(view.policy), view.game);
  element("policy").value = view.policy;
  element("versus").value = view.versus;
  if (element("game").value !== view.game) element("game").value = view.game;
  element("message").textContent = problem;
  element("message").hidden = !problem;
  element("playing").hidden = Boolean(problem);
  if (problem) element("sides").replaceChildren();
  else drawSides(view.versus ? [view.policy, view.versus] : [view.policy], index);

  const policy = cohortScripts.has(view.policy) ? view.policy : policyNames[0];
  const versus = cohortScripts.has(view.versus) ? view.versus : "";
  const wanted = JSON.stringify([policy, versus, index]);
  if (wanted !== listedFor) drawList(policy, versus, index, (at) => addressOf({ policy, versus, game: at + 1, move: 1 }));
  listedFor = wanted;
}

function change(changes) {
  view = { ...view, ...changes };
  show();
  writeAddress(view);
}

function goTo(move) {
  if (!element("playing").hidden) change({ move: Math.min(Math.max(move, 1), shown.longest + 1) });
}

function showAddress() {
  view = readAddress();
  show();
}

function followLink() {
  showAddress();
  if (!location.hash) return;
  element("viewer").focus({ preventScroll: true });
  element("viewer").scrollIntoView();
}

element("policy").append(...policyNames.map((name) => new Option(name, name)));
element("versus").append(new Option("nobody", ""), ...policyNames.map((name) => new Option(name, name)));
element("policy").onchange = ({ target }) => change({ policy: target.value });
element("versus").onchange = ({ target }) => change({ versus: target.value });
element("game").oninput = ({ target }) => change({ game: target.value, move: 1 });
element("move").oninput = ({ target }) => goTo(Number(target.value));
element("start").onclick = () => goTo(1);
element("back").onclick = () => goTo(shown.move - 1);
element("forward").onclick = () => goTo(shown.move + 1);
element("end").onclick = () => goTo(Infinity);
element("blunder").onclick = () => goTo(nextBlunder());
element("choices").onsubmit = (event) => {
  event.preventDefault();
  element("viewer").focus({ preventScroll: true }); // so that the arrow keys leave the text box
};
addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const isForTheBrowser = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
  if (!step || isForTheBrowser || event.target === element("game")) return;
  event.preventDefault();
  goTo(shown.move + step);
});
addEventListener("hashchange", followLink);
addEventListener("pageshow", show); // a browser may have put its own memory of the controls back by now
followLink();
