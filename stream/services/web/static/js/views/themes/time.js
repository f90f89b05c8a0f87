// Themes over time: a line for each of the largest.

import { Segments } from "../../components/controls.js";
import { duration, range, seconds } from "../../format.js";
import { useAddress } from "../../hooks/address.js";
import { html } from "../../preact.js";
import { Stretch } from "../overview/marks.js";
import { lineStyle, rangeOf } from "../overview/scene.js";
import { TimeChart } from "../overview/time-chart.js";

/** @import { Theme, ThemeTable } from "../../types/themes.js" */
/** @import { Scene } from "../overview/scene.js" */

const MOST_LINES = 6;
const POSTS_IN_A_SHARE = 100;
const LEAST_PEAK = 5; // In standard deviations.
const MODES = [
  ["", "Posts"],
  ["share", "Share"],
  ["net", "Sentiment"],
];

/**
 * The largest themes, and the one that rose furthest above its usual share, however small it is.
 * @type {(largestFirst: Theme[], table: ThemeTable) => {themes: Theme[], stressed?: string}}
 */
export function worthDrawing(largestFirst, { series }) {
  const peakOf = (/** @type {Theme} */ { volumes, share }) =>
    Math.max(
      ...volumes.map((posts, step) => {
        const expected = (share ?? 0) * (series.posts[step] ?? 0);
        return (posts - expected) / Math.sqrt(expected + 1);
      }),
    );
  const [sharpest] = largestFirst
    .filter((theme) => peakOf(theme) >= LEAST_PEAK)
    .toSorted((one, other) => peakOf(other) - peakOf(one));
  const wanted = new Set([...(sharpest ? [sharpest] : []), ...largestFirst]);
  return { themes: [...wanted].slice(0, MOST_LINES), stressed: sharpest?.name };
}

/**
 * In percent. Each step is pooled with as many neighbours as it takes to steady it.
 * @type {(volumes: number[], all: number[]) => (number | null)[]}
 */
function sharesOf(volumes, all) {
  const usual = all.reduce((sum, posts) => sum + posts, 0) / all.filter(Boolean).length;
  const width = Math.min(Math.ceil(POSTS_IN_A_SHARE / usual), Math.ceil(all.length / 6));
  /** @type {(values: number[], step: number) => number} */
  const around = (values, step) =>
    values.reduce((sum, value, at) => sum + value * Math.max(0, width - Math.abs(at - step)), 0);
  return all.map((posts, step) =>
    posts ? (100 * around(volumes, step)) / around(all, step) : null,
  );
}

/** @param {{table: ThemeTable, themes: Theme[], title: string, stressed?: string}} props */
export function ThemesChart({ table: { period, series, applying }, themes, title, stressed }) {
  const { address, go } = useAddress();
  const signed = address.measure === "net";
  const isShare = address.measure === "share";
  /** @param {Theme} theme */
  function valuesOf({ series: nets, volumes }) {
    if (signed) return nets.map((net) => (net === null ? null : 100 * net));
    return isShare ? sharesOf(volumes, series.posts) : volumes;
  }
  const lines = themes.map((theme, place) => ({
    name: theme.name,
    ...lineStyle(place),
    values: valuesOf(theme),
  }));
  const values = lines.flatMap((line) => line.values).map((value) => value ?? 0);
  const edges = [...series.from, period.to].map(seconds);
  /** @type {Scene} */
  const scene = {
    edges,
    lines,
    stacked: false,
    signed,
    unit: isShare ? "%" : "",
    range: rangeOf(values, signed),
  };
  const smoothed = signed || isShare ? ", smoothed where posts are few" : "";
  const stress = themes.length > 1 && stressed ? ` “${stressed}” had the sharpest peak.` : "";
  const waiting =
    applying &&
    html`<${Stretch} scene=${scene} kind="earlier" to=${applying.up_to_date_since}>Themes still being applied<//>`;
  return html`
    <section class="card chart-card themes-chart">
      <div class="card-head">
        <h2>${title}<span class="note">${range(period.from, period.to)}</span></h2>
        <${Segments} label="Chart" choices=${MODES} chosen=${address.measure} onChoose=${(/** @type {string} */ measure) => go({ measure })} />
      </div>
      <${TimeChart}
        title=${signed ? "Net sentiment" : isShare ? "Share of posts" : "Posts"}
        sceneAt=${() => scene}
        namesWidth=${themes.length > 1 ? 190 : 0}
        stressed=${stressed}
        dimmed
        marks=${() => waiting}
        hint=${() => `Each point is ${duration(series.step)}${smoothed}. Pick or drag to look at a time.${stress}`}
      />
    </section>
  `;
}
