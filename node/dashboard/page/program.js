// Draws the program as a sequence: a lane for each class, a row for each handler, and an arrow from
// the sender's lane for what arrives at it. Lane i is the grid's columns 3i+1 and 3i+2, so that an
// arrow can begin at its middle; column 3i+3 is the gap beside it.

import { byId, color, fill, html, key } from "./dom.js";
import { cut, words } from "./format.js";

const maxSteps = 200;

const titles = {
  bootstrap: "At bootstrap", start: "At start", send: "On a message", request: "On a request",
  failure: "When a send fails", reply: "On each reply", close: "When the request closes", tick: "On each tick",
};

const waits = { Await: "With enough peers", AwaitRound: "When peers have caught up", After: "After a pause" };

function titleOf({ event, source, port }) {
  if (event === "host") return `On the input ${port}`;
  if (event === "turn") return source === "Rounds" ? "Each round" : "Each turn";
  if (event === "exit") return source === "Rounds" ? "After the last round" : "After the last turn";
  return titles[event] ?? waits[source] ?? "Then";
}

const wireOps = ["Send", "Request", "Reply"];
const minorOps = [...Object.keys(waits), "OnDataLoaded", "Reset", "Discard"];
const isMainOp = ({ op, slot }) => (slot ? !minorOps.includes(op) : wireOps.includes(op) || op === "Done");
const isMain = (step) => step.arrivals.length || step.ops.some(isMainOp) || (step.event === "turn" && step.source === "Rounds");

// work lists the ops in order, naming the slot of each run of them once.
function work(step) {
  const runs = [];
  for (const { op, slot } of step.ops.filter(isMainOp)) {
    if (runs.length && runs.at(-1).slot === slot) runs.at(-1).ops.push(op);
    else runs.push({ slot, ops: [op] });
  }
  return runs.map(({ slot, ops }) => html("span", { class: slot ? "ops" : "ops wire" }, slot && html("i", {}, slot, " "), ops.join(", ")));
}

function payload({ name, type, data }) {
  const output = name.split(" (")[0].split(".")[1] ?? "";
  const decoded = type.replace(/^codec\.\w+<(.*)>$/, "$1");
  const shown = type.includes("params") ? "parameters" : type === "trigger" ? "signal" : output === type ? type : `${words(output)} ${cut(decoded, 30)}`;
  return html("span", { class: data ? "data" : "", title: `${name}\n${type}` }, data && html("b", {}, "DATA "), shown);
}

// arrow goes from one lane to the box in another. Within a class it comes in from the gap.
function arrow(from, to, row, arrivals) {
  const gridColumn = from < to ? `${3 * from + 2} / ${3 * to + 1}` : `${3 * to + 3} / ${from === to ? "span 1" : 3 * from + 2}`;
  const kind = `arrow ${from < to ? "right" : "left"} ${arrivals.some(({ data }) => data) ? "data" : ""}`;
  return html("div", { class: kind, style: { gridRow: row, gridColumn } },
    html("div", {}, from === to && html("span", { class: "muted" }, `from another ${arrivals[0].from}:`), arrivals.map(payload)));
}

export function showProgram({ program: { classes, steps }, status }) {
  const laneOf = (name) => classes.findIndex((candidate) => candidate.name === name);
  const inLane = (lane, gridRow) => ({ gridRow, gridColumn: `${3 * lane + 1} / span 2` });
  const main = steps.filter(isMain);
  const cells = [];
  let row = 1;
  for (const step of main.slice(0, maxSteps)) {
    const lane = laneOf(step.class);
    row++;
    for (const [from, arrivals] of Map.groupBy(step.arrivals, (arrival) => arrival.from)) {
      cells.push(arrow(laneOf(from), lane, row, arrivals));
    }
    const module = step.module.split("/")[1];
    cells.push(html("div", { class: `step ${color(lane)}`, title: step.name, style: inLane(lane, row) },
      html("h3", {}, titleOf(step), module && html("small", {}, words(module))), work(step)));
  }
  const lanes = classes.map(({ name, holds_data, sends_data }, lane) => [
    html("div", { class: "lifeline", style: { gridRow: `2 / ${row + 1}`, gridColumn: 3 * lane + 2 } }),
    html("div", { class: "lane", style: inLane(lane, 1) }, key(color(lane), html("b", {}, name)),
      html("small", {}, name === status.class && "this node · ", holds_data && "holds data · ",
        sends_data ? html("span", { class: "data" }, "sends data") : "sends no data")),
  ]);
  const talksToItself = (name) => steps.some((step) => step.class === name && step.arrivals.some(({ from }) => from === name));
  const gap = (name, lane) => (lane < classes.length - 1 ? "minmax(40px, 0.6fr)" : "0");
  byId("program").style.gridTemplateColumns = classes
    .map(({ name }, lane) => `repeat(2, minmax(80px, 1fr)) ${talksToItself(name) ? "minmax(110px, 1fr)" : gap(name, lane)}`).join(" ");
  fill(byId("program"), lanes, cells,
    main.length > maxSteps && html("p", { class: "muted rest" }, `${main.length - maxSteps} more handlers; \`bbnode compile --dot\` draws all`),
    !classes.length && html("p", { class: "muted" }, "The node has no job yet."));
}
