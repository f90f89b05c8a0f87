// The list that explains the keyboard shortcuts.

import { Dialog } from "../components/controls.js";
import { html } from "../preact.js";
import { useViews } from "../views/registry.js";

const SHORTCUTS = [
  ["Choose a brand", "b"],
  ["Shorter or longer period", "[", "]"],
  ["Go to the chart", "c"],
  ["On the chart: move, then pick a bar", "←", "→", "Enter"],
  ["Zoom in on the chosen time", "z"],
  ["Search the posts", "/"],
  ["Next or previous post", "j", "k"],
  ["Open the post", "Enter"],
  ["Label the post, from negative to positive", "1", "2", "3"],
  ["Next or previous brand in a post", "↓", "↑"],
  ["Take the label back", "u"],
  ["Skip a post in Review", "s"],
  ["Export the posts as CSV", "e"],
  ["Close, or clear the chosen time", "Esc"],
  ["Light or dark", "t"],
  ["This list", "?"],
];

/** @param {{open: boolean, onDismiss: () => void}} props */
export function Shortcuts({ open, onDismiss }) {
  const views = useViews().offered.filter((view) => view.key);
  const toViews = [views.map((view) => view.label).join(", "), ...views.map((view) => view.key)];
  const entries = [toViews, ...SHORTCUTS].map(
    ([what, ...keys]) => html`
      <dt>${what}</dt>
      <dd>${keys.map((key) => html`<kbd>${key}</kbd>`)}</dd>
    `,
  );
  return html`
    <${Dialog} class="sheet" aria-labelledby="shortcuts-title" open=${open} onDismiss=${onDismiss}>
      <div class="sheet-body">
        <div class="card-head">
          <h2 id="shortcuts-title">Keyboard shortcuts</h2>
          <button onClick=${onDismiss}>Close</button>
        </div>
        <dl class="shortcuts">${entries}</dl>
      </div>
    <//>
  `;
}
