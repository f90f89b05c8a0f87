// The list that explains the keyboard shortcuts.

import { Dialog } from "../components/controls.js";
import { html } from "../preact.js";
import { useViews } from "../views/registry.js";

/** @type {Record<string, string[][]>} Each entry says what it does, and then lists its keys. */
const SHORTCUTS = {
  "Filters and chart": [
    ["Search", "/"],
    ["Choose a brand, or a theme", "b", "g"],
    ["More filters", "f"],
    ["Shorter or longer period", "[", "]"],
    ["Type dates", "d"],
    ["Go to the chart", "c"],
    ["Move on it, and pick a time", "←", "→", "Enter"],
    ["Mark a longer time", "Shift", "←", "→"],
    ["Zoom in on the chosen time", "z"],
    ["Export to Excel", "e"],
  ],
  Posts: [
    ["Next or previous post", "j", "k"],
    ["Open the post", "Enter"],
    ["Label it, from negative to positive", "1", "2", "3"],
    ["Next or previous brand in it", "↓", "↑"],
    ["Undo the last label", "u"],
    ["Skip it in Review", "s"],
    ["Assign it", "a"],
    ["Mark it handled, or reopen it", "h"],
    ["Mark it irrelevant, or restore it", "x"],
    ["Write a note in an open post", "n"],
    ["Undo that", "Shift", "Z"],
  ],
  Themes: [
    ["Next or previous theme", "j", "k"],
    ["Teach one: yes, no, skip, undo", "y", "n", "s", "u"],
    ["Put a post in or out of the chosen one", "+", "-"],
    ["Go to an open post’s themes", "g"],
  ],
  Anywhere: [
    ["Close, or clear the chosen time", "Esc"],
    ["Light or dark", "t"],
    ["This list", "?"],
  ],
};

/** @param {{open: boolean, onDismiss: () => void}} props */
export function Shortcuts({ open, onDismiss }) {
  const views = useViews().offered.filter((view) => view.key);
  const groups = { ...SHORTCUTS, "Go to": views.map(({ label, key = "" }) => [label, key]) };
  const entry = (/** @type {string[]} */ [what, ...keys]) => html`
    <dt>${what}</dt>
    <dd>${keys.map((key) => html`<kbd>${key}</kbd>`)}</dd>
  `;
  const sections = Object.entries(groups).map(
    ([name, entries]) => html`<section><h3>${name}</h3><dl>${entries.map(entry)}</dl></section>`,
  );
  return html`
    <${Dialog} class="sheet wide" aria-labelledby="shortcuts-title" open=${open} onDismiss=${onDismiss}>
      <div class="sheet-body">
        <div class="card-head">
          <h2 id="shortcuts-title">Keyboard shortcuts</h2>
          <button onClick=${onDismiss}>Close</button>
        </div>
        <div class="shortcuts">${sections}</div>
      </div>
    <//>
  `;
}
