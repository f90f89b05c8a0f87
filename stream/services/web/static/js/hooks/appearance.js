// Light and dark. The page follows the system until the user chooses.

import { createContext, html, useLayoutEffect, useState } from "../preact.js";
import { inBrowser } from "../storage.js";
import { useProvided } from "./lifecycle.js";

/** @import { Children } from "../preact.js" */

const Context = createContext(/** @type {{dark: boolean, toggle: () => void} | null} */ (null));

export const useAppearance = () => useProvided(Context);

/** @param {{children: Children}} props */
export function AppearanceProvider({ children }) {
  const [system] = useState(() => matchMedia("(prefers-color-scheme: dark)"));
  const [systemDark, setSystemDark] = useState(system.matches);
  const [chosen, setChosen] = useState(() => apply(inBrowser.get("theme") ?? ""));
  const dark = chosen ? chosen === "dark" : systemDark;

  useLayoutEffect(() => {
    const follow = () => setSystemDark(system.matches);
    system.addEventListener("change", follow);
    return () => system.removeEventListener("change", follow);
  }, [system]);

  function toggle() {
    const theme = dark ? "light" : "dark";
    setChosen(apply(theme));
    inBrowser.set("theme", theme);
  }

  return html`<${Context.Provider} value=${{ dark, toggle }}>${children}<//>`;
}

/**
 * Not an effect, since the effects of charts run before their parents' and read the colours.
 * @param {string} theme
 */
function apply(theme) {
  document.documentElement.dataset.theme = theme;
  return theme;
}

/**
 * A colour of the style sheet, resolved for a canvas.
 * @param {string} name
 */
export function colour(name) {
  const probe = document.body.appendChild(document.createElement("span"));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}
