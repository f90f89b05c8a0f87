// Requests to the JSON API.

/** @import { Answers, QueryFault } from "./answers.js" */
/** @import { Correction, LabelChange } from "./types/labels.js" */
/** @typedef {Record<string, string>} Query */

const TIMEOUT_MS = 30_000;

export class ApiError extends Error {
  /**
   * @param {string} message for the user to read
   * @param {number | null} status null where no answer came
   * @param {QueryFault} [fault] where the search was at fault
   */
  constructor(message, status, fault) {
    super(message);
    this.status = status;
    this.fault = fault;
  }
}

/**
 * For `.catch()`: hands back a failed request's error as a value, and lets a bug through.
 * @param {unknown} error
 */
export function asApiError(error) {
  if (error instanceof ApiError) return error;
  throw error;
}

/**
 * Empty values are left out.
 * @param {Query} values
 */
export function queryString(values) {
  const given = Object.entries(values).filter(([, value]) => value);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/**
 * @template {keyof Answers} Route
 * @param {Route} route
 * @param {Query} query
 * @returns {Promise<Answers[Route]>}
 */
export const get = (route, query = {}) => request("GET", `${route}${queryString(query)}`);

/**
 * Make a change. The caller says what the answer is.
 * @param {"POST" | "PUT" | "DELETE"} method
 * @param {string} path after `api/`, with any name in it encoded
 * @param {object} [body]
 */
export const send = (method, path, body) => request(method, path, { body });

/** @param {Query} filters */
export const exportAddress = (filters) => `api/posts.csv${queryString(filters)}`;

/**
 * Write a label, or withdraw the post's labels when `change` is null.
 * @param {string} id
 * @param {LabelChange | null} change
 * @returns {Promise<{correction: Correction | null}>}
 */
export const writeLabel = (id, change) =>
  change
    ? request("POST", "labels", { body: { id, ...change } })
    : request("DELETE", `labels${queryString({ id })}`);

/**
 * @param {string} token
 * @returns {Promise<unknown>}
 */
export const startSession = (token) => request("POST", "session", { token });

/**
 * @param {string} method
 * @param {string} path
 * @param {{body?: object, token?: string}} options
 */
async function request(method, path, { body, token } = {}) {
  const response = await fetch(`api/${path}`, {
    method,
    headers: {
      ...(method !== "GET" && { "Content-Type": "application/json" }),
      ...(token && { Authorization: `Bearer ${token}` }),
    },
    body: body && JSON.stringify(body),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  }).catch(() => {
    throw noAnswer();
  });
  const answer = await response.json().catch(() => null);
  if (!response.ok) {
    const message = answer?.error ?? `The server answered ${response.status}.`;
    throw new ApiError(message, response.status, answer?.fault);
  }
  // The connection broke part of the way through the answer.
  if (!answer && response.status !== 204) throw noAnswer();
  return answer;
}

const noAnswer = () =>
  new ApiError("The server does not answer. Check that “polarity web” is running.", null);
