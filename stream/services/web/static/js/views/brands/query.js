// The field for a Boolean query, which marks a mistake where it stands.

import { html } from "../../preact.js";
import { FieldNote } from "./terms.js";

/** @import { RuleFault } from "../../types/brands.js" */

const EXAMPLE = "e.g. delta AND (flight OR airline) NOT river";
const HELP = [
  ["delta AND flight", "Both words"],
  ["delta OR skymiles", "Either word"],
  ["delta NOT river", "The first without the second"],
  ['"delta air lines"', "That exact phrase"],
  ["delay*", "Delay, delays, delayed…"],
  ["delta NEAR/5 bag", "At most five words apart"],
  ["delta AND (late OR lost)", "Brackets group a choice"],
  ["delta NOT author:delta", "By who wrote it. Also source: and lang:"],
];

/**
 * @param {object} props
 * @param {string} props.value
 * @param {(query: string) => void} props.onChange
 * @param {Omit<RuleFault, "field"> | null} props.fault
 * @param {string} [props.label]
 * @param {string} [props.example]
 */
export function QueryField({ value, onChange, fault, label = "Query", example = EXAMPLE }) {
  // A position holds only for the text that was checked.
  const position = fault?.query === value ? fault.position : undefined;
  const characters = [...value];
  const rest = characters.slice(position ?? characters.length).join("");
  const [culprit = ""] = rest.match(/^([()"]|[^\s()]+)/u) ?? [];
  const before = characters.slice(0, position).join("");
  const mark = culprit && html`<mark>${culprit}</mark>`;
  /** @param {{currentTarget: HTMLTextAreaElement}} event */
  const onInput = (event) => onChange(event.currentTarget.value);

  return html`
    <div class="field">
      <label class="field-label" for="brand-query">${label}</label>
      <div class="query-box">
        <div aria-hidden="true">${before}${mark}${rest.slice(culprit.length)}${"\n"}</div>
        <textarea
          id="brand-query"
          value=${value}
          placeholder=${example}
          autocapitalize="off"
          spellcheck=${false}
          aria-invalid=${Boolean(fault)}
          aria-describedby="brand-query-note"
          onInput=${onInput}
        />
      </div>
      <${FieldNote} id="brand-query-note" fault=${fault}>
        Write AND, OR, NOT and NEAR in capitals, and put phrases in quotes.
      <//>
      <details class="query-help">
        <summary>How to write a query</summary>
        <dl>${HELP.map(([query, means]) => html`<dt><code>${query}</code></dt><dd>${means}</dd>`)}</dl>
      </details>
    </div>
  `;
}
