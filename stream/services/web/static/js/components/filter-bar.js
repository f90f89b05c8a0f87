// The filters that the address holds, as one bar with a removable chip for each.

import { language, range, words } from "../format.js";
import { NO_FILTERS, useAddress, WHOLE_PERIOD } from "../hooks/address.js";
import { useHeartbeat } from "../hooks/heartbeat.js";
import { useKeys } from "../hooks/keys.js";
import { useFocusAfterRemoval } from "../hooks/lifecycle.js";
import { html, useRef } from "../preact.js";
import { QueryProblem } from "./forms.js";
import { Icon } from "./icons.js";
import { MoreFilters, STATUSES } from "./more-filters.js";
import { PeriodPicker } from "./period.js";
import { SearchField } from "./search.js";
import { Share } from "./share.js";

/** @import { Period, QueryFault } from "../answers.js" */
/** @import { Address } from "../hooks/address.js" */
/** @import { Children } from "../preact.js" */

/**
 * @param {object} props
 * @param {Period} [props.period] as the server answered
 * @param {QueryFault} [props.fault]
 * @param {Children} [props.children] further buttons
 */
export function FilterBar({ period, fault, children }) {
  const { address } = useAddress();
  const bar = useRef(/** @type {HTMLElement | null} */ (null));
  useFocusAfterRemoval(bar, ".filter-chip, .more-filters");
  return html`
    <div class="filter-bar" role="search" ref=${bar}>
      <div class="filters">
        <${BrandMenu} />
        <${SearchField} problemId=${fault && "search-error"} />
        ${!isThemeOpen(address) && html`<${ThemeMenu} />`}
        <${MoreFilters} />
        <${PeriodPicker} picked=${period?.name ?? ""} shown=${address.from ? address : period} />
        <${Share} period=${period} />
        ${children}
      </div>
      ${fault && html`<${QueryProblem} id="search-error" fault=${fault} />`}
      <${Chips} />
    </div>
  `;
}

/** @type {(address: Pick<Address, "view" | "item">) => boolean} It then stands in for the filter. */
const isThemeOpen = ({ view, item }) => view === "themes" && Boolean(item);

export const BrandMenu = () =>
  html`<${Menu} filter="brand" shortcut="b" names=${useHeartbeat().status?.brands} />`;
export const ThemeMenu = () =>
  html`<${Menu} filter="theme" shortcut="g" names=${useHeartbeat().status?.themes} />`;

/** @param {{filter: "brand" | "theme", shortcut: string, names?: string[]}} props */
function Menu({ filter, shortcut, names = [] }) {
  const { address, go } = useAddress();
  const menu = useRef(/** @type {HTMLSelectElement | null} */ (null));
  const offered = [...new Set([...names, address[filter]])].filter(Boolean);
  useKeys({ [shortcut]: () => menu.current?.focus() });

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    if (event.key === "Escape") menu.current?.blur();
  }

  return html`
    <select
      ref=${menu}
      class="${filter}-menu"
      aria-label=${words(filter)}
      hidden=${!offered.length}
      value=${address[filter]}
      onChange=${() => go({ [filter]: menu.current?.value ?? "" })}
      onKeyDown=${onKeyDown}
    >
      <option value="">All ${filter}s</option>
      ${offered.map((name) => html`<option key=${name} value=${name}>${name}</option>`)}
    </select>
  `;
}

/** @param {{only?: string}} props the name of the one filter to show */
export function Chips({ only }) {
  const { address, go } = useAddress();
  const { from, to } = address;
  const zoomIn = () => from && go({ period: `${from}/${to}`, ...WHOLE_PERIOD });
  useKeys({ z: zoomIn, Escape: () => go(WHOLE_PERIOD) });

  const chips = chipsOf(address)
    .filter(([name]) => !only || name === only)
    .map(
      ([name, value, without]) => html`
      <button
        key=${name}
        class="chip filter-chip"
        aria-label="Remove the filter ${name}: ${value}"
        onClick=${() => go(without)}
      >
        <span class="chip-name">${name}</span><bdi>${value}</bdi><${Icon} name="close" />
      </button>
    `,
    );
  if (!chips.length) return null;
  const clear = () => go({ ...NO_FILTERS, ...(address.period.includes("/") && { period: "" }) });
  return html`
    <div class="chips">
      ${chips}
      ${from && html`<button class="plain" onClick=${zoomIn}>Zoom in</button>`}
      ${chips.length > 1 && html`<button class="plain" onClick=${clear}>Clear all</button>`}
    </div>
  `;
}

/**
 * The name and value of each filter in force, and the change that removes it.
 * @param {Address} address
 */
function chipsOf({ brand, q, source, author, lang, theme, status, assignee, ...rest }) {
  const [start = "", end] = rest.period.split("/");
  const dates = end && range(start, end);
  const time = (rest.from || rest.to) && range(rest.from, rest.to);
  /** @type {[string, string | false | undefined, Partial<Address>][]} */
  const chips = [
    ["Brand", brand, { brand: "" }],
    ["Search", q, { q: "" }],
    ["Source", source, { source: "" }],
    ["Author", author, { author: "" }],
    ["Language", lang && language(lang), { lang: "" }],
    ["Theme", !isThemeOpen(rest) && theme, { theme: "" }],
    ["Showing", status && (STATUSES[status] ?? status), { status: "" }],
    ["Assigned to", assignee, { assignee: "" }],
    ["Labels", rest.labels === "model" ? "The model’s only" : "", { labels: "" }],
    ["Listing", words(rest.label), { label: "" }],
    ["Dates", dates, { period: "", ...WHOLE_PERIOD }],
    ["Time", time !== dates && time, WHOLE_PERIOD],
  ];
  return chips.filter(([, value]) => value);
}
