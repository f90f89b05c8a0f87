// Fields, forms in a dialog, and what went wrong with them.

import { useAction } from "../hooks/action.js";
import { useOnChange } from "../hooks/lifecycle.js";
import { html } from "../preact.js";
import { Dialog } from "./controls.js";
import { Cause } from "./placeholders.js";

/** @import { QueryFault } from "../answers.js" */
/** @import { ApiError } from "../api.js" */
/** @import { Children } from "../preact.js" */

/** @param {{label: string, hint?: Children, children: Children}} props around one control */
export const Field = ({ label, hint, children }) => html`
  <label class="field">
    <span class="field-label">${label}</span>
    ${children}
    ${hint && html`<span class="note">${hint}</span>`}
  </label>
`;

/** @param {{fault: QueryFault, id?: string}} props what is wrong with a query, and where */
export function QueryProblem({ fault: { problem, query, position }, id }) {
  const characters = [...query];
  const rest = characters.slice(position).join("");
  const [culprit = ""] = rest.match(/^([()"]|[^\s()]+)/u) ?? [];
  const before = characters.slice(0, position).join("");
  return html`
    <div class="query-problem" id=${id} role="alert">
      <code>${before}<mark>${culprit}</mark>${rest.slice(culprit.length)}</code>
      <span>${problem}</span>
    </div>
  `;
}

/** @param {{error: ApiError | null}} props */
export function Problem({ error }) {
  if (error?.fault) return html`<${QueryProblem} fault=${error.fault} />`;
  return (
    error &&
    html`<p class="failure" role="alert">${error.message}</p><${Cause} text=${error.details} />`
  );
}

/**
 * A form in a dialog. It closes once `onSubmit` has worked, and otherwise shows why not.
 * @param {object} props
 * @param {boolean} props.open
 * @param {string} props.title
 * @param {string} props.verb on the main button
 * @param {boolean} [props.destructive]
 * @param {() => Promise<unknown>} props.onSubmit
 * @param {() => void} props.onClose
 * @param {Children} props.children
 */
export function FormDialog({ open, title, verb, destructive, onSubmit, onClose, children }) {
  const { busy, error, run, clear } = useAction();
  useOnChange(open, clear);

  /** @param {SubmitEvent} event */
  async function submit(event) {
    event.preventDefault();
    if (await run(onSubmit)) onClose();
  }

  const form = html`
    <form class="form" onSubmit=${submit}>
      <h2>${title}</h2>
      ${children}
      <${Problem} error=${error} />
      <div class="form-buttons">
        <button type="button" onClick=${onClose}>Cancel</button>
        <button class=${destructive ? "primary destructive" : "primary"} aria-busy=${busy}>
          ${verb}
        </button>
      </div>
    </form>
  `;
  return html`
    <${Dialog} class="form-dialog" aria-label=${title} open=${open} onDismiss=${onClose}>
      ${open && form}
    <//>
  `;
}
