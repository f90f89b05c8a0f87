// Loading, ranking and removing themes, and the addresses that lead to them.

import { send } from "../../api.js";
import { listed } from "../../format.js";
import { useHeartbeat } from "../../hooks/heartbeat.js";
import { useOnChange } from "../../hooks/lifecycle.js";
import { useAnswer } from "../../hooks/polling.js";
import { useRef } from "../../preact.js";

/** @import { Query } from "../../api.js" */
/** @import { Address } from "../../hooks/address.js" */
/** @import { Theme, ThemeTable } from "../../types/themes.js" */

// Suggestions take the server a second or so to find.
export const REST_MS = 10_000;

/** The change of address that leads back to the list. */
export const ALL_THEMES = { view: "themes", item: "", suggestion: "", show: "" };

/** @type {(theme: {name: string, id?: string | null}) => Partial<Address>} */
export const toTheme = ({ name, id }) => ({
  ...ALL_THEMES,
  ...(id ? { suggestion: id } : { item: name }),
});

/** @type {(theme: Theme) => string} A suggestion may have the name of a defined theme. */
export const keyOf = (theme) => (theme.suggested ? `suggested ${theme.id}` : `kept ${theme.name}`);

/** @type {(themes: Theme[]) => Theme[]} Those that have posts. */
export const largestFirst = (themes) =>
  themes.filter(({ posts }) => posts).toSorted((one, other) => other.posts - one.posts);

/** @type {(table: ThemeTable, filters: Query) => Theme[]} The largest, but for one that all the posts have. */
export const headed = ({ themes }, { theme }) =>
  largestFirst(themes.filter((each) => each.suggested || each.name !== theme));

/** @type {(themes: Theme[]) => string} */
export const quoted = (themes) => listed(themes.map(({ name }) => `“${name}”`));

/** @param {string} name */
export const removeTheme = (name) => send("DELETE", `themes/${encodeURIComponent(name)}`);

/**
 * @param {Query} query
 * @param {boolean} [skip]
 */
export function useThemes(query, skip) {
  const { status } = useHeartbeat();
  const element = useRef(/** @type {HTMLElement | null} */ (null));
  const isApplying = useRef(false);
  // A theme must not move away from a pointer that is about to click it.
  const paused = () => !isApplying.current && Boolean(element.current?.matches(":hover"));
  const restMs = isApplying.current ? 0 : REST_MS;
  const poll = isApplying.current ? "beat" : "change";
  const request = useAnswer("themes", query, { poll, paused, restMs, skip });
  isApplying.current = Boolean(request.answer?.applying);
  useOnChange(JSON.stringify(status?.themes), request.reload);
  return { ...request, element };
}
