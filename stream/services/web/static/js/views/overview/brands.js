// The table of brands, for the chosen time. It opens with the worst on top.

import { Change, isComparable, NetSentiment } from "../../components/certainty.js";
import { Link } from "../../components/controls.js";
import { Meter, Table } from "../../components/display.js";
import { briefly, count, moment, NONE, percent, points } from "../../format.js";
import { useAddress } from "../../hooks/address.js";
import { useHeartbeat } from "../../hooks/heartbeat.js";
import { html, useState } from "../../preact.js";
import { Swatch } from "./marks.js";
import { FEWEST_TO_RANK } from "./story.js";

/** @import { Column } from "../../components/display.js" */
/** @import { BrandFigures, Overview, Shift } from "../../types/figures.js" */
/** @import { Period } from "../../answers.js" */
/** @import { Styles } from "./scene.js" */
/**
 * @typedef {object} Sorting
 * @property {string} sort Its name in the address, where a leading minus means descending.
 * @property {(row: BrandFigures) => number | string | null} value
 * @property {boolean} [descending] Which way the first click sorts.
 */

const FIRST_ROWS = 6;

/** @type {(styles: Styles, period: Period) => (Column<BrandFigures> & Sorting)[]} */
const columnsFor = (styles, period) => [
  {
    name: "Brand",
    sort: "name",
    value: ({ name }) => name,
    cell: ({ name }) => html`<${BrandLink} name=${name} line=${styles.get(name)} />`,
  },
  {
    name: "Net sentiment",
    sort: "net",
    value: ({ current }) => current.net_sentiment,
    cell: ({ current }) => html`<${NetSentiment} figures=${current} />`,
  },
  {
    name: "Change",
    sort: "change",
    value: (row) =>
      isComparable(row)
        ? (row.current.net_sentiment ?? 0) - (row.previous.net_sentiment ?? 0)
        : null,
    cell: (row) => html`<${Change} comparison=${row} measure="net_sentiment" />`,
  },
  {
    name: "Last shift",
    sort: "shift",
    descending: true,
    value: ({ shifts }) => shifts.at(-1)?.at ?? null,
    cell: ({ shifts }) => html`<${LastShift} shift=${shifts.at(-1)} period=${period} />`,
  },
  {
    name: "Negative",
    sort: "negative",
    numeric: true,
    descending: true,
    value: ({ current }) => current.negative_share,
    cell: ({ current }) => percent(current.negative_share),
  },
  {
    name: "Posts",
    sort: "posts",
    numeric: true,
    descending: true,
    value: ({ current }) => current.posts,
    cell: ({ current }) => count(current.posts),
  },
  {
    name: "Share of voice",
    sort: "voice",
    numeric: true,
    descending: true,
    value: ({ current }) => current.share_of_voice,
    cell: ({ current: { share_of_voice } }) =>
      html`<span class="voice"><${Meter} share=${share_of_voice} /><span>${percent(share_of_voice)}</span></span>`,
  },
];

/** @param {{overview: Overview, subject?: string, styles: Styles, onHover: (name: string) => void}} props */
export function BrandTable({ overview: { brands, period }, subject, styles, onHover }) {
  const { address, go } = useAddress();
  const own = useHeartbeat().status?.own_brands ?? [];
  const [showsAll, setShowsAll] = useState(false);
  const hasValues = (/** @type {Sorting} */ { sort, value }) =>
    !["change", "shift"].includes(sort) || brands.some((row) => value(row) !== null);
  const columns = columnsFor(styles, period).filter(hasValues);
  const asked = columns.find(({ sort }) => sort === address.sort.replace("-", ""));
  const sorted = asked ?? /** @type {(typeof columns)[0]} */ (columns[1]);
  const descending = Boolean(asked) && address.sort.startsWith("-");

  /** @param {(typeof columns)[0]} column */
  function onSort(column) {
    const down = column === sorted ? !descending : column.descending;
    go({ sort: `${down ? "-" : ""}${column.sort}` }, { replace: true });
  }
  const rows = brands.toSorted(comparing(sorted, descending));
  const isLong = rows.length > FIRST_ROWS + 2;
  const shown = rows.filter(
    ({ name }, n) =>
      showsAll || !isLong || n < FIRST_ROWS || name === subject || own.includes(name),
  );
  /** @param {Event} event */
  function hover({ target }) {
    const row = target instanceof Element && target.closest("tbody tr");
    onHover((row instanceof HTMLTableRowElement && shown[row.sectionRowIndex]?.name) || "");
  }
  const handlers = { onMouseOver: hover, onMouseLeave: () => onHover("") };

  return html`
    <section class="card league" aria-label="Brands" ...${handlers}>
      <${Table} columns=${columns} rows=${shown} sorting=${{ column: sorted, descending, onSort }} />
      ${
        isLong &&
        html`
          <button class="more" aria-expanded=${showsAll} onClick=${() => setShowsAll(!showsAll)}>
            ${showsAll ? "Show fewer" : `Show all ${count(rows.length)} brands`}
          </button>
        `
      }
    </section>
  `;
}

/**
 * Whichever way it sorts, a ratio of a handful of posts goes after the rest, and no figure last.
 * @param {Sorting} column
 * @param {boolean} descending
 * @returns {(one: BrandFigures, other: BrandFigures) => number}
 */
function comparing({ sort, value }, descending) {
  const isRatio = ["net", "change", "negative"].includes(sort);
  const weakness = (/** @type {BrandFigures} */ row) =>
    value(row) === null ? 2 : Number(isRatio && row.current.posts < FEWEST_TO_RANK);
  return (one, other) => {
    const [a, b] = [value(one), value(other)];
    const order = typeof a === "string" ? a.localeCompare(String(b)) : Number(a) - Number(b);
    return weakness(one) - weakness(other) || (descending ? -order : order);
  };
}

/** @param {{shift?: Shift, period: Period}} props */
function LastShift({ shift, period }) {
  if (!shift) return html`<span class="note">${NONE}</span>`;
  const { at, before, after } = shift;
  const [tone, verb] = after < before ? ["negative", "Fell"] : ["positive", "Rose"];
  return html`
    <span title="From ${points(before)} to ${points(after)}, ${moment(at)}">
      <span class="change ${tone}">${verb}</span> ${briefly(at, period)}
    </span>
  `;
}

/**
 * Chooses the brand or, where it is chosen already, all brands.
 * @param {{name: string, line?: {colour: string, shape: string}}} props
 */
function BrandLink({ name, line }) {
  const chosen = name === useAddress().address.brand;
  const isOwn = useHeartbeat().status?.own_brands.includes(name);
  return html`
    <${Link} class="brand-name" to=${{ brand: chosen ? "" : name }} aria-current=${chosen || undefined}>
      <${Swatch} line=${line} /><bdi>${name}</bdi>${isOwn && html`<span class="tag">Yours</span>`}
    <//>
  `;
}
