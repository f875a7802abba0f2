// Draws who exchanges with whom. Each class is a ring, the program's first class innermost, and a
// line joins two members if either has announced the other as a partner.

import { color, svg } from "./dom.js";
import { cut, nameOf, stateOf } from "./format.js";

const maxLabelled = 20;
const outerRadius = 118;
// Pings and membership news stay below this many bytes between two polls.
const busyBytes = 2000;

const volume = (peer) => peer.bytes_sent + peer.bytes_received;

// place gives each member its spot, by id. A ring is ordered by its members' partners further in,
// so that a tree has no crossings.
function place(members, indexOf) {
  const byClass = Map.groupBy(members, (member) => Math.max(0, indexOf(member.class)));
  const rings = [...byClass].sort(([a], [b]) => a - b).map(([, ring]) => ring);
  const first = rings[0].length === 1 ? 0 : 1; // a lone member takes the middle
  const spots = new Map();
  rings.forEach((ring, depth) => {
    const radius = (outerRadius * (first + depth)) / Math.max(1, first + rings.length - 1);
    const anchor = (member) => member.partners.map((id) => spots.get(id)?.angle).find(Boolean) ?? 0;
    ring.toSorted((a, b) => anchor(a) - anchor(b)).forEach((member, i) => {
      const angle = (2 * Math.PI * (i + 0.5)) / ring.length;
      spots.set(member.peer_id, { member, angle, radius, x: radius * Math.sin(angle), y: -radius * Math.cos(angle) });
    });
  });
  return spots;
}

// pairs lists each two partners once.
function pairs(spots) {
  const found = new Map();
  for (const [id, spot] of spots) {
    for (const other of spot.member.partners.filter((partner) => spots.has(partner))) {
      const ids = [id, other].sort();
      found.set(ids.join(), ids.map((end) => spots.get(end)));
    }
  }
  return [...found.values()];
}

function label({ member, angle, radius, x, y }, size) {
  const [dx, dy] = radius === outerRadius ? [Math.sin(angle), -Math.cos(angle)] : [0, 1];
  return svg("text", {
    class: member.self ? "self" : "", x: x + (size + 6) * dx, y: y + (size + 9) * dy + 4,
    "text-anchor": Math.abs(dx) < 0.1 ? "middle" : dx > 0 ? "start" : "end",
  }, cut(nameOf(member), 12));
}

// drawExchanges takes this node first, and the peers of the last poll.
export function drawExchanges(members, before, indexOf) {
  const spots = place(members, indexOf);
  const size = Math.max(1.5, Math.min(9, 280 / members.length));
  const most = Math.max(1, ...members.slice(1).map(volume));
  const earlier = new Map(before.map((peer) => [peer.peer_id, volume(peer)]));
  const colorOf = (member) => color(indexOf(member.class));

  // Only of its own lines does a node know the path and the bytes.
  const ownStyle = (peer) => ({
    class: `link ${peer.path === "relayed" ? "relayed" : ""} ${volume(peer) - earlier.get(peer.peer_id) > busyBytes ? colorOf(peer) : "neutral"}`,
    "stroke-width": (1 + (size / 3) * (volume(peer) / most)).toFixed(1),
  });
  const line = ([a, b]) => {
    const peer = a.member.self ? b.member : b.member.self && a.member;
    return svg("line", { x1: a.x, y1: a.y, x2: b.x, y2: b.y, ...(peer ? ownStyle(peer) : { class: "link neutral" }) },
      svg("title", {}, [nameOf(a.member), nameOf(b.member)].sort().join(" and ")));
  };
  const dot = ({ member, x, y }) =>
    svg("circle", { class: `dot ${colorOf(member)} ${member.health === "alive" ? "" : "absent"}`, cx: x, cy: y, r: member.self ? size + 3 : size },
      svg("title", {}, `${nameOf(member)}: ${member.class}, ${stateOf(member)}`));
  const all = [...spots.values()];
  const labelled = all.filter(({ member }) => member.self || members.length <= maxLabelled);
  return [pairs(spots).map(line), all.map(dot), labelled.map((spot) => label(spot, size))];
}
