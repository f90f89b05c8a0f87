// Marking posts as in or out of a theme. A mark shows at once, before the store has it.

import { ApiError, asApiError, send } from "../api.js";
import { useAddress } from "./address.js";
import { useHeartbeat } from "./heartbeat.js";
import { usePerson } from "./person.js";
import { useToast } from "./toast.js";
import { useVisitState } from "./visit.js";

/** @import { Post } from "../answers.js" */
/** @import { KeyActions } from "./keys.js" */

/** @type {Record<string, boolean | null>} The marks made on this page. Null is a withdrawn one. */
const MARKED = {};
const keyOf = (/** @type {string[]} */ ...themeAndPost) => JSON.stringify(themeAndPost);

/** One mark is sent at a time, so that an undo cannot overtake what it undoes. */
let lastSent = /** @type {Promise<unknown>} */ (Promise.resolve());

export function useThemeMarks() {
  const [marked, setMarked] = useVisitState(MARKED);
  const { refresh } = useHeartbeat();
  /** @type {(theme: string, post: string) => boolean | null} */
  const markOf = (theme, post) => marked[keyOf(theme, post)] ?? null;

  /** @type {(theme: string, post: string, inside: boolean | null) => Promise<ApiError | null>} */
  async function mark(theme, post, inside) {
    const show = (/** @type {boolean | null} */ value) =>
      setMarked((all) => ({ ...all, [keyOf(theme, post)]: value }));
    const before = markOf(theme, post);
    show(inside);
    const request = () => send("PUT", "theme-marks", { theme, post, inside }).catch(asApiError);
    lastSent = lastSent.then(request, request);
    const outcome = await lastSent;
    refresh();
    if (!(outcome instanceof ApiError)) return null;
    show(before);
    return outcome;
  }

  /** For when a theme is removed or renamed, since its name may be used again. */
  const forget = () => setMarked(() => ({}));
  return { markOf, mark, forget };
}

/**
 * A post's themes, and the means to change them.
 * @param {Post} post
 * @param {(text: string, undo?: () => unknown) => void} [report] in place of a toast
 */
export function usePostThemes(post, report) {
  const { address } = useAddress();
  const { markOf, mark } = useThemeMarks();
  const defined = useHeartbeat().status?.themes ?? [];
  const mayMark = usePerson().may("editor");
  const toast = useToast();
  const say = report ?? toast;
  const themes = defined.filter((name) => markOf(name, post.id) ?? post.themes.includes(name));
  const named = (address.view === "themes" && address.item) || address.theme;
  const inView = defined.includes(named) ? named : "";

  /** @type {(theme: string, inside: boolean) => Promise<void>} */
  async function set(theme, inside) {
    const before = markOf(theme, post.id);
    const undo = async () => say((await mark(theme, post.id, before))?.message ?? "Undone.");
    const error = await mark(theme, post.id, inside);
    if (error) say(`Not marked. ${error.message}`);
    else say(`Marked as ${inside ? "" : "not "}about “${theme}”.`, undo);
  }
  /** @type {KeyActions} */
  const keys =
    mayMark && inView ? { "+": () => set(inView, true), "-": () => set(inView, false) } : {};
  return { defined, themes, inView, mayMark, set, keys };
}
