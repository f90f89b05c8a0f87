// Numbers, times and labels as people read them. A missing figure is a dash, never a zero.

export const NONE = "–";

export const count = (value) => value.toLocaleString("en");
export const plural = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
export const decimal = (value, digits = 3) =>
  value == null ? NONE : signed(value, digits).replace("+", "");
export const percent = (value, digits = 0) =>
  value == null ? NONE : `${(100 * value).toFixed(digits)}%`;
export const points = (value, digits = 0) => (value == null ? NONE : signed(100 * value, digits));

export function signed(value, digits = 0) {
  const size = Math.abs(value).toFixed(digits);
  return Number(size) === 0 ? size : `${value < 0 ? "−" : "+"}${size}`;
}

export const words = (name) => name.replaceAll("_", " ").replace(/^./, (c) => c.toUpperCase());

/** Which of the three colours a label takes. */
export const side = (label) => ["negative", "positive"].find((s) => label.endsWith(s)) ?? "neutral";

export const seconds = (time) => Date.parse(time) / 1000;
export const iso = (second) => new Date(second * 1000).toISOString().replace(".000", "");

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
  });
}

export function moment(time) {
  const date = new Date(time);
  return Number.isNaN(+date) ? NONE : clock([date], false).format(date);
}

export function range(from, to) {
  const dates = [new Date(from), new Date(to)];
  if (dates.some((date) => Number.isNaN(+date))) return NONE;
  return clock(
    dates,
    dates.some((date) => date.getSeconds()),
  ).formatRange(...dates);
}

export function duration(length) {
  const units = [
    ["day", 86400],
    ["hour", 3600],
    ["minute", 60],
    ["second", 1],
  ];
  const [unit, size] = units.find(([, size]) => length >= size) ?? units.at(-1);
  return plural(Math.round(length / size), unit);
}
