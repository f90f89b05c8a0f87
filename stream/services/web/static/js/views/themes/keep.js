// Keeping a suggested theme, in one click.

import { asApiError, queryString, send } from "../../api.js";
import { Icon } from "../../components/icons.js";
import { useAction } from "../../hooks/action.js";
import { useHeartbeat } from "../../hooks/heartbeat.js";
import { useOnChange } from "../../hooks/lifecycle.js";
import { useToast } from "../../hooks/toast.js";
import { html } from "../../preact.js";
import { removeTheme } from "./table.js";

/** @import { Query } from "../../api.js" */
/** @import { Rule, SuggestedTheme } from "../../types/themes.js" */

/**
 * @param {object} props
 * @param {SuggestedTheme} props.theme
 * @param {Query} props.filters those under which it was suggested
 * @param {string} props.look the button's class
 * @param {(name: string) => unknown} props.onKept
 */
export function KeepButton({ theme, filters, look, onKept }) {
  const toast = useToast();
  const { refresh, status } = useHeartbeat();
  const { busy, error, run } = useAction();
  useOnChange(error, () => error && toast(`Not kept. ${error.message}`));

  async function keep() {
    const path = `suggested-themes/${encodeURIComponent(theme.id)}/keep${queryString(filters)}`;
    /** @type {Rule} */
    const { name } = await send("POST", path, { name: unused(theme.name, status?.themes ?? []) });
    toast(`Kept “${name}”. It is now a filter everywhere.`, async () => {
      const error = await removeTheme(name).finally(refresh).catch(asApiError);
      toast(error?.message ?? "Undone.");
    });
    refresh();
    await onKept(name);
  }
  // After the first click of a double click, the next theme may have moved under the pointer.
  const onClick = (/** @type {MouseEvent} */ event) => event.detail > 1 || run(keep);
  return html`
    <button class=${look} aria-label="Keep ${theme.name}" aria-busy=${busy} onClick=${onClick}>
      <${Icon} name="plus" />Keep
    </button>
  `;
}

/** @type {(name: string, taken: string[], copy?: number) => string} */
function unused(name, taken, copy = 1) {
  const numbered = copy > 1 ? `${name} ${copy}` : name;
  const isTaken = taken.some((each) => each.toLowerCase() === numbered.toLowerCase());
  return isTaken ? unused(name, taken, copy + 1) : numbered;
}
