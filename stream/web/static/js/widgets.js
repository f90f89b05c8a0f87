// Small pieces that several views use.

import { byId, h } from "./dom.js";
import { percent, side, words } from "./format.js";

export const card = (title, note, ...body) =>
  h("section.card", h("div.card-head", h("h2", title), note && h("span.note", note)), body);

export const empty = (title, ...advice) => h("div.empty", h("strong", title), h("p", advice));

export const failed = (error, retry) =>
  h(
    "div.empty",
    { role: "alert" },
    h("strong", "This could not be loaded"),
    h("p", error.message),
    h("button", { onclick: retry, "data-key": "retry" }, "Try again"),
  );

export const loading = (lines = 3) =>
  h(
    "div.loading",
    { role: "status", "aria-label": "Loading" },
    Array.from({ length: lines }, () => h("span")),
  );

export const verdict = (label, confidence) =>
  h(
    `span.verdict.${side(label)}`,
    words(label),
    confidence != null && h("small", percent(confidence)),
  );

export const meter = (share, tone = "accent") =>
  h(
    `span.meter.${tone}`,
    { "aria-hidden": "true" },
    h("span", { style: { width: `${100 * Math.min(1, Math.max(0, share || 0))}%` } }),
  );

export const figure = (name, value, ...foot) =>
  h("div.figure", h("span.figure-name", name), h("strong", value), h("span.figure-foot", foot));

/** `rows` holds an array of cells for each row. Columns named in `numeric` align to the right. */
export function table(columns, rows, numeric = []) {
  const kind = (tag, index) => (numeric.includes(columns[index]) ? `${tag}.number` : tag);
  const head = h(
    "tr",
    columns.map((name, i) => h(kind("th", i), { scope: "col" }, name)),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      cells.map((cell, i) => h(kind("td", i), cell)),
    ),
  );
  return h("div.scroller", h("table", h("thead", head), h("tbody", body)));
}

/** One button for each `[value, text]`, of which one is pressed. */
export const segments = (choices, chosen, choose) =>
  choices.map(([value, text]) =>
    h(
      "button",
      { "aria-pressed": String(value === chosen), "data-key": text, onclick: () => choose(value) },
      text,
    ),
  );

let toastTimer;

export function toast(...content) {
  byId("toast").replaceChildren(...content);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), 6000);
}

/** A click on the backdrop lands on the dialog itself. */
export function closeOnBackdrop(dialog) {
  dialog.addEventListener("mousedown", (event) => event.target === dialog && dialog.close());
}
