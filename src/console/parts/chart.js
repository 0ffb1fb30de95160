// A sale's units over time, stacked: sold, held, available.

import { h, patch, svg } from "../lib/dom.js";
import { moment, number, words } from "../lib/format.js";

/** From the bottom up. */
const SERIES = /** @type {const} */ (["sold", "held", "available"]);
const HEIGHT = 264;
const [TOP, RIGHT, BOTTOM] = [10, 2, 26];
const TICK_SECONDS = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200, 86400];

/** @param {Point} point */
const timeOf = (point) => Date.parse(point.at);

/** Round numbers from 0 to at least `most`. @param {number} most */
function unitTicks(most) {
  const power = 10 ** Math.max(0, Math.floor(Math.log10(most / 5)));
  const step = power * ([1, 2, 5].find((factor) => factor * power * 5 >= most) ?? 10);
  return Array.from({ length: Math.ceil(most / step) + 1 }, (_, index) => index * step);
}

/** Round times in the viewer's zone. @param {number} from @param {number} to @param {number} most */
function timeTicks(from, to, most) {
  const least = (to - from) / 1000 / most;
  const seconds = TICK_SECONDS.find((step) => step >= least) ?? Math.ceil(least / 86400) * 86400;
  const [step, shift] = [seconds * 1000, new Date(from).getTimezoneOffset() * 60_000];
  /** @type {Intl.DateTimeFormatOptions} */
  const style =
    seconds >= 86400 ? { month: "short", day: "numeric" } : { timeStyle: seconds < 60 ? "medium" : "short" };
  const ticks = [];
  for (let at = Math.ceil((from - shift) / step) * step + shift; at <= to; at += step) {
    ticks.push({ at, label: new Date(at).toLocaleString(undefined, style) });
  }
  return ticks;
}

/** @param {Point[]} points @param {number} width */
function scales(points, width) {
  const times = points.map(timeOf);
  const from = Math.min(...times);
  const to = Math.max(...times, from + 1000);
  const levels = unitTicks(Math.max(1, ...points.map((point) => point.sold + point.held + point.available)));
  const top = Math.max(...levels);
  const left = 14 + 7 * number(top).length;
  return {
    from,
    to,
    levels,
    left,
    /** @param {number} time */
    x: (time) => Math.round(10 * (left + ((time - from) / (to - from)) * (width - left - RIGHT))) / 10,
    /** @param {number} units */
    y: (units) => Math.round(10 * (HEIGHT - BOTTOM - (units / top) * (HEIGHT - BOTTOM - TOP))) / 10,
  };
}

/** @param {Point[]} points @param {number} width @param {Point} [chosen] */
function drawing(points, width, chosen) {
  const { from, to, levels, left, x, y } = scales(points, width);
  /** The upper edge of the lowest `depth` series. @param {number} depth */
  const edge = (depth) =>
    points.map(
      (point) => `${x(timeOf(point))},${y(SERIES.slice(0, depth).reduce((sum, name) => sum + point[name], 0))}`,
    );
  const areas = SERIES.map((name, index) =>
    svg("polygon", { class: name, points: [...edge(index + 1), ...edge(index).reverse()].join(" ") }),
  );
  const lines = SERIES.map((name, index) => svg("polyline", { class: name, points: edge(index + 1).join(" ") }));
  const grid = levels.map((units) => [
    svg("line", { class: "grid", x1: left, x2: width - RIGHT, y1: y(units), y2: y(units) }),
    svg("text", { x: left - 8, y: y(units) + 4, "text-anchor": "end" }, number(units)),
  ]);
  const times = timeTicks(from, to, Math.max(2, width / 110))
    .filter(({ at }) => x(at) > 36 && x(at) < width - 36)
    .map(({ at, label }) => svg("text", { x: x(at), y: HEIGHT - 6, "text-anchor": "middle" }, label));
  const at = chosen && x(timeOf(chosen));
  return svg(
    "svg",
    { width, height: HEIGHT, "aria-hidden": "true" },
    [grid, times, areas, lines.reverse()].map((layer) => svg("g", {}, layer)),
    chosen && svg("line", { class: "cursor", x1: at, x2: at, y1: TOP, y2: HEIGHT - BOTTOM }),
  );
}

/** The pointer and the arrow keys choose a moment, whose figures the legend then shows. @param {AbortSignal} signal */
export function chart(signal) {
  /** @type {Point[]} */
  let points = [];
  /** @type {Point | undefined} */
  let chosen;
  const legend = h("p", { class: "legend" });
  /** @type {HTMLElement} */
  const plot = h("div", {
    class: "plot",
    tabindex: 0,
    role: "slider",
    "aria-label": "Units over time",
    "aria-valuemin": 0,
    onpointermove: (event) => choose(nearest(event.clientX - plot.getBoundingClientRect().left)),
    onpointerleave: () => choose(undefined),
    onblur: () => choose(undefined),
    onkeydown,
  });

  const position = () => (chosen && points.includes(chosen) ? points.indexOf(chosen) : points.length - 1);

  function draw() {
    const point = points[position()];
    if (!point || !plot.clientWidth) return;
    patch(plot, drawing(points, plot.clientWidth, point === chosen ? point : undefined));
    const keys = [...SERIES].reverse().map((name) => ({ name, label: `${words(name)} `, value: number(point[name]) }));
    patch(
      legend,
      keys.map(({ name, label, value }) => h("span", { class: `key ${name}` }, label, h("b", {}, value))),
      h("span", { class: "when muted" }, moment(point.at)),
    );
    plot.ariaValueMax = String(points.length - 1);
    plot.ariaValueNow = String(position());
    plot.ariaValueText = [moment(point.at), ...keys.map(({ label, value }) => label + value)].join(", ");
  }

  /** @param {Point | undefined} point */
  function choose(point) {
    chosen = point;
    draw();
  }

  /** @param {number} offset */
  function nearest(offset) {
    const { x } = scales(points, plot.clientWidth);
    const distances = points.map((point) => Math.abs(x(timeOf(point)) - offset));
    return points[distances.indexOf(Math.min(...distances))];
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const last = points.length - 1;
    const index = { ArrowLeft: position() - 1, ArrowRight: position() + 1, Home: 0, End: last }[event.key];
    if (index === undefined) return;
    event.preventDefault();
    choose(points[Math.max(0, Math.min(index, last))]);
  }

  const resizes = new ResizeObserver(draw);
  resizes.observe(plot);
  signal.addEventListener("abort", () => resizes.disconnect());
  return {
    element: h("div", { class: "chart" }, legend, plot),
    /** @param {Point[]} fresh */
    show(fresh) {
      points = fresh;
      draw();
    },
  };
}
