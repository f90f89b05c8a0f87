// Requests to the JSON API.

/** @import { Answers, QueryFault } from "./answers.js" */
/** @typedef {Record<string, string>} Query */

const TIMEOUT_MS = 30_000;

export class ApiError extends Error {
  /**
   * @param {string} message for the user to read
   * @param {number | null} status null where no answer came
   * @param {QueryFault} [fault] where the search was at fault
   * @param {string} [details] why the store failed, for whoever runs it
   */
  constructor(message, status, fault, details) {
    super(message);
    this.status = status;
    this.fault = fault;
    this.details = details;
  }

  /** Whether the same request may work later. */
  get mayPass() {
    return this.status === null || this.status > 501;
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

/**
 * Save a route's answer as a file. A plain link could not show why one was refused.
 * @param {string} route which is also the file's name, unless the answer gives one
 * @param {Query} query
 */
export async function download(route, query) {
  const response = await fetch(`api/${route}${queryString(query)}`).catch(noAnswer);
  if (!response.ok) throw await refusal(response);
  const href = URL.createObjectURL(await response.blob().catch(noAnswer));
  const [, name = route] = response.headers.get("Content-Disposition")?.match(/"(.+)"/) ?? [];
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), TIMEOUT_MS);
}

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
  }).catch(noAnswer);
  if (!response.ok) throw await refusal(response);
  // This fails where the connection broke part of the way through the answer.
  return response.status === 204 ? null : response.json().catch(noAnswer);
}

/** @param {Response} response */
async function refusal(response) {
  const answer = await response.json().catch(() => null);
  const message = answer?.error ?? `Polarity could not answer (error ${response.status}).`;
  return new ApiError(message, response.status, answer?.fault, answer?.details);
}

/** @type {(cause: Error) => never} */
function noAnswer(cause) {
  if (cause.name === "TimeoutError") {
    throw new ApiError("Polarity is taking too long to answer. Try again soon.", null);
  }
  throw new ApiError("Polarity cannot be reached. Check your connection, or try again soon.", null);
}
