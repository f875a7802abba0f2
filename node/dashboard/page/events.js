// Lists the newest events.

import { byId, fill, html } from "./dom.js";
import { clock, cut, metric, metricsOf, words } from "./format.js";

const maxShown = 200;
const maxValue = 300;

function line(event) {
  const details = metricsOf(event).map(([name, value]) => `${words(name)} ${metric(name, value)}`);
  if (event.value != null) details.push(cut(JSON.stringify(event.value), maxValue));
  return html("li", { class: event.warning ? "warn" : "" },
    html("time", { datetime: event.time, title: event.time }, clock(event.time)),
    html("span", {}, event.warning && html("b", {}, "Warning: "), event.text, html("small", {}, details.join(", "))));
}

export function showEvents({ events }) {
  const wanted = events.filter((event) => event.kind !== "round" || byId("with-rounds").checked);
  const lines = wanted.slice(-maxShown).reverse().map(line);
  fill(byId("events"), lines.length ? lines : html("li", { class: "muted" }, "No recent events besides rounds."));
}
