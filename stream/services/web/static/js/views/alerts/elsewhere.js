// Incidents outside their own view: marks on the chart, a notice, and the count on the tab.

import { Link } from "../../components/controls.js";
import { count, moment, seconds } from "../../format.js";
import { useAddress } from "../../hooks/address.js";
import { useAnswer } from "../../hooks/polling.js";
import { html, useState } from "../../preact.js";
import { inTab } from "../../storage.js";
import { Stretch } from "../overview/marks.js";
import { postsOf, timeOf } from "./incidents.js";

/** @import { Period } from "../../answers.js" */
/** @import { Incident } from "../../types/alerts.js" */
/** @import { Scene } from "../overview/scene.js" */

const PACE = /** @type {const} */ ({ poll: "beat", restMs: 5000 });
const DISMISSED = "polarity-incidents-dismissed";
const MOST_MARKS = 40;

const useAttention = () => useAnswer("incidents", { only: "attention", limit: "20" }, PACE).answer;

/**
 * Two alerts on one brand report the same trouble, so only the first of those that overlap is kept.
 * @param {Incident[]} incidents
 */
function distinct(incidents) {
  const ends = (/** @type {Incident} */ { end }) => (end ? seconds(end) : Infinity);
  /** @type {(a: Incident, b: Incident) => boolean} */
  const repeats = (a, b) =>
    a.headline === b.headline && seconds(a.start) < ends(b) && seconds(b.start) < ends(a);
  return incidents.filter((each, n) => !incidents.slice(0, n).some((it) => repeats(it, each)));
}

/** @param {{scene: Scene, period: Period, brand: string}} props to be drawn inside `.over` */
export function IncidentMarks({ scene, period, brand }) {
  const query = { period: `${period.from}/${period.to}`, brand, only: "spikes" };
  const { answer } = useAnswer("incidents", { ...query, limit: String(MOST_MARKS) }, PACE);
  // The chart beneath would take a press or a key as picking a time.
  const keep = (/** @type {Event} */ event) => event.stopPropagation();
  /** @param {KeyboardEvent} event */
  const onKeyDown = (event) => event.key === "Enter" && keep(event);
  const marks = distinct(answer?.incidents ?? []).toSorted((a, b) =>
    a.start.localeCompare(b.start),
  );
  return marks.map((incident) => {
    const { id, headline, start, end } = incident;
    const label = `Incident: ${headline}. ${timeOf(incident)}`;
    const to = { ...postsOf(incident), period: query.period };
    return html`
      <${Stretch} key=${id} scene=${scene} kind="incident-mark negative" from=${start} to=${end}>
        <${Link} to=${to} title=${label} aria-label=${label} onPointerDown=${keep} onKeyDown=${onKeyDown}>!<//>
      <//>
    `;
  });
}

/** The most pressing of: alerts being off, an open incident, and a message that did not arrive. */
export function IncidentNotice() {
  const answer = useAttention();
  const { address } = useAddress();
  const [dismissed, setDismissed] = useState(() => inTab.get(DISMISSED) ?? "");
  if (!answer || address.view === "alerts") return null;

  const all = newsOf(answer.incidents, answer.problem);
  const [news, ...others] = all.filter(({ key }) => !dismissed.split("\n").includes(key));
  if (!news) return null;
  function dismiss() {
    const keys = all.map(({ key }) => key).join("\n");
    inTab.set(DISMISSED, keys);
    setDismissed(keys);
  }
  const toAlerts = { view: "alerts", item: "" };
  return html`
    <div class="incident-notice ${news.tone}" role="status">
      <p><b><bdi>${news.title}</bdi></b> ${news.text}</p>
      <div class="notice-actions">
        ${news.to && html`<${Link} to=${news.to}>See the posts<//>`}
        <${Link} to=${toAlerts}>${others.length ? `${count(others.length)} more in Alerts` : "Open Alerts"}<//>
        <button class="plain" onClick=${dismiss}>Dismiss</button>
      </div>
    </div>
  `;
}

/**
 * @param {Incident[]} incidents
 * @param {string | null} problem
 * @returns {{key: string, tone: string, title: string, text: string, to?: object}[]}
 */
function newsOf(incidents, problem) {
  const off = { key: "off", tone: "waiting", title: "Alerts are not being sent.", text: "" };
  const open = distinct(incidents.filter(({ end }) => !end)).map((each) => ({
    key: each.id,
    tone: "negative",
    title: `${each.headline}, since ${moment(each.start)}.`,
    text: each.accounts[0] ?? "",
    to: each.kind === "quiet" ? undefined : postsOf(each),
  }));
  const failing = incidents.flatMap(({ id, failing, deliveries }) => {
    const failed = failing && deliveries.find((each) => each.may_retry);
    if (!failed) return [];
    const title = `An alert did not reach ${failed.to}.`;
    return { key: `failing ${id}`, tone: "waiting", title, text: failed.problem ?? "" };
  });
  return [...(problem ? [off] : []), ...open, ...failing];
}

export function AlertsCount() {
  const total = useAttention()?.total;
  if (!total) return null;
  return html`<span class="inbox-count urgent">${count(total)}<span class="unseen"> to look at</span></span>`;
}
