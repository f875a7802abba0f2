// A line chart whose legend reads the values under the pointer.

import { color, fill, html, key, svg } from "./dom.js";

const height = 190;
const margin = { top: 10, right: 14, bottom: 24, left: 62 };

// ticks are at most about that many round numbers that enclose low and high.
function ticks(low, high, count) {
  const rough = (high - low || Math.abs(high) || 1) / count;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.floor(low / step);
  const length = Math.max(2, Math.ceil(high / step) - first + 1);
  return Array.from({ length }, (_, i) => (first + i) * step);
}

// thin keeps the lowest and the highest point of each column of pixels, so that no spike is lost.
function thin(points, x) {
  const columns = Map.groupBy(points, (point) => Math.round(x(point[0]) / 2));
  return [...columns.values()].flatMap((column) => {
    const low = column.reduce((a, b) => (b[1] < a[1] ? b : a));
    const high = column.reduce((a, b) => (b[1] > a[1] ? b : a));
    return low === high ? [low] : [low, high].sort((a, b) => a[0] - b[0]);
  });
}

const extent = (points, axis) =>
  points.reduce(([low, high], point) => [Math.min(low, point[axis]), Math.max(high, point[axis])], [Infinity, -Infinity]);

const scale = (low, high, from, to) => (value) => from + ((to - from) * (value - low)) / (high - low || 1);

const nearest = (points, at) => points.reduce((a, b) => (Math.abs(b[0] - at) < Math.abs(a[0] - at) ? b : a));

export class Chart {
  #series = [];
  #floor;
  #pointer;
  #mark = () => {};

  // An axis has the text of a tick, the label of a place, and the steps between ticks that suit it.
  constructor(title, axis, format) {
    Object.assign(this, { axis, format });
    this.place = html("small", {});
    this.plot = svg("svg", { height, role: "img", "aria-label": `Chart of ${title}` });
    this.legend = html("div", { class: "legend" });
    const frame = html("div", {}, this.plot);
    this.element = html("section", { class: "chart" }, html("h2", {}, title, this.place), frame, this.legend);
    frame.addEventListener("pointermove", (event) => this.#point(event.clientX - frame.getBoundingClientRect().left));
    frame.addEventListener("pointerleave", () => this.#point());
    new ResizeObserver(() => this.#draw()).observe(frame);
  }

  // Each series has a name, the index of its color, and points in order. The chart reaches down to floor, if given.
  show(series, floor = Infinity) {
    this.#series = series.filter(({ points }) => points.length);
    this.#floor = floor;
    this.#draw();
  }

  #point(pointer) {
    this.#pointer = pointer;
    this.#mark();
  }

  #draw() {
    const width = this.plot.clientWidth;
    const all = this.#series.flatMap(({ points }) => points);
    if (!all.length || !width) {
      this.#mark = () => {};
      fill(this.legend);
      fill(this.plot, svg("text", { x: "50%", y: "50%", "text-anchor": "middle" }, "No figures yet"));
      return;
    }
    const [[first, last], [low, high]] = [extent(all, 0), extent(all, 1)];
    const levels = ticks(Math.min(low, this.#floor), high || Number(low === 0), 4);
    const [left, right, bottom] = [margin.left, width - margin.right, height - margin.bottom];
    const x = scale(first, last, left, right);
    const y = scale(levels[0], levels.at(-1), bottom, margin.top);
    const marks = svg("g", {});
    this.plot.replaceChildren(
      ...levels.flatMap((level) => [
        svg("line", { class: "grid", x1: left, x2: right, y1: y(level), y2: y(level) }),
        svg("text", { x: left - 8, y: y(level) + 4, "text-anchor": "end" }, this.format(level)),
      ]),
      ...this.#places(first, last).map((at) =>
        svg("text", { x: Math.min(x(at), width - 26), y: height - 6, "text-anchor": "middle" }, this.axis.text(at))),
      ...this.#series.map(({ index, points }) => svg("polyline", {
        class: `curve ${color(index)}`,
        points: thin(points, x).map(([at, value]) => `${x(at).toFixed(1)},${y(value).toFixed(1)}`).join(" "),
      })),
      marks,
    );
    this.#mark = () => {
      const at = nearest(all, scale(left, right, first, last)(this.#pointer ?? right))[0];
      const read = this.#series.map((series) => ({ ...series, point: nearest(series.points, at) }));
      fill(this.place, this.axis.label(at));
      fill(this.legend, read.map(({ name, index, point }) => key(color(index), name, html("b", {}, this.format(point[1])))));
      fill(marks, read.map(({ index, point }) => svg("circle", { class: `dot ${color(index)}`, cx: x(point[0]), cy: y(point[1]), r: 4 })));
    };
    this.#mark();
  }

  #places(first, last) {
    const step = this.axis.steps.find((step) => 4 * step >= last - first);
    const places = step
      ? Array.from({ length: 6 }, (_, i) => (Math.floor(first / step) + i) * step)
      : ticks(first, last, 5);
    return places.filter((at) => at >= first && at <= last);
  }
}
