// Schedules and times in the team's zone, which need not be the browser's.

/** @import { Schedule } from "../../types/reports.js" */

export const WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split(" ");

/** @param {number} hour */
export const oClock = (hour) => `${String(hour).padStart(2, "0")}:00`;

/** @param {string} zone */
export const zoneLabel = (zone) => (zone === "UTC" ? zone : `${zone.replaceAll("_", " ")} time`);

/** @param {Schedule} schedule */
export const timetable = ({ every, weekday, hour }) =>
  `Every ${every === "week" ? WEEKDAYS[weekday] : "day"} at ${oClock(hour)}`;

/** @param {Schedule} schedule */
export const coverage = ({ every, weekday }) =>
  every === "week"
    ? `the seven days from ${WEEKDAYS[weekday]} to ${WEEKDAYS.at(weekday - 1)}`
    : "the day before, from midnight to midnight";

/** @type {(time: string | null, timeZone: string) => string} */
export const inZone = (time, timeZone) =>
  new Date(time ?? 0).toLocaleString("en-GB", {
    weekday: "short",
    day: "numeric",
    month: "short",
    hour: "2-digit",
    minute: "2-digit",
    timeZone,
  });
