// One alert: its form, beside a preview of when it would have fired.

import { Link } from "../../components/controls.js";
import { Field, FormDialog, Problem } from "../../components/forms.js";
import { moment } from "../../format.js";
import { useAction } from "../../hooks/action.js";
import { useHeartbeat } from "../../hooks/heartbeat.js";
import { useToast } from "../../hooks/toast.js";
import { html, useLayoutEffect, useRef, useState } from "../../preact.js";
import { AddressList, entered } from "./addresses.js";
import { Conditions } from "./conditions.js";
import { PreviewPanel, tally, usePreview } from "./preview.js";
import { NEW_RULE, removeAlert, saveAlert } from "./rule.js";

/** @import { Alert, AlertList, AlertRule } from "../../types/alerts.js" */
/** @import { Destination } from "./addresses.js" */
/** @typedef {{currentTarget: {value: string}}} Typed */

const ONLY_HERE = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** @param {{alert?: Alert, list: AlertList, onDone: (name: string) => unknown}} props */
export function AlertEditor({ alert, list, onDone }) {
  const [saved] = useState(alert);
  const { brands = [], own_brands: own = [] } = useHeartbeat().status ?? {};
  const [rule, setRule] = useState(saved ?? { ...NEW_RULE, brand: own[0] ?? null });
  const [addresses, setAddresses] = useState(/** @type {Destination[]} */ (saved?.addresses ?? []));
  const [typed, setTyped] = useState("");
  const suggested = freeName(`${rule.brand ?? "Brand"} watch`, list);
  const name = saved?.name ?? (typed.trim() || suggested);
  const trial = usePreview(rule);
  const { busy, error, run, clear } = useAction();
  const toast = useToast();
  const first = useRef(/** @type {HTMLElement | null} */ (null));
  useLayoutEffect(() => first.current?.focus(), []);

  /** @param {Partial<AlertRule>} changes */
  function change(changes) {
    clear();
    setRule((last) => ({ ...last, ...changes }));
  }
  /** @param {SubmitEvent} event */
  async function submit(event) {
    event.preventDefault();
    const options = { notify: addresses.map(entered), isNew: !saved };
    if (!rule.on.length || !(await run(() => saveAlert(name, rule, options)))) return;
    toast(`Saved ${name}.`);
    await onDone(name);
  }

  const choices = [...new Set(rule.brand ? [...brands, rule.brand] : brands)];
  const linksStayHere = !list.public_url && ONLY_HERE.test(location.hostname);
  const reachNote = addresses.length
    ? linksStayHere &&
      "Links in messages will open only on this computer. To share them, have web.public_url set."
    : "With nowhere to send it, an alert shows only on this page.";
  return html`
    <div class="alert-editor">
      <section class="card alert-form">
        <div class="card-head">
          <h2><bdi>${saved?.name ?? "New alert"}</bdi></h2>
          ${saved && html`<span class="note">Saved by ${saved.by}, ${moment(saved.at)}</span>`}
        </div>
        <form id="alert-form" class="form" onSubmit=${submit}>
          <div class="field-row">
            <${Field} label="Brand">
              <select ref=${first} value=${rule.brand ?? ""} onChange=${(/** @type {Typed} */ event) => change({ brand: event.currentTarget.value || null })}>
                <option value="">${brands.length ? "Every brand" : "All posts"}</option>
                ${choices.map((each) => html`<option value=${each}>${each}</option>`)}
              </select>
            <//>
            ${!saved && html`<${Field} label="Name"><input value=${typed} maxlength="100" placeholder=${suggested} dir="auto" onInput=${(/** @type {Typed} */ event) => setTyped(event.currentTarget.value)} /><//>`}
          </div>
          <${Conditions} rule=${rule} change=${change} fault=${trial.error?.fault} />
          <fieldset>
            <legend class="field-label">Send it to</legend>
            <${AddressList} value=${addresses} onChange=${setAddresses} />
            ${reachNote && html`<p class="note">${reachNote}</p>`}
          </fieldset>
        </form>
        <div class="form-buttons">
          ${!rule.on.length && html`<p class="failure" role="alert">${trial.lacking}</p>`}
          <${Problem} error=${error} />
          ${trial.preview && html`<span class="note alert-tally">${tally(trial.preview)}. See below.</span>`}
          ${saved && html`<${Removal} name=${saved.name} onDone=${onDone} />`}
          <${Link} class="button" to=${{ item: "" }}>Cancel<//>
          <button form="alert-form" class="primary" aria-busy=${busy}>Save</button>
        </div>
      </section>
      <${PreviewPanel} trial=${trial} />
    </div>
  `;
}

/** @type {(wanted: string, list: AlertList) => string} */
function freeName(wanted, { alerts }) {
  const taken = new Set(alerts.map(({ name }) => name));
  let name = wanted;
  for (let n = 2; taken.has(name); n++) name = `${wanted} ${n}`;
  return name;
}

/** @param {{name: string, onDone: (name: string) => unknown}} props */
export function Removal({ name, onDone }) {
  const [asking, setAsking] = useState(false);
  const toast = useToast();
  async function remove() {
    await removeAlert(name);
    toast(`Removed ${name}.`);
    await onDone(name);
  }
  return html`
    <button class="alert-removal" onClick=${() => setAsking(true)}>Remove</button>
    <${FormDialog} open=${asking} title="Remove ${name}?" verb="Remove" destructive onSubmit=${remove} onClose=${() => setAsking(false)}>
      <p>It stops sending, and addresses that nothing else uses are forgotten. Its past incidents stay.</p>
    <//>
  `;
}
