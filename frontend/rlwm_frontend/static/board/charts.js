// The session view's two plots.

import { el } from "../task/dom.js";
import uPlot from "../vendor/uplot/uplot.js";
import { byId } from "./dom.js";
import { percent } from "./words.js";

/** @import { Row, Trial } from "./types.js" */
/** @typedef {{set_size: number, iteration: number, accuracy: number}} CurvePoint */

// Those of the report's figures.
const SET_SIZE_COLOURS = "#332288 #56b4e9 #0072b2 #009e73 #e69f00 #d55e00 #cc79a7 #882255".split(
  " ",
);
const [MUTED, GRID, POINTS, OUTLIERS] = ["#566173", "#ebedf2", "#5f6f8a", "#b3261e"];
const HEIGHT = 230;

/**
 * @param {string} label
 * @param {uPlot.Axis} more
 * @returns {uPlot.Axis}
 */
function axis(label, more) {
  const font = "12px system-ui, sans-serif";
  const lines = { grid: { stroke: GRID, width: 1 }, ticks: { show: false } };
  return { label, stroke: MUTED, font, labelFont: font, labelSize: 18, gap: 6, ...lines, ...more };
}

/** A plot that fills its element, and is rebuilt only when its series change. */
class Chart {
  /** @type {uPlot | undefined} */
  #plot;
  #series = "";
  #element;

