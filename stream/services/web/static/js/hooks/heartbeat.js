// The one timer of the page. It asks for the server's status, and paces every live update.

import { ApiError, asApiError, get } from "../api.js";
import { createContext, html, useLayoutEffect, useRef, useState } from "../preact.js";
import { useProvided } from "./lifecycle.js";
import { useSession } from "./session.js";

/** @import { Status } from "../answers.js" */
/** @import { Children } from "../preact.js" */
/**
 * @typedef {object} Heartbeat
 * @property {Status | null} status The last one that arrived.
 * @property {string | null} problem Why the page is not updating.
 * @property {number} beatAt When the server last answered.
 * @property {number} changeAt When figures from the store last went out of date.
 */

const HEARTBEAT_MS = 2000;
// A saved change takes a moment to reach the store, so one early beat would not see it.
const HURRIED_BEATS = 4;
const HURRIED_MS = 300;
const STALE_MS = 10_000; // Recent periods move on even when no post arrives.

/** @type {Heartbeat} */
const SILENCE = { status: null, problem: null, beatAt: 0, changeAt: 0 };

const Context = createContext(/** @type {(Heartbeat & {refresh: () => void}) | null} */ (null));

/** Call `refresh` after making a change, so that the page follows it at once. */
export const useHeartbeat = () => useProvided(Context);

/** @param {{children: Children}} props */
export function HeartbeatProvider({ children }) {
  const { state, lock } = useSession();
  const [heartbeat, setHeartbeat] = useState(SILENCE);
  const wake = useRef(() => {});
  const hurriedBeats = useRef(0);

  function refresh() {
    hurriedBeats.current = HURRIED_BEATS;
    wake.current();
  }

  useLayoutEffect(() => {
    if (state !== "open") return;
    let stopped = false;
    let connected = false;

    async function beat() {
      const outcome = await get("status").catch(asApiError);
      if (stopped) return;
      if (!(outcome instanceof ApiError)) {
        connected = true;
        setHeartbeat((last) => withStatus(last, outcome));
      } else if (outcome.status === 401) lock();
      else setHeartbeat((last) => ({ ...last, problem: outcome.message }));
    }

    async function run() {
      while (!stopped) {
        // A tab in the background loads once, so that it is ready when it is first looked at.
        if (!connected || !document.hidden) await beat().catch(reportError);
        await new Promise((resolve) => {
          wake.current = () => resolve(null);
          setTimeout(resolve, hurriedBeats.current-- > 0 ? HURRIED_MS : HEARTBEAT_MS);
        });
      }
    }

    run();
    return () => {
      stopped = true;
    };
  }, [state, lock]);

  return html`<${Context.Provider} value=${{ ...heartbeat, refresh }}>${children}<//>`;
}

/** @type {(last: Heartbeat, status: Status) => Heartbeat} */
function withStatus(last, status) {
  const now = Date.now();
  const changed =
    status.revision !== last.status?.revision ||
    status.ready !== last.status.ready ||
    now - last.changeAt > STALE_MS;
  return { status, problem: status.problem, beatAt: now, changeAt: changed ? now : last.changeAt };
}
