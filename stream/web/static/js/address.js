// The state of the page lives in its address, so a link or the Back button restores it.

const NAMES = ["view", "brand", "period", "from", "to", "label", "q", "post"];
const listeners = [];

export const state = {};

export function query(values) {
  const given = Object.entries(values).filter(([, value]) => value);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export const link = (changes) => query({ ...state, ...changes }) || "./";

export function go(changes, { replace = false } = {}) {
  if (link(changes) === link({})) return;
  history[replace ? "replaceState" : "pushState"](null, "", link(changes));
  read();
}

/** A click handler that follows a link in place, unless it is meant for a new tab. */
export const follow = (changes) => (event) => {
  if (event.metaKey || event.ctrlKey || event.shiftKey) return;
  event.preventDefault();
  go(changes);
};

/** `listener` gets the names whose values changed. */
export const onChange = (listener) => listeners.push(listener);

function read() {
  const parameters = new URLSearchParams(location.search);
  const changed = NAMES.filter((name) => state[name] !== (parameters.get(name) ?? ""));
  for (const name of changed) state[name] = parameters.get(name) ?? "";
  if (changed.length) for (const listener of listeners) listener(changed);
}

addEventListener("popstate", read);
read();
