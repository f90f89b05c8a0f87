// What the chart draws in each of its modes, as plain data.

import { count, iso, NONE, points, seconds, words } from "../../format.js";

/** @import { Bar, BrandFigures, Overview } from "../../types/figures.js" */
/**
 * @typedef {object} Line
 * @property {string} name
 * @property {(number | null)[]} values One for each step. Null leaves a gap.
 * @property {string} colour The name of a colour in the style sheet.
 * @property {string} [shape] Its marker, which tells it apart without colour.
 *
 * @typedef {object} Scene
 * @property {number[]} edges The second at which each step starts, and at which the last ends.
 * @property {Line[]} lines For bars, from the top of the stack down.
 * @property {boolean} stacked
 * @property {boolean} signed Whether the values are net sentiment, and not counts.
 * @property {string} [unit] Follows each count.
 * @property {[number, number]} range
 *
 * @typedef {Map<string, {colour: string, shape: string}>} Styles Of the brands that are drawn.
 */

export const MODES = [
  ["", "Sentiment"],
  ["posts", "Volume"],
  ["split", "Volume by sentiment"],
];

// Paths about the origin: circle, square, triangle, diamond, cross, wedge, saltire and bar.
const SHAPES = [
  "M-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
  "M-3.5-3.5h7v7h-7z",
  "M0-4.8L4.8 3.6h-9.6z",
  "M0-5L5 0 0 5-5 0z",
  "M-1.5-4.5h3v3h3v3h-3v3h-3v-3h-3v-3h3z",
  "M0 4.8L4.8-3.6h-9.6z",
  "M-2.3-4.3L0-2l2.3-2.3 2 2L2 0l2.3 2.3-2 2L0 2l-2.3 2.3-2-2L-2 0l-2.3-2.3z",
  "M-2-5h4v10h-4z",
];
const MOST_OF_MANY = 6;
const NARROWEST_BAR_PX = 9;

/** @param {number} place */
export const lineStyle = (place) => ({ colour: `line-${place + 1}`, shape: SHAPES[place] ?? "" });

/**
 * All the brands where they are few, in colours that stay as the filters change. Of many, those
 * that are `wanted` and then the most mentioned.
 * @type {(brands: BrandFigures[], wanted: (string | undefined)[]) => Styles}
 */
export function stylesOf(brands, wanted) {
  const names = brands.map(({ name }) => name);
  const drawn =
    names.length <= SHAPES.length
      ? names
      : [...new Set([...wanted, ...names])]
          .flatMap((name) => (name && names.includes(name) ? name : []))
          .slice(0, MOST_OF_MANY);
  return new Map(drawn.toSorted().map((name, n) => [name, lineStyle(n)]));
}

/** @type {(overview: Overview, mode: string, styles: Styles, width: number) => Scene} */
export function sceneOf(overview, mode, styles, width) {
  if (mode === "split") return splitScene(overview, width);
  const signed = mode !== "posts";
  const edges = [...overview.series.from, overview.period.to].map(seconds);
  const lines = overview.brands
    .filter(({ name, current }) => styles.has(name) && current.posts)
    .map(({ name, series, volumes }) => ({
      name,
      colour: "accent",
      ...styles.get(name),
      values: signed ? series.map((net) => (net === null ? null : 100 * net)) : volumes,
    }));
  if (!lines.length) {
    const values = grouped(overview.bars, edges).map((bars) => {
      const posts = sum(bars, () => 1);
      if (!signed) return posts;
      return posts ? (100 * sum(bars, (bar) => bar.net_sentiment ?? 0)) / posts : null;
    });
    lines.push({ name: "All posts", colour: "accent", values });
  }
  const values = lines.flatMap((line) => line.values).map((value) => value ?? 0);
  return { edges, lines, stacked: false, signed, range: rangeOf(values, signed) };
}

/** @type {(overview: Overview, width: number) => Scene} */
function splitScene({ bars, period }, width) {
  const merged = Math.ceil((bars.length * NARROWEST_BAR_PX) / width);
  const starts = bars.filter((_, index) => index % merged === 0).map((bar) => bar.from);
  const edges = [...starts, period.to].map(seconds);
  const groups = grouped(bars, edges);
  const lines = ["negative", "neutral", "positive"].map((side, index) => ({
    name: words(side),
    colour: side,
    values: groups.map((group) => sum(group, (bar) => bar.split?.[index] ?? 0)),
  }));
  const range = rangeOf(
    groups.map((group) => sum(group, () => 1)),
    false,
  );
  return { edges, lines: lines.toReversed(), stacked: true, signed: false, range };
}

/** @type {(bars: Bar[], edges: number[]) => Bar[][]} */
const grouped = (bars, edges) =>
  edges
    .slice(1)
    .map((end, step) =>
      bars.filter(({ from }) => seconds(from) >= (edges[step] ?? 0) && seconds(from) < end),
    );

/** @type {(bars: Bar[], perPost: (bar: Bar) => number) => number} */
const sum = (bars, perPost) => bars.reduce((total, bar) => total + bar.posts * perPost(bar), 0);

/**
 * It always holds zero, so that a small wobble does not fill the chart.
 * @type {(values: number[], signed: boolean) => [number, number]}
 */
export function rangeOf(values, signed) {
  if (!signed) return [0, Math.max(4, 1.08 * Math.max(...values))];
  const outward = (/** @type {number} */ size) => Math.min(100, 10 * Math.ceil((size + 4) / 10));
  return [-outward(-Math.min(-10, ...values)), outward(Math.max(10, ...values))];
}

/** @type {(scene: Scene, first: number, last?: number) => {from: string, to: string}} */
export const spanOf = ({ edges }, first, last = first) => ({
  from: iso(edges[first] ?? 0),
  to: iso(edges[last + 1] ?? 0),
});

/** @type {(scene: Scene, value: number | null | undefined) => string} */
export function spell({ signed, unit = "" }, value) {
  if (signed) return points(value == null ? null : value / 100);
  return value == null ? NONE : count(Math.round(value)) + unit;
}
