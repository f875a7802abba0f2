// Shows the members: as a table, and as a ring around this node with its connections.

import { byId, color, fill, html, key, svg } from "./dom.js";
import { bytes, cut, duration, whole } from "./format.js";

const maxShown = 500;
const maxLabelled = 20;
const radius = 118;
// Pings and membership news stay below this many bytes between two polls.
const busyBytes = 2000;

const volume = (peer) => peer.bytes_sent + peer.bytes_received;
const stateOf = (peer) => (peer.health === "alive" ? peer.state : peer.health);
const nameOf = (peer) => peer.name || peer.peer_id;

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

function ring(self, peers, before, colorOf) {
  const most = Math.max(1, ...peers.map(volume));
  const size = Math.max(1.5, Math.min(9, 280 / peers.length));
  const earlier = new Map(before.map((peer) => [peer.peer_id, volume(peer)]));
  const dot = (peer, cx, cy, r) =>
    svg("circle", { class: `dot ${colorOf(peer.class)} ${peer.health === "alive" ? "" : "absent"}`, cx, cy, r },
      svg("title", {}, `${nameOf(peer)}: ${peer.class}, ${stateOf(peer)}`));
  const spokes = peers.map((peer, i) => {
    const angle = (2 * Math.PI * (i + 0.5)) / peers.length;
    const [dx, dy] = [Math.sin(angle), -Math.cos(angle)];
    const busy = volume(peer) - (earlier.get(peer.peer_id) ?? Infinity) > busyBytes;
    return svg("g", {},
      peer.path && svg("line", {
        class: `link ${peer.path === "relayed" ? "relayed" : ""} ${busy ? colorOf(peer.class) : "neutral"}`,
        x2: radius * dx, y2: radius * dy, "stroke-width": (0.6 + (size / 2.5) * (volume(peer) / most)).toFixed(1),
      }),
      dot(peer, radius * dx, radius * dy, size),
      peers.length <= maxLabelled && svg("text", {
        x: (radius + 15) * dx, y: (radius + 18) * dy + 4,
        "text-anchor": Math.abs(dx) < 0.1 ? "middle" : dx > 0 ? "start" : "end",
      }, cut(nameOf(peer), 12)));
  });
  return [spokes, dot(self, 0, 0, 13), svg("text", { class: "self", y: 29, "text-anchor": "middle" }, cut(nameOf(self), 18))];
}

export function showMembers({ status, peers, program }, before) {
  const indexOf = (name) => program.classes.findIndex((candidate) => candidate.name === name);
  const colorOf = (name) => color(indexOf(name));
  const self = { ...status, self: true, health: "alive" };
  // Live members come first, so that it is the departed who fall off the end.
  const listed = peers.toSorted((a, b) => (b.health === "alive") - (a.health === "alive")).slice(0, maxShown)
    .sort((a, b) => indexOf(a.class) - indexOf(b.class) || a.name.localeCompare(b.name, "en", { numeric: true }));
  const unlisted = peers.length - listed.length;
  fill(byId("members"), [self, ...listed].map((peer) => row(peer, colorOf)),
    unlisted > 0 && html("tr", {}, html("td", { colspan: 8, class: "muted" }, `${whole(unlisted)} more; \`bbnode peers\` lists all`)));
  fill(byId("links"), ...ring(self, listed, before.peers, colorOf));
  fill(byId("classes"),
    [...Map.groupBy([self, ...peers], (peer) => peer.class)].map(([name, all]) => key(colorOf(name), name, html("b", {}, whole(all.length)))),
    html("span", { class: "muted" }, "colored: busy · dashed: relayed"));
}
