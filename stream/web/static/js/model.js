// The model view: what serves, how it was chosen, how well it does, and what challenged it.

import { loader } from "./api.js";
import { fill, h } from "./dom.js";
import { NONE, count, decimal, moment, percent, plural } from "./format.js";
import { retrainingCard } from "./trainer.js";
import { card, empty, failed, figure, loading, meter, table } from "./widgets.js";

export const element = h("div.stack", loading(8));
export const title = () => "Model";
export const keys = () => ({});

const ask = loader("model", show, (error) => fill(element, h("section.card", failed(error, load))));

export const load = () => ask();
export const refresh = () => ask({}, { quiet: true });

// Each part is redrawn alone, so the trainer's heartbeat does not reset a table's scrolling.
const parts = Array.from({ length: 6 }, () => h("div"));
const layout = [
  parts[0],
  h("div.columns", h("div.stack", parts.slice(1, 4)), h("div.stack", parts.slice(4))),
];

function show(answer) {
  const { serving, trainer } = answer;
  if (!parts[0].parentNode) element.replaceChildren(...layout);
  [
    headline(answer),
    card("Members", "F1 is measured out of fold", members(serving, trainer)),
    card(
      "Selection trace",
      serving.selection?.criterion && `Criterion: ${serving.selection.criterion}`,
      trace(serving.selection),
    ),
    card("Challengers", "Newest first", decisions(answer.decisions)),
    retrainingCard(trainer),
    card("Versions", null, versions(answer)),
  ].forEach((content, index) => fill(parts[index], content));
}

const labelCount = ({ counts = {} }) => Object.values(counts).reduce((sum, each) => sum + each, 0);

function headline({ serving, is_starter, held, trainer }) {
  const kind = is_starter
    ? "The starter"
    : serving.base
      ? `Adapted from ${serving.base}`
      : "Trained from scratch";
  const live = trainer?.live_labels
    ? `On the last ${plural(trainer.live_labels, "random pick")}`
    : "Label random picks in Review";
  return h(
    "div.figures",
    figure("Serving", h("span.version", serving.version), kind, held && ", held by a rollback"),
    figure("Live accuracy", percent(trainer?.live_accuracy, 1), live),
    figure("Macro F1", percent(serving.scores?.macro_f1, 1), "Out of fold, on its training labels"),
    figure("Trained on", count(labelCount(serving)), `Labels in ${serving.classes.length} classes`),
  );
}

function members(serving, trainer) {
  const rows = serving.members.map(({ name, weight, f1 }) => [
    name,
    h("span.weight", meter(weight), percent(weight, 1)),
    percent(f1, 1),
    percent(trainer?.member_accuracy[name], 1),
  ]);
  return table(["Member", "Weight", "F1", "Live accuracy"], rows, ["F1", "Live accuracy"]);
}

function trace(selection) {
  if (!selection?.steps?.length)
    return empty("No selection", "This model uses all the members that it was given.");
  const names = Object.keys(selection.steps[0].contributions);
  const rows = selection.steps.map((step, index) => [
    [String(index + 1), index === selection.chosen && h("span.badge.accent", "Chosen")],
    ...names.map((name) =>
      h(
        name === step.removed ? "b.dropped.negative" : "span",
        decimal(step.contributions[name], 4),
      ),
    ),
    decimal(step.average, 4),
    percent(step.accuracy, 1),
    decimal(step.log_loss),
  ]);
  const numeric = [...names, "Average", "Accuracy", "Log loss"];
  return [
    table(["Step", ...numeric], rows, numeric),
    h(
      "p.note.card-foot",
      "Each step gives every member's contribution, then drops the marked one.",
    ),
  ];
}

function decisions(found) {
  if (!found.length) {
    return empty(
      "No challengers yet",
      "Each retraining makes one. It serves only if it beats the current model on random picks that neither has seen.",
    );
  }
  const pair = (name, before, after) => h("span", `${name} `, h("b", `${before} → ${after}`));
  const entry = ({ at, promoted, reason, champion, challenger, figures }) =>
    h(
      "li",
      h(
        "div.entry-head",
        promoted ? h("span.badge.positive", "Promoted") : h("span.badge.neutral", "Refused"),
        h(
          "span",
          challenger ? h("code", challenger) : "A challenger",
          " against ",
          h("code", champion),
        ),
        h("time.note", moment(at)),
      ),
      h("p", reason),
      h(
        "p.facts",
        pair("Log loss", decimal(figures.champion_log_loss), decimal(figures.challenger_log_loss)),
        pair(
          "Macro F1",
          percent(figures.champion_macro_f1, 1),
          percent(figures.challenger_macro_f1, 1),
        ),
        h("span", "p ", h("b", decimal(figures.p_champion))),
        h(
          "span",
          `Trained on ${figures.trained_on ?? NONE}, judged on ${figures.judged_on ?? NONE}`,
        ),
      ),
    );
  return h("ol.entries", found.map(entry));
}

function versions({ versions, serving, is_starter, held }) {
  const badge = (serves) => serves && h("span.badge.accent", held ? "Held" : "Serving");
  const entry = ({ version, published_at, published_by, description }) =>
    h(
      "li",
      h(
        "div.entry-head",
        h("code", version),
        badge(version === serving.version),
        h("time.note", moment(published_at)),
      ),
      h(
        "p.facts",
        h("span", `From ${published_by}`),
        h("span", plural(labelCount(description), "label")),
        h("span", `Macro F1 ${percent(description.scores?.macro_f1, 1)}`),
      ),
      h(
        "p.note",
        description.members?.map(({ name, weight }) => `${name} ${percent(weight)}`).join(" · "),
      ),
    );
  const starter = h(
    "li",
    h("div.entry-head", h("code", "starter"), badge(is_starter)),
    h("p.facts", "Ships with the package"),
  );
  return h("ol.entries", versions.map(entry), starter);
}
