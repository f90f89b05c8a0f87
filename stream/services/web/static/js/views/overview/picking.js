// Pointing at the chart's steps and picking them, with a mouse, a finger or the keys.

import { useAddress, WHOLE_PERIOD } from "../../hooks/address.js";
import { useRef, useState } from "../../preact.js";
import { spanOf } from "./scene.js";

/** @import { Scene } from "./scene.js" */
/** @typedef {{anchor: number, step: number}} Pointed The two differ while a stretch is marked. */

/**
 * @param {Scene} scene
 * @param {number} opening the step that the first key goes to
 */
export function usePicking(scene, opening) {
  const { address, go } = useAddress();
  const [pointed, setPointed] = useState(/** @type {Pointed | null} */ (null));
  const pressed = useRef(/** @type {number | null} */ (null));
  const { edges } = scene;
  const last = edges.length - 2;

  /** @type {(one: number, other: number) => void} */
  function pick(one, other) {
    const span = spanOf(scene, Math.min(one, other), Math.max(one, other));
    go(span.from === address.from && span.to === address.to ? WHOLE_PERIOD : span);
  }
  function leave() {
    pressed.current = null;
    setPointed(null);
  }

  /** @param {PointerEvent} event */
  function stepUnder({ clientX, currentTarget }) {
    const { left, width } = /** @type {Element} */ (currentTarget).getBoundingClientRect();
    const [start = 0, end = 0] = [edges[0], edges.at(-1)];
    const time = start + ((clientX - left) / width) * (end - start);
    const step = edges.findLastIndex((edge) => edge <= time);
    return Math.min(last, Math.max(0, step));
  }
  /** @param {PointerEvent} event */
  function onPointerMove(event) {
    const step = stepUnder(event);
    setPointed({ anchor: pressed.current ?? step, step });
  }
  /** @param {PointerEvent} event */
  function onPointerDown(event) {
    if (event.button) return;
    /** @type {Element} */ (event.currentTarget).setPointerCapture(event.pointerId);
    pressed.current = stepUnder(event);
    onPointerMove(event);
  }
  /** @param {PointerEvent} event */
  function onPointerUp(event) {
    if (pressed.current !== null) pick(pressed.current, stepUnder(event));
    leave();
  }

  /** @param {KeyboardEvent} event */
  function onKeyDown(event) {
    const move = (/** @type {number} */ by) =>
      pointed ? Math.min(last, Math.max(0, pointed.step + by)) : opening;
    /** @type {Record<string, number>} */
    const moves = { ArrowLeft: move(-1), ArrowRight: move(1), Home: 0, End: last, Enter: move(0) };
    const step = moves[event.key];
    if (step === undefined) return;
    event.preventDefault();
    const keepsAnchor = pointed && (event.shiftKey || event.key === "Enter");
    const anchor = keepsAnchor ? pointed.anchor : step;
    setPointed({ anchor, step });
    if (event.key === "Enter") pick(anchor, step);
  }

  return {
    // The scene may have fewer steps than when this one was pointed at.
    pointed: pointed && Math.max(pointed.anchor, pointed.step) <= last ? pointed : null,
    pointer: { onPointerDown, onPointerMove, onPointerUp, onPointerLeave: leave },
    keyboard: { onKeyDown, onBlur: leave },
  };
}
