// The alerts view: incidents beside the rules that raise them, or one rule opened.

import { Link } from "../../components/controls.js";
import { Card } from "../../components/display.js";
import { Problem } from "../../components/forms.js";
import { Empty, Pending } from "../../components/placeholders.js";
import { count } from "../../format.js";
import { useAction } from "../../hooks/action.js";
import { useAddress } from "../../hooks/address.js";
import { useFocusThroughReorder } from "../../hooks/lifecycle.js";
import { usePerson } from "../../hooks/person.js";
import { useAnswer } from "../../hooks/polling.js";
import { html, useLayoutEffect, useRef, useState } from "../../preact.js";
import { AlertEditor, Removal } from "./editor.js";
import { IncidentRow } from "./incidents.js";
import { condition, saveAlert } from "./rule.js";

/** @import { Alert, AlertList } from "../../types/alerts.js" */

const NEW = " "; // As `item`. No alert can have this name.
const PAGE = 20;
const MOST_INCIDENTS = 1000;

export function AlertsView() {
  const request = useAnswer("alerts", {}, { poll: "beat" });
  const { address, go } = useAddress();
  const { may } = usePerson();
  // The alert last opened. It stays open if somebody removes it, and its row takes the focus after.
  const opened = useRef("");
  const { answer: list, reload } = request;
  if (!list) return html`<div class="card"><${Pending} request=${request} lines=${5} /></div>`;

  const editable = may("admin") && !list.refusal;
  const { item } = address;
  const alert = list.alerts.find(({ name }) => name === item);
  if (editable && item && (alert || item === NEW || item === opened.current)) {
    opened.current = item;
    /** @param {string} name */
    const onDone = async (name) => {
      await reload();
      go({ item: "" });
      opened.current = name;
    };
    return html`<${AlertEditor} key=${item} alert=${alert} list=${list} onDone=${onDone} />`;
  }
  return html`
    <div class="columns">
      <${Incidents} hasRules=${list.alerts.length > 0} editable=${editable} />
      <${Rules} list=${list} editable=${editable} opened=${opened} reload=${reload} />
    </div>
  `;
}

/** @param {{hasRules: boolean, editable: boolean}} props */
function Incidents({ hasRules, editable }) {
  const [limit, setLimit] = useState(PAGE);
  const request = useAnswer("incidents", { limit: String(limit) }, { poll: "beat" });
  useFocusThroughReorder();
  const { answer, reload } = request;
  if (!answer) return html`<div class="card"><${Pending} request=${request} lines=${5} /></div>`;

  const { incidents, total, problem } = answer;
  const none = hasRules
    ? html`<${Empty} title="No incidents so far">When an alert fires, it is listed here and marked on the chart.<//>`
    : html`
        <${Empty} title="Hear about trouble as it starts">
          An alert tells your team in Slack, in Teams or by mail when posts turn negative, surge, or say something that you watch for. ${!editable && "An admin can set one up."}
        <//>
      `;
  const focusRules = () => document.getElementById("alert-rules")?.focus();
  const toRules = html`<button class="plain to-rules" onClick=${focusRules}>Your alerts ↓</button>`;
  const more = () => setLimit(Math.min(MOST_INCIDENTS, 2 * limit));
  return html`
    <div class="stack">
      ${problem && html`<div class="brand-caution negative" role="alert"><p><b>Alerts are not being sent.</b> Tell whoever runs this desk.</p><details><summary>Details to pass on</summary>${problem}</details></div>`}
      <${Card} title="Incidents" note=${total > 0 && html`${count(total)} in all ${toRules}`}>
        <ol>${incidents.map((each) => html`<${IncidentRow} key=${each.id} incident=${each} reload=${reload} />`)}</ol>
        ${!total && none}
        ${total > limit && limit < MOST_INCIDENTS && html`<div class="card-foot"><button onClick=${more}>Show earlier ones</button></div>`}
      <//>
    </div>
  `;
}

/**
 * @param {object} props
 * @param {AlertList} props.list
 * @param {boolean} props.editable
 * @param {{current: string}} props.opened
 * @param {() => Promise<void>} props.reload
 */
function Rules({ list: { alerts, skipped, refusal }, editable, opened, reload }) {
  const card = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => {
    if (!opened.current) return;
    const links = [...(card.current?.querySelectorAll("a") ?? [])];
    (links.find((link) => link.dataset.alert === opened.current) ?? links[0])?.focus();
    opened.current = "";
  }, [opened]);

  const rows = alerts
    .toSorted((a, b) => a.name.localeCompare(b.name))
    .map(
      (each) =>
        html`<${Rule} key=${each.name} alert=${each} editable=${editable} reload=${reload} />`,
    );
  const ignored = skipped.map(
    ({ name, problem }) => html`
      <li key=${name} class="alert-rule">
        <p><b><bdi>${name}</bdi> is being ignored.</b> ${problem}</p>
        ${editable && html`<${Removal} name=${name} onDone=${reload} />`}
      </li>
    `,
  );
  return html`
    <section id="alert-rules" class="card alert-rules" tabindex="-1" ref=${card}>
      <div class="card-head">
        <h2>Your alerts</h2>
        ${editable ? html`<${Link} class="button" to=${{ item: NEW }}>Add an alert<//>` : !refusal && html`<span class="note">Only an admin can change these</span>`}
      </div>
      <ol>${rows}${ignored}</ol>
      ${!alerts.length && html`<p class="nothing">None yet.</p>`}
      ${refusal && html`<details class="card-foot note"><summary>Alerts cannot be changed until whoever runs this desk allows it</summary>${refusal}</details>`}
    </section>
  `;
}

/** @param {{alert: Alert, editable: boolean, reload: () => Promise<void>}} props */
function Rule({ alert, editable, reload }) {
  const { name, brand, on, paused, addresses, note } = alert;
  const { busy, error, run } = useAction();
  const toggle = () => run(() => saveAlert(name, { ...alert, paused: !paused }).then(reload));
  const verb = paused ? "Resume" : "Pause";
  const title = html`<bdi>${name}</bdi>`;
  const where = addresses.map(({ label }) => label).join(", ");
  return html`
    <li class="alert-rule">
      <div class="incident-head">
        <h3>${editable ? html`<${Link} data-alert=${name} to=${{ item: name }}>${title}<//>` : title}</h3>
        ${paused && html`<span class="badge neutral">Paused</span>`}
        ${editable && html`<button class="small" aria-label="${verb} ${name}" aria-busy=${busy} onClick=${toggle}>${verb}</button>`}
      </div>
      <div class="offers">${on.map((kind) => html`<bdi class="word-tag">${condition(alert, kind)}</bdi>`)}</div>
      <p class="note"><bdi>${brand ?? "Every brand"}</bdi> · ${where ? `To ${where}` : "Shown only on this page"}</p>
      ${note && !paused && html`<p class="brand-caution waiting">${note}</p>`}
      <${Problem} error=${error} />
    </li>
  `;
}
