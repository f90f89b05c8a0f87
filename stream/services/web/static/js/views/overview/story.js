// What the figures say: which brand is doing worst, and since when.

/** @import { BrandFigures, Figures, Overview, Shift } from "../../types/figures.js" */
/**
 * @typedef {object} Story
 * @property {BrandFigures[]} ranked Brands with enough posts to rank, the worst first.
 * @property {BrandFigures[]} worst The lowest, and those too close to it to tell apart.
 * @property {BrandFigures | undefined} subject The chosen brand, or else one of the worst: one in
 *   trouble, if there is one.
 * @property {Trouble | null} trouble
 *
 * @typedef {object} Trouble The stretch in which the subject did worst.
 * @property {string} from
 * @property {string | null} to Null while it lasts.
 * @property {{before: number, after: number}} [fall] In net sentiment.
 * @property {number} [recovery] The net sentiment that it has risen to since.
 * @property {number} [surge] How many times the usual number of posts came.
 */

export const FEWEST_TO_RANK = 10;
const MOSTLY = 2 / 3;
const LEAST_SURGE = 3;
const FEWEST_IN_SURGE = 30;

/** @type {(overview: Overview, brand: string) => Story} */
export function storyOf(overview, brand) {
  const net = (/** @type {BrandFigures} */ each) => each.current.net_sentiment ?? 0;
  const ranked = overview.brands
    .filter(({ current }) => current.posts >= FEWEST_TO_RANK)
    .toSorted((one, other) => net(one) - net(other));
  const [lowest] = ranked;
  const worst = ranked.filter((each) => lowest && isClose(lowest, each));
  const fall = (/** @type {BrandFigures} */ each) => fallIn(each.shifts);
  const surge = (/** @type {BrandFigures} */ each) => surgeIn(each, overview.series.from);
  const subject = brand
    ? overview.brands.find(({ name }) => name === brand)
    : (worst.find(fall) ?? worst.find(surge) ?? lowest);
  const trouble = subject ? (fall(subject) ?? surge(subject)) : fallIn(overview.shifts);
  return { ranked, worst, subject, trouble };
}

/**
 * The run of falls that led to the lowest level.
 * @param {Shift[]} shifts
 * @returns {Trouble | null}
 */
function fallIn(shifts) {
  const fell = (/** @type {Shift} */ shift) => shift.after < shift.before;
  const [deepest] = shifts.filter(fell).toSorted((one, other) => one.after - other.after);
  if (!deepest) return null;
  const place = shifts.indexOf(deepest);
  const first = shifts[shifts.slice(0, place).findLastIndex((each) => !fell(each)) + 1] ?? deepest;
  const later = shifts.slice(place + 1);
  return {
    from: first.at,
    to: later[0]?.at ?? null,
    fall: { before: first.before, after: deepest.after },
    recovery: later.at(-1)?.after,
  };
}

/**
 * The steps around the busiest one, if it dwarfs a busy step before them. Against the average
 * step, every morning would be a surge.
 * @type {(brand: BrandFigures, times: string[]) => Trouble | null}
 */
function surgeIn({ volumes, series, current }, times) {
  const most = Math.max(...volumes);
  const peak = volumes.indexOf(most);
  const isCalm = (/** @type {number} */ posts) => posts < most / LEAST_SURGE;
  const first = volumes.slice(0, peak).findLastIndex(isCalm) + 1;
  // Before the first post, nobody may have been listening.
  const before = volumes.slice(volumes.findIndex(Boolean), first).toSorted((a, b) => a - b);
  const usual = before[Math.floor(0.9 * before.length)];
  const hasLongerLead = (/** @type {number} */ steps) => before.length >= Math.max(4, steps);
  const calmAgain = volumes.findIndex((posts, step) => step > peak && isCalm(posts));
  const end = calmAgain < 0 ? volumes.length : calmAgain;
  if (!usual || most < FEWEST_IN_SURGE || most < LEAST_SURGE * usual) return null;
  // A joke that goes round is a surge too, and is no trouble.
  const isSour = (series[peak] ?? 0) <= (current.net_sentiment ?? 0);
  if (!isSour || !hasLongerLead(end - first)) return null;
  // The last step is still filling, so it cannot show that the surge is over.
  const to = end < volumes.length - 1 ? times[end] : null;
  return { from: times[first] ?? "", to: to ?? null, surge: most / usual };
}

/**
 * Whether two brands are too close to tell apart.
 * @type {(one: BrandFigures, other: BrandFigures) => boolean}
 */
function isClose({ current: one }, { current: other }) {
  const margin = (/** @type {Figures} */ { net_interval, net_margin }) =>
    net_interval ? (net_interval[1] - net_interval[0]) / 2 : (net_margin ?? 0);
  const gap = Math.abs((one.net_sentiment ?? 0) - (other.net_sentiment ?? 0));
  return gap <= Math.hypot(margin(one), margin(other));
}

/**
 * The first step since which a brand has been the lowest in most steps, if there is one.
 * @type {(brand: BrandFigures, rivals: BrandFigures[]) => number | null}
 */
export function lastSince(brand, rivals) {
  const isLast = brand.series.map((net, step) =>
    net === null ? null : rivals.every(({ series }) => (series[step] ?? net) >= net),
  );
  const first = isLast.findIndex((last, step) => {
    const later = isLast.slice(step).filter((each) => each !== null);
    return last && later.filter(Boolean).length >= MOSTLY * later.length;
  });
  return first < 0 || rivals.length < 2 ? null : first;
}
