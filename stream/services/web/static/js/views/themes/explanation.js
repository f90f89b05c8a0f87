// A change in net sentiment and the themes behind it, in sentences that can be passed on.

import { listed, percent, points } from "../../format.js";

/** @import { Explanation, Part } from "../../types/themes.js" */

const LEAST_NAMED = 0.005; // Half a point.
const MOST_NAMED = 3;

/** @param {Part} part */
export const isTheme = ({ kind }) => kind === "theme" || kind === "suggested";
/** @param {Part} part */
const size = ({ change }) => Math.abs(100 * change).toFixed(1);

/**
 * A surge on one theme shrinks every other's share. The surge is the news, so it is told first.
 * @param {Part} part
 */
const wasCrowdedOut = ({ from_share, from_mood, share_before, share_after }) =>
  Math.abs(from_share) >= Math.abs(from_mood) && (share_after ?? 0) < (share_before ?? 0);
/** @param {Part} part */
const inBrief = (part) =>
  `“${part.name}” (${size(part)}${wasCrowdedOut(part) ? ", as its share of posts shrank" : ""})`;

/** @type {(explanation: Explanation, brand: string) => string} */
export function whatHappened({ before, after }, brand) {
  const subject = brand ? `${brand}’s net sentiment` : "Net sentiment";
  if (points(before) === points(after)) return `${subject} stayed at ${points(after)}.`;
  const verb = (after ?? 0) < (before ?? 0) ? "fell" : "rose";
  return `${subject} ${verb} from ${points(before)} to ${points(after)}.`;
}

/** @param {Explanation} explanation */
export function whatDroveIt({ change, parts }) {
  const direction = Math.sign(change ?? 0) || -1;
  const named = parts.filter((part) => isTheme(part) && Math.abs(part.change) >= LEAST_NAMED);
  const [first, ...others] = named
    .filter((part) => Math.sign(part.change) === direction)
    .toSorted((one, other) => +wasCrowdedOut(one) - +wasCrowdedOut(other))
    .slice(0, MOST_NAMED);
  const against = named.find((part) => Math.sign(part.change) !== direction);
  const [drove, held] = direction < 0 ? ["cost", "won back"] : ["added", "cost"];
  const unthemed = parts.find(({ kind }) => kind === "none");
  const isMostlyElsewhere = direction * (unthemed?.change ?? 0) > Math.abs(change ?? 0) / 2;
  return [
    first
      ? `Posts about “${first.name}” ${drove} ${size(first)} points, as ${cause(first)}.`
      : "No theme accounts for as much as half a point of it.",
    others.length > 0 && `Also behind it: ${listed(others.map(inBrief))}.`,
    against && `Against that, “${against.name}” ${held} ${size(against)}.`,
    isMostlyElsewhere && "Most of the change is in posts with no theme.",
  ]
    .filter(Boolean)
    .join(" ");
}

/** @param {Part} part */
function cause({ from_share, from_mood, share_before, share_after, net_before, net_after }) {
  if (Math.abs(from_mood) > Math.abs(from_share)) {
    return `their sentiment went from ${points(net_before)} to ${points(net_after)}`;
  }
  const verb = (share_after ?? 0) > (share_before ?? 0) ? "grew" : "shrank";
  return `they ${verb} from ${percent(share_before ?? 0)} to ${percent(share_after ?? 0)} of all posts`;
}

/** @param {Explanation} explanation */
export function chanceOf({ within_chance }) {
  if (within_chance === null) {
    return "The model or a rule was not the same in both periods, so the change may not be real.";
  }
  return within_chance ? "This change is within chance: it may be no real change at all." : "";
}
