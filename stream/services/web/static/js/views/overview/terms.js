// The terms that stand out in some posts. Each adds itself to the search.

import { Meter } from "../../components/display.js";
import { Pending } from "../../components/placeholders.js";
import { percent } from "../../format.js";
import { useAddress } from "../../hooks/address.js";
import { useFocusThroughReorder } from "../../hooks/lifecycle.js";
import { useAnswer } from "../../hooks/polling.js";
import { html, useRef } from "../../preact.js";

/** @import { Query } from "../../api.js" */
/** @import { Address } from "../../hooks/address.js" */

const REST_MS = 15_000;
const BASELINES = { earlier: "before", others: "in others" };

/** @param {Query} filters */
export function useTerms(filters) {
  const element = useRef(/** @type {HTMLElement | null} */ (null));
  // A term must not move away from a pointer that is about to click it.
  const paused = () => Boolean(element.current?.matches(":hover"));
  return { element, ...useAnswer("terms", filters, { poll: "change", paused, restMs: REST_MS }) };
}

/**
 * @param {object} props
 * @param {ReturnType<typeof useTerms>} props.request
 * @param {number} [props.most]
 * @param {(search: Partial<Address>) => void} props.onChoose
 */
export function Terms({ request, most, onChoose }) {
  const { address } = useAddress();
  useFocusThroughReorder();
  if (!request.answer) return html`<${Pending} request=${request} lines=${4} />`;
  const { terms, compared_with } = request.answer;
  if (!terms.length)
    return html`<p class="nothing">No word is much more common here than usual.</p>`;

  const largest = Math.max(...terms.map((each) => each.share));
  const buttons = terms.slice(0, most).map(
    ({ term, search, share, usual_share }) => html`
      <button key=${term} class="term" onClick=${() => onChoose({ q: narrowed(address.q, search) })}>
        <span class="word">${term}</span>
        <${Meter} share=${share / largest} />
        <span class="number">${percent(share)}</span>
        <small>${compared_with && `${percent(usual_share)} ${BASELINES[compared_with]}`}</small>
      </button>
    `,
  );
  return html`<div class="terms" ref=${request.element} aria-busy=${request.busy || undefined}>${buttons}</div>`;
}

/**
 * A search that also needs the term, which must not fall inside an open quote or one side of an OR.
 * @type {(search: string, term: string) => string}
 */
function narrowed(search, term) {
  const isOpen = /(^|[\s(-])["“]/.test(search.replace(/["“][^"“”]*["“”]/g, ""));
  const closed = isOpen ? `${search}"` : search;
  return `${/\bOR\b/.test(closed) ? `(${closed})` : closed} ${term}`.trim();
}
