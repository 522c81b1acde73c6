// The page's games. A policy's are parsed when first wanted, and a game is played out when first shown.
const cohortScripts = new Map([...document.querySelectorAll("script.cohort")].map((one) => [one.dataset.name, one]));
const parsedCohorts = new Map();
const policyNames = [...cohortScripts.keys()];

function gamesOf(policy) {
  if (!parsedCohorts.has(policy)) parsedCohorts.set(policy, JSON.parse(cohortScripts.get(policy).textContent));
  return parsedCohorts.get(policy);
}

const framesIn = (game) => (game.frames ??= framesOf(game.seed, game.columns));
const dangersIn = (game) => [...atob(game.danger)].map((letter) => letter.charCodeAt(0) / DANGER_LEVELS);

// The index of the game that was typed, or −1. A decimal is a game's number if there is one, and else a seed.
function findGame(games, typed) {
  const text = typed.toLowerCase().replace(/[\s,_]/g, "");
  if (!/^(0x[0-9a-f]+|[0-9]+)$/.test(text)) return -1;
  const number = Number(text);
  const isGameNumber = !text.startsWith("0x") && number >= 1 && number <= games.length;
  return isGameNumber ? number - 1 : games.findIndex((game) => game.seed === number);
}

function noSuchGame(policy, typed) {
  const games = gamesOf(policy);
  const seeds = `${hex(games[0].seed)} to ${hex(games.at(-1).seed)}`;
  return `This page has no game “${typed}” of ${policy}. It has games 1 to ${spelt(games.length)}, on seeds ${seeds}.`;
}
