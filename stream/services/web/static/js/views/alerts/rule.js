// An alert's rule: its kinds in words, and saving it.

import { queryString, send } from "../../api.js";
import { count, duration, ZONE } from "../../format.js";

/** @import { AlertKind, AlertRule } from "../../types/alerts.js" */

/** Where links in messages lead. The server cannot see the path that a proxy serves it under. */
export const PAGE_ADDRESS = `${location.origin}${location.pathname}`;

/** @type {Record<AlertKind, {label: string, hint: string}>} */
export const KINDS = {
  negative: { label: "Negative posts rise", hint: "Their share, against what is usual" },
  volume: { label: "Posts surge", hint: "Their number, against what is usual at that hour" },
  theme: { label: "A theme is new or surging", hint: "People start talking about something" },
  query: { label: "A post has certain words", hint: "Such as lawsuit or recall" },
  reach: { label: "A big account posts", hint: "By followers, likes and reposts" },
  quiet: { label: "A source goes quiet", hint: "Posts stop coming in" },
};

/** @type {AlertRule} */
export const NEW_RULE = {
  on: ["negative", "volume"],
  brand: null,
  query: null,
  reach: 10_000,
  source: null,
  quiet_minutes: null,
  sensitivity: "normal",
  paused: false,
};

/**
 * Only the rule's own fields, and of those only what its kinds use.
 * @type {(rule: AlertRule) => AlertRule}
 */
export const ruleOf = ({
  on,
  brand,
  query,
  reach,
  source,
  quiet_minutes,
  sensitivity,
  paused,
}) => ({
  on,
  brand,
  query: on.includes("query") ? query : null,
  reach: on.includes("reach") ? reach : NEW_RULE.reach,
  source: on.includes("quiet") ? source : null,
  quiet_minutes: on.includes("quiet") ? quiet_minutes : null,
  sensitivity,
  paused,
});

/** @type {(rule: AlertRule, kind: AlertKind) => string} */
export function condition({ query, reach, source, quiet_minutes: minutes }, kind) {
  if (kind === "query") return `A post matches ${query}`;
  if (kind === "reach") return `A post reaches ${count(reach)}`;
  if (kind !== "quiet") return KINDS[kind].label;
  return `${source ?? "A source"} goes quiet${minutes ? ` for ${duration(60 * minutes)}` : ""}`;
}

/** @param {string} name */
const path = (name) => `alerts/${encodeURIComponent(name)}`;

/**
 * Without `notify`, the alert keeps its addresses.
 * @param {string} name
 * @param {AlertRule} rule
 * @param {{notify?: unknown[], isNew?: boolean}} options
 */
export function saveAlert(name, rule, { notify, isNew } = {}) {
  const page = notify && PAGE_ADDRESS;
  const query = queryString({ expect: isNew ? "new" : "", zone: ZONE });
  return send("PUT", path(name) + query, { ...ruleOf(rule), notify, page });
}

/** @param {string} name */
export const removeAlert = (name) => send("DELETE", path(name));
