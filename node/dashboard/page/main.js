// Polls the daemon and hands each snapshot to the parts of the page.

import { showCurves } from "./curves.js";
import { nothing, refresh } from "./daemon.js";
import { byId, fill } from "./dom.js";
import { showEvents } from "./events.js";
import { showMembers } from "./members.js";
import { showProgram } from "./program.js";
import { showStatus } from "./status.js";

const interval = 1000;
let shown = nothing;

function show(now) {
  byId("main").hidden = false;
  showStatus(now);
  showCurves(now);
  showMembers(now, shown);
  showEvents(now);
  if (now.program !== shown.program) showProgram(now);
  shown = now;
}

function showTrouble(text) {
  fill(byId("trouble"), text);
  byId("trouble").hidden = !text;
  document.body.classList.toggle("stale", Boolean(text));
}

async function poll() {
  const start = performance.now();
  try {
    show(await refresh(shown));
    showTrouble("");
  } catch (error) {
    showTrouble(error.message);
  }
  // A slow daemon is asked less often, and a hidden page, which gets no frames, asks nothing.
  const pause = Math.min(Math.max(interval, 4 * (performance.now() - start)), 10 * interval);
  setTimeout(() => requestAnimationFrame(poll), pause);
}

byId("with-rounds").addEventListener("change", () => showEvents(shown));
poll();
