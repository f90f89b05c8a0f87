// The period: one that ends now, all time, or typed dates.

import { ApiError } from "../api.js";
import { iso, seconds, ZONE } from "../format.js";
import { useAddress, WHOLE_PERIOD } from "../hooks/address.js";
import { useKeys } from "../hooks/keys.js";
import { html, useState } from "../preact.js";
import { Segments } from "./controls.js";
import { Field, FormDialog } from "./forms.js";
import { Icon } from "./icons.js";

/** @typedef {{from: string, to: string}} Dates */

const PERIODS = ["15m", "1h", "6h", "24h", "7d", "30d", "all"];
const CHOICES = PERIODS.map((name) => [name, name === "all" ? "All" : name]);
const WEEK = 7 * 86400;

/**
 * @param {object} props
 * @param {string} props.picked the period that the server uses where the address has none
 * @param {Dates} [props.shown] the dates to start typing from
 */
export function PeriodPicker({ picked, shown }) {
  const { address, go } = useAddress();
  const [dates, setDates] = useState(/** @type {Dates | null} */ (null));
  const period = address.period || picked;
  const choose = (/** @type {string} */ name) => go({ period: name, ...WHOLE_PERIOD });

  /** @param {number} by */
  function step(by) {
    const next = PERIODS[PERIODS.indexOf(period) + by];
    if (next) choose(next);
  }
  function openDates() {
    const now = Date.now() / 1000;
    setDates(typedDates(shown ?? { from: iso(now - WEEK), to: iso(now) }));
  }
  useKeys({ "[": () => step(-1), "]": () => step(+1), d: openDates });
  const applyDates = async () => dates && choose(periodOf(dates));
  const onChange = (/** @type {Partial<Dates>} */ typed) =>
    setDates((now) => now && { ...now, ...typed });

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
      <${DateFields} dates=${dates} onChange=${onChange} />
      <p class="note">Times are in your own time zone, ${ZONE.replaceAll("_", " ")}.</p>
    <//>
  `;
}

/** @param {{dates?: Dates | null, onChange: (typed: Partial<Dates>) => void}} props */
export function DateFields({ dates, onChange }) {
  /** @type {(end: keyof Dates, label: string) => unknown} */
  const field = (end, label) => html`
    <${Field} label=${label}>
      <input
        type="datetime-local"
        required
        min="1970-01-02T00:00"
        max="2200-01-01T00:00"
        value=${dates?.[end]}
        onInput=${(/** @type {{currentTarget: HTMLInputElement}} */ event) => onChange({ [end]: event.currentTarget.value })}
      />
    <//>
  `;
  return html`<div class="field-row">${field("from", "From")}${field("to", "Until")}</div>`;
}

/** @type {(period: Dates) => Dates} As date fields take them, on the local clock. */
export function typedDates({ from, to }) {
  const local = (/** @type {string} */ time) =>
    iso(seconds(time) - 60 * new Date(time).getTimezoneOffset()).slice(0, 16);
  return { from: local(from), to: local(to) };
}

/** @type {(typed: Dates) => string} As the address holds it. */
export function periodOf(typed) {
  const [from, to] = [seconds(typed.from), seconds(typed.to)];
  if (from >= to) throw new ApiError("The end must come after the start.", null);
  return `${iso(from)}/${iso(to)}`;
}
