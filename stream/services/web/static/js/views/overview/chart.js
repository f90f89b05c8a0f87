// The chart: a line for each brand, or volume by sentiment.

import { Segments } from "../../components/controls.js";
import { duration, range, seconds } from "../../format.js";
import { useAddress } from "../../hooks/address.js";
import { html } from "../../preact.js";
import { IncidentMarks } from "../alerts/elsewhere.js";
import { Stretch } from "./marks.js";
import { MODES, sceneOf, spanOf } from "./scene.js";
import { TimeChart } from "./time-chart.js";

/** @import { Overview } from "../../types/figures.js" */
/** @import { Scene, Styles } from "./scene.js" */
/** @import { Story } from "./story.js" */

const NAMES_WIDTH_PX = 124;
const BREAKS = {
  model: "Judged by an earlier model",
  rule: "Matched by an earlier rule",
  theme: "Theme still being applied",
};

/**
 * @param {object} props
 * @param {Overview} props.overview of the whole period
 * @param {Story} props.story
 * @param {Styles} props.styles
 * @param {string} props.hovered the brand that is pointed at in the table
 */
export function ChartCard({ overview, story, styles, hovered }) {
  const { address, go } = useAddress();
  const stressed = styles.has(hovered) ? hovered : story.subject?.name;
  const { trouble } = story;
  const name = story.subject?.name ?? "All posts";
  const earlier = story.subject?.comparable_since ?? overview.comparable_since;
  const marks = (/** @type {Scene} */ scene) => html`
    ${overview.totals_before && html`<${Stretch} scene=${scene} kind="totals" to=${overview.totals_before}>Daily totals only<//>`}
    ${earlier && html`<${Stretch} scene=${scene} kind="earlier" to=${earlier.time}>${BREAKS[earlier.reason]}<//>`}
    ${trouble && !address.from && html`<${Stretch} scene=${scene} kind="trouble" from=${trouble.from} to=${trouble.to}>${trouble.fall ? `${name} fell` : `Surge of posts: ${name}`}<//>`}
    <${IncidentMarks} scene=${scene} period=${overview.period} brand=${address.brand} />
  `;
  const title = ["posts", "split"].includes(address.chart) ? "Posts" : "Net sentiment";
  return html`
    <section class="card chart-card">
      <div class="card-head">
        <h2>${title}<span class="note">${range(overview.period.from, overview.period.to)}</span></h2>
        <${Segments} label="Chart" choices=${MODES} chosen=${address.chart} onChoose=${(/** @type {string} */ mode) => go({ chart: mode })} />
      </div>
      <${TimeChart}
        title=${title}
        sceneAt=${(/** @type {number} */ width) => sceneOf(overview, address.chart, styles, width)}
        namesWidth=${NAMES_WIDTH_PX}
        stressed=${stressed}
        dimmed=${styles.has(hovered) || Boolean(address.brand)}
        marks=${marks}
        hint=${(/** @type {Scene} */ scene) => hint(scene, overview, styles)}
      />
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
