// Themes compared between brands: who is worst on each.

import { Link, Segments } from "../../components/controls.js";
import { Card, Table } from "../../components/display.js";
import { Empty, Loading } from "../../components/placeholders.js";
import { count, listed, NONE, percent, plural, points } from "../../format.js";
import { useAddress } from "../../hooks/address.js";
import { useHeartbeat } from "../../hooks/heartbeat.js";
import { html } from "../../preact.js";
import { FEWEST_TO_RANK } from "../overview/story.js";
import { keyOf, largestFirst, toTheme } from "./table.js";

/** @import { BrandSize, Theme, ThemeTable } from "../../types/themes.js" */
/**
 * @typedef {object} Score One brand on one theme.
 * @property {BrandSize} cell
 * @property {number} value
 * @property {number} badness What the brands are ranked by.
 * @property {number} variance Of the value, from having only so many posts.
 * @typedef {(typeof MEASURES)[keyof typeof MEASURES]} Measure
 */

const MOST_COLUMNS = 8;
const Z_95 = 1.96;

/** @type {(part: number, whole: number) => Omit<Score, "cell"> | null} */
function proportion(part, whole) {
  // Two posts added to each side keep a share of none from looking certain.
  const eased = (part + 2) / (whole + 4);
  const variance = (eased * (1 - eased)) / (whole + 4);
  return whole < FEWEST_TO_RANK ? null : { value: part / whole, badness: part / whole, variance };
}

/** @param {BrandSize} cell */
function net({ posts, neutral, net_sentiment: value }) {
  if (value === null || posts < FEWEST_TO_RANK) return null;
  return {
    value,
    badness: -value,
    variance: Math.max(0.1, 1 - neutral / posts - value ** 2) / posts,
  };
}

const MEASURES = {
  "": {
    label: "Complaints",
    top: "Worst",
    meaning: "Negative posts on the theme, as a share of all the brand’s posts.",
    score: (/** @type {BrandSize} */ cell, /** @type {number} */ all) =>
      proportion(cell.negative, all),
    spell: (/** @type {number} */ value) => percent(value, 1),
  },
  share: {
    label: "All talk",
    top: "Most",
    meaning: "Posts on the theme, as a share of all the brand’s posts.",
    score: (/** @type {BrandSize} */ cell, /** @type {number} */ all) =>
      proportion(cell.posts, all),
    spell: (/** @type {number} */ value) => percent(value, 1),
  },
  net: {
    label: "Sentiment",
    top: "Worst",
    meaning: "Net sentiment of the brand’s posts on the theme.",
    score: net,
    spell: (/** @type {number} */ value) => points(value),
  },
};

/**
 * The brands with enough posts, the worst first, and how many of them are too close to the first.
 * @param {ThemeTable} table
 * @param {Theme} theme
 * @param {Measure} measure
 */
export function ranking({ brands }, theme, measure = MEASURES[""]) {
  const scores = theme.brands
    .flatMap((cell) => {
      const score = measure.score(cell, brands.find(({ name }) => name === cell.name)?.posts ?? 0);
      return score ? { cell, ...score } : [];
    })
    .toSorted((one, other) => other.badness - one.badness);
  const [first] = scores;
  const worst = scores.filter(
    (each) =>
      first && first.badness - each.badness <= Z_95 * Math.sqrt(first.variance + each.variance),
  );
  return { scores, worst: worst.map(({ cell }) => cell.name) };
}

/** @param {{table: ThemeTable, busy: boolean}} props */
export function ThemesByBrand({ table, busy }) {
  const { address, go } = useAddress();
  const own = useHeartbeat().status?.own_brands ?? [];
  const chosen = address.measure === "share" || address.measure === "net" ? address.measure : "";
  const measure = MEASURES[chosen];
  const rows = largestFirst(table.themes).map((theme) => ({
    name: keyOf(theme),
    theme,
    ...ranking(table, theme, measure),
  }));
  if (busy && !table.brands.length) return html`<div class="card"><${Loading} lines=${8} /></div>`;
  if (table.brands.length < 2 || !rows.length) {
    return html`<div class="card"><${Empty} title="Nothing to compare">This needs themes, and posts about two brands or more.<//></div>`;
  }

  const isFirst = (/** @type {{name: string}} */ { name }) =>
    name === address.brand || own.includes(name);
  const brands = table.brands.toSorted((a, b) => +isFirst(b) - +isFirst(a)).slice(0, MOST_COLUMNS);
  const strongest = Math.max(
    ...rows.flatMap(({ scores }) => scores.map(({ value }) => Math.abs(value))),
  );
  /** @typedef {(typeof rows)[0]} Row */
  /** @type {(row: Row, brand: string) => unknown} */
  function cell({ theme, scores, worst }, brand) {
    const score = scores.find(({ cell }) => cell.name === brand);
    if (!score) return html`<span class="heat" title="Too few posts">${NONE}</span>`;
    const { posts, negative } = score.cell;
    const look = {
      class: `heat ${chosen === "share" ? "accent" : score.badness < 0 ? "positive" : "negative"}`,
      style: { "--heat": percent((0.5 * Math.abs(score.value)) / (strongest || 1)) },
      title: `${brand}: ${plural(posts, "post")}, ${count(negative)} negative`,
      "data-worst": worst.length === 1 && worst[0] === brand ? "" : undefined,
    };
    // Under another brand the suggestions are different ones, so only a kept theme can be followed.
    return theme.suggested
      ? html`<span ...${look}>${measure.spell(score.value)}</span>`
      : html`<${Link} ...${look} to=${{ ...toTheme(theme), brand, label: chosen ? "" : "negative" }}>${measure.spell(score.value)}<//>`;
  }
  const columns = [
    {
      name: "Theme",
      cell: (/** @type {Row} */ { theme }) => html`
        <${Link} to=${toTheme(theme)}><bdi>${theme.name}</bdi><//>${theme.suggested && html`<span class="note">suggested</span>`}
      `,
    },
    { name: measure.top, cell: (/** @type {Row} */ row) => html`<${Worst} ...${row} />` },
    ...brands.map(({ name }) => ({
      name,
      numeric: true,
      cell: (/** @type {Row} */ row) => cell(row, name),
    })),
  ];
  const choices = Object.entries(MEASURES).map(([name, { label }]) => [name, label]);
  const tools = html`<${Segments} label="Compare by" choices=${choices} chosen=${chosen} onChoose=${(/** @type {string} */ measure) => go({ measure })} />`;
  const some =
    table.brands.length > brands.length &&
    ` ${brands.length} of ${table.brands.length} brands are shown, and all are ranked.`;
  return html`
    <div class="theme-brands" aria-busy=${busy || undefined}>
      <${Card} title=${html`By brand<span class="note">${measure.meaning}</span>`} note=${tools}>
        <${Table} columns=${columns} rows=${rows} />
        <p class="note card-foot">
          Brands are too close to rank when the gap could be chance. Sentiment is the model’s, with people’s corrections.${some}
        </p>
      <//>
    </div>
  `;
}

/** @param {{scores: Score[], worst: string[]}} props */
function Worst({ scores, worst }) {
  if (scores.length < 2) return html`<span class="note">Too few posts</span>`;
  if (worst.length > 2)
    return html`<span class="note" title=${listed(worst)}>Too close to rank</span>`;
  return html`<b>${worst.join(" or ")}</b>`;
}
