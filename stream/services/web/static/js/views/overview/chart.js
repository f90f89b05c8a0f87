// The chart: a line for each brand, or volume by sentiment. Picking on it chooses a time.

import { Segments } from "../../components/controls.js";
import { duration, range, seconds } from "../../format.js";
import { useAddress } from "../../hooks/address.js";
import { useKeys } from "../../hooks/keys.js";
import { useSize } from "../../hooks/lifecycle.js";
import { html, useRef } from "../../preact.js";
import { LineNames, Stretch, Swatch, Tip } from "./marks.js";
import { usePicking } from "./picking.js";
import { Plot } from "./plot.js";
import { MODES, sceneOf, spanOf } from "./scene.js";

/** @import { Overview } from "../../types/figures.js" */
/** @import { Scene, Styles } from "./scene.js" */
/** @import { Story } from "./story.js" */

const ROOM_FOR_NAMES_PX = 560;
const BREAKS = { model: "Judged by an earlier model", rule: "Matched by an earlier rule" };

/**
 * @param {object} props
 * @param {Overview} props.overview of the whole period
 * @param {Story} props.story
 * @param {Styles} props.styles
 * @param {string} props.hovered the brand that is pointed at in the table
 */
export function ChartCard({ overview, story, styles, hovered }) {
  const { address, go } = useAddress();
  const chart = useRef(/** @type {HTMLElement | null} */ (null));
  const { width, height } = useSize(chart);
  const scene = sceneOf(overview, address.chart, styles, Math.max(width - 60, 100));
  const stressed = styles.has(hovered) ? hovered : story.subject?.name;
  const { pointed, pointer, keyboard } = usePicking(scene, openingStep(scene, stressed));
  useKeys({ c: () => chart.current?.focus() });

  const isNamed = !scene.stacked && width >= ROOM_FOR_NAMES_PX;
  const margins = { top: 18, right: isNamed ? 124 : 14, bottom: 26, left: 44 };
  const inset = Object.values(margins).join("px ").concat("px");
  const isDrawn = scene.lines.some(({ name }) => name === stressed);
  const dimmed = isDrawn && Boolean(styles.has(hovered) || address.brand);
  const [first = 0, last] = [pointed?.anchor ?? 0, pointed?.step ?? 0].toSorted((a, b) => a - b);
  const { trouble } = story;
  const earlier = story.subject?.comparable_since ?? overview.comparable_since;

  const over = html`
    <div class="over" style=${{ inset }} ...${pointer}>
      ${overview.totals_before && html`<${Stretch} scene=${scene} kind="totals" to=${overview.totals_before}>Daily totals only<//>`}
      ${earlier && html`<${Stretch} scene=${scene} kind="earlier" to=${earlier.time}>${BREAKS[earlier.reason]}<//>`}
      ${trouble && !address.from && html`<${Stretch} scene=${scene} kind="trouble" from=${trouble.from} to=${trouble.to}>${story.subject?.name} ${trouble.fall ? "fell" : "surged"}<//>`}
      ${address.from && html`<${Stretch} scene=${scene} kind="chosen" from=${address.from} to=${address.to} />`}
      ${pointed && html`<${Stretch} scene=${scene} kind="pointed" ...${spanOf(scene, first, last)} />`}
      ${isNamed && html`<${LineNames} scene=${scene} height=${height - margins.top - margins.bottom} stressed=${stressed} />`}
      <div aria-live="polite">${pointed && html`<${Tip} scene=${scene} step=${pointed.step} />`}</div>
    </div>
  `;
  const title = scene.signed ? "Net sentiment" : "Posts";
  const legend = scene.lines.map(
    (line) => html`<span key=${line.name}><${Swatch} line=${line} /><bdi>${line.name}</bdi></span>`,
  );
  return html`
    <section class="card chart-card">
      <div class="card-head">
        <h2>${title}<span class="note">${range(overview.period.from, overview.period.to)}</span></h2>
        <${Segments} label="Chart" choices=${MODES} chosen=${address.chart} onChoose=${(/** @type {string} */ mode) => go({ chart: mode })} />
      </div>
      <div
        class="chart"
        ref=${chart}
        tabindex="0"
        role="application"
        aria-label="${title} over time. Arrow keys move, Shift extends, and Enter picks the time."
        ...${keyboard}
      >
        ${width > 0 && html`<${Plot} scene=${scene} frame=${{ width, height, margins }} stressed=${stressed} dimmed=${dimmed} />`}
        ${over}
      </div>
      <div class="chart-foot">
        ${!isNamed && html`<div class="legend">${legend}</div>`}
        <p class="note chart-hint">${hint(scene, overview, styles)}</p>
      </div>
    </section>
  `;
}

/** @type {(scene: Scene, overview: Overview, styles: Styles) => string} */
function hint(scene, { brands }, styles) {
  const { from, to } = spanOf(scene, Math.min(1, scene.edges.length - 2));
  const step = `Each ${scene.stacked ? "bar" : "point"} is ${duration(seconds(to) - seconds(from))}`;
  const some =
    !scene.stacked && brands.length > styles.size
      ? ` ${styles.size} of ${brands.length} brands are drawn.`
      : "";
  const smoothed = scene.signed ? ", smoothed where posts are few" : "";
  return `${step}${smoothed}. Pick or drag to look at a time.${some}`;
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
