// The two uPlot canvases of the chart: volume by class, over net sentiment and negative share.

import { seconds, signed } from "../../format.js";
import { colour } from "../../hooks/theme.js";

/** @import { Axis, Range, Series } from "uplot" */
/** @import { Bar, Overview } from "../../types/figures.js" */
/** @typedef {InstanceType<typeof uPlot>} Plot */
/**
 * @typedef {object} Scene What the plots show, and whom they tell. Bars go by their index.
 * @property {Overview} overview
 * @property {{from: string, to: string}} chosen
 * @property {(bar: number | null) => void} onPoint
 * @property {(first: number, last: number) => void} onPick
 */

export const FONT = "11px Inter, system-ui, sans-serif";
const COUNT_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap((n) => [n, 2 * n, 5 * n]);
const compact = new Intl.NumberFormat("en", { notation: "compact" });

/** @type {(overview: Overview, bar: number) => number} The second at which a bar starts. */
export const edge = ({ period }, bar) => seconds(period.from) + bar * period.step;

/** Colours, width and font are fixed when it is made, so a change to those needs a new one. */
export class Plots {
  #scene;
  #volume;
  #sentiment;

  /**
   * @param {HTMLElement} parent
   * @param {{current: Scene}} scene read afresh at each drawing and event
   */
  constructor(parent, scene) {
    this.#scene = scene;
    this.#volume = this.#plot(parent, volumeDesign());
    this.#sentiment = this.#plot(parent, sentimentDesign());
    this.draw();
  }

  draw() {
    const { overview } = this.#scene.current;
    const times = overview.bars.map((_, index) => edge(overview, index + 0.5));
    // Null leaves a gap: no traffic must not look like neutral traffic.
    const column = (/** @type {(bar: Bar) => number} */ value) =>
      overview.bars.map((bar) => (bar.posts ? value(bar) : null));
    this.#volume.setData([
      times,
      column((bar) => bar.posts),
      column((bar) => bar.negative + bar.neutral),
      column((bar) => bar.negative),
    ]);
    this.#sentiment.setData([
      times,
      column((bar) => 100 * (bar.net_sentiment ?? 0)),
      column((bar) => 100 * (bar.negative_share ?? 0)),
    ]);
  }

  /**
   * Pixels from the left of the chart to the middle of a bar.
   * @param {number} bar
   */
  offsetOf(bar) {
    return this.#volume.over.offsetLeft + this.#middleOf(bar);
  }

  /** @param {number | null} bar */
  moveCursor(bar) {
    const place = bar === null ? { left: -10, top: -10 } : { left: this.#middleOf(bar), top: 1 };
    this.#volume.setCursor(place);
    this.#sentiment.setCursor(place);
  }

  destroy() {
    this.#volume.destroy();
    this.#sentiment.destroy();
  }

  /** @param {number} bar */
  #middleOf(bar) {
    return this.#volume.valToPos(edge(this.#scene.current.overview, bar + 0.5), "x");
  }

  /** @param {HTMLElement} parent @param {Design} design */
  #plot(parent, { height, series, range, x, y }) {
    const scene = this.#scene;
    const grid = { stroke: colour("line"), width: 1 };
    const axis = { stroke: colour("muted"), font: FONT, ticks: { show: false }, grid };
    const shade = colour("accent-wash");
    /** @type {Range.Function} */
    function wholePeriod() {
      const { overview } = scene.current;
      return [edge(overview, 0), edge(overview, overview.bars.length)];
    }
    /** @param {number} left */
    function barAt(left) {
      const { overview } = scene.current;
      const bar = Math.floor((plot.posToVal(left, "x") - edge(overview, 0)) / overview.period.step);
      return Math.min(overview.bars.length - 1, Math.max(0, bar));
    }
    function onDrag() {
      const { left, width } = plot.select;
      if (width) scene.current.onPick(barAt(left), barAt(left + width));
      plot.setSelect({ left: 0, top: 0, width: 0, height: 0 }, false);
    }

    /** @type {import("uplot").Options} */
    const options = {
      width: parent.clientWidth,
      height,
      padding: [12, 14, x.show === false ? 10 : 0, 0],
      legend: { show: false },
      cursor: {
        y: false,
        points: { show: false },
        drag: { setScale: false, dist: 6 },
        sync: { key: "time", filters: { pub: (type) => type === "mousemove" } },
      },
      scales: { x: { range: wholePeriod }, y: { range } },
      axes: [
        { ...axis, ...x },
        { ...axis, size: 44, ...y },
      ],
      series: [{}, ...series],
      hooks: {
        drawClear: [(self) => shadeChosen(self, scene.current.chosen, shade)],
        setSelect: [onDrag],
      },
    };
    const plot = new uPlot(options, undefined, parent);
    const { over } = plot;
    const under = (/** @type {MouseEvent} */ event) =>
      barAt(event.clientX - over.getBoundingClientRect().left);
    over.addEventListener("pointermove", (event) => scene.current.onPoint(under(event)));
    over.addEventListener("pointerleave", () => scene.current.onPoint(null));
    over.addEventListener("click", (event) => scene.current.onPick(under(event), under(event)));
    return plot;
  }
}

