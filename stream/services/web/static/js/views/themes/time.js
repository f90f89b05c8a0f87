// Themes over time: a line for each of the largest.

import { Segments } from "../../components/controls.js";
import { duration, range, seconds } from "../../format.js";
import { useAddress } from "../../hooks/address.js";
import { html } from "../../preact.js";
import { Stretch } from "../overview/marks.js";
import { lineStyle, rangeOf } from "../overview/scene.js";
import { FEWEST_TO_RANK } from "../overview/story.js";
import { TimeChart } from "../overview/time-chart.js";

/** @import { Theme, ThemeTable } from "../../types/themes.js" */
/** @import { Scene } from "../overview/scene.js" */

export const MOST_LINES = 6;
const MODES = [
  ["", "Posts"],
  ["share", "Share"],
  ["net", "Sentiment"],
];

/** @param {{table: ThemeTable, themes: Theme[], title: string}} props */
export function ThemesChart({ table: { period, series, applying }, themes, title }) {
  const { address, go } = useAddress();
  const signed = address.measure === "net";
  const isShare = address.measure === "share";
  /** @param {Theme} theme */
  function valuesOf({ series: nets, volumes }) {
    if (signed) return nets.map((net) => (net === null ? null : 100 * net));
    if (!isShare) return volumes;
    return series.posts.map((all, step) =>
      all < FEWEST_TO_RANK ? null : (100 * (volumes[step] ?? 0)) / all,
    );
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
  const smoothed = signed
    ? ", smoothed where posts are few"
    : isShare
      ? ", left out where posts are few"
      : "";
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
        stressed=${themes.length > 1 ? undefined : themes[0]?.name}
        marks=${() => waiting}
        hint=${() => `Each point is ${duration(series.step)}${smoothed}. Pick or drag to look at a time.`}
      />
    </section>
  `;
}
