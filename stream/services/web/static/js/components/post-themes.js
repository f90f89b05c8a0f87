// A post's themes: as tags in a list, and as buttons that mark it in the drawer.

import { useAddress } from "../hooks/address.js";
import { useKeys } from "../hooks/keys.js";
import { usePostThemes } from "../hooks/theme-marks.js";
import { html, useRef, useState } from "../preact.js";
import { Link } from "./controls.js";
import { Icon } from "./icons.js";

/** @import { Post } from "../answers.js" */

/** @param {{marking: ReturnType<typeof usePostThemes>}} props */
export function ThemeTags({ marking: { themes, inView, mayMark, set } }) {
  const inThemes = useAddress().address.view === "themes";
  const to = (/** @type {string} */ name) =>
    inThemes ? { item: name, suggestion: "", show: "" } : { theme: name };
  const takeOut = html`
    <button aria-label="Not about ${inView}" title="Not about this (−)" onClick=${() => set(inView, false)}>
      <${Icon} name="close" />
    </button>
  `;
  return themes.map(
    (name) => html`
      <span key=${name} class="theme-tag">
        <${Link} to=${to(name)} tabindex="-1"><${Icon} name="themes" /><bdi>${name}</bdi><//>
        ${mayMark && name === inView && takeOut}
      </span>
    `,
  );
}

/** @param {{post: Post}} props */
export function PostThemes({ post }) {
  const [news, setNews] = useState(
    /** @type {{text: string, undo?: () => unknown} | null} */ (null),
  );
  const marking = usePostThemes(post, (text, undo) => setNews({ text, undo }));
  const { defined, themes, mayMark, set } = marking;
  const group = useRef(/** @type {HTMLElement | null} */ (null));
  const buttons = () => [...(group.current?.querySelectorAll("button") ?? [])];
  useKeys({ ...marking.keys, g: () => buttons()[0]?.focus() });
  if (!(mayMark ? defined : themes).length) return null;

  /** @param {KeyboardEvent} event */
  function onKeyDown({ key, target }) {
    const by = { ArrowLeft: -1, ArrowRight: +1 }[key];
    const place = buttons().indexOf(/** @type {HTMLButtonElement} */ (target));
    if (by)
      buttons()
        .at((place + by) % defined.length)
        ?.focus();
  }
  const toggles = defined.map((name) => {
    const inside = themes.includes(name);
    return html`
      <button key=${name} class="small" aria-pressed=${inside} onClick=${() => set(name, !inside)}>
        <${Icon} name=${inside ? "check" : "plus"} /><bdi>${name}</bdi>
      </button>
    `;
  });
  const tags = themes.map((name) => html`<bdi key=${name} class="theme-tag">${name}</bdi>`);
  const status = html`
    <p class="note" role="status">
      ${news?.text ?? "Add or take away a theme, and it learns from this post."}${" "}
      ${news?.undo && html`<button class="plain" onClick=${news.undo}>Undo</button>`}
    </p>
  `;
  return html`
    <section class="post-themes" aria-label="Themes">
      <h3>Themes ${mayMark && html`<kbd aria-hidden="true">g</kbd>`}</h3>
      <div ref=${group} onKeyDown=${onKeyDown}>${mayMark ? toggles : tags}</div>
      ${mayMark && status}
    </section>
  `;
}