/** @typedef {{height: number, series: Series[], range: Range.Function, x: Axis, y: Axis}} Design */

/** @returns {Design} */
function volumeDesign() {
  const paths = uPlot.paths.bars?.({ size: [0.78, 40] });
  return {
    height: 190,
    series: ["positive", "neutral", "negative"].map((name) => ({
      fill: colour(name),
      width: 0,
      paths,
      points: { show: false },
    })),
    range: (_plot, _least, most) => [0, Math.max(4, most * 1.08)],
    x: { show: false },
    y: { incrs: COUNT_STEPS, values: (_, ticks) => ticks.map((tick) => compact.format(tick)) },
  };
}

/** @returns {Design} */
function sentimentDesign() {
  /**
   * A value between two gaps has no line, so it needs a dot.
   * @param {Plot} plot
   * @param {number} series
   */
  function isolated(plot, series) {
    const values = Array.from(plot.data[series] ?? []);
    const present = (/** @type {number} */ index) => values[index] != null;
    return [...values.keys()].filter((i) => present(i) && !present(i - 1) && !present(i + 1));
  }
  return {
    height: 130,
    series: Object.entries({ accent: 2, negative: 1.25 }).map(([name, width]) => ({
      stroke: colour(name),
      width,
      points: { show: false, filter: isolated, size: 5, fill: colour(name) },
    })),
    range: (_, least, most) => [least < -50 ? -100 : -50, most > 50 ? 100 : 50],
    x: {
      size: 30,
      space: 70,
      values: (_plot, ticks, _axis, _space, step) => ticks.map((tick) => timeTick(tick, step)),
      grid: { show: false },
    },
    y: { incrs: [50, 100], space: 24, values: (_, ticks) => ticks.map((tick) => signed(tick)) },
  };
}

/** @type {(second: number, step: number) => string} */
function timeTick(second, step) {
  const date = new Date(second * 1000);
  if (step >= 28 * 86400) return date.toLocaleDateString([], { year: "numeric", month: "short" });
  const midnight = !date.getHours() && !date.getMinutes() && !date.getSeconds();
  if (midnight) return date.toLocaleDateString([], { month: "short", day: "numeric" });
  const timeStyle = step < 60 ? "medium" : "short";
  return date.toLocaleTimeString([], { timeStyle, hourCycle: "h23" });
}

/** @type {(plot: Plot, chosen: Scene["chosen"], shade: string) => void} */
function shadeChosen({ ctx, bbox, valToPos }, { from, to }, shade) {
  if (!from || !to) return;
  const place = (/** @type {string} */ time) =>
    Math.min(bbox.left + bbox.width, Math.max(bbox.left, valToPos(seconds(time), "x", true)));
  ctx.save();
  ctx.fillStyle = shade;
  ctx.fillRect(place(from), 0, place(to) - place(from), bbox.top + bbox.height);
  ctx.restore();
}
