// Shows the members: as a table, and as a drawing of who exchanges with whom.

import { byId, color, fill, html, key } from "./dom.js";
import { drawExchanges } from "./exchanges.js";
import { bytes, duration, nameOf, stateOf, whole } from "./format.js";

const maxShown = 500;

function row(peer, colorOf) {
  const number = (text) => html("td", { class: "number" }, peer.self ? "" : text);
  return html("tr", {},
    html("td", { class: "name", title: `${peer.name}\n${peer.peer_id}` }, nameOf(peer)),
    html("td", {}, key(colorOf(peer.class), peer.class)),
    html("td", {}, html("span", { class: "state", "data-state": stateOf(peer) }, stateOf(peer))),
    html("td", { class: peer.path ? "" : "muted" }, peer.self ? "this node" : peer.path || "not connected"),
    html("td", { class: "number" }, whole(peer.round)),
    number(peer.round_trip_seconds ? duration(peer.round_trip_seconds) : "–"),
    number(bytes(peer.bytes_sent)),
    number(bytes(peer.bytes_received)));
}

export function showMembers({ status, peers, program }, before) {
  const indexOf = (name) => program.classes.findIndex((candidate) => candidate.name === name);
  const colorOf = (name) => color(indexOf(name));
  const self = { ...status, self: true, health: "alive", partners: [] };
  // Live members come first, so that it is the departed who fall off the end.
  const listed = peers.toSorted((a, b) => (b.health === "alive") - (a.health === "alive")).slice(0, maxShown)
    .sort((a, b) => indexOf(a.class) - indexOf(b.class) || a.name.localeCompare(b.name, "en", { numeric: true }));
  const unlisted = peers.length - listed.length;
  fill(byId("members"), [self, ...listed].map((peer) => row(peer, colorOf)),
    unlisted > 0 && html("tr", {}, html("td", { colspan: 8, class: "muted" }, `${whole(unlisted)} more; \`bbnode peers\` lists all`)));
  fill(byId("links"), ...drawExchanges([self, ...listed], before.peers, indexOf));
  fill(byId("classes"),
    [...Map.groupBy([self, ...peers], (peer) => peer.class)].sort(([a], [b]) => indexOf(a) - indexOf(b))
      .map(([name, all]) => key(colorOf(name), name, html("b", {}, whole(all.length)))),
    html("span", { class: "muted" }, "own lines: colored if busy, dashed if relayed"));
}
