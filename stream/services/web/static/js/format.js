// Numbers, times and labels as people read them. A missing figure is a dash, never a zero.

/** @typedef {number | null | undefined} Measured */

export const NONE = "–";
export const ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @param {number} value */
export const count = (value) => value.toLocaleString("en");
/** @type {(value: number, noun: string) => string} */
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
/** @param {Measured} value */
export const decimal = (value, digits = 3) =>
  value == null ? NONE : signed(value, digits).replace("+", "");
/** @param {Measured} value */
export const percent = (value, digits = 0) =>
  value == null ? NONE : `${(100 * value).toFixed(digits)}%`;
/** @param {Measured} value */
export const points = (value, digits = 0) => (value == null ? NONE : signed(100 * value, digits));

/** @param {number} value */
export function signed(value, digits = 0) {
  const size = Math.abs(value).toFixed(digits);
  return Number(size) === 0 ? size : `${value < 0 ? "−" : "+"}${size}`;
}

export const roughly = new Intl.NumberFormat("en", { notation: "compact" }).format;
/** @param {string[]} items */
export const listed = (items) => new Intl.ListFormat("en-GB").format(items);

/** @param {number} place */
export function ordinal(place) {
  /** @type {Record<string, string>} */
  const endings = { one: "st", two: "nd", few: "rd" };
  return place + (endings[new Intl.PluralRules("en", { type: "ordinal" }).select(place)] ?? "th");
}

/** @param {string} code sources give these, so it may be anything */
export function language(code) {
  if (!/^[a-z]{2,3}$/.test(code)) return code;
  return new Intl.DisplayNames("en", { type: "language" }).of(code) ?? code;
}

/** @param {string} name */
export const words = (name) => name.replaceAll("_", " ").replace(/^./, (c) => c.toUpperCase());

/**
 * Which of the three colours a label takes.
 * @param {string} label
 */
export const side = (label) => ["negative", "positive"].find((s) => label.endsWith(s)) ?? "neutral";

/** @param {string} time */
export const seconds = (time) => Date.parse(time) / 1000;
/** @param {number} second */
export const iso = (second) => new Date(second * 1000).toISOString().replace(".000", "");

/** @type {(dates: Date[], withSeconds: boolean) => Intl.DateTimeFormat} */
function clock(dates, withSeconds) {
  const thisYear = dates.every((date) => date.getFullYear() === new Date().getFullYear());
  return new Intl.DateTimeFormat(undefined, {
    year: thisYear ? undefined : "numeric",
    month: "short",
    day: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    second: withSeconds ? "2-digit" : undefined,
    hourCycle: "h23",
    timeZoneName: "short",
  });
}

/** @param {string} time */
export function moment(time) {
  const date = new Date(time);
  return Number.isNaN(+date) ? NONE : clock([date], false).format(date);
}

/**
 * The time of day within a short period, and otherwise the date. Its zone is named nearby.
 * @type {(time: string, period: {from: string, to: string}) => string}
 */
export function briefly(time, { from, to }) {
  const date = new Date(time);
  return seconds(to) - seconds(from) > 86400
    ? date.toLocaleDateString([], { month: "short", day: "numeric" })
    : date.toLocaleTimeString([], { timeStyle: "short", hourCycle: "h23" });
}

/** @type {(from: string, to: string) => string} */
export function range(from, to) {
  const [start, end] = [new Date(from), new Date(to)];
  if (Number.isNaN(+start) || Number.isNaN(+end)) return NONE;
  const withSeconds = start.getSeconds() > 0 || end.getSeconds() > 0;
  return clock([start, end], withSeconds).formatRange(start, end);
}

/** @param {number} length in seconds */
export function duration(length) {
  const units = Object.entries({ day: 86400, hour: 3600, minute: 60 });
  const [unit, size] = units.find(([, size]) => length >= size) ?? ["second", 1];
  return plural(Math.round(length / size), unit);
}
