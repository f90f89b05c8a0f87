// What stands in for content that is loading, absent or broken.

import { html, useErrorBoundary } from "../preact.js";

/** @import { Children } from "../preact.js" */

/** @param {{lines?: number}} props */
export const Loading = ({ lines = 3 }) => html`
  <div class="loading" role="status" aria-label="Loading">
    ${Array.from({ length: lines }, () => html`<span />`)}
  </div>
`;

/** @param {{title: string, cause?: string, children: Children}} props */
export const Empty = ({ title, cause, children }) => html`
  <div class="empty"><strong>${title}</strong><p>${children}</p><${Cause} text=${cause} /></div>
`;

/** @param {{text?: string | null}} props the technical reason for a failure */
export const Cause = ({ text }) =>
  text &&
  html`<details class="cause"><summary>Details for whoever runs Polarity</summary>${text}</details>`;

/** @param {{error: Error & {details?: string}, reload: () => void}} props */
export const Failed = ({ error, reload }) => html`
  <div class="empty" role="alert">
    <strong>This could not be loaded</strong>
    <p>${error.message}</p>
    <${Cause} text=${error.details} />
    <button onClick=${reload}>Try again</button>
  </div>
`;

/**
 * For a request that has no answer: the reason if it failed, and otherwise grey lines.
 * @param {{request: {error: Error | null, reload: () => void}, lines?: number}} props
 */
export const Pending = ({ request: { error, reload }, lines }) =>
  error ? html`<${Failed} error=${error} reload=${reload} />` : html`<${Loading} lines=${lines} />`;

/**
 * Keeps the rest of the page working when something inside cannot be drawn.
 * @param {{children: Children}} props
 */
export function ErrorBoundary({ children }) {
  const [error, reset] = useErrorBoundary((thrown) => reportError(thrown));
  return error ? html`<${Failed} error=${error} reload=${reset} />` : children;
}
