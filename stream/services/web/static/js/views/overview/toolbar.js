// Over the list of posts: the search, the choice of label and the export.

import { exportAddress } from "../../api.js";
import { Segments } from "../../components/controls.js";
import { QueryProblem } from "../../components/forms.js";
import { words } from "../../format.js";
import { useAddress } from "../../hooks/address.js";
import { useKeys } from "../../hooks/keys.js";
import { useLatest, useOnChange } from "../../hooks/lifecycle.js";
import { html, useLayoutEffect, useRef, useState } from "../../preact.js";

/** @import { Query } from "../../api.js" */
/** @import { QueryFault } from "../../answers.js" */

const TYPING_MS = 250;
const LABELS = [["", "All"], ...["negative", "neutral", "positive"].map((it) => [it, words(it)])];

/** @param {{filters: Query, fault?: QueryFault}} props */
export function Toolbar({ filters, fault }) {
  const { address, go } = useAddress();
  const field = useRef(/** @type {HTMLInputElement | null} */ (null));
  const download = useRef(/** @type {HTMLElement | null} */ (null));
  const { typed, type, searchNow } = useSearch();
  useKeys({ "/": () => field.current?.select(), e: () => download.current?.click() });

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    if (event.key !== "Enter" && event.key !== "Escape") return;
    event.preventDefault();
    searchNow();
    field.current?.blur();
  }

  const chooseLabel = (/** @type {string} */ label) => go({ label });
  // The export follows the field, which the address trails by a pause in typing.
  const href = exportAddress({ ...filters, q: typed.trim() });
  return html`
    <div class="toolbar">
      <input
        ref=${field}
        type="search"
        maxlength="200"
        placeholder="Search: bag OR luggage, “a phrase”, -except"
        aria-label="Search the posts"
        aria-invalid=${Boolean(fault)}
        aria-describedby=${fault && "search-error"}
        value=${typed}
        onInput=${() => type(field.current?.value ?? "")}
        onKeyDown=${onKeyDown}
      />
      <${Segments} label="Label" choices=${LABELS} chosen=${address.label} onChoose=${chooseLabel} />
      <a class="button" ref=${download} download="posts.csv" href=${href}>Export CSV</a>
      ${fault && html`<${QueryProblem} id="search-error" fault=${fault} />`}
    </div>
  `;
}

/** The text in the search field, which goes into the address after a pause in typing. */
function useSearch() {
  const { address, go } = useAddress();
  const [typed, setTyped] = useState(address.q);
  const timer = useRef(/** @type {number | undefined} */ (undefined));

  function searchNow() {
    clearTimeout(timer.current);
    timer.current = undefined;
    // Back leaves the search in one step, however many pauses it was typed with.
    go({ q: typed.trim() }, { replace: Boolean(address.q) });
  }
  const latestSearch = useLatest(searchNow);

  /** @param {string} text */
  function type(text) {
    setTyped(text);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => latestSearch.current(), TYPING_MS);
  }

  useOnChange(address.q, () => {
    // A pause in typing must not undo a space before it, or the letters after it.
    if (timer.current === undefined && address.q !== typed.trim()) setTyped(address.q);
  });
  useLayoutEffect(() => () => clearTimeout(timer.current), []);
  return { typed, type, searchNow };
}
