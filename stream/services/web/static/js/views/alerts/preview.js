// When a rule would have fired on the stored posts.

import { ApiError, asApiError, queryString, send } from "../../api.js";
import { Empty, Loading } from "../../components/placeholders.js";
import { briefly, count, duration, moment, plural, seconds } from "../../format.js";
import { html, useLayoutEffect, useRef, useState } from "../../preact.js";
import { ruleOf } from "./rule.js";

/** @import { AlertPreview, AlertRule } from "../../types/alerts.js" */
/** @typedef {ReturnType<typeof usePreview>} Trial */

const TYPING_MS = 350;
const MOST_ROWS = 30;
const NOISY_PER_DAY = 5;

/** @param {AlertRule} draft */
export function usePreview(draft) {
  const rule = { ...ruleOf(draft), paused: false };
  const lacking = lackOf(rule);
  const asked = JSON.stringify(rule);
  /** @typedef {{asked: string, outcome: AlertPreview | ApiError}} Answered */
  const [last, setLast] = useState(/** @type {Answered | null} */ (null));
  // A preview is costly, so each waits for the one before, and is dropped if it is outdated by then.
  const queue = useRef(Promise.resolve());

  useLayoutEffect(() => {
    if (lacking) return;
    let isWanted = true;
    async function ask() {
      if (!isWanted) return;
      const outcome = await send("POST", "alert-preview", JSON.parse(asked)).catch(asApiError);
      if (isWanted) setLast({ asked, outcome });
    }
    const timer = setTimeout(() => {
      queue.current = queue.current.then(ask);
    }, TYPING_MS);
    return () => {
      isWanted = false;
      clearTimeout(timer);
    };
  }, [asked, lacking]);

  const outcome = lacking ? null : last?.outcome;
  const busy = !lacking && last?.asked !== asked;
  return outcome instanceof ApiError
    ? { lacking, busy, error: busy ? null : outcome, preview: null }
    : { lacking, busy, error: null, preview: outcome ?? null };
}

/** @param {AlertRule} rule */
function lackOf({ on, query, reach }) {
  if (!on.length) return "Tick at least one thing to be told about.";
  if (on.includes("query") && !query?.trim()) return "Type the words to look for.";
  return Number.isInteger(reach) && reach > 0 ? "" : "Give the reach as a whole number.";
}

/** @param {AlertPreview} preview */
export function tally({ total, from, to }) {
  const span = duration(seconds(to) - seconds(from));
  return `It would ${total ? `have fired ${total === 1 ? "once" : `${count(total)} times`}` : "not have fired"} in ${span}`;
}

/** @param {{trial: Trial}} props */
export function PreviewPanel({ trial: { lacking, busy, error, preview } }) {
  let body = html`<${Loading} lines=${5} />`;
  if (lacking || error) {
    const reason = lacking || (error?.fault ? "Put the words right first." : error?.message);
    const cause = lacking ? "" : error?.details;
    body = html`<${Empty} title="Nothing to show yet" cause=${cause}>${reason}<//>`;
  } else if (preview) body = html`<${Firings} preview=${preview} />`;
  return html`
    <section class="card alert-preview" aria-label="Preview" aria-busy=${busy}>
      <div class="card-head">
        <h2>On your stored posts</h2>
        <span class="note">A preview: nothing is sent</span>
      </div>
      ${body}
    </section>
  `;
}

/** @param {{preview: AlertPreview}} props */
function Firings({ preview }) {
  const { from, to, total, note, incidents } = preview;
  const length = seconds(to) - seconds(from);
  if (length <= 0) {
    return html`<${Empty} title="No posts to try it on">${note ?? "You can still save it."}<//>`;
  }
  const perDay = (total * 86400) / Math.max(length, 86400);
  const ticks = incidents.map(({ start, end }) => {
    const left = Math.max(0, (100 * (seconds(start) - seconds(from))) / length);
    const width = (100 * (seconds(end ?? to) - seconds(start))) / length;
    return html`<span style=${{ left: `min(${left}%, 100% - 3px)`, width: `${width}%` }} />`;
  });
  // A new tab, so that the form is not lost.
  const rows = incidents.slice(0, MOST_ROWS).map(
    ({ id, headline, accounts, fired, filter }) => html`
      <li key=${id}>
        <a href=${queryString(filter)} target="_blank" rel="noopener"><bdi>${headline}</bdi> ↗</a>
        <time class="note" datetime=${fired}>${moment(fired)}</time>
        <p>${accounts[0]}</p>
      </li>
    `,
  );
  return html`
    <div class="firing-summary">
      <strong role="status">${tally(preview)}</strong>
      <div class="firing-line negative" aria-hidden="true">${ticks}</div>
      <div class="firing-ends note"><span>${briefly(from, preview)}</span><span>${briefly(to, preview)}</span></div>
      ${perDay > NOISY_PER_DAY && html`<p class="brand-caution waiting">That is about ${plural(Math.round(perDay), "alert")} a day. People stop reading that many, so consider a narrower rule.</p>`}
      ${note && html`<p class="note">${note}</p>`}
    </div>
    <ol class="firings">${rows}</ol>
    ${total > rows.length && html`<p class="note card-foot">And ${count(total - rows.length)} earlier.</p>`}
  `;
}
