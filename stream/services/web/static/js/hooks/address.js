// The state of the page lives in its address, so a link or the Back button restores it.

import { queryString } from "../api.js";
import { createContext, html, useMemo, useState } from "../preact.js";
import { useProvided, useWindowEvent } from "./lifecycle.js";

/** @import { Children } from "../preact.js" */

/** Which posts a view is about, under the names that the API takes. */
const FILTERS = /** @type {const} */ ([
  "brand",
  "period",
  "from",
  "to",
  "label",
  "q",
  "source",
  "author",
  "lang",
  "theme",
  "status",
  "assignee",
  "labels",
]);
const NAMES = /** @type {const} */ ([
  "view",
  ...FILTERS,
  "order",
  "copies",
  "chart",
  "sort",
  "item",
  "suggestion",
  "show",
  "measure",
  "against",
  "post",
]);

/**
 * @typedef {Record<(typeof NAMES)[number], string>} Address What is absent is an empty string.
 * @typedef {object} Navigation
 * @property {Address} address
 * @property {(changes: Partial<Address>, options?: {replace?: boolean}) => void} go
 */

/** The change that clears the time chosen in the chart. */
export const WHOLE_PERIOD = { from: "", to: "" };

/** The change that clears every filter but the period. */
export const NO_FILTERS = Object.fromEntries(
  FILTERS.filter((name) => name !== "period").map((name) => [name, ""]),
);

/** @param {Address} address */
export const filtersOf = (address) =>
  Object.fromEntries(FILTERS.map((name) => [name, address[name]]));

const Context = createContext(/** @type {Navigation | null} */ (null));

export const useAddress = () => useProvided(Context);

/** @param {Address} address */
export const hrefOf = (address) => queryString(address) || "./";

/** @param {{children: Children}} props */
export function AddressProvider({ children }) {
  const [search, setSearch] = useState(location.search);
  useWindowEvent("popstate", () => setSearch(location.search));

  const navigation = useMemo(() => {
    /** @type {Navigation["go"]} */
    function go(changes, { replace = false } = {}) {
      // A timer may call this long after its render, so start from where the browser is now.
      const here = parse(location.search);
      const href = hrefOf({ ...here, ...changes });
      if (href === hrefOf(here)) return;
      history[replace ? "replaceState" : "pushState"](null, "", href);
      setSearch(location.search);
    }
    return { address: parse(search), go };
  }, [search]);

  return html`<${Context.Provider} value=${navigation}>${children}<//>`;
}

/** @param {string} search */
function parse(search) {
  const given = new URLSearchParams(search);
  const entries = NAMES.map((name) => [name, given.get(name) ?? ""]);
  return /** @type {Address} */ (Object.fromEntries(entries));
}
