// Cards, figures, tables and the small marks inside them.

import { percent, side, words } from "../format.js";
import { useFocusThroughReorder } from "../hooks/lifecycle.js";
import { html } from "../preact.js";

/** @import { Children } from "../preact.js" */
/**
 * @template Row
 * @typedef {object} Column
 * @property {string} name
 * @property {(row: Row, index: number) => Children} cell
 * @property {boolean} [numeric] aligns it to the right
 */

/** @param {{title: Children, note?: Children, children: Children}} props */
export const Card = ({ title, note, children }) => html`
  <section class="card">
    <div class="card-head">
      <h2>${title}</h2>
      ${note && html`<span class="note">${note}</span>`}
    </div>
    ${children}
  </section>
`;

/** @param {{name: string, value: Children, children: Children}} props */
export const Figure = ({ name, value, children }) => html`
  <div class="figure">
    <span class="figure-name">${name}</span>
    <strong>${value}</strong>
    <span class="figure-foot">${children}</span>
  </div>
`;

/**
 * @template {{name?: string}} Row
 * @param {object} props
 * @param {Column<Row>[]} props.columns
 * @param {Row[]} props.rows a row's `name` follows it when it moves
 * @param {{column: Column<Row>, descending: boolean, onSort(column: Column<Row>): void}} [props.sorting]
 */
export function Table({ columns, rows, sorting }) {
  useFocusThroughReorder();
  const align = (/** @type {Column<Row>} */ column) => (column.numeric ? "number" : undefined);
  const direction = sorting?.descending ? "descending" : "ascending";
  const head = columns.map(
    (each) => html`
      <th scope="col" class=${align(each)} data-column=${each.name} aria-sort=${each === sorting?.column ? direction : undefined}>
        ${sorting ? html`<button class="sorter" onClick=${() => sorting.onSort(each)}>${each.name}</button>` : each.name}
      </th>
    `,
  );
  const body = rows.map(
    (row, index) => html`
      <tr key=${row.name}>
        ${columns.map((each) => html`<td class=${align(each)} data-column=${each.name}>${each.cell(row, index)}</td>`)}
      </tr>
    `,
  );
  return html`
    <div class="scroller">
      <table>
        <thead><tr>${head}</tr></thead>
        <tbody>${body}</tbody>
      </table>
    </div>
  `;
}

/** @param {{label: string, confidence?: number}} props */
export const Verdict = ({ label, confidence }) => html`
  <span class="verdict ${side(label)}">
    ${words(label)}${confidence != null && html`<small>${percent(confidence)}</small>`}
  </span>
`;

/** @param {{share: number | null, tone?: string}} props */
export function Meter({ share, tone = "accent" }) {
  const width = `${100 * Math.min(1, Math.max(0, share || 0))}%`;
  return html`<span class="meter ${tone}" aria-hidden="true"><span style=${{ width }} /></span>`;
}
