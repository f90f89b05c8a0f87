// Keyboard shortcuts, and the list that explains them.

import { byId, fill, h } from "./dom.js";
import { closeOnBackdrop } from "./widgets.js";

const LIST = [
  ["Overview, Review, Model", "o", "r", "m"],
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

export const showShortcuts = () => byId("shortcuts").showModal();

/** `actions()` gives what each key does at the moment. An action returns false to pass. */
export function listenForKeys(actions) {
  fill(
    byId("shortcut-list"),
    LIST.map(([what, ...keys]) => [
      h("dt", what),
      h(
        "dd",
        keys.map((key) => h("kbd", key)),
      ),
    ]),
  );
  closeOnBackdrop(byId("shortcuts"));
  byId("close-shortcuts").onclick = () => byId("shortcuts").close();

  addEventListener("keydown", (event) => {
    // Some layouts type brackets with AltGr, which reports as Control and Alt together.
    const modified = event.metaKey || event.ctrlKey !== event.altKey;
    if (modified || event.defaultPrevented || event.target.matches("input, select")) return;
    if (document.querySelector(".sheet[open]")) return;
    // A held key must not label one post after another.
    if (event.repeat && !"jk".includes(event.key)) return;
    const action = actions()[event.key];
    if (action && action() !== false) event.preventDefault();
  });
}
