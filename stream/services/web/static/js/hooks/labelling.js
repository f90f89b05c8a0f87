// Labelling a post or its brands. "Saved" appears only once the server has confirmed the label.

import { createContext, html, useLayoutEffect, useRef, useState } from "../preact.js";
import { useAddress } from "./address.js";
import { useHeartbeat } from "./heartbeat.js";
import { LabelWriter } from "./label-writer.js";
import { useProvided, useWindowEvent } from "./lifecycle.js";
import { usePerson } from "./person.js";

/** @import { Post } from "../answers.js" */
/** @import { Correction, ReviewPost } from "../types/labels.js" */
/** @import { Children } from "../preact.js" */
/** @import { KeyActions } from "./keys.js" */
/** @typedef {ReturnType<typeof useLabelling>} Labelling */
/** @typedef {"list" | "drawer" | "review"} Place */

const Context = createContext(/** @type {LabelWriter | null} */ (null));

/** @param {{children: Children}} props */
export function LabelProvider({ children }) {
  const { refresh } = useHeartbeat();
  const [writer] = useState(() => new LabelWriter(refresh));
  useWindowEvent("beforeunload", (event) => {
    if (writer.all.some(({ pending }) => pending.length)) event.preventDefault();
  });
  return html`<${Context.Provider} value=${writer}>${children}<//>`;
}

/** The page's one writer. The caller is drawn again whenever a label moves on. */
export function useLabelWriter() {
  const writer = useProvided(Context);
  const [, setChanges] = useState(0);
  useLayoutEffect(() => writer.subscribe(() => setChanges((count) => count + 1)), [writer]);
  return writer;
}

/**
 * The post's labels, counting those saved anywhere in the page since the post was loaded.
 * @param {Post} post
 */
export const useCorrection = (post) => useLabelWriter().correctionOf(post);

/**
 * What a person said of one brand or, with null, of the whole post. Never the model's guess.
 * @type {(post: Post, correction: Correction | null, brand: string | null) => string | undefined}
 */
export function givenLabel(post, correction, brand) {
  const whole = correction && !correction.guessed ? correction.label : undefined;
  if (brand === null) return whole;
  const own = correction?.brands.find(({ name }) => name === brand)?.label;
  return own ?? (post.brands.length === 1 ? whole : undefined);
}

/**
 * What is labelled, in order: each of several brands, and then (as null) the whole post.
 * @type {(post: Post, correction: Correction | null) => (string | null)[]}
 */
export function subjectsOf(post, correction) {
  const apart = (/** @type {string} */ name) =>
    post.brands.length > 1 ||
    givenLabel(post, correction, name) !== givenLabel(post, correction, null);
  return [...post.brands.map(({ name }) => name).filter(apart), null];
}

/**
 * The state behind a `Labeller`, and `keys` for the caller to bind.
 * @param {Post & Partial<ReviewPost>} post
 * @param {object} options
 * @param {Place} [options.place] a list offers one row: the chosen brand's, or the whole post's
 * @param {() => void} [options.onSaved] called once nothing more of this post is being saved
 */
export function useLabelling(post, { place = "list", onSaved } = {}) {
  const writer = useLabelWriter();
  const mayLabel = usePerson().may("editor");
  const chosenBrand = useAddress().address.brand;
  const choices = useRef(/** @type {HTMLElement | null} */ (null));
  const correction = writer.correctionOf(post);
  const { pending = [], outcome = null } = writer.progressOf(post) ?? {};

  const all = subjectsOf(post, correction);
  const foremost = all.includes(chosenBrand) ? chosenBrand : null;
  const subjects = (place === "list" ? [foremost] : all).map((brand) => ({
    brand,
    given: givenLabel(post, correction, brand),
    sent: pending
      .flatMap((each) => (typeof each === "object" && each.brand === brand ? each : []))
      .at(-1)?.label,
  }));
  const unanswered = subjects.flatMap(({ given, sent }, index) => (given || sent ? [] : index));

  const [pickedRow, setRow] = useState(/** @type {number | null} */ (null));
  const last = subjects.length - 1;
  const usualRow =
    place === "review" ? (unanswered[0] ?? last) : Math.max(0, all.indexOf(chosenBrand));
  const row = Math.min(pickedRow ?? usualRow, last);

  /** @type {(label: string, brand: string | null) => Promise<void>} */
  async function choose(label, brand) {
    const { origin = "targeted", draw = null } = post;
    // In Review the number keys go on to the next open question.
    setRow(place === "review" ? null : subjects.findIndex((each) => each.brand === brand));
    if (await writer.write(post, { label, brand, origin, draw })) onSaved?.();
  }
  const canUndo = writer.canUndo(post);
  const undo = () => writer.canUndo(post) && writer.write(post, "undo");
  const withdraw = () => writer.write(post, "withdraw");

  /** @param {number} index */
  function focusRow(index) {
    const group = [...(choices.current?.children ?? [])].at(index % subjects.length);
    if (group instanceof HTMLElement) group.focus();
    setRow((index + subjects.length) % subjects.length);
  }

  /** @type {KeyActions} */
  const keys = { u: undo };
  for (const [index, label] of post.classes.entries()) {
    keys[index + 1] = () => choose(label, subjects[row]?.brand ?? null);
  }
  if (subjects.length > 1) {
    keys.ArrowDown = () => focusRow(row + 1);
    keys.ArrowUp = () => focusRow(row - 1);
  }

  const view = { post, place, mayLabel, correction, subjects, row, outcome, canUndo };
  const actions = { choose, undo, withdraw, setRow, focusRow, keys: mayLabel ? keys : {} };
  return { ...view, ...actions, choices, troubled: Boolean(writer.trouble) };
}
