// The buttons that label a post or one of its brands. "Saved" appears only once Kafka has it.

import { request } from "./api.js";
import { fill, h } from "./dom.js";
import { side, words } from "./format.js";

// In order, so that two quick keys cannot overtake each other.
let lastRequest = Promise.resolve();

/** Write a label, or withdraw the post's labels when `change` is null. */
export async function saveLabel(post, change) {
  const send = () =>
    change
      ? request("POST", "labels", { body: { id: post.id, ...change } })
      : request("DELETE", "labels", { parameters: { id: post.id } });
  lastRequest = lastRequest.then(send, send);
  const { correction } = await lastRequest;
  post.correction = correction;
  for (const each of document.querySelectorAll(".labeller")) each.sync(post);
}

/** `compact` leaves out the brands and the keys' names. `onSaved` gets the brand, or null. */
export function labeller(post, { compact = false, origin = "targeted", onSaved } = {}) {
  const element = h(compact ? "div.labeller.compact" : "div.labeller");
  const choices = h("div.choices");
  const outcome = h("span.outcome", { role: "status" });
  const undo = h("button.plain.undo", { onclick: () => save(null) }, "Undo");
  element.append(choices, h("div.saving", outcome, undo));

  async function save(change) {
    outcome.className = "outcome";
    fill(outcome, "Saving…");
    try {
      await saveLabel(post, change);
    } catch (error) {
      outcome.className = "outcome failure";
      return fill(outcome, `Not saved. ${error.message}`);
    }
    if (!change) return fill(outcome, "Label withdrawn");
    outcome.className = "outcome saved";
    fill(outcome, "Saved");
    onSaved?.(change.brand);
  }

  function group(brand, chosen) {
    const buttons = post.classes.map((label, index) =>
      h(
        `button.${side(label)}`,
        {
          "aria-pressed": String(label === chosen),
          "data-key": `${brand ?? ""}/${label}`,
          // The row's link and the number keys serve the keyboard, without three stops a post.
          tabindex: compact && -1,
          onclick: () => save({ label, brand, origin }),
        },
        !compact && h("kbd", { "aria-hidden": "true" }, String(index + 1)),
        words(label),
      ),
    );
    const name = brand ?? "Whole post";
    const attributes = {
      role: "group",
      "aria-label": `Label: ${name}`,
      "data-key": brand ?? "/",
      tabindex: -1,
    };
    return h(
      "div.choice",
      attributes,
      !compact && h("span.subject", name),
      h("div.segments", buttons),
    );
  }

  function draw() {
    const given = new Map(post.correction?.brands.map(({ name, label }) => [name, label]));
    // A lone brand needs a row of its own only where it parts ways with the post.
    const apart = ({ name, label }) =>
      post.brands.length > 1 || label !== post.label || given.has(name);
    const brands = compact ? [] : post.brands.filter(apart);
    const groups = brands.map(({ name }) => group(name, given.get(name)));
    fill(choices, group(null, post.correction?.label), groups);
    if (!post.correction && document.activeElement === undo) choices.firstChild.focus();
    undo.hidden = !post.correction;
    element.classList.toggle("labelled", Boolean(post.correction));
  }

  element.sync = ({ id, correction }) => {
    if (id !== post.id) return;
    post.correction = correction;
    if (!correction) fill(outcome);
    draw();
  };
  draw();
  return element;
}

/** Number keys label the row that has the focus, or else the whole post. */
export function labelKeys(element) {
  if (!element) return {};
  const groups = [...element.querySelectorAll(".choice")];
  const here = Math.max(0, groups.indexOf(document.activeElement.closest(".choice")));
  const actions = { u: () => element.querySelector(".undo:not([hidden])")?.click() };
  groups[here].querySelectorAll("button").forEach((button, index) => {
    actions[index + 1] = () => button.click();
  });
  if (groups.length > 1) {
    actions.ArrowDown = () => groups[(here + 1) % groups.length].focus();
    actions.ArrowUp = () => groups.at(here - 1).focus();
  }
  return actions;
}
