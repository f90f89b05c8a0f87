// The headline figures and the table of brands, each against the period before.

import { Link } from "../../components/controls.js";
import { Figure, Meter, Table } from "../../components/display.js";
import { Empty } from "../../components/placeholders.js";
import { count, NONE, percent, points, signed } from "../../format.js";
import { useAddress } from "../../hooks/address.js";
import { html } from "../../preact.js";

/** @import { BrandFigures, Comparison, Overview } from "../../types/figures.js" */
/** @import { Column } from "../../components/display.js" */
/** @typedef {keyof typeof WELCOME_DIRECTION} Measure */

// +1 where a rise is good news, -1 where a fall is, and 0 where it is neither.
const WELCOME_DIRECTION = { posts: 0, net_sentiment: +1, negative_share: -1, share_of_voice: 0 };

/** @param {{overview: Overview}} props */
export function Headline({ overview }) {
  const { brand } = useAddress().address;
  const { current, previous, brands } = overview;

  /** @type {(name: string, measure: Measure, value: string) => unknown} */
  function figure(name, measure, value) {
    const unit = measure === "posts" ? "%" : " pts";
    const absence = current.posts ? !previous.posts && "No data in the period before" : "No data";
    const foot = absence || [change(overview, measure, unit), " on the period before"];
    return html`<${Figure} name=${name} value=${value}>${foot}<//>`;
  }

  const leader = brands[0]?.current.posts ? brands[0] : null;
  const top = html`
    <${Figure} name="Top share of voice" value=${percent(leader?.current.share_of_voice, 1)}>
      ${leader?.name ?? "No data"}
    <//>
  `;
  return [
    figure("Posts", "posts", count(current.posts)),
    figure("Net sentiment", "net_sentiment", points(current.net_sentiment, 1)),
    figure("Negative share", "negative_share", percent(current.negative_share, 1)),
    brand
      ? figure("Share of voice", "share_of_voice", percent(current.share_of_voice, 1))
      : brands.length > 0 && top,
  ];
}

/** @type {Column<BrandFigures>[]} */
const COLUMNS = [
  {
    name: "Brand",
    cell: ({ name, current }) =>
      html`<${BrandLink} name=${name} /><${Meter} share=${current.share_of_voice} />`,
  },
  {
    name: "Voice",
    numeric: true,
    cell: ({ current }) =>
      current.posts
        ? stacked(percent(current.share_of_voice), count(current.posts))
        : stacked(NONE, "No data"),
  },
  {
    name: "Net",
    numeric: true,
    cell: (row) => stacked(points(row.current.net_sentiment), change(row, "net_sentiment")),
  },
  {
    name: "Negative",
    numeric: true,
    cell: (row) => stacked(percent(row.current.negative_share), change(row, "negative_share")),
  },
];

/** @param {{brands: BrandFigures[]}} props */
export function BrandTable({ brands }) {
  if (brands.length) {
    return html`<div class="brands"><${Table} columns=${COLUMNS} rows=${brands} /></div>`;
  }
  return html`
    <${Empty} title="No brands yet">
      Add <code>[[brands]]</code> to the settings file to compare them.
    <//>
  `;
}

/**
 * Chooses the brand or, where it is chosen already, all brands.
 * @param {{name: string}} props
 */
function BrandLink({ name }) {
  const chosen = name === useAddress().address.brand;
  const to = { brand: chosen ? "" : name };
  return html`<${Link} class="brand-name" to=${to} aria-current=${chosen || undefined}>${name}<//>`;
}

/** @param {unknown} value @param {unknown} below */
function stacked(value, below) {
  return html`${value}<small>${below}</small>`;
}

/**
 * In percent for a count, and in percentage points for a ratio.
 * @param {Comparison} comparison
 * @param {Measure} measure
 */
function change({ current, previous }, measure, unit = "") {
  if (!current.posts || !previous.posts) return null;
  const [now, before] = [current[measure] ?? 0, previous[measure] ?? 0];
  const size = 100 * (measure === "posts" ? now / before - 1 : now - before);
  const shown = signed(size, unit ? 1 : 0);
  const gain = Number(shown) === 0 ? 0 : size * WELCOME_DIRECTION[measure];
  const tone = gain === 0 ? "neutral" : gain > 0 ? "positive" : "negative";
  return html`<span class="change ${tone}">${shown}${unit}</span>`;
}
