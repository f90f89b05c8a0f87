// A scene over time that can be pointed at. Picking on it chooses a time.

import { useAddress } from "../../hooks/address.js";
import { useKeys } from "../../hooks/keys.js";
import { useSize } from "../../hooks/lifecycle.js";
import { html, useRef } from "../../preact.js";
import { LineNames, Stretch, Swatch, Tip } from "./marks.js";
import { usePicking } from "./picking.js";
import { Plot } from "./plot.js";
import { spanOf } from "./scene.js";

/** @import { Children } from "../../preact.js" */
/** @import { Scene } from "./scene.js" */

const ROOM_FOR_NAMES_PX = 560;

/**
 * @param {object} props
 * @param {string} props.title
 * @param {(width: number) => Scene} props.sceneAt
 * @param {number} props.namesWidth the room beside the lines for their names, or 0 to name none
 * @param {string} [props.stressed] the line that is drawn thicker
 * @param {boolean} [props.dimmed] whether the others fade
 * @param {(scene: Scene) => Children} props.marks what else lies over the plot
 * @param {(scene: Scene) => string} props.hint
 */
export function TimeChart({ title, sceneAt, namesWidth, stressed, dimmed, marks, hint }) {
  const { address } = useAddress();
  const chart = useRef(/** @type {HTMLElement | null} */ (null));
  const { width, height } = useSize(chart);
  const scene = sceneAt(Math.max(width - 60, 100));
  const { pointed, pointer, keyboard } = usePicking(scene, openingStep(scene, stressed));
  useKeys({ c: () => chart.current?.focus() });

  const isNamed = namesWidth > 0 && !scene.stacked && width >= ROOM_FOR_NAMES_PX;
  const margins = { top: 18, right: isNamed ? namesWidth : 14, bottom: 26, left: 44 };
  const inset = Object.values(margins).join("px ").concat("px");
  const isDrawn = scene.lines.some(({ name }) => name === stressed);
  const [first = 0, last] = [pointed?.anchor ?? 0, pointed?.step ?? 0].toSorted((a, b) => a - b);

  const over = html`
    <div class="over" style=${{ inset, "--names": `${namesWidth}px` }} ...${pointer}>
      ${marks(scene)}
      ${address.from && html`<${Stretch} scene=${scene} kind="chosen" from=${address.from} to=${address.to} />`}
      ${pointed && html`<${Stretch} scene=${scene} kind="pointed" ...${spanOf(scene, first, last)} />`}
      ${isNamed && html`<${LineNames} scene=${scene} height=${height - margins.top - margins.bottom} stressed=${stressed} />`}
      <div aria-live="polite">${pointed && html`<${Tip} scene=${scene} step=${pointed.step} />`}</div>
    </div>
  `;
  const legend = scene.lines.map(
    (line) => html`<span key=${line.name}><${Swatch} line=${line} /><bdi>${line.name}</bdi></span>`,
  );
  return html`
    <div
      class="chart"
      ref=${chart}
      tabindex="0"
      role="application"
      aria-label="${title} over time. Arrow keys move, Shift extends, and Enter picks the time."
      ...${keyboard}
    >
      ${width > 0 && html`<${Plot} scene=${scene} frame=${{ width, height, margins }} stressed=${stressed} dimmed=${isDrawn && Boolean(dimmed)} />`}
      ${over}
    </div>
    <div class="chart-foot">
      ${namesWidth > 0 && !isNamed && html`<div class="legend">${legend}</div>`}
      <p class="note chart-hint">${hint(scene)}</p>
    </div>
  `;
}

/**
 * The low point of net sentiment, or the peak of posts: for bars, of the negative ones.
 * @type {(scene: Scene, stressed: string | undefined) => number}
 */
function openingStep({ lines, signed }, stressed) {
  const { values = [] } = lines.find(({ name }) => name === stressed) ?? lines.at(-1) ?? {};
  const badness = values.map((value) => (value === null ? -Infinity : signed ? -value : value));
  return Math.max(0, badness.lastIndexOf(Math.max(...badness)));
}
