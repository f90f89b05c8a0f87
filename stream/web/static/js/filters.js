// The brand and period, which Overview and Review share.

import { go, state } from "./address.js";
import { byId, fill, h } from "./dom.js";
import { segments } from "./widgets.js";

const PERIODS = ["15m", "1h", "6h", "24h", "7d", "30d", "all"];

// With no period in the address, the server picks one that has posts.
const known = { brands: [], period: "" };
const currentPeriod = () => state.period || known.period;
const choosePeriod = (period) => go({ period, from: "", to: "" });

export function showFilters(news) {
  Object.assign(known, news);
  const brands = [...new Set([...known.brands, state.brand])].filter(Boolean);
  const select = byId("brand");
  select.hidden = !brands.length;
  fill(
    select,
    h("option", { value: "" }, "All brands"),
    brands.map((value) => h("option", { value }, value)),
  );
  if (select.value !== state.brand) select.value = state.brand;
  const choices = PERIODS.map((name) => [name, name === "all" ? "All" : name]);
  fill(byId("period"), segments(choices, currentPeriod(), choosePeriod));
}

/** Make the time chosen in the chart the whole period. */
export const zoomIn = () => state.from && choosePeriod(`${state.from}/${state.to}`);

export function stepPeriod(by) {
  const next = PERIODS[PERIODS.indexOf(currentPeriod()) + by];
  if (next) choosePeriod(next);
}

byId("brand").onchange = (event) => go({ brand: event.target.value });
byId("brand").onkeydown = (event) => event.key === "Escape" && event.target.blur();
