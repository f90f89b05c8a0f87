// A person's initials, in a colour that stays theirs.

import { html } from "../preact.js";

/** @param {{name: string}} props */
export function Avatar({ name }) {
  const parts = name.replace(/(?<=.)@.*/, "").match(/[\p{L}\p{N}]+/gu) ?? [];
  const initials = parts.slice(0, 2).map((part) => [...part][0]);
  const hue = [...name].reduce((sum, each) => (sum * 31 + (each.codePointAt(0) ?? 0)) % 360, 0);
  return html`<span class="avatar" style=${{ "--hue": hue }} aria-hidden="true">${initials}</span>`;
}
