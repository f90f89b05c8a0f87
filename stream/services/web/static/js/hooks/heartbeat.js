// The one timer of the page. It asks for the server's status, and paces every live update.

import { ApiError, asApiError, get } from "../api.js";
import { createContext, html, useCallback, useLayoutEffect, useRef, useState } from "../preact.js";
import { useProvided } from "./lifecycle.js";
import { useSession } from "./session.js";

/** @import { Status } from "../answers.js" */
/** @import { Children } from "../preact.js" */
/**
 * @typedef {object} Beat
 * @property {Status | null} status The last one that arrived.
 * @property {ApiError | null} failure Why the status, or something shown, could not be updated.
 * @property {number} beatAt When the server last answered.
 * @property {number} changeAt When figures from the store last went out of date.
 * @typedef {Beat & {problem: string | null}} Heartbeat `problem` is why the page is not updating.
 */

const HEARTBEAT_MS = 2000;
// A saved change takes a moment to reach the store, so one early beat would not see it.
const HURRIED_BEATS = 4;
const HURRIED_MS = 300;
const STALE_MS = 10_000; // Recent periods move on even when no post arrives.

/** @type {Beat} */
const SILENCE = { status: null, failure: null, beatAt: 0, changeAt: 0 };

/**
 * @typedef {object} Controls
 * @property {() => void} refresh
 * @property {(error: ApiError) => () => void} markStale Says that something shown could not be
 *   brought up to date, until the function that it gives is called.
 */

const Context = createContext(/** @type {(Heartbeat & Controls) | null} */ (null));

/** Call `refresh` after making a change, so that the page follows it at once. */
export const useHeartbeat = () => useProvided(Context);

/** @param {{children: Children}} props */
export function HeartbeatProvider({ children }) {
  const { state, lock } = useSession();
  const [heartbeat, setHeartbeat] = useState(SILENCE);
  const [stale, setStale] = useState(/** @type {ApiError[]} */ ([]));
  const wake = useRef(() => {});
  const hurriedBeats = useRef(0);

  function refresh() {
    hurriedBeats.current = HURRIED_BEATS;
    wake.current();
  }

  const markStale = useCallback((/** @type {ApiError} */ error) => {
    setStale((errors) => [...errors, error]);
    return () => setStale((errors) => errors.filter((each) => each !== error));
  }, []);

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
      else setHeartbeat((last) => ({ ...last, failure: outcome }));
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

  const failure = heartbeat.failure ?? stale[0] ?? null;
  const problem = failure?.message ?? heartbeat.status?.problem ?? null;
  const value = { ...heartbeat, failure, problem, refresh, markStale };
  return html`<${Context.Provider} value=${value}>${children}<//>`;
}

/** @type {(last: Beat, status: Status) => Beat} */
function withStatus(last, status) {
  const now = Date.now();
  const changed =
    status.revision !== last.status?.revision ||
    status.ready !== last.status.ready ||
    now - last.changeAt > STALE_MS;
  return { status, failure: null, beatAt: now, changeAt: changed ? now : last.changeAt };
}
