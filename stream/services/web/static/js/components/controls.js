// Links, rows of buttons and dialogs.

import { hrefOf, useAddress } from "../hooks/address.js";
import { html, useLayoutEffect, useRef } from "../preact.js";

/** @import { Address } from "../hooks/address.js" */
/** @import { Children } from "../preact.js" */

/** @param {unknown[]} names those that are not strings are left out */
export const classNames = (...names) => names.filter((name) => typeof name === "string").join(" ");

/**
 * A link that changes the address in place, unless it is meant for a new tab.
 * @param {{to: Partial<Address>, children: Children}} props and any attributes
 */
export function Link({ to, children, ...attributes }) {
  const { address, go } = useAddress();
  /** @param {MouseEvent} event */
  function follow(event) {
    if (event.metaKey || event.ctrlKey || event.shiftKey) return;
    event.preventDefault();
    go(to);
  }
  const href = hrefOf({ ...address, ...to });
  return html`<a ...${attributes} href=${href} onClick=${follow}>${children}</a>`;
}

/**
 * One button for each `[value, text]`, of which one is pressed.
 * @param {object} props
 * @param {string} props.label
 * @param {[string, string][]} props.choices
 * @param {string} props.chosen
 * @param {(value: string) => void} props.onChoose
 * @param {Children} [props.children] further buttons
 */
export function Segments({ label, choices, chosen, onChoose, children }) {
  const buttons = choices.map(
    ([value, text]) => html`
      <button type="button" aria-pressed=${value === chosen} onClick=${() => onChoose(value)}>${text}</button>
    `,
  );
  return html`<div class="segments" role="group" aria-label=${label}>${buttons}${children}</div>`;
}

/**
 * A modal dialog. Escape and a click on the backdrop call `onDismiss`; without one, it stays open.
 * @param {{open: boolean, onDismiss?: () => void, children: Children}} props and any attributes
 */
export function Dialog({ open, onDismiss, children, ...attributes }) {
  const dialog = useRef(/** @type {HTMLDialogElement | null} */ (null));
  useLayoutEffect(() => {
    if (open) dialog.current?.showModal();
    else dialog.current?.close();
  }, [open]);

  /** @param {Event} event */
  function onCancel(event) {
    event.preventDefault();
    onDismiss?.();
  }
  // A browser may close a dialog without asking first, as on a second Escape.
  function onClose() {
    if (!open || dialog.current?.open) return;
    if (onDismiss) onDismiss();
    else dialog.current?.showModal();
  }
  /** @param {MouseEvent} event */
  function onMouseDown(event) {
    // A click on the backdrop lands on the dialog itself.
    if (event.target === dialog.current) onDismiss?.();
  }

  const handlers = { onCancel, onClose, onMouseDown };
  return html`<dialog ref=${dialog} ...${attributes} ...${handlers}>${children}</dialog>`;
}
