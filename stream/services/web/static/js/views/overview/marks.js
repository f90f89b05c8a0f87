// What lies over the plot: stretches of time, the names of the lines, and the tip.

import { range, seconds } from "../../format.js";
import { html } from "../../preact.js";
import { spanOf, spell } from "./scene.js";

/** @import { Children } from "../../preact.js" */
/** @import { Line, Scene } from "./scene.js" */

const NAME_HEIGHT_PX = 16;

/** @type {(scene: Scene, time: string) => number} From 0 at the left to 100 at the right. */
export function across({ edges }, time) {
  const [start = 0, end = 0] = [edges[0], edges.at(-1)];
  return Math.min(100, Math.max(0, (100 * (seconds(time) - start)) / (end - start)));
}

/**
 * Without `from` or `to`, it runs to that edge of the chart.
 * @param {{scene: Scene, kind: string, from?: string, to?: string | null, children?: Children}} props
 */
export function Stretch({ scene, kind, from, to, children }) {
  const [left, right] = [from ? across(scene, from) : 0, to ? across(scene, to) : 100];
  if (!(left < right)) return null;
  const style = { left: `${left}%`, width: `${right - left}%` };
  return html`<div class="stretch ${kind}" style=${style}>${children && html`<span>${children}</span>`}</div>`;
}

/** @param {{line?: Pick<Line, "colour" | "shape">}} props without a line, it only takes up room */
export const Swatch = ({ line }) => html`
  <svg class="swatch" viewBox="-6 -6 12 12" aria-hidden="true">
    ${line && html`<path d=${line.shape ?? "M-4-4h8v8h-8z"} style=${{ fill: `var(--${line.colour})` }} />`}
  </svg>
`;

/**
 * Each line's name beside its end, moved apart where they would collide.
 * @param {{scene: Scene, height: number, stressed?: string}} props
 */
export function LineNames({ scene: { lines, range }, height, stressed }) {
  const [low, high] = range;
  const names = lines
    .map((line) => ({ line, value: line.values.findLast((value) => value !== null) ?? 0 }))
    .map(({ line, value }) => ({ line, top: (height * (high - value)) / (high - low) }))
    .toSorted((one, other) => one.top - other.top);
  let above = -NAME_HEIGHT_PX;
  return names.map(({ line, top }, n) => {
    const lowest = height - (names.length - 1 - n) * NAME_HEIGHT_PX;
    above = Math.min(lowest, Math.max(top, above + NAME_HEIGHT_PX));
    return html`
      <div key=${line.name} class="line-name ${line.name === stressed ? "stressed" : ""}" style=${{ top: `${above}px` }}>
        <${Swatch} line=${line} /><bdi>${line.name}</bdi>
      </div>
    `;
  });
}

/** @param {{scene: Scene, step: number}} props */
export function Tip({ scene, step }) {
  const { from, to } = spanOf(scene, step);
  const value = (/** @type {Line} */ line) => line.values[step] ?? -Infinity;
  const lines = scene.stacked ? scene.lines : scene.lines.toSorted((a, b) => value(b) - value(a));
  const style =
    across(scene, from) > 45
      ? { right: `calc(${100 - across(scene, from)}% + 8px)` }
      : { left: `calc(${across(scene, to)}% + 8px)` };
  const rows = lines.map(
    (line) => html`
      <div><${Swatch} line=${line} /><bdi>${line.name}</bdi> <b>${spell(scene, line.values[step])}</b></div>
    `,
  );
  return html`<div class="tip" style=${style}><strong>${range(from, to)}</strong>${rows}</div>`;
}
