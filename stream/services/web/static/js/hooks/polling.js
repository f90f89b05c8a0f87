// Loading a route of the API, and keeping its answer up to date.

import { ApiError, asApiError, get, queryString } from "../api.js";
import { useLayoutEffect, useRef, useState } from "../preact.js";
import { useHeartbeat } from "./heartbeat.js";
import { useLatest, useOnChange } from "./lifecycle.js";

/** @import { Query } from "../api.js" */
/** @import { Answers } from "../answers.js" */
/**
 * @typedef {object} Pace
 * @property {"beat" | "change"} [poll] Ask again at every heartbeat, or when the store changes.
 * @property {number} [restMs] For a costly route, the least time between polls.
 * @property {boolean} [skip] While this holds, nothing is asked and there is no answer.
 * @property {() => boolean} [paused] While this holds, polls are left out.
 */

const RETRY_MS = 3000;

/**
 * A route's latest answer. It stays while the next one loads, and is null before the first and
 * after a failure.
 * @template {keyof Answers} Route
 * @param {Route} route
 * @param {Query} query
 * @param {Pace} pace
 */
export function useAnswer(route, query = {}, pace = {}) {
  const [answer, setAnswer] = useState(/** @type {Answers[Route] | null} */ (null));
  const onError = () => setAnswer(null);
  return { answer, ...usePolling(route, query, { ...pace, onAnswer: setAnswer, onError }) };
}

/**
 * Loads a route whenever the query changes, and drops an answer that a later request overtook.
 * A poll is unobtrusive: it yields to a request under way, is never `busy`, and leaves the last
 * answer in place if it fails. A request that failed for a passing reason is sent again.
 * @template {keyof Answers} Route
 * @param {Route} route
 * @param {Query} query
 * @param {Pace & {
 *   onAnswer: (answer: Answers[Route], polled: boolean) => void,
 *   onError?: () => void,
 * }} options
 */
export function usePolling(route, query, options) {
  const [busy, setBusy] = useState(true);
  const [error, setError] = useState(/** @type {ApiError | null} */ (null));
  const [staleBy, setStaleBy] = useState(/** @type {ApiError | null} */ (null));
  const underWay = useRef(/** @type {Promise<unknown> | null} */ (null));
  const askedAt = useRef(0);
  const latest = useLatest({ query, ...options });

  /** @param {boolean} polled */
  async function load(polled) {
    if (latest.current.skip) {
      setBusy(false);
      setError(null);
      setStaleBy(null);
      return latest.current.onError?.();
    }
    if (!polled) setBusy(true);
    askedAt.current = Date.now();
    const request = get(route, latest.current.query).catch(asApiError);
    underWay.current = request;
    const outcome = await request;
    if (underWay.current !== request) return;
    underWay.current = null;
    setBusy(false);
    setStaleBy(polled && outcome instanceof ApiError && outcome.details ? outcome : null);
    if (!(outcome instanceof ApiError)) {
      setError(null);
      latest.current.onAnswer(outcome, polled);
    } else if (!polled) {
      setError(outcome);
      latest.current.onError?.();
    }
  }

  // biome-ignore lint/correctness/useExhaustiveDependencies: the address stands for the request
  useLayoutEffect(() => {
    load(false);
    return () => {
      underWay.current = null;
    };
  }, [`${route}${queryString(query)}`, options.skip]);

  const { beatAt, changeAt, markStale } = useHeartbeat();
  useLayoutEffect(() => (staleBy ? markStale(staleBy) : undefined), [staleBy, markStale]);

  const due = options.poll && { beat: beatAt, change: changeAt }[options.poll];
  const served = useRef(due);
  // A change that comes during a request is not lost: the next heartbeat asks for it.
  useOnChange(beatAt, () => {
    if (underWay.current) return;
    if ((error?.mayPass || staleBy) && beatAt - askedAt.current >= RETRY_MS) return load(!error);
    if (due === served.current || options.paused?.()) return;
    if (beatAt - askedAt.current < (options.restMs ?? 0)) return;
    served.current = due;
    load(true);
  });

  return { busy, error, reload: () => load(false) };
}
