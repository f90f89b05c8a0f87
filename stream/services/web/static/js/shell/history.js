// Says that earlier posts are being brought up to date: why, and how far that has got.

import { count, moment, percent, plural } from "../format.js";
import { useToast } from "../hooks/toast.js";
import { html, useLayoutEffect, useRef } from "../preact.js";

/** @import { History, HistoryChange } from "../types/history.js" */

// Fewer are done within seconds, and on a busy desk the notice would come and go all day.
const FEWEST_REFINED = 500;
const MOST_NAMED = 3;

const list = new Intl.ListFormat("en-GB");

/** @type {[HistoryChange["kind"], (brands: string) => string][]} */
const PHRASES = [
  ["model", () => "rating earlier posts with the improved model"],
  ["rollback", () => "rating earlier posts with the restored model"],
  ["brand_added", (brands) => `looking for ${brands} in earlier posts`],
  ["brand_changed", (brands) => `applying the new rule for ${brands} to earlier posts`],
  ["brand_removed", (brands) => `taking ${brands} out of earlier posts`],
  ["themes", () => "sorting earlier posts into your themes"],
];

/** @param {{history: History | undefined}} props */
export function HistoryProgress({ history }) {
  const headline = history ? describe(history.changes) : "";
  // Each mark on a post starts one of these, which must not move the page or cover an Undo.
  const isMinor = history?.changes.every(({ kind }) => kind === "themes");
  useNoticeOfEnd(Boolean(headline) && !isMinor, Boolean(history?.problem));
  if (!history) return null;
  if (history.problem) return html`<${Paused} problem=${history.problem} />`;
  if (headline) {
    const note =
      history.done && history.up_to_date_since
        ? `Up to date back to ${moment(history.up_to_date_since)}. Older figures will still change.`
        : "The newest come first. You can keep working.";
    const tone = isMinor ? "accent afloat" : "accent";
    return html`<${Bar} history=${history} tone=${tone} headline=${headline} note=${note} />`;
  }
  if (history.state !== "refining" || history.total < FEWEST_REFINED) return null;
  return html`
    <${Bar}
      history=${history}
      tone="neutral"
      headline="Giving quickly rated posts a closer reading"
      note="They already count. Figures may shift a little."
    />
  `;
}

/** @param {{history: History, tone: string, headline: string, note: string}} props */
function Bar({ history: { done, total }, tone, headline, note }) {
  const amount = `${count(done)} of ${plural(total, "post")}`;
  return html`
    <section id="history" class="history ${tone}" aria-label="Earlier posts">
      <p><b role="status">${headline}</b> <span class="note">${note}</span></p>
      <span class="note number">${amount}</span>
      <div
        class="meter"
        role="progressbar"
        aria-label=${headline}
        aria-valuenow=${done}
        aria-valuemax=${total}
        aria-valuetext=${amount}
      >
        <span style=${{ width: percent(done / total, 1) }}></span>
      </div>
    </section>
  `;
}

/** @param {{problem: string}} props */
const Paused = ({ problem }) => html`
  <section id="history" class="history waiting" aria-label="Earlier posts">
    <p role="status">
      <b>Earlier posts are not being updated.</b> Changes to brands, themes or the model reach only new
      posts for now. If this lasts, tell whoever runs Polarity.
    </p>
    <details><summary>Details</summary><p class="note">${problem}</p></details>
  </section>
`;

/** @type {(updating: boolean, paused: boolean) => void} */
function useNoticeOfEnd(updating, paused) {
  const toast = useToast();
  const wasUpdating = useRef(false);
  useLayoutEffect(() => {
    if (wasUpdating.current && !updating && !paused) toast("Earlier posts are up to date.");
    wasUpdating.current = updating;
  }, [updating, paused, toast]);
}

/**
 * Empty if no change is one that somebody made.
 * @param {HistoryChange[]} changes
 */
function describe(changes) {
  const phrases = PHRASES.flatMap(([kind, phrase]) => {
    const brands = changes.filter((each) => each.kind === kind).map((each) => each.brand ?? "");
    const named = brands.length > MOST_NAMED ? plural(brands.length, "brand") : list.format(brands);
    return brands.length ? [phrase(named)] : [];
  });
  const brief = phrases.map((each, at) => (at ? each.replace(/earlier posts/, "them") : each));
  return list.format(brief).replace(/^./, (first) => first.toUpperCase());
}
