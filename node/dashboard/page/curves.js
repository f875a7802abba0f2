// Decides which charts there are: one for each kind of metric, and the traffic.

import { Chart } from "./chart.js";
import { byId } from "./dom.js";
import { brief, bytes, clock, isShare, metricsOf, percent, whole, words } from "./format.js";

const maxKinds = 8;
const sources = ["train", "test", "federated"];
const rounds = { text: whole, label: (round) => `round ${whole(round)}`, steps: [1, 2, 5, 10, 20] };
const times = { text: (seconds) => clock(1000 * seconds), label: (seconds) => clock(1000 * seconds), steps: [2, 5, 15, 30, 60, 120] };

const traffic = new Chart("Traffic", times, (rate) => `${bytes(rate)}/s`);
const charts = new Map();
let drawn;

// kindsOf groups the metrics, so that train_loss and test_loss share the chart "loss".
function kindsOf(history) {
  const byName = new Map();
  for (const row of history) {
    for (const [name, value] of metricsOf(row)) {
      if (!byName.has(name)) byName.set(name, []);
      byName.get(name).push([row.round, value]);
    }
  }
  const kinds = new Map();
  for (const [name, points] of byName) {
    const index = sources.findIndex((source) => name.startsWith(`${source}_`));
    const kind = index < 0 ? name : name.slice(sources[index].length + 1);
    const series = { name: sources[index] ?? words(name), index: index < 0 ? sources.length : index, points };
    kinds.set(kind, [...(kinds.get(kind) ?? []), series].sort((a, b) => a.index - b.index));
  }
  return [...kinds].sort(([a], [b]) => (b === "loss") - (a === "loss") || a.localeCompare(b)).slice(0, maxKinds);
}

function showMetrics({ history, status }) {
  const kinds = kindsOf(history);
  if (!kinds.length && status.rounds) kinds.push(["loss", []]);
  const elements = kinds.map(([kind, series]) => {
    if (!charts.has(kind)) charts.set(kind, new Chart(words(kind), rounds, isShare(kind) ? percent : brief));
    charts.get(kind).show(series);
    return charts.get(kind).element;
  });
  const parent = byId("charts");
  if ([...elements, traffic.element].some((element, i) => parent.children[i] !== element)) {
    parent.replaceChildren(...elements, traffic.element);
  }
}

export function showCurves(now) {
  if (now.history !== drawn) showMetrics(now);
  drawn = now.history;
  const pointsOf = (name) => now.traffic.map((sample) => [sample.time / 1000, sample[name]]);
  traffic.show(["sent", "received"].map((name, i) => ({ name, index: 3 + i, points: pointsOf(name) })), 0);
}
