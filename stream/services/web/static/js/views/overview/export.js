// The buttons that save the listed posts as a file.

import { download } from "../../api.js";
import { Icon } from "../../components/icons.js";
import { ZONE } from "../../format.js";
import { useAction } from "../../hooks/action.js";
import { useKeys } from "../../hooks/keys.js";
import { useOnChange } from "../../hooks/lifecycle.js";
import { useToast } from "../../hooks/toast.js";
import { html } from "../../preact.js";

/** @import { Query } from "../../api.js" */

/** @param {{filters: Query}} props */
export function Export({ filters }) {
  const toast = useToast();
  const { busy, error, run } = useAction();
  useOnChange(error, () => error && toast(`Not exported. ${error.message}`));
  const toExcel = () => run(() => download("posts.xlsx", { ...filters, tz: ZONE }));
  const toCsv = () => run(() => download("posts.csv", filters));
  useKeys({ e: toExcel });

  /** @type {(format: string, save: () => void) => unknown} */
  const button = (format, save) => html`
    <button class="small" aria-label="Export to ${format}" aria-busy=${busy} onClick=${save}>
      <${Icon} name="download" />${format}
    </button>
  `;
  return [button("Excel", toExcel), button("CSV", toCsv)];
}
