// Labelling a post or one of its brands. "Saved" appears only once Kafka has the label.

import { ApiError, asApiError, writeLabel } from "../api.js";
import { createContext, html, useLayoutEffect, useRef, useState } from "../preact.js";
import { useProvided } from "./lifecycle.js";
import { useToast } from "./toast.js";

/** @import { Post } from "../answers.js" */
/** @import { Correction, LabelChange, Origin } from "../types/labels.js" */
/** @import { Children } from "../preact.js" */
/** @import { KeyActions } from "./keys.js" */
/** @typedef {(id: string, correction: Correction | null) => void} Listener */
/** @typedef {{text: string, tone?: "saved" | "failure"}} Outcome */
/** @typedef {ReturnType<typeof useLabelling>} Labelling */

/** Sends labels in order, so that two quick keys cannot overtake each other. */
class LabelWriter {
  /** @type {Set<Listener>} */
  #listeners = new Set();
  /** @type {Promise<unknown>} */
  #lastRequest = Promise.resolve();

  /**
   * @param {string} id
   * @param {LabelChange | null} change null withdraws the post's labels
   * @returns {Promise<ApiError | null>}
   */
  async write(id, change) {
    const request = this.#lastRequest.then(() => writeLabel(id, change)).catch(asApiError);
    this.#lastRequest = request;
    const outcome = await request;
    if (outcome instanceof ApiError) return outcome;
    for (const listener of this.#listeners) listener(id, outcome.correction);
    return null;
  }

  /** @param {Listener} listener */
  subscribe(listener) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

const Context = createContext(/** @type {LabelWriter | null} */ (null));

export const useLabelWriter = () => useProvided(Context);

/** @param {{children: Children}} props */
export function LabelProvider({ children }) {
  const [writer] = useState(() => new LabelWriter());
  return html`<${Context.Provider} value=${writer}>${children}<//>`;
}

/**
 * The state behind a `Labeller`, and `keys` for the caller to bind.
 * @param {Post} post
 * @param {object} options
 * @param {boolean} [options.compact] leaves out the brands and the keys' names
 * @param {Origin} [options.origin]
 * @param {(change: LabelChange) => void} [options.onSaved]
 */
export function useLabelling(post, { compact = false, origin = "targeted", onSaved } = {}) {
  const writer = useLabelWriter();
  const toast = useToast();
  const [outcome, setOutcome] = useState(/** @type {Outcome | null} */ (null));
  const correction = useCorrection(post);
  const choices = useRef(/** @type {HTMLElement | null} */ (null));
  const saves = useRef(0);

  // The label was withdrawn in another place that shows the post.
  const shown = outcome?.tone === "saved" && !correction ? null : outcome;
  const subjects = subjectsOf(post, correction, compact);

  /** @param {LabelChange | null} change */
  async function save(change) {
    const mine = ++saves.current;
    setOutcome({ text: "Saving…" });
    const error = await writer.write(post.id, change);
    if (error) {
      const text = `Not saved. ${error.message}`;
      // The user has moved on, and would otherwise never learn of it.
      if (!choices.current) toast(text);
      return setOutcome({ text, tone: "failure" });
    }
    if (mine !== saves.current) return;
    setOutcome(change ? { text: "Saved", tone: "saved" } : { text: "Label withdrawn" });
    if (change) onSaved?.(change);
  }

  /** @type {(label: string, brand: string | null) => void} */
  const choose = (label, brand) => save({ label, brand, origin, text_digest: post.text_digest });
  const withdraw = () => correction && save(null);

  const groups = () => /** @type {HTMLElement[]} */ ([...(choices.current?.children ?? [])]);
  const focusedRow = () =>
    Math.max(
      0,
      groups().findIndex((group) => group.contains(document.activeElement)),
    );
  const focusRow = (/** @type {number} */ row) =>
    groups()
      .at(row % subjects.length)
      ?.focus();

  /** @type {KeyActions} Number keys label the row that has the focus, or else the whole post. */
  const keys = { u: withdraw };
  for (const [index, label] of post.classes.entries()) {
    keys[index + 1] = () => choose(label, subjects[focusedRow()]?.brand ?? null);
  }
  if (subjects.length > 1) {
    keys.ArrowDown = () => focusRow(focusedRow() + 1);
    keys.ArrowUp = () => focusRow(focusedRow() - 1);
  }

  const view = { classes: post.classes, compact, correction, subjects, outcome: shown };
  return { ...view, choices, choose, withdraw, focusRow, keys };
}

/**
 * The post's labels, counting those saved anywhere in the page since the post was loaded.
 * @param {Post} post
 */
function useCorrection(post) {
  const writer = useLabelWriter();
  const [saved, setSaved] = useState({ post, correction: post.correction });
  useLayoutEffect(
    () => writer.subscribe((id, correction) => id === post.id && setSaved({ post, correction })),
    [writer, post],
  );
  return saved.post === post ? saved.correction : post.correction;
}

/**
 * What can be labelled, with the label that it has: the whole post, and then its brands.
 * @param {Post} post
 * @param {Correction | null} correction
 * @param {boolean} compact
 * @returns {{brand: string | null, chosen?: string}[]}
 */
function subjectsOf(post, correction, compact) {
  const given = new Map(correction?.brands.map(({ name, label }) => [name, label]));
  // A lone brand needs a row of its own only where its label differs from the post's.
  const brands = post.brands
    .filter(({ name, label }) => post.brands.length > 1 || label !== post.label || given.has(name))
    .map(({ name }) => ({ brand: name, chosen: given.get(name) }));
  return [{ brand: null, chosen: correction?.label }, ...(compact ? [] : brands)];
}
