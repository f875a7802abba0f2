// Keeps a copy of what the daemon knows, and fetches only what is new.

const maxEvents = 1000;
const maxSamples = 300;
const timeout = 30_000;

async function get(path) {
  const headers = { Authorization: `Bearer ${encodeURIComponent(location.hash.slice(1))}` };
  const response = await fetch(`v1/${path}`, { headers, signal: AbortSignal.timeout(timeout) }).catch(() => {
    throw new Error("The dashboard does not answer. If it has ended, run `bbnode dashboard` and open the new address.");
  });
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text;
}

const parseLines = (text) => text.split("\n").filter(Boolean).map((line) => JSON.parse(line));

// extend asks for a list from its last known row on. If that row has changed, the daemon has been
// restarted or has gone back to a checkpoint, and the whole list is read again.
async function extend(path, parse, known, numberOf) {
  const last = known.at(-1);
  if (last) {
    const [first, ...rest] = parse(await get(`${path}?from=${numberOf(last)}`));
    if (JSON.stringify(first) === JSON.stringify(last)) return rest.length ? known.concat(rest) : known;
  }
  return parse(await get(path));
}

// sample adds the wire's rates since the previous status.
function sample(before, status, time) {
  if (!before.status) return [];
  const rate = (name) => (1000 * Math.max(0, status.wire[name] - before.status.wire[name])) / (time - before.time);
  return [...before.traffic.slice(1 - maxSamples), { time, sent: rate("bytes_sent"), received: rate("bytes_received") }];
}

export const nothing = { history: [], events: [], peers: [] };

// refresh gives the next snapshot. The history and the program stay the same objects until they change.
export async function refresh(before) {
  const status = JSON.parse(await get("status"));
  const time = Date.now();
  const changed = (...fields) => fields.some((field) => status[field] !== before.status?.[field]);
  const [peers, events, history, program] = await Promise.all([
    get("peers").then(JSON.parse),
    extend("events", parseLines, before.events, (event) => event.sequence),
    changed("round", "state", "job_digest", "peer_id") || status.round > (before.history.at(-1)?.round ?? 0)
      ? extend("history", JSON.parse, before.history, (row) => row.round)
      : before.history,
    changed("job_digest") ? get("program").then(JSON.parse) : before.program,
  ]);
  return { status, time, peers, events: events.slice(-maxEvents), history, program, traffic: sample(before, status, time) };
}
