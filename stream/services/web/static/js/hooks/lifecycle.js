// General hooks that Preact lacks.
//
// The page uses layout effects throughout. A plain effect waits for the next paint, and a key
// pressed before then would meet the page as it was.

import { useContext, useLayoutEffect, useRef, useState } from "../preact.js";

/**
 * The newest value, for a listener or a request that outlives the render that made it.
 * @template T
 * @param {T} value
 */
export function useLatest(value) {
  const latest = useRef(value);
  latest.current = value;
  return latest;
}

/**
 * Calls `react` with the earlier value whenever `value` changes, but not on the first render.
 * @template T
 * @param {T} value
 * @param {(before: T) => void} react
 */
export function useOnChange(value, react) {
  const last = useRef(value);
  useLayoutEffect(() => {
    const before = last.current;
    last.current = value;
    if (before !== value) react(before);
  });
}

/**
 * @template {keyof WindowEventMap} Type
 * @param {Type} type
 * @param {(event: WindowEventMap[Type]) => void} listener
 */
export function useWindowEvent(type, listener) {
  const latest = useLatest(listener);
  useLayoutEffect(() => {
    const listening = new AbortController();
    addEventListener(type, (event) => latest.current(event), { signal: listening.signal });
    return () => listening.abort();
  }, [type]);
}

/**
 * The value of a context that has no default.
 * @template T
 * @param {import("preact").Context<T | null>} context
 */
export function useProvided(context) {
  const value = useContext(context);
  if (value === null) throw new Error("A hook was used outside its provider: see main.js.");
  return value;
}

/** For a list that is sorted anew while live: a browser takes the focus from a node that moves. */
export function useFocusThroughReorder() {
  const focused = document.activeElement;
  useLayoutEffect(() => {
    const lost = document.activeElement === document.body && focused !== document.body;
    if (lost && focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  });
}

/**
 * For controls that remove themselves: the focus goes to the last of those that remain.
 * @param {{current: HTMLElement | null}} parent
 * @param {string} selector
 */
export function useFocusAfterRemoval(parent, selector) {
  const focused = document.activeElement;
  const wasInside = parent.current?.contains(focused);
  useLayoutEffect(() => {
    if (!wasInside || focused?.isConnected) return;
    const heir = [...(parent.current?.querySelectorAll(selector) ?? [])].at(-1);
    if (heir instanceof HTMLElement) heir.focus({ preventScroll: true });
  });
}

/** @param {{current: HTMLElement | null}} element */
export function useSize(element) {
  const [size, setSize] = useState({ width: 0, height: 0 });
  useLayoutEffect(() => {
    const measured = element.current;
    if (!measured) return;
    const measure = () => setSize({ width: measured.clientWidth, height: measured.clientHeight });
    measure();
    // Drawing inside the observer's own callback would be reported as a loop.
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    observer.observe(measured);
    return () => observer.disconnect();
  }, [element]);
  return size;
}
