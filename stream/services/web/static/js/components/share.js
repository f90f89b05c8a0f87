// A link to what is on the screen, with its dates fixed.

import { range } from "../format.js";
import { hrefOf, useAddress } from "../hooks/address.js";
import { useToast } from "../hooks/toast.js";
import { html, useState } from "../preact.js";
import { Field, FormDialog } from "./forms.js";
import { Icon } from "./icons.js";

/** @import { Period } from "../answers.js" */

/** @param {{period?: Period}} props */
export function Share({ period }) {
  const { address } = useAddress();
  const toast = useToast();
  const [open, setOpen] = useState(false);
  const fixed = period ? `${period.from}/${period.to}` : address.period;
  const link = new URL(hrefOf({ ...address, period: fixed }), location.href).href;

  async function copy() {
    // Browsers keep the clipboard from pages that are not served securely.
    if (!navigator.clipboard) return;
    await navigator.clipboard.writeText(link);
    toast("Link copied");
  }
  const hint = period && `Whenever it is opened, it shows ${range(period.from, period.to)}.`;
  const select = (/** @type {{currentTarget: HTMLInputElement}} */ event) =>
    event.currentTarget.select();

  return html`
    <button class="share" title="Share this view" onClick=${() => setOpen(true)}>
      <${Icon} name="link" /><span class="roomy">Share</span>
    </button>
    <${FormDialog}
      open=${open}
      title="Share this view"
      verb=${navigator.clipboard ? "Copy the link" : "Done"}
      onSubmit=${copy}
      onClose=${() => setOpen(false)}
    >
      <${Field} label="Link" hint=${hint}><input readonly value=${link} onFocus=${select} /><//>
    <//>
  `;
}
