// Light and dark. The page follows the system until the user chooses.

import { h } from "./dom.js";

const root = document.documentElement;
const system = matchMedia("(prefers-color-scheme: dark)");
const announce = () => dispatchEvent(new Event("themechange"));

export function toggleTheme() {
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : system.matches;
  root.dataset.theme = dark ? "light" : "dark";
  announce();
  remembering(() => localStorage.setItem("theme", root.dataset.theme));
}

/** A colour of the style sheet, resolved for a canvas. */
export function colour(name) {
  const probe = document.body.appendChild(h("span", { style: { color: `var(--${name})` } }));
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

function remembering(use) {
  try {
    use();
  } catch {
    // The browser blocks storage, so the choice lasts for this visit.
  }
}

remembering(() => (root.dataset.theme = localStorage.getItem("theme") ?? ""));
system.addEventListener("change", announce);
