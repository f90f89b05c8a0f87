// The small figures of one theme: its size, its sentiment and its trend.

import { count, NONE, percent, points } from "../../format.js";
import { html } from "../../preact.js";

/** @import { Size, Theme } from "../../types/themes.js" */

const SIDES = /** @type {const} */ (["negative", "neutral", "positive"]);
const TRENDS = { new: "New", rising: "↑ Rising", falling: "↓ Falling", steady: "Steady" };

/** @param {Theme} theme */
export const amountOf = (theme) =>
  `${theme.suggested && theme.estimated ? "≈ " : ""}${count(theme.posts)}`;

/** @param {{size: Size, largest: number}} props its length is its size, and its colours the labels */
export function SizeBar({ size, largest }) {
  const split = SIDES.map((side) => `${count(size[side])} ${side}`).join(", ");
  const width = percent(size.posts / (largest || 1), 1);
  return html`
    <span class="size-bar" role="img" aria-label=${split} title=${split}>
      <span style=${{ width }}>
        ${SIDES.map((side) => size[side] > 0 && html`<span class=${side} style=${{ flexGrow: size[side] }} />`)}
      </span>
    </span>
  `;
}

/** @param {{size: Size}} props */
export function Net({ size: { net_sentiment, net_interval } }) {
  if (net_sentiment === null) return NONE;
  const mark = net_interval
    ? html`<span class="net-range">${points(net_interval[0])} to ${points(net_interval[1])}</span>`
    : html`<span class="net-unchecked" title="The model’s own reading, which can be far out.">unchecked</span>`;
  return html`<span class="net"><span class="net-value">${points(net_sentiment)}</span>${" "}${mark}</span>`;
}

/** @param {{theme: Theme}} props nothing where the period before cannot be compared */
export function Trend({ theme: { trend, previous, net_sentiment } }) {
  if (!trend) return null;
  // More talk of a sore subject is bad news, and of a happy one good news.
  const isGood = (trend === "falling") === (net_sentiment ?? 0) < 0;
  const tone = trend === "steady" ? "neutral by-chance" : isGood ? "positive" : "negative";
  const was = ["rising", "falling"].includes(trend) && `from ${percent(previous.share)}`;
  return html`
    <span class="trend" title="${percent(previous.share)} of posts in the period before">
      <span class="change ${tone}">${TRENDS[trend]}</span> ${was}
    </span>
  `;
}

/** @param {{volumes: number[]}} props */
export function Sparkline({ volumes }) {
  const [most, last] = [Math.max(1, ...volumes), Math.max(1, volumes.length - 1)];
  const line = volumes.map((posts, step) => `${(100 * step) / last} ${23 - (21 * posts) / most}`);
  return html`
    <svg class="sparkline" viewBox="0 0 100 24" preserveAspectRatio="none" aria-hidden="true">
      <polygon points="0 24 ${line.join(" ")} 100 24" />
      <polyline points=${line.join(" ")} />
    </svg>
  `;
}
