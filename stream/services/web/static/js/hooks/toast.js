// A short message at the foot of the page, which may offer to undo what it reports.

import { createContext, html, useLayoutEffect, useRef, useState } from "../preact.js";
import { useKeys } from "./keys.js";
import { useProvided } from "./lifecycle.js";

/** @import { Children } from "../preact.js" */
/** @typedef {(text: string, undo?: () => unknown) => void} Toast */
/** @typedef {{text: string, undo?: () => unknown}} Message */

const SHOWN_MS = 6000;
const SHOWN_WITH_UNDO_MS = 10_000;

const Context = createContext(/** @type {Toast | null} */ (null));

export const useToast = () => useProvided(Context);

/** @param {{children: Children}} props */
export function ToastProvider({ children }) {
  // Each message is a new object, so that the same text twice is timed and announced twice.
  const [message, setMessage] = useState(/** @type {Message | null} */ (null));
  const [toast] = useState(() => /** @type {Toast} */ ((text, undo) => setMessage({ text, undo })));
  const element = useRef(/** @type {HTMLElement | null} */ (null));

  useLayoutEffect(() => {
    if (!message) return;
    const timer = setInterval(
      () => element.current?.matches(":hover, :focus-within") || setMessage(null),
      message.undo ? SHOWN_WITH_UNDO_MS : SHOWN_MS,
    );
    return () => clearInterval(timer);
  }, [message]);

  function undo() {
    setMessage(null);
    message?.undo?.();
  }
  useKeys(message?.undo ? { Z: undo } : {});

  return html`
    <${Context.Provider} value=${toast}>${children}<//>
    <div id="toast" class="toast" role="status" ref=${element}>
      ${message && html`<span key=${message}>${message.text}</span>`}
      ${message?.undo && html`<button class="plain" onClick=${undo}>Undo <kbd aria-hidden="true">⇧Z</kbd></button>`}
    </div>
  `;
}
