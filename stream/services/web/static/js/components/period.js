// The period: one that ends now, all time, or typed dates.

import { ApiError } from "../api.js";
import { iso, seconds, ZONE } from "../format.js";
import { useAddress, WHOLE_PERIOD } from "../hooks/address.js";
import { useKeys } from "../hooks/keys.js";
import { html, useState } from "../preact.js";
import { Segments } from "./controls.js";
import { Field, FormDialog } from "./forms.js";
import { Icon } from "./icons.js";

const PERIODS = ["15m", "1h", "6h", "24h", "7d", "30d", "all"];
const CHOICES = PERIODS.map((name) => [name, name === "all" ? "All" : name]);
const WEEK = 7 * 86400;

/**
 * @param {object} props
 * @param {string} props.picked the period that the server uses where the address has none
 * @param {{from: string, to: string}} [props.shown] the dates to start typing from
 */
export function PeriodPicker({ picked, shown }) {
  const { address, go } = useAddress();
  const [dates, setDates] = useState(/** @type {{from: string, to: string} | null} */ (null));
  const period = address.period || picked;
  const choose = (/** @type {string} */ name) => go({ period: name, ...WHOLE_PERIOD });

  /** @param {number} by */
  function step(by) {
    const next = PERIODS[PERIODS.indexOf(period) + by];
    if (next) choose(next);
  }
  function openDates() {
    const now = Date.now() / 1000;
    const { from, to } = shown ?? { from: iso(now - WEEK), to: iso(now) };
    setDates({ from: onLocalClock(from), to: onLocalClock(to) });
  }
  useKeys({ "[": () => step(-1), "]": () => step(+1), d: openDates });

  async function applyDates() {
    const [from = 0, to = 0] = [dates?.from, dates?.to].map((time) => seconds(time ?? ""));
    if (from >= to) throw new ApiError("The end must come after the start.", null);
    choose(`${iso(from)}/${iso(to)}`);
  }
  /** @type {(end: "from" | "to", label: string) => unknown} */
  const dateField = (end, label) => html`
    <${Field} label=${label}>
      <input
        type="datetime-local"
        required
        min="1970-01-02T00:00"
        max="2200-01-01T00:00"
        value=${dates?.[end]}
        onInput=${(/** @type {{currentTarget: HTMLInputElement}} */ { currentTarget: { value } }) =>
          setDates((now) => now && { ...now, [end]: value })}
      />
    <//>
  `;

  return html`
    <${Segments} label="Period" choices=${CHOICES} chosen=${period} onChoose=${choose}>
      <button aria-pressed=${period.includes("/")} title="Type dates (d)" onClick=${openDates}>
        <${Icon} name="calendar" /><span class="roomy">Dates</span>
      </button>
    <//>
    <${FormDialog}
      open=${Boolean(dates)}
      title="Choose dates"
      verb="Show"
      onSubmit=${applyDates}
      onClose=${() => setDates(null)}
    >
      <div class="field-row">${dateField("from", "From")}${dateField("to", "Until")}</div>
      <p class="note">Times are in your own time zone, ${ZONE.replaceAll("_", " ")}.</p>
    <//>
  `;
}

/**
 * A time as a date field takes it.
 * @param {string} time
 */
function onLocalClock(time) {
  return iso(seconds(time) - 60 * new Date(time).getTimezoneOffset()).slice(0, 16);
}
