// The menus that correct how a file is read.

import { Field } from "../../components/forms.js";
import { count, words } from "../../format.js";
import { html } from "../../preact.js";
import { Tick, valueIn } from "./form.js";

/** @import { Choices, ColumnRole, Findings } from "../../types/sources.js" */
/** @typedef {{choices: Choices, findings: Findings, onChoose: (changes: Partial<Choices>) => void}} Props */
/** @typedef {[value: string, text: string][]} Entries */

/** @type {[ColumnRole, string][]} */
const ROLES = [
  ["text", "Text"],
  ["time", "Date"],
  ["author", "Author"],
  ["url", "Link"],
  ["id", "Id"],
  ["label", "Sentiment"],
];
const DATE_ORDERS = { dmy: "Day, month, year", mdy: "Month, day, year", ymd: "Year, month, day" };
const ENCODINGS = {
  "": "Automatic",
  cp1252: "Western European",
  cp1250: "Central European",
  cp1251: "Cyrillic",
  cp1253: "Greek",
  cp1254: "Turkish",
  cp1256: "Arabic",
  mac_roman: "Older Mac",
  cp932: "Japanese",
  gb18030: "Simplified Chinese",
  big5: "Traditional Chinese",
  cp949: "Korean",
};
const MEANINGS = ["negative", "neutral", "positive"];
const UNUSED_SHOWN = 40;

/** @param {{label: string, hint?: string, entries: Entries, value: string, onChoose: (value: string) => void}} props */
const Menu = ({ label, hint, entries, value, onChoose }) => html`
  <${Field} label=${label} hint=${hint}>
    <select value=${value} onChange=${(/** @type {Event} */ event) => onChoose(valueIn(event))}>
      ${entries.map(([each, text]) => html`<option key=${each} value=${each}>${text}</option>`)}
    </select>
  <//>
`;

