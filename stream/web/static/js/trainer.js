// How far off the next retraining is.

import { h } from "./dom.js";
import { count, moment, plural } from "./format.js";
import { card, meter } from "./widgets.js";

export const retrainingCard = (trainer) =>
  card("Next retraining", null, h("div.retraining", progress(trainer)));

function progress(trainer) {
  if (!trainer?.running) {
    return [
      h("strong", trainer ? "The trainer has stopped" : "No trainer is running"),
      h("p", "Labels wait in Kafka. Start ", h("code", "polarity trainer"), " to learn from them."),
      trainer &&
        h(
          "p.note",
          `Last heard from ${moment(trainer.at)}, with ${plural(trainer.labels_needed, "more label")} needed.`,
        ),
    ];
  }
  const { state, detail, labels, new_labels, labels_needed } = trainer;
  const headlines = {
    fitting: "Fitting a challenger now",
    failed: "The last fit failed",
    waiting: "More labels needed",
  };
  const usual = labels_needed
    ? `${plural(labels_needed, "more label")} needed`
    : "Enough labels for a fit";
  return [
    h("strong", (state === "fitting" || !labels_needed ? headlines[state] : null) ?? usual),
    meter(
      labels_needed ? new_labels / (new_labels + labels_needed) : 1,
      state === "failed" ? "negative" : "accent",
    ),
    state !== "collecting" && h("p", detail),
    h("p.note", `${count(new_labels)} new since the last fit, ${count(labels)} in all.`),
  ];
}
