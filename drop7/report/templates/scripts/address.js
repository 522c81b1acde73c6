// What is being viewed lives in the address, so that a link, a reload and Back all restore it.
const LEAST_WRITING_INTERVAL = 100; // in ms; a browser ignores a page that rewrites its address much faster
let writtenAt = -Infinity;
let pendingWrite;

function readAddress() {
  clearTimeout(pendingWrite);
  const given = new URLSearchParams(location.hash.slice(1));
  return {
    policy: given.get("policy") ?? policyNames[0],
    versus: given.get("versus") ?? "",
    game: given.get("game") ?? "1",
    move: Math.max(parseInt(given.get("move"), 10) || 1, 1),
  };
}

const addressOf = (view) => `#${new URLSearchParams(Object.entries(view).filter(([key, value]) => value || key === "game"))}`;

function writeAddress(view) {
  const write = () => {
    writtenAt = performance.now();
    history.replaceState(null, "", addressOf(view));
  };
  const wait = writtenAt + LEAST_WRITING_INTERVAL - performance.now();
  clearTimeout(pendingWrite);
  if (wait > 0) pendingWrite = setTimeout(write, wait);
  else write();
}