/** @param {Props} props */
export function ColumnChoices({ choices, findings, onChoose }) {
  const { columns, roles, sheets, network } = findings;
  const used = Object.values(roles).flat();
  const unused = Object.keys(columns).filter((name) => !used.includes(name));
  const more = unused.length > UNUSED_SHOWN ? ` and ${unused.length - UNUSED_SHOWN} more` : "";
  const hasColumns = Object.keys(columns).length > 0 && !network;
  const order = choices.date_order ?? findings.date_order;

  /** @param {[ColumnRole, string]} role */
  function columnMenu([role, label]) {
    const [found = "", ...spares] = roles[role] ?? [];
    const chosen = choices.columns[role];
    const joined = { text: roles.title, time: roles.clock }[/** @type {string} */ (role)]?.[0];
    const hints = [joined && `With ${joined}`, spares.length > 0 && `Or else ${spares.join(", ")}`];
    const named = Object.entries(columns).map(([name, value]) => [
      value,
      name || `Column ${value}`,
    ]);
    const none = role !== "text" ? [["", "None"]] : found ? [] : [["", "Choose a column"]];
    return html`
      <${Menu}
        label=${label}
        hint=${hints.filter(Boolean).join(". ")}
        entries=${[...none, ...named]}
        value=${chosen === undefined ? (roles[role] ? columns[found] : "") : (chosen ?? "")}
        onChoose=${(/** @type {string} */ value) =>
          onChoose({
            columns: { ...choices.columns, [role]: value || (role === "text" ? undefined : null) },
            ...(role === "label" && { use_labels: value !== "", label_meanings: {} }),
          })}
      />
    `;
  }

  /** @type {(key: keyof Choices, others?: Partial<Choices>) => (value: string | boolean) => void} */
  const set = (key, others) => (value) =>
    onChoose({ [key]: value === "" ? null : value, ...others });
  // These change which columns there are.
  const anew = { columns: {}, use_labels: false, label_meanings: {} };
  const zones = Intl.supportedValuesOf("timeZone").map((zone) => [zone, zone.replaceAll("_", " ")]);
  return html`
    ${network && html`<p class="lead-in">These posts are in the network's own format, so there are no columns to choose.</p>`}
    <div class="column-choices" role="group" aria-label="Which column is which">
      ${sheets.length > 1 && html`<${Menu} label="Sheet" entries=${sheets.map((each) => [each, each])} value=${choices.sheet ?? findings.sheet} onChoose=${set("sheet", anew)} />`}
      ${hasColumns && ROLES.map(columnMenu)}
      ${order && html`<${Menu} label="Order of dates" entries=${Object.entries(DATE_ORDERS)} value=${order} onChoose=${set("date_order")} />`}
      ${roles.time && html`<${Menu} label="Time zone" hint="For dates that name none" entries=${[["", "UTC"], ...zones]} value=${choices.time_zone ?? ""} onChoose=${set("time_zone")} />`}
    </div>
    ${hasColumns && unused.length > 0 && html`<p class="note unused">Not imported: ${unused.slice(0, UNUSED_SHOWN).join(", ")}${more}</p>`}
    <details class="more-options">
      <summary>More options</summary>
      <div class="form">
        <${Tick} label="The first row is a post, not column names" checked=${choices.no_header} onChange=${set("no_header", anew)} />
        <${Tick} label="Each line is a post" hint="For plain text with no columns." checked=${choices.as_lines} onChange=${set("as_lines", anew)} />
        ${(findings.has_short_ids || choices.keep_short_ids) && html`<${Tick} label="Keep short ids as they are" hint="Ids such as 1, 2, 3 are replaced, so that this file cannot overwrite another's posts. Keep them if an id means the same post in all your files." checked=${choices.keep_short_ids} onChange=${set("keep_short_ids")} />`}
        <div class="column-choices">
          <${Menu} label="Characters" hint="If the letters look wrong" entries=${Object.entries(ENCODINGS)} value=${choices.encoding ?? ""} onChoose=${set("encoding", anew)} />
        </div>
      </div>
    </details>
  `;
}

/** @param {Props & {counts: Record<string, number>, isRandom: boolean, onRandom: (on: boolean) => void}} props */
export function LabelChoices({ choices, findings, onChoose, counts, isRandom, onRandom }) {
  const column = findings.roles.label?.[0];
  if (column === undefined && !choices.use_labels) return null;

  const toExplain = Object.entries(findings.labels).filter(([value, label]) => value !== label);
  const meanings = toExplain.map(([value, found]) => {
    const label = choices.label_meanings[value] ?? found;
    const entries = [...new Set([label, ...MEANINGS, "drop"])].map((each) => [
      each,
      { "": "Choose a meaning", drop: "No label" }[each] ?? words(each),
    ]);
    /** @param {string} meaning */
    const explain = (meaning) =>
      onChoose({ label_meanings: { ...choices.label_meanings, [value]: meaning } });
    return html`<${Menu} key=${value} label=${`“${value}” means`} entries=${entries} value=${label} onChoose=${explain} />`;
  });
  const found = Object.entries(counts).map(
    ([label, posts]) => `${count(posts)} ${words(label).toLowerCase()}`,
  );
  return html`
    <div class="form label-choices">
      <${Tick}
        label=${`Use the labels in “${column ?? "Sentiment"}”`}
        hint="They replace the model's verdict on these posts, and teach it. Use them only if people gave them, not another tool."
        checked=${choices.use_labels}
        onChange=${(/** @type {boolean} */ on) => onChoose({ use_labels: on })}
      />
      ${
        choices.use_labels &&
        html`
          ${meanings.length > 0 && html`<div class="column-choices">${meanings}</div>`}
          <${Tick}
            label="The labelled posts were picked at random, or are all there are"
            hint="Only then can they check your figures and the model. Leave this off if somebody chose which posts to label."
            checked=${isRandom}
            onChange=${onRandom}
          />
          ${found.length > 0 && html`<p class="note">Labels found: ${found.join(", ")}.</p>`}
        `
      }
    </div>
  `;
}