  /** @param {string} id */
  constructor(id) {
    this.#element = byId(id);
    new ResizeObserver(() => this.#plot?.setSize(this.#size())).observe(this.#element);
  }

  #size() {
    return { width: this.#element.clientWidth, height: HEIGHT };
  }

  /**
   * @param {Omit<uPlot.Options, "width" | "height">} options
   * @param {(number | null)[][]} columns
   * @param {string} description for those who cannot see it
   */
  draw(options, columns, description) {
    const data = /** @type {uPlot.AlignedData} */ (columns);
    const series = options.series.map((line) => line.label).join();
    this.#element.role = "img";
    this.#element.ariaLabel = description;
    if (this.#plot && series === this.#series) return this.#plot.setData(data);
    this.#series = series;
    this.#plot?.destroy();
    const plain = { legend: { show: false }, cursor: { show: false }, ...this.#size() };
    this.#plot = new uPlot({ ...plain, ...options }, data, this.#element);
  }
}

const curvesChart = new Chart("curves");
const rtChart = new Chart("rts");

/**
 * Accuracy over answered trials, by set size and by how often the picture has been shown.
 * @param {Trial[]} trials
 */
function learningCurves(trials) {
  /** @type {Map<string, number>} */
  const showings = new Map();
  /** @type {Map<number, boolean[][]>} */
  const outcomes = new Map();
  for (const { block, stimulus, set_size, correct } of trials) {
    const before = showings.get(`${block} ${stimulus}`) ?? 0;
    showings.set(`${block} ${stimulus}`, before + 1);
    const cells = outcomes.get(set_size) ?? [];
    cells[before] ??= [];
    if (correct !== null) cells[before].push(correct);
    outcomes.set(set_size, cells);
  }
  return [...outcomes]
    .sort(([a], [b]) => a - b)
    .map(([setSize, cells]) => ({
      setSize,
      accuracy: cells.map((cell) =>
        cell.length ? cell.filter(Boolean).length / cell.length : null,
      ),
    }));
}

/**
 * @param {Trial[]} trials
 * @param {{name: string, points: CurvePoint[]} | null} model
 */
export function drawCurves(trials, model) {
  const curves = learningCurves(trials);
  const length = Math.max(5, ...curves.map((curve) => curve.accuracy.length));
  const showings = Array.from({ length }, (_, index) => index + 1);
  /** @type {(number | null)[][]} */
  const columns = [showings];
  /** @type {uPlot.Series[]} */
  const series = [{}];
  /** @type {HTMLElement[]} */
  const keys = [];
  for (const { setSize, accuracy } of curves) {
    const stroke = SET_SIZE_COLOURS[setSize - 1];
    // Every other curve has hollow points, so that the usual two differ by more than colour.
    const isHollow = keys.length % 2 === 1;
    const points = { show: true, size: 7, width: 1.5, fill: isHollow ? "#fff" : stroke };
    series.push({ label: `${setSize}`, stroke, width: 2, points });
    columns.push(showings.map((showing) => accuracy[showing - 1] ?? null));
    keys.push(key(isHollow ? "○" : "●", stroke, `Set size ${setSize}`));
    if (!model) continue;
    const fitted = model.points.filter((point) => point.set_size === setSize);
    series.push({ label: "model", stroke, width: 1.5, dash: [8, 6], points: { show: false } });
    columns.push(
      showings.map((at) => fitted.find((point) => point.iteration === at)?.accuracy ?? null),
    );
  }
  if (model) keys.push(key("- -", MUTED, `Model ${model.name}`));
  const axes = [
    axis("Presentation", { size: 26, space: 24, incrs: [1, 2, 5, 10] }),
    axis("Accuracy", {
      size: 42,
      splits: [0, 0.25, 0.5, 0.75, 1],
      values: (_, at) => at.map(percent),
    }),
  ];
  /** @type {uPlot.Scales} */
  const scales = { x: { time: false, range: (_, low, high) => [low - 0.3, high + 0.3] } };
  scales.y = { range: [-0.03, 1.03] };
  const said = curves.map(
    (curve) => `Set size ${curve.setSize}: ${curve.accuracy.map(percent).join(", ")}`,
  );
  curvesChart.draw(
    { series, axes, scales },
    columns,
    `Accuracy by presentation. ${said.join(". ")}`,
  );
  byId("curves-key").replaceChildren(...(keys.length ? keys : ["No learning trial yet"]));
}

/**
 * @param {Trial[]} trials
 * @param {Row} row
 */
export function drawRts(trials, { fastest_ms, slowest_ms, n_rt_outliers }) {
  const numbers = Array.from({ length: Math.max(20, trials.length) }, (_, index) => index + 1);
  const rts = numbers.map((number) => trials[number - 1]?.rt_ms ?? null);
  /** @param {number | null} rt */
  const isOutlier = (rt) => rt !== null && (rt < fastest_ms || rt > (slowest_ms ?? Infinity));
  const columns = [
    numbers,
    rts.map((rt) => (isOutlier(rt) ? null : rt)),
    rts.map((rt) => (isOutlier(rt) ? rt : null)),
    numbers.map(() => fastest_ms),
    numbers.map(() => slowest_ms),
  ];
  const bound = { stroke: OUTLIERS, width: 1, dash: [5, 5], points: { show: false } };
  const series = [
    {},
    { paths: () => null, points: { show: true, size: 3.5, width: 0, fill: POINTS } },
    {
      paths: () => null,
      stroke: OUTLIERS,
      points: { show: true, size: 8, width: 2, fill: "#fff" },
    },
    bound,
    bound,
  ];
  const axes = [axis("Learning trial", { size: 26 }), axis("RT (ms)", { size: 46 })];
  /** @type {uPlot.Scales} */
  const scales = {
    x: { time: false },
    y: { range: (_, __, high) => [0, Math.max(1000, high * 1.08)] },
  };
  const bounds = slowest_ms ? `Bounds: ${fastest_ms} and ${slowest_ms} ms` : "Bounds";
  rtChart.draw({ series, axes, scales }, columns, `RT by trial. ${n_rt_outliers} outliers.`);
  byId("rts-key").replaceChildren(key("○", OUTLIERS, "Outlier"), key("- -", OUTLIERS, bounds));
}

/**
 * @param {string} symbol
 * @param {string} colour
 * @param {string} label
 */
function key(symbol, colour, label) {
  const mark = el("b", {}, symbol);
  mark.style.color = colour;
  mark.ariaHidden = "true";
  return el("span", {}, mark, ` ${label}`);
}
