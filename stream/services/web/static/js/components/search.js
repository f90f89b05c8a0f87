// The search field, whose text goes into the address after a pause in typing.

import { useAddress } from "../hooks/address.js";
import { useKeys } from "../hooks/keys.js";
import { useLatest, useOnChange } from "../hooks/lifecycle.js";
import { html, useLayoutEffect, useRef, useState } from "../preact.js";
import { Icon } from "./icons.js";

const TYPING_MS = 250;

/** @param {{problemId?: string}} props the id of what explains a fault in the search */
export function SearchField({ problemId }) {
  const field = useRef(/** @type {HTMLInputElement | null} */ (null));
  const { typed, type, searchNow } = useSearch();
  useKeys({ "/": () => field.current?.select() });

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    if (event.key !== "Enter" && event.key !== "Escape") return;
    event.preventDefault();
    field.current?.blur();
  }

  // Leaving the field searches at once, so whatever is clicked next acts on what was typed.
  return html`
    <div class="search">
      <${Icon} name="search" />
      <input
        ref=${field}
        type="search"
        maxlength="200"
        placeholder="Search: bag OR luggage, “a phrase”, -except"
        aria-label="Search the posts"
        aria-invalid=${Boolean(problemId)}
        aria-describedby=${problemId}
        value=${typed}
        onInput=${() => type(field.current?.value ?? "")}
        onKeyDown=${onKeyDown}
        onBlur=${searchNow}
      />
    </div>
  `;
}

function useSearch() {
  const { address, go } = useAddress();
  const [typed, setTyped] = useState(address.q);
  const timer = useRef(/** @type {number | undefined} */ (undefined));
  const pending = useRef(typed);
  const isSearching = useLatest(Boolean(address.q));

  function searchNow() {
    if (timer.current === undefined) return;
    clearTimeout(timer.current);
    timer.current = undefined;
    // Back leaves the search in one step, however many pauses it was typed with.
    go({ q: pending.current.trim() }, { replace: isSearching.current });
  }

  /** @param {string} text */
  function type(text) {
    setTyped(text);
    pending.current = text;
    clearTimeout(timer.current);
    timer.current = setTimeout(searchNow, TYPING_MS);
  }

  useOnChange(address.q, () => {
    // A pause in typing must not undo a space before it.
    if (address.q === typed.trim()) return;
    // The search was changed from elsewhere, as by Back, and earlier typing must not undo that.
    clearTimeout(timer.current);
    timer.current = undefined;
    setTyped(address.q);
  });
  useLayoutEffect(() => () => clearTimeout(timer.current), []);
  return { typed, type, searchNow };
}
