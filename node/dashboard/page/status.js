// Shows who the node is, what holds it up, and its main figures.

import { byId, fill, html } from "./dom.js";
import { bytes, duration, metric, whole, words } from "./format.js";

const headlines = ["test_accuracy", "federated_accuracy", "test_loss", "federated_loss", "train_loss"];

const notice = (kind, label, ...text) => html("p", { class: `notice ${kind}` }, html("b", {}, label), " ", text);

const figure = (label, value, ...notes) =>
  html("div", {}, html("dt", {}, label), html("dd", { class: "value" }, value), html("dd", { class: "muted" }, notes));

const bar = (value, max) => html("progress", max > 0 ? { value, max } : {});

// cause changes within a round, so it has a fixed place and does not move the page as a notice would.
function cause({ waiting_for, tasks }) {
  return [waiting_for || tasks?.[0].name, tasks && bar(tasks[0].done, tasks[0].total)];
}

function notices(status) {
  return [
    status.error && notice("bad", "Failed:", status.error),
    status.warnings.map((warning) => notice("warn", "Warning:", warning)),
  ];
}

function figures({ status, peers }) {
  const headline = headlines.find((name) => name in status.metrics) ?? Object.keys(status.metrics)[0];
  const absent = peers.length + 1 - status.members;
  return [
    status.rounds > 0 && [
      figure("Round", `${whole(status.round)} of ${whole(status.rounds)}`, bar(status.round, status.rounds)),
      figure("Time left", status.seconds_left ? duration(status.seconds_left) : "–",
        status.round_seconds > 0 && `${duration(status.round_seconds)} a round`),
    ],
    headline && figure(words(headline), metric(headline, status.metrics[headline]), `saved up to round ${whole(status.saved_round)}`),
    figure("Live members", whole(status.members), absent > 0 ? `${absent} lost or left` : "this node included"),
    figure("Sent", bytes(status.wire.bytes_sent), `${bytes(status.wire.bytes_received)} received`),
    status.peak_rss_bytes > 0 && figure("Peak memory", bytes(status.peak_rss_bytes), "of this node"),
  ];
}

export function showStatus(now) {
  const { status } = now;
  document.title = `${status.name}: ${status.state} · bbnode`;
  fill(byId("name"), status.name || "bbnode");
  fill(byId("state"), status.state);
  byId("state").dataset.state = status.state;
  fill(byId("identity"), status.program &&
    `${status.class} of ${status.program} · job ${status.job_digest.slice(0, 12)} · generation ${status.generation}`);
  fill(byId("cause"), cause(status));
  fill(byId("notices"), ...notices(status));
  fill(byId("figures"), ...figures(now));
}
