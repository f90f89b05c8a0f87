// The overview's button, which opens or saves a report on its brand and period.

import { download, queryString } from "../../api.js";
import { Dialog, Link } from "../../components/controls.js";
import { Problem } from "../../components/forms.js";
import { Icon } from "../../components/icons.js";
import { range, ZONE } from "../../format.js";
import { useAction } from "../../hooks/action.js";
import { filtersOf, useAddress } from "../../hooks/address.js";
import { usePerson } from "../../hooks/person.js";
import { useAnswer } from "../../hooks/polling.js";
import { html, useState } from "../../preact.js";
import { zoneLabel } from "./times.js";

/** @import { Period } from "../../answers.js" */

const KEPT_FILTERS = ["brand", "period", "from", "to", "label"];

/** @param {{period?: Period}} props */
export function ReportButton({ period }) {
  const [open, setOpen] = useState(false);
  const close = () => setOpen(false);
  return html`
    <button class="share" title="Make a report" aria-label="Report" disabled=${!period} onClick=${() => setOpen(true)}>
      <${Icon} name="report" /><span class="roomy">Report</span>
    </button>
    <${Dialog} class="form-dialog" aria-label="Report" open=${open} onDismiss=${close}>
      ${open && period && html`<${Choices} period=${period} onClose=${close} />`}
    <//>
  `;
}

/** @param {{period: Period, onClose: () => void}} props */
function Choices({ period, onClose }) {
  const { address } = useAddress();
  const { may } = usePerson();
  const { busy, error, run } = useAction();
  const teamZone = useAnswer("time-zone");
  const zone = teamZone.answer?.name ?? ZONE;
  const { from, to } = address.from && address.to ? address : period;
  // Until the team's zone is known, the server is left to apply it.
  const query = { brand: address.brand, from, to, tz: teamZone.busy ? "" : zone };
  const isNarrowed = Object.entries(filtersOf(address)).some(
    ([name, value]) => value && !KEPT_FILTERS.includes(name),
  );
  async function save() {
    if (await run(() => download("report.html", { ...query, download: "1" }))) onClose();
  }
  return html`
    <div class="form">
      <h2>A report on <bdi>${address.brand || "all brands"}</bdi></h2>
      <p>
        <b>${range(from, to)}.</b> A summary, the trend, rivals, themes, incidents and the posts that
        mattered, as one file that anybody can open. For paper or a PDF, open it and print it.
      </p>
      ${isNarrowed && html`<p class="guidance waiting">A report goes by the brand and the dates. Your search and other filters do not apply.</p>`}
      <p class="note">
        Its times are in ${zoneLabel(zone)}.${" "}
        ${may("admin") && html`<${Link} to=${{ view: "reports" }}>Have it mailed daily or weekly<//>`}
      </p>
      <${Problem} error=${error} />
      <div class="form-buttons">
        <button onClick=${onClose}>Close</button>
        <a class="button" href="api/report.html${queryString(query)}" target="_blank">Open to print</a>
        <button class="primary" autofocus aria-busy=${busy} onClick=${save}>
          <${Icon} name="download" />Download
        </button>
      </div>
    </div>
  `;
}
