// Acting on a post: each change is saved, shown at once, and offered to be undone.

import { ApiError, asApiError, queryString, send } from "../api.js";
import { plural } from "../format.js";
import { useRef } from "../preact.js";
import { useAction } from "./action.js";
import { useHeartbeat } from "./heartbeat.js";
import { useOnChange } from "./lifecycle.js";
import { usePerson } from "./person.js";
import { useToast } from "./toast.js";
import { useVisitState } from "./visit.js";

/** @import { Post } from "../answers.js" */
/** @import { KeyActions } from "./keys.js" */
/** @import { Acted, PostStatus } from "../types/team.js" */
/** @typedef {ReturnType<typeof useActing>} Acting */
/** @typedef {Acted & {changed?: number}} Saved */

/** @type {Map<string, {acted: Acted, at: number}>} What the server answered to each change. */
const SAVED = new Map();
/** @type {WeakMap<Acted, number>} */
const arrivals = new WeakMap();

const DONE = {
  open: "Reopened",
  handled: "Marked handled",
  irrelevant: "Marked irrelevant, and left out of the figures",
};

/**
 * @param {string} id
 * @param {PostStatus} status
 * @param {{copies?: boolean, replaces?: string | null}} [options]
 * @returns {Promise<Saved>}
 */
export const markPost = (id, status, options) => send("POST", "marks", { id, status, ...options });

/** @type {(author: string, muted: boolean) => Promise<unknown>} */
export const muteAuthor = (author, muted) =>
  muted ? send("POST", "mutes", { author }) : send("DELETE", `mutes${queryString({ author })}`);

/**
 * What has been done about a post. A change made here shows until the post is loaded again.
 * @param {string} id
 * @param {Acted} loaded
 */
export function useActed(id, loaded) {
  const saved = useVisitState(SAVED)[0].get(id);
  const arrived = arrivals.get(loaded) ?? performance.now();
  arrivals.set(loaded, arrived);
  const { handling, notes, muted } = saved && saved.at > arrived ? saved.acted : loaded;
  const [mark, assignment] = [handling?.mark ?? null, handling?.assignment ?? null];
  const status = mark?.status ?? "open";
  return { handling, notes, muted, mark, assignment, status, assignee: assignment?.to ?? null };
}

/**
 * @param {Post} post
 * @param {object} [options]
 * @param {Acted} [options.loaded] where that is fresher than the post
 * @param {boolean} [options.copies] whether marks are for its copies too
 * @param {boolean} [options.quiet] for a dialog, which would cover a toast
 */
export function useActing(post, { loaded = post, copies = post.copies > 1, quiet } = {}) {
  const { id } = post;
  const acted = useActed(id, loaded);
  const [, setSaved] = useVisitState(SAVED);
  const { refresh } = useHeartbeat();
  const { busy, error, run } = useAction();
  const mayAct = usePerson().may("editor");
  const assignButton = useRef(/** @type {HTMLElement | null} */ (null));
  const toast = useToast();
  useOnChange(error, () => error && !quiet && toast(error.message));

  /** @param {Promise<Saved>} request */
  async function save(request) {
    const saved = await request.finally(refresh);
    setSaved((all) => new Map(all).set(id, { acted: saved, at: performance.now() }));
    return saved;
  }

  /**
   * The row may be gone by the time of the undoing, so that reports its own failure.
   * @type {(text: string, undo: () => Promise<Saved>) => void}
   */
  function offerUndo(text, undo) {
    if (quiet) return;
    toast(text, async () => {
      const outcome = await save(undo()).catch(asApiError);
      toast(outcome instanceof ApiError ? outcome.message : "Undone.");
    });
  }

  /** @param {PostStatus} status */
  async function setStatus(status) {
    const saved = await save(markPost(id, status, { copies, replaces: acted.mark?.at ?? null }));
    if (!saved.changed) return;
    const also = saved.changed > 1 ? ` (${plural(saved.changed, "post")})` : "";
    const replaces = saved.handling?.mark?.at;
    offerUndo(`${DONE[status]}${also}.`, () => markPost(id, acted.status, { copies, replaces }));
  }

  /** @param {string | null} to */
  async function setAssignee(to) {
    /** @type {(name: string | null, replaces?: string) => Promise<Saved>} */
    const give = (name, replaces) =>
      send("POST", "assignments", { id, to: name, replaces: replaces ?? null });
    const saved = await save(give(to, acted.assignment?.at));
    if (!saved.changed) return;
    const undo = () => give(acted.assignee, saved.handling?.assignment?.at);
    offerUndo(`Assigned to ${to ?? "nobody"}.`, undo);
  }

  /** @param {PostStatus} status */
  const toggle = (status) => run(() => setStatus(acted.status === status ? "open" : status));
  /** @type {KeyActions} */
  const keys = {
    h: () => toggle("handled"),
    x: () => toggle("irrelevant"),
    a: () => assignButton.current?.click(),
  };
  const muted = !acted.muted;
  return {
    ...acted,
    mayAct,
    busy,
    error,
    assignButton,
    keys: mayAct ? keys : {},
    toggle,
    assign: (/** @type {string | null} */ to) => run(() => setAssignee(to)),
    addNote: (/** @type {string} */ text) => run(() => save(send("POST", "notes", { id, text }))),
    removeNote: (/** @type {string} */ note) =>
      run(() => save(send("DELETE", `notes${queryString({ id, note })}`))),
    toggleMute: () =>
      run(() => save(muteAuthor(post.author ?? "", muted).then(() => ({ ...acted, muted })))),
  };
}
