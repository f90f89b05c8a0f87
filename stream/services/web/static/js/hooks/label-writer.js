// Sends labels one at a time, in order, and keeps trying while the outcome is unknown.

import { ApiError, asApiError, get, queryString, send } from "../api.js";

/** @import { Post } from "../answers.js" */
/** @import { Correction, LabelChange } from "../types/labels.js" */
/**
 * @typedef {LabelChange | "withdraw" | "undo"} Change
 * @typedef {object} Outcome
 * @property {"saving" | "saved" | "withdrawn" | "undone" | "refused" | "unknown"} kind
 * @property {string} [why] What the server said of a failure.
 * @typedef {object} Progress What this page has done to one post's labels.
 * @property {Post} post
 * @property {Correction | null} correction As the server last gave it.
 * @property {number} at When it did.
 * @property {Change[]} pending
 * @property {string[]} undoable The names of confirmed changes, latest last.
 * @property {Outcome | null} outcome
 */

const RETRY_MS = 2000;
// A list that was asked for before a save may arrive after it.
const OVERTAKEN_MS = 5000;

export const randomName = () => crypto.getRandomValues(new Uint32Array(3)).join("-");

const keyOf = (/** @type {Post} */ post) => `${post.text_digest} ${post.id}`;

export class LabelWriter {
  /** @type {Map<string, Progress>} */
  #posts = new Map();
  /** @type {WeakMap<Post, number>} */
  #loadedAt = new WeakMap();
  /** @type {Set<() => void>} */
  #listeners = new Set();
  /** @type {Promise<unknown>} */
  #lastChange = Promise.resolve();
  /** Why the change under way is being sent again. Null while all is well. */
  trouble = /** @type {string | null} */ (null);

  /** @param {() => void} onConfirmed */
  constructor(onConfirmed) {
    this.onConfirmed = onConfirmed;
  }

  /** @param {() => void} listener */
  subscribe(listener) {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  get all() {
    return [...this.#posts.values()];
  }

  /** @param {Post} post */
  progressOf(post) {
    return this.#posts.get(keyOf(post));
  }

  /**
   * The post's labels: as it was loaded, or as saved from this page if that was later.
   * @param {Post} post
   */
  correctionOf(post) {
    const loadedAt = this.#loadedAt.get(post) ?? Date.now();
    this.#loadedAt.set(post, loadedAt);
    const progress = this.progressOf(post);
    const isLater = progress && (progress.pending.length || loadedAt < progress.at + OVERTAKEN_MS);
    return isLater ? progress.correction : post.correction;
  }

  /** @param {Post} post */
  canUndo(post) {
    const { undoable = [], pending = [] } = this.progressOf(post) ?? {};
    const undos = pending.filter((change) => change === "undo").length;
    return undoable.length + pending.length - 2 * undos > 0;
  }

  /**
   * Resolves to true once the change is confirmed, unless another of this post follows it.
   * @param {Post} post
   * @param {Change} change
   * @returns {Promise<boolean>}
   */
  write(post, change) {
    const fresh = { post, correction: null, at: 0, pending: [], undoable: [], outcome: null };
    /** @type {Progress} */
    const progress = this.progressOf(post) ?? fresh;
    progress.correction = this.correctionOf(post);
    this.#posts.set(keyOf(post), progress);
    const { pending } = progress;
    pending.push(change);
    this.#tell(progress, { kind: "saving" });
    // A failure replaces the list, which drops the changes that were made on top of it.
    const sent = this.#lastChange.then(() => progress.pending === pending && this.#send(progress));
    this.#lastChange = sent.catch(reportError);
    return sent;
  }

  /** Stop sending the changes that are not confirmed. */
  giveUp() {
    this.trouble = null;
    for (const progress of this.all.filter(({ pending }) => pending.length)) {
      progress.pending = [];
      this.#tell(progress, { kind: "unknown", why: "Open the post later to see its label." });
    }
  }

  /** @param {Progress} progress */
  dismiss(progress) {
    this.#tell(progress, null);
  }

  /** @param {Progress} progress */
  async #send(progress) {
    const { pending, undoable } = progress;
    const [change = "undo"] = pending;
    const name = change === "undo" ? (undoable.at(-1) ?? "") : randomName();
    let mayHaveArrived = false;
    while (progress.pending === pending) {
      const answer = await request(progress, change, name).catch(asApiError);
      if (progress.pending !== pending) break;
      if (answer instanceof ApiError && answer.mayPass) {
        mayHaveArrived = true;
        // A later attempt that changed nothing says nothing of the first.
        this.trouble ??= answer.message;
        this.#tell(progress, { kind: "saving" });
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
        continue;
      }
      this.trouble = null;
      if (answer instanceof ApiError) return this.#fail(progress, answer, mayHaveArrived);
      Object.assign(progress, { correction: answer.correction, at: Date.now() });
      pending.shift();
      if (change === "undo") undoable.pop();
      else undoable.push(name);
      const done = change === "undo" ? "undone" : change === "withdraw" ? "withdrawn" : "saved";
      this.#tell(progress, { kind: pending.length ? "saving" : done });
      this.onConfirmed();
      return !pending.length;
    }
    return false;
  }

  /** @type {(progress: Progress, error: ApiError, mayHaveArrived: boolean) => Promise<false>} */
  async #fail(progress, { status, message }, mayHaveArrived) {
    if (status === 409) {
      // Show what the other person gave, so that choosing again replaces it knowingly.
      const now = await get("post", { id: progress.post.id }).catch(asApiError);
      if (!(now instanceof ApiError) && keyOf(now.post) === keyOf(progress.post)) {
        Object.assign(progress, { correction: now.post.correction, at: Date.now() });
      }
      progress.undoable = [];
    }
    progress.pending = [];
    const kind = mayHaveArrived || status === 500 ? "unknown" : "refused";
    this.#tell(progress, { kind, why: message });
    return false;
  }

  /** @type {(progress: Progress, outcome: Outcome | null) => void} */
  #tell(progress, outcome) {
    progress.outcome = outcome;
    for (const listener of this.#listeners) listener();
  }
}

/**
 * The server takes a change of one name once, however often it is sent.
 * @param {Progress} progress
 * @param {Change} change
 * @param {string} name
 * @returns {Promise<{correction: Correction | null}>}
 */
function request({ post: { id, text_digest }, correction }, change, name) {
  if (change === "undo") return send("POST", "labels/undo", { id, change: name });
  const guard = { change: name, replaces: correction };
  if (change === "withdraw") return send("DELETE", `labels${queryString({ id })}`, guard);
  return send("POST", "labels", { id, text_digest, ...change, ...guard });
}
