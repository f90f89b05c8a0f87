// Choosing the two periods that are compared.

import { FormDialog } from "../../components/forms.js";
import { Icon } from "../../components/icons.js";
import { DateFields, periodOf, typedDates } from "../../components/period.js";
import { range, ZONE } from "../../format.js";
import { useAddress, WHOLE_PERIOD } from "../../hooks/address.js";
import { html, useState } from "../../preact.js";

/** @import { Dates } from "../../components/period.js" */
/** @import { Explanation } from "../../types/themes.js" */

/** @param {{explanation: Explanation}} props */
export function ComparedPeriods({ explanation: { period, against } }) {
  const { address, go } = useAddress();
  const [draft, setDraft] = useState(
    /** @type {Record<"before" | "after", Dates> | null} */ (null),
  );
  const open = () => setDraft({ before: typedDates(against), after: typedDates(period) });
  const apply = async () =>
    draft &&
    go({ against: periodOf(draft.before), period: periodOf(draft.after), ...WHOLE_PERIOD });

  /** @type {(side: "before" | "after", legend: string) => unknown} */
  const fields = (side, legend) => html`
    <fieldset>
      <legend>${legend}</legend>
      <${DateFields}
        dates=${draft?.[side]}
        onChange=${(/** @type {Partial<Dates>} */ typed) => setDraft((now) => now && { ...now, [side]: { ...now[side], ...typed } })}
      />
    </fieldset>
  `;
  return html`
    <div class="compared">
      <dl>
        <div><dt>Before</dt><dd>${range(against.from, against.to)}</dd></div>
        <div><dt>After</dt><dd>${range(period.from, period.to)}</dd></div>
      </dl>
      <button onClick=${open}><${Icon} name="calendar" />Choose the periods</button>
      ${address.against && html`<button class="plain" onClick=${() => go({ against: "" })}>Use the period just before</button>`}
      <${FormDialog} open=${Boolean(draft)} title="Choose the periods" verb="Compare" onSubmit=${apply} onClose=${() => setDraft(null)}>
        ${fields("before", "Before")}${fields("after", "After")}
        <p class="note">Times are in your own time zone, ${ZONE.replaceAll("_", " ")}.</p>
      <//>
    </div>
  `;
}
