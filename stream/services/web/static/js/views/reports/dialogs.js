// Setting up a mailed report, sending one now, and removing one.

import { ApiError, queryString, send } from "../../api.js";
import { Field, FormDialog } from "../../components/forms.js";
import { listed } from "../../format.js";
import { useAddress } from "../../hooks/address.js";
import { useHeartbeat } from "../../hooks/heartbeat.js";
import { useOnChange } from "../../hooks/lifecycle.js";
import { useToast } from "../../hooks/toast.js";
import { html, useState } from "../../preact.js";
import { AddressList, entered } from "../alerts/addresses.js";
import { coverage, oClock, WEEKDAYS, zoneLabel } from "./times.js";

/** @import { TestResult } from "../../types/alerts.js" */
/** @import { MailedReport, Schedule } from "../../types/reports.js" */
/** @import { Destination } from "../alerts/addresses.js" */
/** @typedef {{report?: MailedReport, onDone: () => void, onClose: () => void}} Shared */
/** @typedef {Schedule & {name: string, addresses: Destination[]}} Draft */
/** @typedef {{currentTarget: {value: string}}} Input */

/** @type {(draft: Draft, query: Record<string, string>, time_zone?: string) => Promise<unknown>} */
export function saveReport({ name, addresses, ...schedule }, query, time_zone) {
  const { every, weekday, hour, brand, paused } = schedule;
  const page = location.origin + location.pathname;
  const notify = addresses.map(entered);
  const body = { every, weekday, hour, brand, paused, notify, page, time_zone };
  return send("PUT", `reports/${encodeURIComponent(name)}${queryString(query)}`, body);
}

/** @param {Schedule} schedule */
const usualName = ({ every, brand }) =>
  [...`${every === "week" ? "Weekly" : "Daily"} report on ${brand ?? "all brands"}`]
    .slice(0, 100)
    .join("");

/** @param {Shared & {open: boolean, zone: string}} props without a `report`, it adds one */
export function EditReport({ open, report, zone, onDone, onClose }) {
  const status = useHeartbeat().status;
  const chosen = useAddress().address.brand;
  /** @returns {Draft} */
  function start() {
    if (report) return { ...report, name: report.name === usualName(report) ? "" : report.name };
    const brand = chosen || (status?.own_brands[0] ?? null);
    return { name: "", every: "week", weekday: 0, hour: 8, brand, paused: false, addresses: [] };
  }
  const [draft, setDraft] = useState(start);
  useOnChange(open, () => setDraft(start()));
  const edit = (/** @type {Partial<Draft>} */ change) => setDraft((old) => ({ ...old, ...change }));

  async function save() {
    const name = draft.name.trim() || usualName(draft);
    await saveReport({ ...draft, name }, report ? { from: report.name } : { expect: "new" }, zone);
    onDone();
  }
  /** @param {Input} event */
  const onDay = ({ currentTarget: { value } }) =>
    edit(value ? { every: "week", weekday: Number(value) } : { every: "day" });
  const onBrand = (/** @type {Input} */ event) =>
    edit({ brand: event.currentTarget.value || null });
  const onHour = (/** @type {Input} */ event) => edit({ hour: Number(event.currentTarget.value) });
  const onName = (/** @type {Input} */ event) => edit({ name: event.currentTarget.value });
  const brands = [...new Set([...(status?.brands ?? []), draft.brand])].filter(Boolean);

  const title = report ? "Change the report" : "Mail a report";
  return html`
    <${FormDialog} open=${open} title=${title} verb="Save" onSubmit=${save} onClose=${onClose}>
      <${Field} label="Brand">
        <select value=${draft.brand ?? ""} onChange=${onBrand}>
          <option value="">All brands</option>
          ${brands.map((name) => html`<option key=${name} value=${name}>${name}</option>`)}
        </select>
      <//>
      <div class="field">
        <div class="field-row report-when">
          <${Field} label="Sent">
            <select value=${draft.every === "week" ? String(draft.weekday) : ""} onChange=${onDay}>
              <option value="">Every day</option>
              ${WEEKDAYS.map((name, day) => html`<option value=${String(day)}>Every ${name}</option>`)}
            </select>
          <//>
          <${Field} label="At">
            <select value=${String(draft.hour)} onChange=${onHour}>
              ${Array.from({ length: 24 }, (_, hour) => html`<option value=${String(hour)}>${oClock(hour)}</option>`)}
            </select>
          <//>
        </div>
        <span class="note">It covers ${coverage(draft)}, in ${zoneLabel(zone)}.</span>
      </div>
      <div class="field" role="group" aria-label="To">
        <span class="field-label">To</span>
        <${AddressList} only="mail" value=${draft.addresses} onChange=${(/** @type {Destination[]} */ addresses) => edit({ addresses })} />
      </div>
      <${Field} label="Name (optional)">
        <input value=${draft.name} placeholder=${usualName(draft)} maxlength="100" autocomplete="off" onInput=${onName} />
      <//>
    <//>
  `;
}

/** @param {Shared} props */
export function SendNow({ report, onClose }) {
  const toast = useToast();
  const [to, setTo] = useState("");
  useOnChange(report?.name, () => setTo(""));
  const addresses = report?.addresses ?? [];

  async function sendNow() {
    const path = `sent-reports/${encodeURIComponent(report?.name ?? "")}${queryString({ to })}`;
    /** @type {TestResult[]} */
    const results = (await send("POST", path, {})).results;
    const reached = results.filter((each) => !each.problem).map((each) => each.to);
    const sent = reached.length ? [`Sent to ${listed(reached)}.`] : [];
    const failed = results
      .filter((each) => each.problem)
      .map((each) => `Not sent to ${each.to}: ${each.problem}`);
    if (failed.length) throw new ApiError([...failed, ...sent].join(" "), null);
    toast(sent.join(""));
  }
  const choice = html`
    <${Field} label="To">
      <select value=${to} onChange=${(/** @type {Input} */ event) => setTo(event.currentTarget.value)}>
        <option value="">All ${addresses.length} addresses</option>
        ${addresses.map((each) => html`<option value=${each.reference}>${each.label}</option>`)}
      </select>
    <//>
  `;
  const days = report?.every === "week" ? "the seven days before today" : "yesterday";
  return html`
    <${FormDialog} open=${Boolean(report)} title="Send it now?" verb="Send" onSubmit=${sendNow} onClose=${onClose}>
      <p>
        It covers ${days}${addresses.length === 1 && `, and goes to ${addresses[0]?.label}`}. The
        regular reports go on as usual.
      </p>
      ${addresses.length > 1 && choice}
    <//>
  `;
}

/** @param {{name?: string, onDone: () => void, onClose: () => void}} props */
export function RemoveReport({ name, onDone, onClose }) {
  const remove = () => send("DELETE", `reports/${encodeURIComponent(name ?? "")}`).then(onDone);
  const dialog = { open: name !== undefined, title: `Remove “${name}”?`, onClose };
  return html`
    <${FormDialog} ...${dialog} verb="Remove" destructive onSubmit=${remove}>
      <p>No more are sent. To stop it only for a while, pause it instead.</p>
    <//>
  `;
}
