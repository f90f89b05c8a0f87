// Requests to the JSON API.

import { query } from "./address.js";

const TIMEOUT_MS = 30_000;

export async function request(method, route, { parameters = {}, body, token } = {}) {
  const headers = method === "POST" ? { "Content-Type": "application/json" } : {};
  if (token) headers.Authorization = `Bearer ${token}`;
  let response;
  try {
    response = await fetch(`api/${route}${query(parameters)}`, {
      method,
      headers,
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    });
  } catch {
    throw new Error("The server does not answer. Check that “polarity web” is running.");
  }
  const answer = await response.json().catch(() => ({}));
  if (response.ok) return answer;
  const error = new Error(answer.error ?? `The server answered ${response.status}.`);
  throw Object.assign(error, { status: response.status });
}

export const get = (route, parameters) => request("GET", route, { parameters });

/**
 * A function that loads a route and shows the answer, unless a later call has overtaken it.
 * A `quiet` call is a live update: it yields to one under way, and keeps old figures on failure.
 */
export function loader(route, show, fail) {
  let latest = 0;
  let busy = false;
  return async (parameters, { quiet = false } = {}) => {
    if (quiet && busy) return;
    const mine = ++latest;
    busy = true;
    const outcome = await get(route, parameters).catch((error) => error);
    if (mine !== latest) return;
    busy = false;
    if (!(outcome instanceof Error)) show(outcome, quiet);
    else if (!quiet) fail(outcome);
  };
}
