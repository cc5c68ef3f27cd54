// An agent in another process. It takes each symbol for a place, so it suits worlds of landmarks.
const moves = new Map(); // symbol -> the symbol that each action led to
let goal = null;

// The first action of a shortest known way to the goal, by breadth-first search.
function plan(start) {
  const first = new Map([[start, null]]);
  for (const [place, way] of first) {
    if (place === goal) return way;
    moves.get(place)?.forEach((next, action) => {
      if (!first.has(next)) first.set(next, way ?? action);
    });
  }
  return null;
}

let seed;
const random = (n) => Math.floor(((seed = (seed * 1664525 + 1013904223) % 2 ** 32) / 2 ** 32) * n);

require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const message = JSON.parse(line);
  if (message.type === "init" || message.type === "seed") {
    seed = message.seed;
  } else if (message.type === "observe") {
    const [from, to] = [message.observation.symbol, message.next_observation.symbol];
    if (!moves.has(from)) moves.set(from, []);
    moves.get(from)[message.action] = to;
    if (message.reward > 0) goal = to;
    // A passage that is seen to be closed is forgotten.
    message.next_observation.exits.forEach((open, action) => open || delete moves.get(to)?.[action]);
  } else if (message.type === "act") {
    const { symbol, exits } = message.observation;
    const open = [...exits.keys()].filter((action) => exits[action]);
    const action = plan(symbol) ?? open[random(open.length)];
    console.log(JSON.stringify({ id: message.id, action }));
  }
});
