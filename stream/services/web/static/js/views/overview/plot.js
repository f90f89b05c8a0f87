// A scene's axes, lines and bars, drawn by uPlot. All that can be pointed at lies over it.

import { roughly, signed } from "../../format.js";
import { colour, useAppearance } from "../../hooks/appearance.js";
import { html, useLayoutEffect, useRef, useState } from "../../preact.js";

/** @import { Series } from "uplot" */
/** @import { Line, Scene } from "./scene.js" */
/** @typedef {InstanceType<typeof uPlot>} UPlot */
/**
 * @typedef {object} Frame The size of the chart, and the margins around its data, in pixels.
 * @property {number} width
 * @property {number} height
 * @property {{top: number, right: number, bottom: number, left: number}} margins
 */

const FONT = "11px Inter, system-ui, sans-serif";
const COUNT_STEPS = [1, 10, 100, 1e3, 1e4, 1e5, 1e6, 1e7].flatMap((n) => [n, 2 * n, 5 * n]);
const MARKERS_ON_A_LINE = 5;

/** @param {{scene: Scene, frame: Frame, stressed?: string, dimmed: boolean}} props */
export function Plot({ scene, frame, stressed, dimmed }) {
  const parent = useRef(/** @type {HTMLElement | null} */ (null));
  const { dark } = useAppearance();
  const [hasFont, setHasFont] = useState(() => document.fonts.check(FONT));
  useLayoutEffect(() => void document.fonts.load(FONT).then(() => setHasFont(true)), []);

  // biome-ignore lint/correctness/useExhaustiveDependencies: the text stands for all that is drawn
  useLayoutEffect(() => {
    if (!parent.current) return;
    const plot = draw(parent.current, scene, frame, stressed, dimmed);
    return () => plot.destroy();
  }, [JSON.stringify([scene, frame, stressed, dimmed, dark, hasFont])]);
  return html`<div class="canvas" ref=${parent} />`;
}

/**
 * @param {HTMLElement} parent
 * @param {Scene} scene
 * @param {Frame} frame
 * @param {string | undefined} stressed the line that is drawn thicker, and over the others
 * @param {boolean} dimmed whether the others fade
 */
function draw(parent, scene, { width, height, margins }, stressed, dimmed) {
  const { edges, stacked } = scene;
  const middles = edges.slice(1).map((end, step) => (end + (edges[step] ?? end)) / 2);
  const lines = scene.lines.toSorted((a, b) => +(a.name === stressed) - +(b.name === stressed));
  const alpha = (/** @type {Line} */ line) => (line.name === stressed ? 1 : dimmed ? 0.45 : 0.85);
  /** @type {(line: Line) => Series} */
  const series = (line) => ({
    points: { show: false },
    ...(stacked
      ? { fill: colour(line.colour), width: 0, paths: uPlot.paths.bars?.({ size: [0.8, 40] }) }
      : {
          stroke: colour(line.colour),
          width: line.name === stressed ? 3 : 1.5,
          alpha: alpha(line),
          paths: uPlot.paths.spline?.(),
        }),
  });
  // Each bar is drawn from the floor, over the taller one that came before it.
  const columns = lines.map(({ values }, n) =>
    stacked
      ? values.map((_, step) => lines.slice(n).reduce((sum, l) => sum + (l.values[step] ?? 0), 0))
      : values,
  );

  /** @param {UPlot} plot */
  function drawMarkers(plot) {
    for (const [n, line] of lines.entries()) mark(plot, middles, line, n, alpha(line));
  }
  const grid = { stroke: colour("line"), width: 1 };
  const axis = { stroke: colour("muted"), font: FONT, ticks: { show: false }, grid };
  /** @type {import("uplot").Options} */
  const options = {
    width,
    height,
    padding: [margins.top, margins.right, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { range: [edges[0] ?? 0, edges.at(-1) ?? 0] }, y: { range: scene.range } },
    axes: [
      {
        ...axis,
        size: margins.bottom,
        space: 64,
        grid: { show: false },
        values: (_plot, ticks, _axis, _space, step) => ticks.map((tick) => timeTick(tick, step)),
      },
      {
        ...axis,
        size: margins.left,
        incrs: scene.signed ? [10, 20, 25, 50, 100] : COUNT_STEPS,
        values: (_, ticks) =>
          ticks.map((n) => (scene.signed ? signed(n) : roughly(n) + (scene.unit ?? ""))),
      },
    ],
    series: [{}, ...lines.map(series)],
    hooks: { draw: stacked ? [] : [drawMarkers] },
  };
  return new uPlot(options, [middles, ...columns], parent);
}

/**
 * A few of a line's markers, and one on each value between two gaps, which has no line.
 * @type {(plot: UPlot, times: number[], line: Line, offset: number, alpha: number) => void}
 */
function mark({ ctx, valToPos }, times, { values, shape, colour: name }, offset, alpha) {
  const every = Math.ceil(values.length / MARKERS_ON_A_LINE);
  const marker = new Path2D(shape ?? "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0");
  const [fillStyle, strokeStyle] = [colour(name), colour("surface")];
  for (const [step, value] of values.entries()) {
    const isAlone = values[step - 1] == null && values[step + 1] == null;
    if (value === null || !(isAlone || (shape && (step + offset) % every === 0))) continue;
    ctx.save();
    Object.assign(ctx, { fillStyle, strokeStyle, lineWidth: 2, globalAlpha: alpha });
    ctx.translate(valToPos(times[step] ?? 0, "x", true), valToPos(value, "y", true));
    ctx.scale(devicePixelRatio, devicePixelRatio);
    ctx.stroke(marker);
    ctx.fill(marker);
    ctx.restore();
  }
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
