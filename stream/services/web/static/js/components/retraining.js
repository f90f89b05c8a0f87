// How far off the next retraining is.

import { count, moment, plural } from "../format.js";
import { html } from "../preact.js";
import { Meter } from "./display.js";

/** @import { Trainer } from "../types/model.js" */

/** @param {{trainer: Trainer | null}} props */
export function Retraining({ trainer }) {
  const Content = trainer?.running ? Progress : NotRunning;
  return html`
    <div class="retraining">
      ${trainer?.warning && html`<p role="alert"><span class="badge negative">Warning</span> ${trainer.warning}</p>`}
      <${Content} trainer=${trainer} />
    </div>
  `;
}

/** @param {{trainer: Trainer | null}} props */
function NotRunning({ trainer }) {
  const needed = trainer && plural(trainer.labels_needed, "more label");
  return html`
    <strong>${trainer ? "The trainer has stopped" : "No trainer is running"}</strong>
    <p>Labels wait in Kafka. Start <code>polarity trainer</code> to learn from them.</p>
    ${trainer && html`<p class="note">Last heard from ${moment(trainer.at)}, with ${needed} needed.</p>`}
  `;
}

/** @param {{trainer: Trainer}} props */
function Progress({ trainer }) {
  const { state, detail, labels, new_labels, labels_needed } = trainer;
  const share = labels_needed ? new_labels / (new_labels + labels_needed) : 1;
  return html`
    <strong>${headline(trainer)}</strong>
    <${Meter} share=${share} tone=${state === "failed" ? "negative" : "accent"} />
    ${state !== "collecting" && html`<p>${detail}</p>`}
    <p class="note">${count(new_labels)} new since the last fit, ${count(labels)} in all.</p>
  `;
}

/** @param {Trainer} trainer */
function headline({ state, labels_needed }) {
  if (state === "fitting") return "Fitting a challenger now";
  if (labels_needed) return `${plural(labels_needed, "more label")} needed`;
  if (state === "failed") return "The last fit failed";
  return state === "waiting" ? "More labels needed" : "Enough labels for a fit";
}
