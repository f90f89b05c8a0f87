// The reports that are mailed, how each last fared, and the team's time zone.

import { send } from "../../api.js";
import { Link } from "../../components/controls.js";
import { Card } from "../../components/display.js";
import { Field, Problem } from "../../components/forms.js";
import { Empty, Pending } from "../../components/placeholders.js";
import { ZONE } from "../../format.js";
import { useAction } from "../../hooks/action.js";
import { useFocusAfterRemoval } from "../../hooks/lifecycle.js";
import { useAnswer } from "../../hooks/polling.js";
import { useToast } from "../../hooks/toast.js";
import { html, useRef, useState } from "../../preact.js";
import { EditReport, RemoveReport, SendNow, saveReport } from "./dialogs.js";
import { inZone, timetable, zoneLabel } from "./times.js";

/** @import { MailedReport, Recipient, Reports } from "../../types/reports.js" */
/** @typedef {{adding?: boolean, editing?: MailedReport, sending?: MailedReport, removing?: string}} Asking */

export function ReportsView() {
  const request = useAnswer("reports", {}, { poll: "beat" });
  const teamZone = useAnswer("time-zone", {}, { poll: "beat" });
  const [asking, ask] = useState(/** @type {Asking} */ ({}));
  const page = useRef(/** @type {HTMLElement | null} */ (null));
  useFocusAfterRemoval(page, ".card-head button");
  const { answer } = request;
  const zone = teamZone.answer?.name ?? ZONE;

  function onDone() {
    request.reload();
    teamZone.reload();
  }
  const shared = { onDone, onClose: () => ask({}) };
  const rows = answer && [
    ...answer.reports.map(
      (each) =>
        html`<${Row} key=${each.name} report=${each} zone=${zone} ask=${ask} onDone=${onDone} />`,
    ),
    ...answer.skipped.map(
      ({ name, problem }) => html`
        <li key=${name}>
          <div class="report-title"><h3><bdi>${name}</bdi></h3><p class="failure">Not being sent. ${problem}</p></div>
          <button aria-label="Remove ${name}" onClick=${() => ask({ removing: name })}>Remove</button>
        </li>
      `,
    ),
  ];
  const add = html`
    <button class="primary" disabled=${!answer || answer.refusal} onClick=${() => ask({ adding: true })}>
      Mail a report
    </button>
  `;
  const none = html`
    <${Empty} title="No report is being mailed">
      Have a summary sent every day or week, with the full report attached. Its readers need no
      access to this page.
    <//>
  `;
  return html`
    <div class="columns" ref=${page}>
      <div class="stack">
        ${answer && html`<${Trouble} answer=${answer} />`}
        <${Card} title="Mailed reports" note=${add}>
          ${rows ? html`<ol class="roll reports">${rows}</ol>` : html`<${Pending} request=${request} />`}
          ${rows?.length === 0 && none}
        <//>
      </div>
      <div class="stack">
        ${teamZone.answer && html`<${TimeZone} saved=${teamZone.answer.name} onDone=${onDone} />`}
        <${Card} title="A report right now">
          <div class="prose">
            <p>
              On the <${Link} to=${{ view: "" }}>Overview<//>, choose a brand and a period, and then
              Report. Anybody on the team can download it, or open it to print.
            </p>
          </div>
        <//>
      </div>
    </div>
    <${EditReport} open=${Boolean(asking.adding || asking.editing)} report=${asking.editing} zone=${zone} ...${shared} />
    <${SendNow} report=${asking.sending} ...${shared} />
    <${RemoveReport} name=${asking.removing} ...${shared} />
  `;
}

/** @param {{answer: Reports}} props */
function Trouble({ answer: { refusal, problem } }) {
  if (!refusal && !problem) return null;
  return html`
    <div class="guidance waiting" role="status">
      <strong>${refusal ? "Reports cannot be mailed yet" : "Reports may be held up"}</strong>
      <p>
        ${refusal ? "Your engineer has to make room for them first." : "The part of Polarity that sends them needs attention. One that is missed is sent afterwards."}
      </p>
      <details><summary>Details for whoever runs Polarity</summary>${refusal ?? problem}</details>
    </div>
  `;
}

