// Whether the model is learning and what came of it, in plain words.

import { count, moment, plural, words } from "../format.js";
import { useHeartbeat } from "../hooks/heartbeat.js";
import { html } from "../preact.js";
import { Meter } from "./display.js";

/** @import { Decision, Trainer } from "../types/model.js" */
/**
 * @typedef {object} Outlook
 * @property {string} headline
 * @property {string} text
 * @property {number} [share] How much of what the next attempt needs is there.
 * @property {"labels" | "random"} [wants] What would bring it closer.
 */

export const CONTRADICTION =
  "The latest labels disagree with the model wholesale, as they would if positive and negative " +
  "had been swapped. Correct them if they are wrong. If they are right, ask whoever runs " +
  "Polarity to accept the new model.";

/** @param {{trainer: Trainer | null}} props */
export function Retraining({ trainer }) {
  const { headline, text, share } = useOutlook(trainer);
  const warning = trainer?.held_back
    ? `A new model is held back. ${CONTRADICTION}`
    : trainer?.outdated &&
      "Some labels that the model learnt have been changed, so it will learn again without them.";
  return html`
    <div class="retraining">
      ${warning && html`<p class="caution waiting" role="alert">${warning}</p>`}
      <strong>${headline}</strong>
      ${share != null && html`<${Meter} share=${share} />`}
      <p>${text}</p>
    </div>
  `;
}

/** @type {(trainer: Trainer | null) => Outlook} */
export function useOutlook(trainer) {
  const { problem } = useHeartbeat();
  if (trainer?.running) return outlookOf(trainer);
  if (problem) {
    // Reports of learning come the same way as posts, so their silence proves nothing.
    return { headline: "No news for now", text: "This will be back once the page is updating." };
  }
  const since = trainer ? ` It was last heard from on ${moment(trainer.at)}.` : "";
  return {
    headline: "Learning is not running",
    text: `Labels are kept, and count in the figures. For the model to learn from them too, ask whoever runs Polarity to start the trainer.${since}`,
  };
}

/** @type {(trainer: Trainer) => Outlook} */
function outlookOf(trainer) {
  const { state, new_labels, labels_needed, random_needed, scarce_classes } = trainer;
  const random = random_needed ?? 0;
  const share = new_labels / (new_labels + Math.max(labels_needed, random));
  if (state === "fitting") {
    return { headline: "Learning now", text: "You will be told here whether the model improved." };
  }
  if (labels_needed > random) {
    const mix = random ? `, ${count(random)} of them on random picks` : "";
    return {
      headline: `${plural(labels_needed, "more label")} needed`,
      text: `The model tries to improve after ${count(labels_needed)} more${mix}. It has ${count(new_labels)} new so far.`,
      share,
      wants: "labels",
    };
  }
  if (random) {
    return {
      headline: `${plural(random, "more random pick")} needed`,
      text: "Corrections teach the model, but only random picks can show that it has improved.",
      share,
      wants: "random",
    };
  }
  if (state === "failed") {
    return {
      headline: "The last attempt to learn failed",
      text: `No label is lost, and it tries again on ${moment(trainer.next_fit_at)}. If this lasts, tell whoever runs Polarity.`,
    };
  }
  if (scarce_classes.length || state === "waiting") {
    const kinds = scarce_classes.map((name) => words(name).toLowerCase()).join(" and ");
    return {
      headline: `More ${kinds || "varied"} labels needed`,
      text: "The model needs a few different posts of every kind to learn from.",
      wants: "labels",
    };
  }
  const due = Date.parse(trainer.next_fit_at) > Date.now();
  return {
    headline: random_needed === null ? "Waiting to learn" : "Enough labels to learn from",
    text: `The model tries to improve ${due ? `on ${moment(trainer.next_fit_at)}` : "in a moment"}.`,
    share: 1,
  };
}

/**
 * What an attempt to learn came to.
 * @type {(decision: Decision) => {tone: string, title: string, text: string}}
 */
export function verdictOn({ promoted, held_back, withdrawn, figures }) {
  const judges = `${plural(figures.judged_on ?? 0, "random pick")} that it had not seen`;
  if (held_back)
    return { tone: "waiting", title: "A new model was held back", text: CONTRADICTION };
  if (withdrawn) {
    const result = promoted ? "learnt again without them" : "went back to how it started";
    const text = `${count(withdrawn)} of its labels had been changed or removed, so it ${result}.`;
    return { tone: "neutral", title: "The model unlearnt some labels", text };
  }
  if (promoted) {
    const text = `It learnt from your labels, and did clearly better on ${judges}.`;
    return { tone: "positive", title: "The model improved", text };
  }
  const text = `After learning from your labels it was not clearly better on ${judges}. Your labels still count in the figures, and it will try again with more.`;
  return { tone: "neutral", title: "The model stays as it was", text };
}
