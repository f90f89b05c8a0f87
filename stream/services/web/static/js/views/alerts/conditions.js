// The part of an alert's form that says when it fires.

import { Segments } from "../../components/controls.js";
import { Field, QueryProblem } from "../../components/forms.js";
import { duration } from "../../format.js";
import { useAnswer } from "../../hooks/polling.js";
import { html } from "../../preact.js";
import { KINDS } from "./rule.js";

/** @import { QueryFault } from "../../answers.js" */
/** @import { AlertKind, AlertRule } from "../../types/alerts.js" */
/** @typedef {{rule: AlertRule, change: (changes: Partial<AlertRule>) => void, fault?: QueryFault}} Props */
/** @typedef {{currentTarget: {value: string}}} Typed */

const SENSITIVITIES = [
  ["low", "Only big changes"],
  ["normal", "Balanced"],
  ["high", "Small ones too"],
];
const SILENCES = [15, 60, 180, 720, 1440, 4320];

/** @param {Props} props */
export function Conditions(props) {
  const { rule, change } = props;
  const kinds = /** @type {AlertKind[]} */ (Object.keys(KINDS));
  /** @param {AlertKind} kind */
  const toggle = (kind) =>
    change({ on: kinds.filter((each) => rule.on.includes(each) !== (each === kind)) });

  const rows = kinds.map((kind) => {
    const Options = rule.on.includes(kind) && OPTIONS[kind];
    return html`
      <div key=${kind} class="condition">
        <label class="tick">
          <input type="checkbox" checked=${rule.on.includes(kind)} onChange=${() => toggle(kind)} />
          <span>${KINDS[kind].label} <span class="note">${KINDS[kind].hint}</span></span>
        </label>
        ${Options && html`<div class="condition-options"><${Options} ...${props} /></div>`}
      </div>
    `;
  });
  const sensitivity = html`
    <${Segments}
      label="Sensitivity"
      choices=${SENSITIVITIES}
      chosen=${rule.sensitivity}
      onChoose=${(/** @type {AlertRule["sensitivity"]} */ sensitivity) => change({ sensitivity })}
    />
  `;
  return html`
    <fieldset class="conditions">
      <legend class="field-label">Tell us when</legend>
      ${rows}
      ${rule.on.some((kind) => !OPTIONS[kind]) && sensitivity}
    </fieldset>
  `;
}

/** @param {Props} props */
const Words = ({ rule, change, fault }) => html`
  <${Field} label="Words to look for" hint=${!fault && "As in a search: OR, AND, NOT, “a phrase” or delay*."}>
    <input
      value=${rule.query ?? ""}
      required
      placeholder="lawsuit OR recall"
      autocapitalize="off"
      aria-invalid=${Boolean(fault)}
      onInput=${(/** @type {Typed} */ event) => change({ query: event.currentTarget.value })}
    />
  <//>
  ${fault && html`<${QueryProblem} fault=${fault} />`}
`;

/** @param {Props} props */
const Reach = ({ rule, change }) => html`
  <${Field} label="Reach of at least" hint="Followers, plus 10 for each like or reply and 50 for each repost.">
    <input
      type="number"
      min="1"
      max="4000000000"
      required
      value=${rule.reach || ""}
      onInput=${(/** @type {Typed} */ event) => change({ reach: Number(event.currentTarget.value) })}
    />
  <//>
`;

/** @param {Props} props */
function Silence({ rule: { source, quiet_minutes: minutes }, change }) {
  const seen = useAnswer("facets").answer?.sources ?? [];
  const sources = new Set(source ? [source, ...seen] : seen);
  const silences = [...new Set([...SILENCES, minutes ?? 60])].toSorted((a, b) => a - b);
  /** @param {Typed} event */
  const onSource = (event) => change({ source: event.currentTarget.value || null });
  /** @param {Typed} event */
  const onSilence = (event) => change({ quiet_minutes: Number(event.currentTarget.value) || null });
  return html`
    <div class="field-row">
      <${Field} label="Which source">
        <select value=${source ?? ""} onChange=${onSource}>
          <option value="">Any source</option>
          ${[...sources].toSorted().map((each) => html`<option value=${each}>${each}</option>`)}
        </select>
      <//>
      <${Field} label="Quiet for">
        <select value=${minutes ?? ""} onChange=${onSilence}>
          <option value="">Longer than usual</option>
          ${silences.map((each) => html`<option value=${each}>${duration(60 * each)}</option>`)}
        </select>
      <//>
    </div>
  `;
}

/** @type {Partial<Record<AlertKind, import("preact").FunctionComponent<Props>>>} */
const OPTIONS = { query: Words, reach: Reach, quiet: Silence };
