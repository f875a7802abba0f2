// Writes numbers for people.

export const brief = (value, digits = 4) => {
  const size = Math.abs(value);
  return size >= 1e7 || (size > 0 && size < 1e-4) ? value.toExponential(1) : String(Number(value.toPrecision(digits)));
};

export const whole = (value) => value.toLocaleString("en");

export const percent = (share) => `${brief(100 * share)}%`;

export function bytes(count) {
  const units = ["B", "kB", "MB", "GB", "TB"];
  const power = Math.min(Math.floor(Math.log10(Math.max(count, 1)) / 3), units.length - 1);
  return `${brief(count / 1000 ** power, 3)} ${units[power]}`;
}

export function duration(seconds) {
  if (seconds < 1) return `${brief(1000 * seconds, 2)} ms`;
  if (seconds < 100) return `${brief(seconds, 2)} s`;
  const minutes = Math.round(seconds / 60);
  return minutes < 60 ? `${minutes} min` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export const clock = (time) => new Date(time).toLocaleTimeString("en-GB");

export const isShare = (name) => name.endsWith("accuracy");

// metricsOf leaves out the recall of each class, which would crowd out the rest.
export const metricsOf = ({ metrics }) => Object.entries(metrics ?? {}).filter(([name]) => !name.includes("_recall_"));

export const metric = (name, value) => (isShare(name) ? percent(value) : brief(value));

export const words = (name) => name.replaceAll("_", " ");

export const cut = (text, length) => ([...text].length > length ? `${[...text].slice(0, length - 1).join("")}…` : text);

export const nameOf = (peer) => peer.name || peer.peer_id;

export const stateOf = (peer) => (peer.health === "alive" ? peer.state : peer.health);