/** @param {{report: MailedReport, zone: string, ask: (asking: Asking) => void, onDone: () => void}} props */
function Row({ report, zone, ask, onDone }) {
  const { busy, error, run } = useAction();
  const { name, paused, brand, next } = report;
  const toggle = () => run(() => saveReport({ ...report, paused: !paused }, {}).then(onDone));
  /** @type {(verb: string, onClick: () => void, isBusy?: boolean) => unknown} */
  const button = (verb, onClick, isBusy) =>
    html`<button aria-label="${verb}: ${name}" aria-busy=${isBusy} onClick=${onClick}>${verb}</button>`;
  const recipients = report.addresses.map(
    (each) => html`
      <li key=${each.reference}>
        <bdi>${each.label}</bdi>
        <span class=${each.problem ? "failure" : "note"}>${standing(each, zone)}</span>
      </li>
    `,
  );
  return html`
    <li>
      <div class="report-title">
        <h3><bdi>${name}</bdi> ${paused && html`<span class="badge neutral">Paused</span>`}</h3>
        <p class="note">
          <bdi>${brand ?? "All brands"}</bdi> · ${timetable(report)}${next && ` · Next on ${inZone(next, zone)}`}
        </p>
      </div>
      <ol class="recipients" aria-label="Recipients">${recipients}</ol>
      <div class="roll-tools">
        ${button("Send it now", () => ask({ sending: report }))}
        ${button("Edit", () => ask({ editing: report }))}
        ${button(paused ? "Resume" : "Pause", toggle, busy)}
        ${button("Remove", () => ask({ removing: name }))}
      </div>
      <${Problem} error=${error} />
    </li>
  `;
}

/** @type {(recipient: Recipient, zone: string) => string} */
function standing({ state, at, problem, retry_at }, zone) {
  return {
    new: "None has been due yet",
    waiting: "Due, and about to be sent",
    sending: "Sending…",
    sent: `Last sent on ${inZone(at, zone)}`,
    unsure: `${inZone(at, zone)}: ${problem}`,
    retrying: `Not sent yet. ${problem} The next try is on ${inZone(retry_at, zone)}.`,
    failed: `Not sent on ${inZone(at, zone)}. ${problem}`,
  }[state];
}

/** @param {{saved: string | null, onDone: () => void}} props */
function TimeZone({ saved, onDone }) {
  const toast = useToast();
  const { busy, error, run } = useAction();
  const [picked, pick] = useState("");
  const name = picked || (saved ?? ZONE);
  const zones = [...new Set([name, "UTC", ...Intl.supportedValuesOf("timeZone")])].sort();

  /** @param {SubmitEvent} event */
  async function save(event) {
    event.preventDefault();
    if (!(await run(() => send("PUT", "time-zone", { name })))) return;
    toast(`The team is now on ${zoneLabel(name)}.`);
    onDone();
  }
  const onChange = (/** @type {{currentTarget: HTMLSelectElement}} */ event) =>
    pick(event.currentTarget.value);
  const hint = `${saved || picked ? "" : "This is your browser’s, until one is saved. "}Reports and alerts give their times in it, and a report’s days begin at its midnight.`;
  return html`
    <${Card} title="Time zone">
      <form class="form" onSubmit=${save}>
        <${Field} label="The team’s time zone" hint=${hint}>
          <select value=${name} onChange=${onChange}>
            ${zones.map((each) => html`<option key=${each} value=${each}>${each.replaceAll("_", " ")}</option>`)}
          </select>
        <//>
        <${Problem} error=${error} />
        <div class="form-buttons"><button aria-busy=${busy}>Save the zone</button></div>
      </form>
    <//>
  `;
}
