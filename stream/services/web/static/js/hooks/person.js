// Who is using the page. This only hides what the server would refuse anyway.

import { useHeartbeat } from "./heartbeat.js";

/** @import { Role } from "../answers.js" */

/** @type {Role[]} Each may do all that those before it may. */
const ROLES = ["viewer", "editor", "admin"];

export function usePerson() {
  const { name, role } = useHeartbeat().status?.person ?? { name: "", role: "viewer" };
  const may = (/** @type {Role} */ needed) => ROLES.indexOf(role) >= ROLES.indexOf(needed);
  return { name, role, may };
}
